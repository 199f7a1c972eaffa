"""Find where an exercise, or a helper that it uses, breaks one of its rules.

This reads the code before any of it has run, so a submission cannot change the finding.
"""

import ast
from collections.abc import Callable, Iterator
from typing import NamedTuple

_LOOPS = (ast.For, ast.While, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
# With these, code can reach a name without spelling it.
_INDIRECT = ("eval", "exec", "__import__", "globals", "importlib", "sys.modules")
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


class Breach(NamedTuple):
    file: str
    line: int
    what: str


class Code:
    """What each top-level name is bound to, in the set's modules and the helpers they import."""

    def __init__(self, files: list[str], statements: Callable[[str], list[ast.stmt]]) -> None:
        self._statements = statements
        self._bound: dict[str, list[tuple[str, ast.stmt]]] = {}
        self._aliases: dict[str, str] = {}
        self._starred: list[str] = []
        self._read: set[str] = set()
        for file in files:
            self._index(file)

    def _index(self, file: str) -> None:
        if file in self._read:
            return
        self._read.add(file)
        for statement in self._statements(file):
            if isinstance(statement, _DEFINITIONS):
                # The last definition wins, so an abandoned attempt above it breaks no rule.
                others = [old for old in self._bound.get(statement.name, []) if old[0] != file]
                self._bound[statement.name] = [*others, (file, statement)]
            elif not (isinstance(statement, ast.If) and "__main__" in ast.dump(statement.test)):
                self._index_bindings(file, statement)

    def _index_bindings(self, file: str, statement: ast.stmt) -> None:
        for node in ast.walk(statement):
            self._note_alias(node)
            if isinstance(node, _DEFINITIONS):
                self._bound.setdefault(node.name, []).append((file, node))
            elif isinstance(node, ast.Assign | ast.AnnAssign):
                for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                    for name in _stored(target):
                        self._bound.setdefault(name, []).append((file, node))

    def _note_alias(self, node: ast.AST) -> None:
        if isinstance(node, ast.Assign) and isinstance(target := node.targets[0], ast.Name):
            imported = getattr(node.value, "id", None) in self._aliases
            if (imported or isinstance(node.value, ast.Attribute)) and (
                dotted := self._dotted(node.value)
            ):
                self._aliases[target.id] = dotted
        elif isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) and node.module else ""
            for alias in node.names:
                if alias.name == "*":
                    self._starred.append(prefix)
                else:
                    self._aliases[alias.asname or alias.name] = prefix + alias.name
                for module in (prefix[:-1], prefix + alias.name):
                    self._index(module.replace(".", "/") + ".py")
                    self._index(module.replace(".", "/") + "/__init__.py")

    def _dotted(self, node: ast.AST) -> str | None:
        if isinstance(node, ast.Name):
            return self._aliases.get(node.id, node.id)
        if isinstance(node, ast.Attribute) and (owner := self._dotted(node.value)):
            return f"{owner}.{node.attr}"
        return None

    def _reach(self, name: str, stop_at: tuple[str, ...]) -> Iterator[tuple[str, ast.AST]]:
        """Every node of the definition of `name`, and of those it mentions, but for locals."""
        queue, seen = [name], {name, *stop_at}
        for current in queue:
            for file, statement in list(self._bound.get(current, [])):
                nodes = list(ast.walk(statement))
                local = _locals(nodes) if isinstance(statement, _DEFINITIONS) else set()
                for node in nodes:
                    self._note_alias(node)
                for node in nodes:
                    if isinstance(node, ast.Name) and node.id in local:
                        continue
                    yield file, node
                    for used in self._own_names(node):
                        if used not in seen:
                            seen.add(used)
                            queue.append(used)

    def _own_names(self, node: ast.AST) -> list[str]:
        dotted = self._dotted(node) if isinstance(node, ast.Name | ast.Attribute) else None
        if not dotted:
            return []
        owner, _, last = dotted.rpartition(".")
        path = owner.replace(".", "/")
        own = not owner or self._statements(f"{path}.py") or self._statements(f"{path}/__init__.py")
        return [last] if own else []

    def breach(
        self, name: str, forbid: tuple[str, ...], loops: bool, builds_on: tuple[str, ...]
    ) -> Breach | None:
        if not loops:
            for file, node in self._reach(name, builds_on):
                if isinstance(node, _LOOPS):
                    return Breach(file, node.lineno, "a Python loop")
        for file, node in self._reach(name, ()) if forbid else ():
            if isinstance(node, ast.expr) and (what := self._forbidden(node, forbid)):
                return Breach(file, node.lineno, what)
        return None

    def _forbidden(self, node: ast.expr, forbid: tuple[str, ...]) -> str | None:
        if isinstance(node, ast.Call) and node.args:
            if self._dotted(node.func) in ("getattr", "vars"):
                owner = self._dotted(node.args[0])
                if any(name.startswith(f"{owner}.") for name in forbid):
                    return f"{owner} in a way that hides which function is meant"
        dotted = self._dotted(node)
        spellings = [f"{prefix}{dotted}." for prefix in ("", *self._starred)] if dotted else []
        spellings += [f"{own}." for own in self._own_names(node)]
        for name in (*forbid, *_INDIRECT):
            if name.startswith(".") and isinstance(node, ast.Attribute) and node.attr == name[1:]:
                return name
            if any(spelling.startswith(f"{name}.") for spelling in spellings):
                return name if name in forbid else f"{name}, which can hide a forbidden name"
        return None


def _stored(target: ast.AST) -> list[str]:
    return [node.id for node in ast.walk(target) if isinstance(node, ast.Name)]


def _locals(nodes: list[ast.AST]) -> set[str]:
    """Names that a definition binds itself."""
    stored = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    return stored | {node.arg for node in nodes if isinstance(node, ast.arg)}
