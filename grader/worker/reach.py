"""Which of a submission's top-level statements an exercise depends on, by the names in its text."""

import ast
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from copy import copy
from functools import cached_property

from grader.source import scan
from grader.source.names import DEFINITIONS, altered_names, bound_names, used_names


class Unit:
    """A definition, a simple statement or a block's header. It is parsed when first needed."""

    def __init__(self, file: str, lines: range, code: str | ast.stmt) -> None:
        self.file, self.lines, self._code = file, lines, code

    @cached_property
    def node(self) -> ast.stmt:
        return _parse(self._code, self.lines[0]) if isinstance(self._code, str) else self._code

    def changes(self) -> set[str]:
        """The global names whose values it binds or changes, or would if it were called."""
        declared = [it.names for it in ast.walk(self.node) if isinstance(it, ast.Global)]
        changed = set(altered_names(self.node, nested=True)).union(*declared)
        return changed if declared or not changed else changed & used_names(self.node)


class Program:
    """The top-level statements of the given files, and of the student's files that they import."""

    def __init__(self, sources: Mapping[str, str], files: Iterable[str]) -> None:
        self._sources = sources
        self._binding: defaultdict[str, list[Unit]] = defaultdict(list)
        self._units: dict[str, list[Unit]] = {}
        self._own_modules, self._imported = set[str](), set[str]()
        for file in files:
            self._index(file)

    def reached(self, name: str, stop_at: Collection[str] = ()) -> tuple[list[Unit], set[str]]:
        """The statements that `name` depends on, and the global names that they read."""
        queue, seen, units = [name], {name, *stop_at}, list[Unit]()
        for current in queue:
            for unit in [each for each in self._binding[current] if each not in units]:
                units.append(unit)
                used = used_names(unit.node)
                for node in ast.walk(unit.node):
                    if isinstance(node, ast.Import | ast.ImportFrom) and self._follow(node):
                        used.update(alias.name for alias in node.names)
                for node in ast.walk(unit.node):
                    if isinstance(node, ast.Attribute):
                        owner = getattr(node.value, "id", getattr(node.value, "attr", ""))
                        used.update([node.attr] if owner in self._own_modules else [])
                queue += sorted(used - seen)
                seen |= used
        return units, seen - self._imported

    def at(self, file: str, line: int) -> list[Unit]:
        return [unit for unit in self._units.get(file, ()) if line in unit.lines]

    def _index(self, file: str) -> None:
        if file in self._units or file not in self._sources:
            return
        self._units[file] = []
        lines = self._sources[file].split("\n")
        for span in scan.statements(scan.mask(self._sources[file])):
            text = "\n".join(lines[span.top : span.lines.stop])
            unit = Unit(file, range(span.top + 1, span.lines.stop + 1), text)
            if span.name:
                # The last definition wins, so an abandoned attempt above it breaks no rule.
                self._binding[span.name] = [u for u in self._binding[span.name] if u.file != file]
                self._add(unit, [span.name])
            elif not text.startswith("if __name__ =="):
                for part in _parts(unit.node):
                    self._add_statement(file, part)

    def _add_statement(self, file: str, node: ast.stmt) -> None:
        unit = Unit(file, range(node.lineno, (node.end_lineno or node.lineno) + 1), node)
        names = set(bound_names(node))
        if isinstance(node, ast.Import | ast.ImportFrom):
            if not self._follow(node):
                self._imported |= names
        elif not isinstance(node, DEFINITIONS):
            names |= unit.changes() - self._imported  # `plt.plot(x)` does not change `plt`.
        self._add(unit, names)

    def _add(self, unit: Unit, names: Iterable[str]) -> None:
        self._units[unit.file].append(unit)
        for name in names:
            self._binding[name].append(unit)

    def _follow(self, node: ast.Import | ast.ImportFrom) -> bool:
        """Index the student's files that this imports. Returns whether there are any."""
        found = False
        for alias in node.names:
            for module in filter(None, (getattr(node, "module", ""), alias.name)):
                path = "/" + module.replace(".", "/")
                for file in self._sources:
                    if f"/{file}".endswith((f"{path}.py", f"{path}/__init__.py")):
                        found = True
                        self._index(file)
                        if module == alias.name:
                            self._own_modules.add(alias.asname or module.rpartition(".")[2])
        return found


def _parse(text: str, line: int) -> ast.stmt:
    try:
        body = ast.parse("\n" * (line - 1) + text).body
    except (SyntaxError, ValueError, RecursionError):
        body = []
    if len(body) == 1:
        return body[0]
    return ast.fix_missing_locations(ast.If(ast.Constant(True), body or [ast.Pass()], []))


def _parts(node: ast.AST) -> Iterator[ast.stmt]:
    """A top-level statement without its blocks. A header becomes the assignment that it makes."""
    match node:
        case ast.Import(names) | ast.ImportFrom(names=names):
            for alias in names:
                part = copy(node)
                part.names = [alias]
                yield part
            return
        case ast.For(target, value) | ast.withitem(value, ast.expr() as target):
            yield ast.copy_location(ast.Assign([target], value), value)
        case ast.stmt() if isinstance(node, DEFINITIONS) or not hasattr(node, "body"):
            yield node
            return
    for child in ast.iter_child_nodes(node):
        if not isinstance(child, ast.expr):
            yield from _parts(child)
