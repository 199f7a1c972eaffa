"""Turn a notebook's test cells into pytest files, which `checks.cells` runs in the judge.

In Jupyter one namespace holds the answers and the tools that test them. Here each name gets a
side: the author's imports, helpers and locked constants are made anew in the judge, where no
answer can replace them, and all else is asked of the student's notebook.
"""

import ast
import builtins
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from grader.course.model import Course, ProblemSet
from grader.course.notebooks import SourceCell, solved_cells
from grader.errors import UserError
from grader.source.names import FUNCTIONS, IMPORTS, bound_names, used_names
from grader.source.notebook import plain_python

_MUTABLE = ast.List, ast.Dict, ast.Set, ast.ListComp, ast.DictComp, ast.SetComp, ast.Call
_READ_BY_ANY_CLASS = {"__name__", "__annotations__"}
_HEADER = '''"""Generated from {notebook} by `grade stubs`. Edit the notebook, not this file."""

from grader.checks.cells import run_cell
'''


@dataclass(eq=False)
class _Statement:
    node: ast.stmt
    cell: SourceCell
    is_answer: bool
    """It is in a solution region, so each student writes their own."""

    def __post_init__(self) -> None:
        self.binds = set(bound_names(self.node))
        self.text = ast.unparse(self.node)
        declared = (it.names for it in ast.walk(self.node) if isinstance(it, ast.Global))
        self.reads = used_names(self.node).union(*declared) - _READ_BY_ANY_CLASS
        if not isinstance(self.node, ast.Assign | ast.AugAssign):
            self.reads -= self.binds  # Such as the variable of a loop.

    def holds(self, *kinds: type[ast.AST]) -> bool:
        return any(isinstance(node, kinds) for node in ast.walk(self.node))

    @property
    def is_tool(self) -> bool:
        """Whether the judge can run it for itself."""
        node, role = self.node, self.cell.role
        if role == "test" or isinstance(node, ast.Import):
            return True
        if isinstance(node, ast.ImportFrom | ast.Try) and self.holds(*IMPORTS):
            return not self.is_answer
        if role not in ("given", "locked"):
            return False
        if isinstance(node, ast.Assign):
            return role == "locked" and not self.reads and not self.holds(*_MUTABLE)
        return isinstance(node, FUNCTIONS) and not self.holds(ast.Global)


def python_of(cell: SourceCell) -> str:
    return (plain_python(cell.source, ()) or "") if cell.code else ""


def _statements(cell: SourceCell) -> list[_Statement]:
    solution = cell.inside("SOLUTION")
    try:
        body = ast.parse(python_of(cell)).body
    except (SyntaxError, ValueError):  # A lesson may show a mistake on purpose.
        return []
    return [_Statement(node, cell, solution[node.lineno - 1]) for node in body]


class NameSides:
    """Which side each name of a notebook's test cells is on."""

    def __init__(self, cells: list[SourceCell]) -> None:
        self._all = [statement for cell in cells for statement in _statements(cell)]
        self._live = self._globals_of_answers()

    def _binder(self, name: str, before: int) -> _Statement | None:
        return next((it for it in reversed(self._all[:before]) if name in it.binds), None)

    def _globals_of_answers(self) -> set[str]:
        """The names whose value, when a test runs or after it, matters to the notebook's code."""
        live, given = set[str](), list[_Statement]()
        for index, it in enumerate(self._all):
            if it.cell.role == "test":
                continue
            if it.is_tool:
                given.append(it)
            elif it.holds(*FUNCTIONS, ast.Lambda):
                live |= it.reads
            else:
                binders = ((name, self._binder(name, index)) for name in it.reads)
                live |= {name for name, by in binders if by and by.is_tool}
        while more := {name for it in given if it.binds & live for name in it.reads} - live:
            live |= more
        return live

    def arguments(self, cell: SourceCell) -> dict[str, str | list[str]]:
        """What `run_cell` needs besides the cell's text."""
        start = sum(it.cell.number < cell.number for it in self._all)
        own = _statements(cell)
        nodes = [node for it in own for node in ast.walk(it.node)]
        deleted = {it.id for it in nodes if isinstance(it, ast.Name) and type(it.ctx) is ast.Del}
        imported = {name for it in nodes if isinstance(it, IMPORTS) for name in bound_names(it)}
        bound, wanted = set[str](), [(name, start) for name in deleted]
        for it in own:
            wanted += [(name, start) for name in it.reads - bound]
            bound |= it.binds
        shared = (bound - imported) & self._live | deleted - (bound - {n for n, _ in wanted})
        setup = {it for it in self._all[:start] if it.is_tool and it.text.endswith("import *")}
        theirs = set[str]()
        for name, before in wanted:
            binder = self._binder(name, before)
            if not binder or binder in setup or name in shared:
                continue
            variable = binder.cell.role == "test" and not binder.holds(*IMPORTS, *FUNCTIONS)
            if not binder.is_tool or variable and name in self._live:
                (shared if name in self._live else theirs).add(name)
                continue
            for it in self._with_changes(binder, name, before):
                setup.add(it)
                place = start if isinstance(it.node, FUNCTIONS) else self._all.index(it)
                wanted += [(read, place) for read in it.reads]
        lines = [line for it in self._all if it in setup for line in _setup_lines(it)]
        if not any(line.endswith("import *") for line in lines):
            theirs &= vars(builtins).keys()
        return {"setup": "\n".join(lines), "theirs": sorted(theirs), "shared": sorted(shared)}

    def _with_changes(self, binder: _Statement, name: str, before: int) -> Iterator[_Statement]:
        """With a value that an earlier test made, what tests have done to it since."""
        yield binder
        if binder.cell.role == "test" and not binder.holds(*IMPORTS, *FUNCTIONS):
            for it in self._all[self._all.index(binder) + 1 : before]:
                changes = re.search(rf"^\s*{name}[.\[]", it.text, re.MULTILINE)
                if changes and it.cell.role == "test" and not it.holds(ast.Assert, ast.Raise):
                    yield it


def _setup_lines(statement: _Statement) -> list[str]:
    """An import may itself be the answer, so the notebook must have the name too."""
    return [*(sorted(statement.binds) if statement.is_answer else ()), statement.text]


def test_ids(notebook: str, cells: list[SourceCell]) -> dict[str, str]:
    """The pytest id of each test cell, by the cell's id."""
    stem = re.sub(r"\W", "_", str(PurePosixPath(notebook).with_suffix("")))
    ids: dict[str, str] = {}
    for cell in cells:
        if cell.role == "test":
            test = f"test_{stem}.py::test_{cell.id.replace('-', '_')}"
            ids[cell.id] = f"{test}_{cell.number}" if test in ids.values() else test
    return ids


def _quoted(text: str) -> str:
    return "'''\\\n" + text.replace("\\", "\\\\").replace("'''", "''\\'") + "\n'''"


def _test(cell: SourceCell, name: str, sides: NameSides, points: float) -> str:
    source, claim = python_of(cell), ""
    with suppress(SyntaxError, ValueError):
        claim = " ".join((ast.get_docstring(ast.parse(source)) or "").split())
    claim = claim or f"The tests in cell {cell.number} pass."
    given = [_quoted(source), *([f"points={points:g}"] if points else [])]
    given += ["secret=True"] if any(cell.inside("HIDDEN TESTS")) else []
    given += [
        f"{key}={_quoted(value) if isinstance(value, str) else value}"
        for key, value in sides.arguments(cell).items()
        if value
    ]
    return f"\n\ndef {name}(student):\n    {claim!r}\n    run_cell(student, {', '.join(given)})\n"


def _visible(cell: SourceCell) -> SourceCell:
    return cell._replace(source=cell.text("HIDDEN TESTS", False)) if cell.role == "test" else cell


def _tests_something(cell: SourceCell) -> bool:
    """Many a cell shows students only a docstring, an import or a `print`."""
    idle = (*IMPORTS, *FUNCTIONS, ast.Pass, ast.Assign)
    return any(not isinstance(it.node, idle) and it.reads - {"print"} for it in _statements(cell))


def check_files(course: Course, problem_set: ProblemSet) -> dict[Path, str]:
    """The hidden and the public checks of a set's notebooks."""
    files = {}
    for notebook in problem_set.notebooks:
        cells = solved_cells(course, problem_set, notebook)
        _refuse_unscored(problem_set, notebook, cells)
        ids, visible = test_ids(notebook, cells), [_visible(cell) for cell in cells]
        for folder, some in (
            (course.suite(problem_set), cells),
            (course.public_checks(problem_set), visible),
        ):
            sides = NameSides(some)
            for file in {it.partition("::")[0] for it in ids.values()}:
                if (folder / file).exists():  # Its last test may have been hidden or deleted.
                    files[folder / file] = _HEADER.format(notebook=notebook)
            for cell, whole in zip(some, cells, strict=True):
                test = ids.get(cell.id, "")
                if problem_set.exercise_of(test) and (cell == whole or _tests_something(cell)):
                    file, _, name = test.partition("::")
                    files.setdefault(folder / file, _HEADER.format(notebook=notebook))
                    files[folder / file] += _test(cell, name, sides, cell.points * (cell == whole))
    return files


def _refuse_unscored(problem_set: ProblemSet, notebook: str, cells: list[SourceCell]) -> None:
    marked = {it.cell for it in problem_set.written.values() if it.file == notebook}
    ids = test_ids(notebook, cells)
    for cell in cells:
        if cell.role == "test":
            known = problem_set.exercise_of(ids[cell.id]) or problem_set.skips(ids[cell.id])
        else:
            known = cell.role not in ("marked", "task") or cell.id in marked
        if not known:
            raise UserError(
                f"{notebook}, cell {cell.number} (`{cell.id}`) is graded, but is not in "
                f"course.toml. Add it under [sets.{problem_set.name}], as its neighbours are."
            )
