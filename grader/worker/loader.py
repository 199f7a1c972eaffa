"""Import a submission from memory, one top-level statement at a time."""

import ast
import builtins
import os
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import CodeType, ModuleType
from typing import Any

from grader.worker.statements import Statement, parse

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Import, ast.ImportFrom)
_BUILTIN_FUNCTIONS = {name for name, value in vars(builtins).items() if callable(value)}
Place = tuple[str, int]


def explain(error: BaseException) -> str:
    try:
        return str(error)[:500]
    except Exception:
        return ""


def library_imports(file: str, stubs: dict[str, str]) -> list[Statement]:
    """A stub's imports, but for those of the set's other modules, whose order is the student's."""
    return [
        statement._replace(line=0)
        for statement in parse(stubs[file], file)[0]
        if statement.text.startswith(("import ", "from "))
        and not any(f"{name}.py" in stubs for name in statement.code.co_names)
    ]


class Loader:
    """A finder and loader, for `sys.meta_path`, of the student's files and the given helpers."""

    def __init__(
        self,
        sources: dict[str, str],
        given: dict[str, CodeType],
        imports: dict[str, list[Statement]],
        skip: set[Place],
        caution: int,
        announce: Callable[[Place], None],
    ) -> None:
        """`skip` holds statements that ended an earlier worker. After many such, `caution` 1 runs
        only definitions and assignments, and 2 only those assignments that call nothing."""
        self.sources, self._given, self._skip, self._caution = sources, given, skip, caution
        self._imports, self._announce = imports, announce
        self._running: list[Place] = []
        self._parsed: dict[str, list[Statement]] = {}
        self.modules: list[ModuleType] = []
        self.given_modules: list[ModuleType] = []
        self.codes: list[CodeType] = []
        self.flaws: list[list[Any]] = []
        """File, line, what happened, and the definition that it spoils."""

    def statements(self, file: str) -> list[Statement]:
        if file not in self.sources or file in self._given:
            return []
        if file not in self._parsed:
            own, flaws = parse(self.sources[file], file)
            kept = {statement.code.co_names for statement in own}
            lost = [it for it in self._imports.get(file, ()) if it.code.co_names not in kept]
            self._parsed[file] = lost + own
            self.flaws += [[file, line, f"SyntaxError: {text}", name] for line, text, name in flaws]
        return self._parsed[file]

    def load(self, files: tuple[str, ...]) -> dict[str, ModuleType]:
        """Import the set's modules. One that is absent is the first: a notebook holds them all."""
        sys.meta_path.insert(0, self)
        present = [file[:-3] for file in files if file in self.sources]
        for name in present:
            sys.modules.pop(name, None)
        self._absent = {file[:-3] for file in files if file not in self.sources}
        self._first = present[0]
        loaded = {name: import_module(name) for name in present}
        self._announce = lambda place: None
        return {file[:-3]: loaded.get(file[:-3], loaded[self._first]) for file in files}

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        stem = name.replace(".", "/")
        for file in (f"{stem}/__init__.py", f"{stem}.py"):
            if file in self._given or file in self.sources:
                package = file.endswith("__init__.py")
                return ModuleSpec(name, self, origin=file, is_package=package)  # type: ignore[arg-type]
        folder = any(file.startswith(f"{stem}/") for file in (*self.sources, *self._given))
        if folder or name in self._absent:
            return ModuleSpec(name, self, is_package=folder)  # type: ignore[arg-type]
        return None

    def create_module(self, spec: ModuleSpec) -> ModuleType | None:
        return sys.modules.get(self._first) if spec.name in self._absent else None

    def exec_module(self, module: ModuleType) -> None:
        file = module.__spec__.origin if module.__spec__ else None
        if file is None or module in self.modules:
            return
        module.__file__ = os.path.abspath(file)
        if file in self._given:
            self.given_modules.append(module)
            self.codes.append(self._given[file])
            exec(self._given[file], vars(module))
            return
        names = vars(module)
        names["__submitted__"] = True
        self.modules.append(module)
        defined = {}
        for statement in self.statements(file):
            if (file, statement.line) not in self._skip and self._worth_running(statement):
                self._run(file, statement, names)
            if statement.name in names:
                defined[statement.name] = names[statement.name]
        # A scratch line such as `area = area(3)` or `sum = 0` must not cost a function above it.
        names.update({name: was for name, was in defined.items() if not callable(names.get(name))})
        for name in names.keys() & _BUILTIN_FUNCTIONS:
            call = re.compile(rf"(?<![\w.]){name}\(")
            if not callable(names[name]):
                if any(each.name and call.search(each.text) for each in self.statements(file)):
                    del names[name]

    def _worth_running(self, statement: Statement) -> bool:
        return not self._caution or all(map(self._cautious, ast.parse(statement.text).body))

    def _cautious(self, node: ast.stmt) -> bool:
        if isinstance(node, ast.Assign | ast.AnnAssign):
            return self._caution == 1 or not any(isinstance(n, ast.Call) for n in ast.walk(node))
        return isinstance(node, _DEFINITIONS)

    def _run(self, file: str, statement: Statement, names: dict[str, Any]) -> None:
        self._running.append((file, statement.line))
        self.codes.append(statement.code)
        # A plain `def` uses no name but its own, so it cannot hang or crash.
        if not (statement.text.startswith("def ") and len(statement.code.co_names) == 1):
            self._announce(self._running[-1])
        try:
            exec(statement.code, names)
        except MemoryError:
            raise  # What was allocated may still be held, so this worker is spent.
        except BaseException as error:
            cause = f"{type(error).__name__}: {explain(error)}".removesuffix(": ")
            self.flaws.append([file, statement.line, cause, statement.name])
            if isinstance(error, ImportError):
                _import_one_by_one(statement, names)
        finally:
            self._running.pop()
        if self._running:
            self._announce(self._running[-1])


def _import_one_by_one(statement: Statement, names: dict[str, Any]) -> None:
    """In `import absent, numpy`, the first must not cost the second."""
    for node in ast.parse(statement.text).body:
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names[1:]:
                node.names = [alias]
                with suppress(Exception):
                    exec(ast.unparse(node), names)
