"""Synthetic classes, spliced from a course's own right and wrong answers, and disguised copies."""

import ast
import builtins
import random
from collections.abc import Container, Mapping

from grader.authoring.splice import Splicer
from grader.course import Course, ProblemSet
from grader.course.variants import variants


class Population:
    """Each answer is the model's (40%), a valid alternative (35%) or a known mistake (25%)."""

    def __init__(self, course: Course, problem_set: ProblemSet) -> None:
        self._splicer = Splicer(course, problem_set)
        self._answers: dict[str, list[list[str]]] = {
            name: [[ast.unparse(self._splicer.definitions[name][1])], [], []]
            for name in problem_set.exercises
        }
        for variant in variants(course, problem_set, "alternatives"):
            self._answers[variant.exercise][1].append(self._splicer.code(variant))
        for variant in variants(course, problem_set, "mistakes"):
            self._answers[variant.exercise][2].append(self._splicer.code(variant))

    def answers(self, rng: random.Random) -> dict[str, str]:
        """One student's code, by exercise."""
        chosen = {
            name: rng.choices(it, [40, 35, 25])[0] or it[0] for name, it in self._answers.items()
        }
        return {name: rng.choice(pool) for name, pool in chosen.items()}

    def sources(self, answers: Mapping[str, str]) -> dict[str, str]:
        return self._splicer.submission(answers).sources

    def honest(self, size: int, seed: int = 0) -> dict[str, dict[str, str]]:
        rng = random.Random(seed)
        return {f"s{number:04}": self.sources(self.answers(rng)) for number in range(size)}


def disguised(
    sources: Mapping[str, str], keep: Container[str], seed: int = 0, padded: int = 0
) -> dict[str, str]:
    """Renamed but for `keep`, reordered, reformatted, and with dead code in `padded` functions."""
    rng = random.Random(seed)

    def rename(name: str) -> str:
        return name if name in keep or hasattr(builtins, name) else f"my_{name[::-1]}"

    copies = {}
    for file, text in sources.items():
        tree = ast.parse(text)
        for node in ast.walk(tree):
            for field in ("id", "arg", "name"):
                if isinstance(getattr(node, field, None), str) and not isinstance(node, ast.alias):
                    setattr(node, field, rename(getattr(node, field)))
        functions = [node for node in tree.body if isinstance(node, ast.FunctionDef)]
        for node in functions:
            node.body[: bool(ast.get_docstring(node))] = ast.parse('"My own work."').body
        for node in rng.sample(functions, min(padded, len(functions))):
            node.body[1:1] = ast.parse(f"unused = {rng.random()} * 2").body
        rng.shuffle(tree.body)
        copies[file] = "# All mine\n" + ast.unparse(tree)
    return copies
