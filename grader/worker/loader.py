"""Import a submission as Python does, except that a bad top-level statement costs only itself."""

import ast
import builtins
import os
import random
import re
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from dis import opmap
from importlib import import_module
from importlib.util import find_spec
from inspect import CO_COROUTINE
from types import CodeType, FrameType, FunctionType, ModuleType
from typing import Any

from grader.protocol.exceptions import in_words, text_of
from grader.protocol.messages import (
    Definition,
    Flaw,
    Load,
    Loaded,
    Message,
    Place,
    Reached,
    Refused,
)
from grader.sandbox.settings import Settings
from grader.source import scan
from grader.source.names import DEFINITIONS, IMPORTS, module_name
from grader.worker import folder, forgiving, kernel
from grader.worker.state import stateless
from grader.worker.statements import Slip, Statement, compiled, parse

_CALLS = [code for name, code in opmap.items() if name.startswith("CALL") and code < 256]
_INNER_IMPORT = re.compile(r"\n[ \t]+(?:import|from) ")
_ONE_IMPORT = re.compile(r"(?:import ([\w.]+)(?: as \w+)?|from ([\w.]+) import [\w, ]+)\s*")
_ANNOTATED = re.compile(r"\w+ *:")


class Loader:
    """Runs the student's files, and finds names in them. It is made in the warm parent.

    The files that are graded go on past a failure. A helper that fails raises at its import, as in
    Python, unless the load is forgiving.
    """

    def __init__(self, settings: Settings, send: Callable[[Message], None]) -> None:
        self._settings, self._send = settings, send
        self._given = {
            file: compile(data, file, "exec", dont_inherit=True)
            for file, data in settings.given.items()
            if file.endswith(".py")
        }
        self._known = {file: compiled(text, file) for file, text in settings.stubs.items()}
        siblings = {module_name(file) for file in settings.modules}
        self._imports = {
            file: forgiving.starter_imports(known.values(), siblings)
            for file, known in self._known.items()
        }
        self.sources: dict[str, str] = {}
        """The text of each of the student's own files, by the name that its code bears."""
        self.modules: list[ModuleType] = []
        """Every module that holds the student's code."""
        self.graded: dict[str, ModuleType] = {}
        """By file, those in which answers are looked for."""
        self.exercise = ""
        """The one being checked."""
        self.given_modules: list[ModuleType] = []
        self.builtins = vars(builtins)
        """The built-in names that the student's code sees."""
        self._parsed: dict[str, tuple[list[Statement], list[Slip]]] = {}
        self._notebooks: dict[str, kernel.PausedNotebook] = {}
        self._codes: list[CodeType] = []
        self._flaws: list[Flaw] = []
        self._running: list[Place] = []
        self._escaped: tuple[BaseException, Flaw] | None = None
        self._missing: set[str] = set()
        self._begun = self._loading = self._can_forgive = False

    def load(self, load: Load) -> Loaded | Refused:
        """The first `Load` brings the submission. Each runs a notebook on to `load.upto`."""
        self._loading = True
        if not self._begun:
            self._begun, self._load, self.sources = True, load, load.sources
            try:
                self._unpack()
            except OSError as error:
                return Refused(text_of(error))
            self._send(Reached(Place("", 0)))
            self._import_all()
        if load.upto:
            self._run_notebook(*self._load.places[load.upto][:2])
        self._loading = False
        return self._report()

    def namespace(self, name: str, exercise: str | None = None) -> dict[str, Any]:
        """The globals that hold, or would hold, a name for the exercise being checked."""
        places = self._load.places
        place = places.get(exercise or self.exercise)
        if place and place.line:
            return vars(self.graded[place.file]) if place.file in self.graded else {}
        spaces = [vars(it) for file, it in self.graded.items() if file in self._settings.modules]
        if place := places.get(name, place):
            spaces += [vars(self.graded[place.file])] if place.file in self.graded else []
        return next((it for it in reversed(spaces) if name in it), spaces[0] if spaces else {})

    def lookup(self, name: str) -> Any:
        """A name of the student's, or else one of the set's modules. Raises NameError."""
        if name in (names := self.namespace(name)):
            return names[name]
        if f"{name}.py" in self._settings.modules and name in sys.modules:
            return sys.modules[name]
        raise NameError(f"name {name!r} is not defined", name=name)

    def places(self, stack: Iterable[tuple[FrameType, int]]) -> list[Place]:
        """Those of these running lines that are the student's."""
        return [
            Place(frame.f_code.co_filename, line or 0, frame.f_code.co_name)
            for frame, line in stack
            if frame.f_code.co_filename in self.sources
        ]

    def statements(self, file: str) -> list[Statement]:
        """Those of one of the student's files, if there is such a file."""
        if file not in self.sources or file in self._given:
            return []
        if file not in self._parsed:
            text = self.sources[file]
            mended = text if "/" in file else forgiving.absolute_imports(text)
            self._can_forgive |= mended != text
            if self._load.forgiving:
                own, slips = parse(mended, file, forgiving=True)
                lost = [it.statement._replace(line=0) for it in self._imports.get(file, ())]
                self._parsed[file] = lost + own, slips
            else:
                self._parsed[file] = parse(text, file, known=self._known.get(file))
        return self._parsed[file][0]

    def _unpack(self) -> None:
        load, given = self._load, self._settings.given
        files = load.files | {file: scan.encode(text) for file, text in load.sources.items()}
        for file in [*files, *given]:
            name = module_name(file) if file.endswith(".py") else ""
            if file in given or file in self._settings.modules:
                folder.forget_library(name.partition(".")[0])
            elif name in sys.stdlib_module_names:
                self._can_forgive = True
                if load.forgiving:
                    del files[file]
                else:
                    folder.forget_library(name)
        folder.unpack([*given.items(), *files.items()])
        folder.import_from_here(self._execute)

    def _import_all(self) -> None:
        load, settings = self._load, self._settings
        random.seed(0)
        if any(scan.CELL_PATTERN.match(text) for text in self.sources.values()):
            self.builtins.update(display=kernel.display, __run__=self._run_magic)
        for file in settings.modules:
            if file in self.sources:
                self._import(file)
        lent = {name: place.file for name, place in load.places.items() if not place.line}
        for file in dict.fromkeys(lent.values()):
            self._import(file)
        # Where the answers lie in several files, each calls the others that are graded.
        for name in settings.exercises if lent else ():
            if name in (home := self.namespace(name)):
                for module in self.graded.values():
                    vars(module)[name] = home[name]

    def _import(self, file: str) -> None:
        name = module_name(file)
        if file in self._settings.modules:
            try:
                import_module(name)
            except MemoryError:
                raise
            except BaseException as error:  # In its package's `__init__.py`.
                self._note(error, Place(file, 1), None)
        if file not in self.graded:
            self._execute(file, self._new_module(file, name))

    def _new_module(self, file: str, name: str) -> ModuleType:
        module = ModuleType(name)
        module.__file__ = os.path.abspath(file)
        sys.modules.setdefault(name, module)
        return module

    def _execute(self, file: str, module: ModuleType) -> None:
        """Run the whole of a file in the folder."""
        names = vars(module)
        if file in self._given:
            self.given_modules.append(module)
            self._codes.append(self._given[file])
            exec(self._given[file], names)
            return
        modules = self._settings.modules
        graded = file in modules or any(it.file == file for it in self._load.places.values())
        if graded and not self.graded:
            # A notebook holds all of a set's modules, and a student may have merged them too.
            absent = (module_name(it) for it in modules if it not in self.sources)
            sys.modules.update({name: module for name in absent if "." not in name})
        if graded:
            self.graded.setdefault(file, module)
        strict = not graded and not self._load.forgiving
        statements, defined = self._begin(file, module, strict), {}
        for statement in statements:
            self._run(file, statement, names, strict)
            if statement.name and callable(names.get(statement.name)):
                defined[statement.name] = names[statement.name]
        lost = forgiving.overwritten(statements, names, defined, self._settings.exercises)
        for name in lost if self._load.forgiving else ():
            names[name] = defined[name] if name in defined else self.builtins[name]
        self._can_forgive = (
            self._can_forgive
            or bool(lost)
            or any(it.is_lost(statements, names) for it in self._imports.get(file, ()))
            or forgiving.has_unknown_annotation(statements, names)
        )

    def _begin(self, file: str, module: ModuleType, strict: bool = False) -> list[Statement]:
        """Make a module ready for a file's statements."""
        if file not in self.sources:
            with open(file, "rb") as stream:
                self.sources[file] = scan.decode(stream.read())
        statements, names = self.statements(file), vars(module)
        for line, message, name, in_indentation in self._parsed[file][1]:
            flaw = Flaw(Place(file, line), f"SyntaxError: {message}", name)
            self._can_forgive |= strict or in_indentation
            if strict:
                self._escaped = SyntaxError(message, (file, line, 0, "")), flaw
                raise self._escaped[0]
            self._flaws.append(flaw)
        names.update(__submitted__=True, __builtins__=self.builtins)
        self.modules.append(module)
        self._foresee_imports(statements)
        return statements

    def _foresee_imports(self, statements: list[Statement]) -> None:
        """An import in a function runs only when that is called, after the load is reported."""
        texts = [it.text for it in statements if it.name and _INNER_IMPORT.search(it.text)]
        if texts:
            paths = (*self.sources, *self._load.files)
            own = {part.removesuffix(".py") for path in paths for part in path.split("/")}
            wanted = scan.imported(scan.mask("".join(texts))) - {""}
            self._can_forgive |= bool(wanted & own)
            self._missing |= {it for it in wanted - own - sys.modules.keys() if not find_spec(it)}

    def _run_notebook(self, file: str, line: int) -> None:
        """Run one of the author's notebooks on to a line. As in a kernel, it is `__main__`."""
        if file not in self.graded:
            self.graded[file] = ModuleType("__main__")
            statements = self._begin(file, self.graded[file])
            self._notebooks[file] = kernel.PausedNotebook(self.sources[file], statements)
        sys.modules["__main__"] = module = self.graded[file]
        for statement in self._notebooks[file].until(line):
            self._run(file, statement, vars(module))

    def _run_magic(self, path: str, shared: bool) -> None:
        """IPython's `%run`, which leaves a script's names in the notebook."""
        names, file = sys._getframe(1).f_globals, os.path.relpath(path).replace(os.sep, "/")
        if any(place.file == file for place in self._running):
            return  # The notebook is itself graded as that module.
        module = self._new_module(file, "__main__")
        target = names if shared else vars(module)
        if file in self._given:
            exec(self._given[file], target)
        else:
            sys.path.insert(1, os.path.dirname(os.path.abspath(file)))
            for statement in self._begin(file, module):
                self._run(file, statement, target)
        names.update({name: it for name, it in target.items() if not name.startswith("__")})

    def _run(
        self, file: str, statement: Statement, names: dict[str, Any], strict: bool = False
    ) -> None:
        place, code = Place(file, statement.line), statement.code
        if place in self._load.skip or not _worth_running(statement, self._load.caution):
            return
        self._running.append(place)
        self._codes.append(code)
        if self._loading and _may_end_the_worker(statement):
            self._send(Reached(place))
        try:
            if code.co_flags & CO_COROUTINE:
                import_module("asyncio").run(eval(code, names))
            else:
                exec(code, names)
        except MemoryError:
            raise  # What was allocated may still be held, so this worker is spent.
        except BaseException as error:
            self._can_forgive |= strict or bool(statement.name or _ANNOTATED.match(statement.text))
            if strict:
                self._escaped = error, self._flaw(error, place, statement.name or None)
                raise
            if not statement.text.startswith("raise NotImplementedError"):
                self._note(error, place, statement.name or None)
            if isinstance(error, ImportError):
                _import_one_by_one(statement, names)
        finally:
            self._running.pop()
            if self._loading and self._running:
                self._send(Reached(self._running[-1]))

    def _flaw(self, error: BaseException, place: Place, spoils: str | None) -> Flaw:
        """An error that came out of a helper is placed there, and not at the import."""
        if self._escaped and self._escaped[0] is error:
            return self._escaped[1]
        return Flaw(place, in_words(error), spoils)

    def _note(self, error: BaseException, place: Place, spoils: str | None) -> None:
        self._flaws.append(self._flaw(error, place, spoils))
        if isinstance(error, ModuleNotFoundError) and error.name and "." not in error.name:
            self._missing.add(error.name)

    def _report(self) -> Loaded:
        spaces = {name: self.namespace(name, name) for name in self._settings.exercises}
        found = {name: _definition(it[name]) for name, it in spaces.items() if name in it}
        names = {name: value for it in self.graded.values() for name, value in vars(it).items()}
        spare = [name for name, value in names.items() if callable(value) and name not in found]
        notebooks, missing = self._notebooks, sorted(self._missing)
        clean = not notebooks and stateless(self._codes, [*self.modules, *self.given_modules])
        flaws = [
            it
            for it in dict.fromkeys(self._flaws)
            if not (
                it.place.file in notebooks
                and notebooks[it.place.file].is_the_authors(it.place.line)
            )
        ]
        can_forgive = self._can_forgive and not self._load.forgiving
        return Loaded(clean, found, flaws[:50], spare[:200], can_forgive, missing[:20])


def _may_end_the_worker(statement: Statement) -> bool:
    """All but a docstring, a `def` that calls nothing, and an import of what is loaded already."""
    text, code = statement.text, statement.code
    if any(map(code.co_code[::2].__contains__, _CALLS)):
        return True
    if imported := _ONE_IMPORT.fullmatch(text):
        # From a package, the names may be modules that are yet to be loaded.
        module = sys.modules.get(imported[1] or imported[2])
        names = next((it for it in code.co_consts if type(it) is tuple), ())
        return module is None or not all(name in vars(module) for name in names)
    return not (text.startswith("def ") or (statement.line == 1 and code.co_names == ("__doc__",)))


def _worth_running(statement: Statement, caution: int) -> bool:
    def cautious(node: ast.stmt) -> bool:
        if isinstance(node, ast.Assign | ast.AnnAssign):
            return caution == 1 or not any(isinstance(it, ast.Call) for it in ast.walk(node))
        return isinstance(node, DEFINITIONS + IMPORTS)

    return not caution or all(map(cautious, ast.parse(statement.text).body))


def _import_one_by_one(statement: Statement, names: dict[str, Any]) -> None:
    """In `import absent, numpy`, the first must not cost the second."""
    for node in ast.parse(statement.text).body:
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names[1:]:
                node.names = [alias]
                with suppress(Exception):
                    exec(ast.unparse(node), names)


def _definition(value: Any) -> Definition:
    if not isinstance(value, FunctionType):
        return Definition(Place("", 0), [])
    code = value.__code__
    place = Place(code.co_filename, code.co_firstlineno)
    return Definition(place, list(code.co_varnames[: code.co_argcount]))
