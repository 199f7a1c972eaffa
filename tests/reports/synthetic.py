"""Synthetic classes, spliced from a course's own right and wrong answers, and disguised copies."""

import ast
import builtins
import random

from grader.authoring.splice import Splicer
from grader.course.variants import variants


class Population:
    """Each answer is the model's (40%), a valid alternative (35%) or a known mistake (25%)."""

    def __init__(self, course, problem_set):
        self._splicer = Splicer(course, problem_set)
        self._answers = {name: ([], []) for name in problem_set.exercises}
        for side, kind in enumerate(("alternatives", "mistakes")):
            for variant in variants(course, problem_set, kind):
                self._answers[variant.exercise][side].append(self._splicer.code(variant))

    def answers(self, rng):
        pools = {
            name: rng.choices([[], right, wrong], [40, 35, 25])[0]
            for name, (right, wrong) in self._answers.items()
        }
        return {name: rng.choice(pool) for name, pool in pools.items() if pool}

    def sources(self, answers):
        return self._splicer.submission(answers).sources

    def honest(self, size, seed=0):
        rng = random.Random(seed)
        return {f"s{number:04}": self.sources(self.answers(rng)) for number in range(size)}


def disguised(sources, keep, seed=0, padded=0):
    """Renamed but for `keep`, reordered, reformatted, and with dead code in `padded` functions."""
    rng = random.Random(seed)

    def rename(name):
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
