"""Make submissions of the author's own files: as they are, or with other answers put in."""

import ast
import copy
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from grader.course import Course, ProblemSet, stubs
from grader.course.model import read_tree
from grader.course.variants import Variant
from grader.errors import UserError
from grader.intake import Files
from grader.intake.selection import Intake
from grader.release.blocks import blocks
from grader.source.names import line_range
from grader.source.notebook import notebook_of
from grader.student.history import History
from grader.submission import Submission
from grader.worker.edits import opposites


@dataclass(frozen=True)
class Mutant:
    """A solution's definition with one small fault in it."""

    definition: str
    place: str
    before: str
    after: str
    code: str


class Splicer:
    """Makes submissions of one set. Each goes through intake, and so is graded as a student's."""

    def __init__(self, course: Course, problem_set: ProblemSet) -> None:
        self._course, self._set = course, problem_set
        folder = course.solution_dir(problem_set)
        self.solution_files = read_tree(folder, course.solution_paths(problem_set))
        self._sources = {it: course.read(folder / it) for it in problem_set.python_modules}
        self.definitions = {
            name: (module, node)
            for module, text in self._sources.items()
            for name, node in stubs.definitions(text, course.shown(folder / module)).items()
        }
        self._history = cache(self._read_history)

    @cached_property
    def _intake(self) -> Intake:
        return Intake(self._course, self._set)

    def _handed_in(self, files: Mapping[str, str | bytes]) -> Submission:
        contents = {k: v if isinstance(v, bytes) else v.encode() for k, v in files.items()}
        return self._intake.select(Files(contents))

    def submission(self, answers: Mapping[str, str] = {}) -> Submission:
        """The solution, with each named definition replaced by the given code."""
        changed: dict[str, list[str]] = {}
        for name in sorted(answers, key=lambda name: -self.definitions[name][1].lineno):
            module, node = self.definitions[name]
            lines = changed.setdefault(module, self._sources[module].split("\n"))
            old = line_range(node)
            lines[old.start : old.stop] = [answers[name]]
        texts = {module: "\n".join(lines) for module, lines in changed.items()}
        return self._handed_in({**self.solution_files, **texts})

    def starter(self) -> Submission:
        return self._handed_in(stubs.generate(self._course, self._set))

    def solved_notebook(self) -> Submission:
        """The code of the released notebook, with the solution in its answer cells."""
        cells = (it.text for it in blocks(self._course, self._set) if it.kind != "about")
        return self._handed_in({self._set.notebook_file: notebook_of("code", cells)})

    def code(self, variant: Variant) -> str:
        """A variant under its exercise's name, with whatever of its file it uses."""
        exercise = variant.exercise
        if exercise not in self.definitions:
            raise UserError(
                f"{variant.path}: `{variant.identifier}` cannot be tried, as `{exercise}` is no "
                "function or class of the solution's modules. Take it out."
            )
        code = self._history(variant.path).code_behind([variant.identifier])
        if any(getattr(node, "id", None) == exercise for node in ast.walk(ast.parse(code))):
            module, node = self.definitions[exercise]
            code = f"{_text_of(node, self._sources[module])}\n\n\n{code}"
            code = _rename(code, exercise, f"_plain_{exercise}")
        return _rename(code, variant.identifier, exercise)

    def _read_history(self, path: Path) -> History:
        """The top-level statements of a file of variants."""
        text, statements = self._course.read(path), list[str]()
        for node in ast.parse(text).body:
            if isinstance(node, ast.ImportFrom) and f"{node.module}.py" in self._set.modules:
                # The submission is that module, so its names are at hand already.
                statements += [
                    f"def {it.asname}(*args, **named):\n    return {it.name}(*args, **named)"
                    for it in node.names
                    if it.asname
                ]
            elif getattr(node, "module", "") != "__future__":  # It may only begin a module.
                statements.append(_text_of(node, text))
        return History(statements)

    def mutants(self) -> Iterator[Mutant]:
        """Faults inside the solution markers: students do not write the rest."""
        marked = {
            module: {line + 1 for region in stubs.regions(text, module) for line in region}
            for module, text in self._sources.items()
        }
        for name, (module, definition) in self.definitions.items():
            annotations = (getattr(node, "annotation", None) for node in ast.walk(definition))
            unevaluated = {inner for outer in annotations if outer for inner in ast.walk(outer)}
            for index, node in enumerate(ast.walk(definition)):
                line = getattr(node, "lineno", 0)
                if line not in marked[module] or node in unevaluated:
                    continue
                for _, change in opposites(node):
                    tree = copy.deepcopy(definition)
                    code = ast.unparse(_Swap(list(ast.walk(tree))[index], change).visit(tree))
                    place = f"solutions/{module}, line {line}"
                    yield Mutant(name, place, ast.unparse(node), ast.unparse(change), code)


class _Swap(ast.NodeTransformer):
    def __init__(self, old: ast.AST, new: ast.AST) -> None:
        self._old, self._new = old, new

    def visit(self, node: ast.AST) -> ast.AST:
        return self._new if node is self._old else self.generic_visit(node)


def _text_of(node: ast.stmt, text: str) -> str:
    lines = text.split("\n")
    return "\n".join(lines[index] for index in line_range(node))


def _rename(text: str, old: str, new: str) -> str:
    return re.sub(rf"(?<![\w.]){old}\b", new, text)
