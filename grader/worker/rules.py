"""Find where an exercise, or a helper that it uses, breaks one of its rules.

This reads the code before any of it has run, so a submission cannot change the finding.
"""

import ast
import builtins
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from grader.sandbox.settings import Rule
from grader.worker.statements import Statement

_LOOPS = (ast.For, ast.While, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
# With these, code can reach a name without spelling it.
_INDIRECT = ("eval", "exec", "__import__", "globals", "importlib", "sys.modules")
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_OF_INTEREST = (
    *_LOOPS,
    ast.Name,
    ast.Attribute,
    ast.Call,
    ast.Assign,
    ast.arg,
    ast.Import,
    ast.ImportFrom,
)


class Breach(NamedTuple):
    file: str
    line: int
    what: str


class _Binding(NamedTuple):
    file: str
    statement: Statement
    node: ast.stmt | None = None
    """The part of the statement that binds; None for a whole definition, parsed only if reached."""

    def breach(self, node: ast.stmt | ast.expr, what: str) -> Breach:
        return Breach(self.file, self.statement.line + node.lineno - 1, what)


class Code:
    """What each top-level name is bound to, in the set's modules and the helpers they import."""

    def __init__(self, files: list[str], statements: Callable[[str], list[Statement]]) -> None:
        self._statements = statements
        self._bound: dict[str, list[_Binding]] = {}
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
            if name := statement.name:
                # The last definition wins, so an abandoned attempt above it breaks no rule.
                others = [old for old in self._bound.get(name, []) if old.file != file]
                self._bound[name] = [*others, _Binding(file, statement)]
            elif not statement.text.startswith("if __name__ =="):
                self._index_bindings(file, statement)

    def _index_bindings(self, file: str, statement: Statement) -> None:
        for node in ast.walk(ast.parse(statement.text)):
            self._note_alias(node)
            if isinstance(node, _DEFINITIONS):
                self._bound.setdefault(node.name, []).append(_Binding(file, statement, node))
            elif isinstance(node, ast.Assign | ast.AnnAssign):
                for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                    for name in _stored(target):
                        self._bound.setdefault(name, []).append(_Binding(file, statement, node))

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

    def _reach(self, name: str, stop_at: tuple[str, ...]) -> Iterator[tuple[_Binding, ast.AST]]:
        """Every node of the definition of `name`, and of those it mentions, but for locals."""
        queue, seen = [name], {name, *stop_at}
        for current in queue:
            for binding in list(self._bound.get(current, [])):
                root = binding.node or ast.parse(binding.statement.text).body[0]
                nodes = [node for node in ast.walk(root) if isinstance(node, _OF_INTEREST)]
                local = _locals(nodes) if isinstance(root, _DEFINITIONS) else set()
                for node in nodes:
                    self._note_alias(node)
                for node in nodes:
                    if isinstance(node, ast.Name) and node.id in local:
                        continue
                    yield binding, node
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

    def breach(self, name: str, rule: Rule) -> Breach | None:
        if not rule.loops:
            for binding, node in self._reach(name, rule.builds_on):
                if isinstance(node, _LOOPS):
                    return binding.breach(node, "a Python loop")
        allowed: set[ast.AST] = set()
        for binding, node in self._reach(name, ()) if rule.forbid else ():
            if node in allowed or not isinstance(node, ast.expr):
                continue
            if rule.allow and self._dotted(node) in rule.allow:
                allowed.update(ast.walk(node))  # Such as the `np.linalg` of `np.linalg.norm`.
            elif what := self._forbidden(node, rule.forbid, rule.allow):
                return binding.breach(node, what)
        return None

    def _forbidden(
        self, node: ast.expr, forbid: tuple[str, ...], allow: tuple[str, ...]
    ) -> str | None:
        if isinstance(node, ast.Call) and node.args:
            if self._dotted(node.func) in ("getattr", "vars"):
                owner = self._dotted(node.args[0])
                if any(name.startswith(f"{owner}.") for name in forbid):
                    return f"{owner} in a way that hides which function is meant"
        if isinstance(node, ast.Attribute) and f".{node.attr}" in forbid:
            return f".{node.attr}"
        if dotted := self._dotted(node):
            for name in (
                dotted,
                *(star + dotted for star in self._starred if _exports(star, dotted)),
                *self._own_names(node),
            ):
                while name and name not in allow:
                    if name in forbid:
                        return name
                    if name in _INDIRECT:
                        return f"{name}, which can hide a forbidden name"
                    name = name.rpartition(".")[0]
        return None


def _exports(prefix: str, dotted: str) -> bool:
    """Whether `from prefix import *` may be where the name came from."""
    module = sys.modules.get(prefix[:-1])
    name = dotted.partition(".")[0]
    return hasattr(module, name) if module else not hasattr(builtins, name) and "." not in dotted


def _stored(target: ast.AST) -> list[str]:
    return [node.id for node in ast.walk(target) if isinstance(node, ast.Name)]


def _locals(nodes: Sequence[ast.AST]) -> set[str]:
    """Names that a definition binds itself."""
    stored = {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    return stored | {node.arg for node in nodes if isinstance(node, ast.arg)}
