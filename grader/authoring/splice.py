"""Make submissions: the solution, with some exercises answered another way."""

import ast
import re
from collections.abc import Mapping
from functools import cache
from pathlib import Path

from grader.course import Course, ProblemSet
from grader.course.stubs import definitions
from grader.course.variants import Variant
from grader.source.names import bound_names
from grader.submission import Submission


def _text_of(node: ast.stmt, text: str) -> str:
    return "\n".join(text.split("\n")[_lines(node)])


def _lines(node: ast.stmt) -> slice:
    first = min([node.lineno, *(each.lineno for each in getattr(node, "decorator_list", ()))])
    return slice(first - 1, node.end_lineno)


def _rename(text: str, old: str, new: str) -> str:
    return re.sub(rf"(?<![\w.]){old}\b", new, text)


class Splicer:
    """Puts other answers into a set's solution."""

    def __init__(self, course: Course, problem_set: ProblemSet) -> None:
        self._course, self._set = course, problem_set
        self._sources = {
            m: course.read(course.solution_dir(problem_set) / m)
            for m in problem_set.modules
            if m.endswith(".py")
        }
        self.definitions = {
            name: (module, node)
            for module, text in self._sources.items()
            for name, node in definitions(text, module).items()
        }
        self._bindings = cache(self._read_bindings)

    def submission(self, answers: Mapping[str, str]) -> Submission:
        """The solution with each named definition replaced by the given code."""
        sources = {module: text.split("\n") for module, text in self._sources.items()}
        for name in sorted(answers, key=lambda name: -self.definitions[name][1].lineno):
            module, node = self.definitions[name]
            sources[module][_lines(node)] = [answers[name]]
        return Submission({module: "\n".join(lines) for module, lines in sources.items()})

    def code(self, variant: Variant) -> str:
        """A variant under its exercise's name, with whatever of its file it uses."""
        bindings, exercise = self._bindings(variant.path), variant.exercise
        needed = [variant.identifier]
        for name in needed:
            mentioned = dict.fromkeys(re.findall(r"\w+", bindings[name]))
            needed += [word for word in mentioned if word in bindings and word not in needed]
        code = "\n\n\n".join(dict.fromkeys(text for n, text in bindings.items() if n in needed))
        if any(getattr(node, "id", None) == exercise for node in ast.walk(ast.parse(code))):
            module, node = self.definitions[exercise]
            code = f"{_text_of(node, self._sources[module])}\n\n\n{code}"
            code = _rename(code, exercise, f"_plain_{exercise}")
        return _rename(code, variant.identifier, exercise)

    def _read_bindings(self, path: Path) -> dict[str, str]:
        """The statement that binds each top-level name of a file of variants."""
        text = self._course.read(path)
        bindings: dict[str, str] = {}
        for node in ast.parse(text).body:
            if isinstance(node, ast.ImportFrom) and f"{node.module}.py" in self._set.modules:
                # The submission is that module, so its names are at hand already.
                bindings |= {
                    alias.asname: f"def {alias.asname}(*args):\n    return {alias.name}(*args)"
                    for alias in node.names
                    if alias.asname
                }
                continue
            bindings |= dict.fromkeys(bound_names(node), _text_of(node, text))
        return bindings
