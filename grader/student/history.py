"""From all that a kernel has run, the statements that make some names what they are now.

Scratch work is left out, however slow, unless an answer reads a variable that it sets.
"""

import ast
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cache
from typing import NamedTuple

from grader.source.names import (
    DEFINITIONS,
    FUNCTIONS,
    IMPORTS,
    altered_names,
    bound_names,
    compile_quietly,
    global_reads,
    line_range,
)
from grader.source.notebook import plain_python
from grader.source.scan import clean, definitions, mask

_REPLACING = (*DEFINITIONS, *IMPORTS, ast.Assign, ast.AnnAssign)
# As in `df area(w, h):`, where the slip is in the very word that makes it a definition.
_BROKEN_START = re.compile(r"^(?!(?:if|while|with)\b)(?:\w+ +)?(\w+) *(?:\(.*: *$|=)", re.M)


class _Executed(NamedTuple):
    cell: int
    node: ast.stmt
    lines: dict[int, str]
    binds: set[str]
    alters: set[str]
    hands_over: set[str]
    """The arguments of a call that is made for its effect, as in `shuffle(cards)`."""
    reads_now: set[str]
    reads_later: set[str]
    """When a function that it defines is called."""


class History:
    """Cells in the order in which they ran."""

    def __init__(
        self,
        cells: Iterable[str],
        names: Collection[str] | None = None,
        stopped: Mapping[int, int] | None = None,
    ) -> None:
        """`names` are those that still exist. `stopped` has the line at which a cell failed."""
        self._names = names
        self._statements: list[_Executed] = []
        self._failed: dict[str, int] = {}
        """For a name, the cell that was the last to try to set it, and failed."""
        for number, cell in enumerate(cells):
            stop = (stopped or {}).get(number)
            for statement in (parsed := _parse(number, cell)):
                if stop is None or max(statement.lines) + 1 < stop:
                    self._statements.append(statement)
                    everything = _imports_all(statement.node)
                    for name in list(self._failed if everything else statement.binds):
                        self._failed.pop(name, None)
                elif not isinstance(statement.node, IMPORTS):
                    self._failed |= dict.fromkeys(statement.binds, number)
            if stop and not parsed:
                masked = mask(clean(cell))
                meant = [it.name for it in definitions(masked)] + _BROKEN_START.findall(masked)
                self._failed |= dict.fromkeys(meant, number)

    def defines(self, name: str) -> bool:
        """Whether a cell made it, and not an import or a magic."""
        last = [it.node for it in self._statements if name in it.binds][-1:]
        return bool(last) and not isinstance(last[0], IMPORTS)

    def bound(self, definitions: bool = False) -> set[str]:
        """Every name that is set, or only the functions, classes and imports."""
        kinds = DEFINITIONS + IMPORTS if definitions else ast.stmt
        return {name for it in self._statements if isinstance(it.node, kinds) for name in it.binds}

    def forget(self, names: set[str]) -> None:
        """Drop the statements that would change any of these."""
        defining = (it for it in self._statements if isinstance(it.node, DEFINITIONS))
        at_risk = any(it.binds & names for it in defining)

        def harmless(statement: _Executed) -> bool:
            if _imports_all(statement.node):
                return not at_risk
            if isinstance(statement.node, ast.Import):
                return not statement.binds <= names
            return not (statement.binds | statement.alters | statement.hands_over) & names

        self._statements = list(filter(harmless, self._statements))

    def failed_to_define(self, name: str) -> tuple[str, int] | None:
        """It, or a function that it uses, if its newest version is in a cell that failed."""
        kept = [self._statements[index] for index in self._behind([name])]
        used = set[str]().union(*(it.reads_now | it.reads_later for it in kept))
        for each in (name, *sorted(used & self.bound(definitions=True))):
            if each in self._failed:
                return each, self._failed[each]
        return None

    def cells_behind(self, names: Iterable[str]) -> dict[int, str]:
        """The cells that are needed, by number, with the lines that are not left empty."""
        cells: dict[int, dict[int, str]] = {}
        for index in sorted(self._behind(names)):
            cells.setdefault(self._statements[index].cell, {}).update(self._statements[index].lines)
        return {
            number: "\n".join(lines.get(line, "") for line in range(max(lines) + 1))
            for number, lines in cells.items()
        }

    def code_behind(self, names: Iterable[str]) -> str:
        """The same as one text, without the empty lines that stand for what was left out."""
        code = "\n\n\n".join(self.cells_behind(names).values()).strip("\n")
        return re.sub(r"\n{4,}(?=\S)", "\n\n\n", code)

    def _behind(self, names: Iterable[str]) -> set[int]:
        end, constant = len(self._statements), self.bound(definitions=True)
        kept = {index for index, it in enumerate(self._statements) if _affects_all(it.node)}
        wanted = [(name, end) for name in names]
        while wanted:
            name, before = wanted.pop()
            if before == end and self._names is not None and name not in self._names:
                continue
            for index in set(self._makers(name, before, name in constant)) - kept:
                kept.add(index)
                wanted += [(name, index) for name in self._statements[index].reads_now]
                wanted += [(name, end) for name in self._statements[index].reads_later]
        return kept

    def _makers(self, name: str, before: int, constant: bool) -> Iterator[int]:
        """The statements that made `name` what it was at some point, latest first.

        A call such as `plt.plot(f)` is not taken to change a module or a function.
        """
        for index in reversed(range(before)):
            statement = self._statements[index]
            is_call = isinstance(statement.node, ast.Expr | ast.For | ast.While | ast.With)
            if name in statement.alters | statement.hands_over and not (constant and is_call):
                yield index
            if name in statement.binds:
                yield index
                if isinstance(statement.node, _REPLACING):
                    return


@cache
def _parse(number: int, cell: str) -> list[_Executed]:
    source = plain_python(clean(cell), ()) or ""
    lines = source.split("\n")
    try:
        body = compile_quietly(source, ast.PyCF_ONLY_AST).body
        return [_statement(number, it, lines) for it in body]
    except (SyntaxError, ValueError, RecursionError):
        return []  # The kernel ran none of it either.


def _statement(cell: int, node: ast.stmt, lines: list[str]) -> _Executed:
    now, later = global_reads(node)
    call = node.value if isinstance(node, ast.Expr) else None
    arguments = call.args if isinstance(call, ast.Call) else []
    return _Executed(
        cell,
        node,
        {line: lines[line] for line in line_range(node)},
        binds=set(bound_names(node)),
        alters=set(altered_names(node)),
        hands_over={it.id for it in arguments if isinstance(it, ast.Name)},
        reads_now=now if isinstance(node, FUNCTIONS) else now | later,
        reads_later=later,
    )


def _imports_all(node: ast.stmt) -> bool:
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
        return getattr(node.value.func, "id", "") == "__run__"  # What `%run` has become.
    return isinstance(node, ast.ImportFrom) and node.names[0].name == "*"


def _affects_all(node: ast.stmt) -> bool:
    return _imports_all(node) or (isinstance(node, ast.ImportFrom) and node.module == "__future__")
