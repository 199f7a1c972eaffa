"""Faults of a set that no run would show, found by reading its files."""

import ast
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path
from pydoc import locate

from grader.course import Course, ProblemSet
from grader.errors import did_you_mean
from grader.release.settings import WITH_THE_ENGINE, libraries, outside_imports
from grader.source.names import DEFINITIONS
from grader.source.scan import as_text, definitions, mask

_NEED_A_SEED = {"default_rng", "Random", "RandomState", "seed"}
_NEVER_SEEDED = {"SystemRandom", "urandom", "uuid4"}


def misspelt_rules(problem_set: ProblemSet, solution: dict[str, bytes]) -> Iterator[str]:
    """A rule that names nothing forbids nothing. A library that is absent here may be meant."""
    texts = (as_text(data) for path, data in solution.items() if path.endswith(".py"))
    own = [it.name for text in texts for it in definitions(mask(text))]
    for exercise in problem_set.exercises.values():
        for name in (*exercise.forbid, *exercise.allow):
            owner, _, last = name.rpartition(".")
            if name.startswith(".") or name in own or locate(name):
                continue
            parent = locate(owner) if owner else None
            if (near := did_you_mean(last, dir(parent) if parent else own)) or parent:
                yield f"A rule of `{exercise.name}` names `{name}`, which does not exist.{near}"


def lacking_imports(
    course: Course, problem_set: ProblemSet, solution: dict[str, bytes], release: dict[str, bytes]
) -> Iterator[str]:
    """What the solution imports and a student's folder neither holds nor installs."""
    provided = libraries(course, problem_set, release) | WITH_THE_ENGINE
    needed = {name.partition(".")[0] for name in outside_imports(release | solution)}
    for name in sorted(needed - provided):
        yield (
            f"The solution imports `{name}`, which students do not get. If it is a library, add it "
            "to `libraries` in course.toml. If it is your file, put it in exercises/ and `given`."
        )


def check_faults(course: Course, problem_set: ProblemSet) -> Iterator[str]:
    """Checks that pytest passes over in silence, and inputs that no seed decides."""
    for top in (course.suite(problem_set), course.public_checks(problem_set)):
        for path in sorted(top.rglob("[!.]*.py")) if top.is_dir() else filter(Path.is_file, [top]):
            if path.name.startswith(("mistakes", "alternatives")):
                continue  # These are answers, not checks.
            try:
                tree = ast.parse(path.read_bytes())
            except (SyntaxError, ValueError):
                continue  # The judge reports it, if it matters.
            if problem_set.test_files:
                collected = path.relative_to(top).as_posix() in problem_set.test_files
            else:
                collected = fnmatch(path.name, "test_*.py") or fnmatch(path.name, "*_test.py")
            named = fnmatch(path.name, "*test*") and path.name != "conftest.py"
            for line, words in (*_never_run(tree.body, collected, named), *_unseeded(tree)):
                yield f"{course.shown(path)}, line {line}: {words}"


def _never_run(body: list[ast.stmt], collected: bool, named: bool) -> Iterator[tuple[int, str]]:
    seen: dict[str, int] = {}
    for node in body:
        if not isinstance(node, DEFINITIONS):
            continue
        name = node.name
        marked = any("exercise(" in ast.unparse(it) for it in node.decorator_list)
        is_class = isinstance(node, ast.ClassDef)
        case = isinstance(node, ast.ClassDef) and any(
            "Test" in ast.unparse(it) for it in node.bases
        )
        test = case or name.startswith("Test" if is_class else "test")
        if not collected:
            if marked or test and named:
                mend = "Call it test_NAME.py, and if the set has `tests`, name it there."
                yield node.lineno, f"`{name}` never runs, as its file is not collected. {mend}"
                return
        elif marked and not test:
            start = "Test" if is_class else "test_"
            yield node.lineno, f"`{name}` never runs. Start its name with `{start}`."
        elif test and seen.setdefault(name, node.lineno) != node.lineno:
            yield seen[name], f"`{name}` never runs: line {node.lineno} uses its name again."
        elif test and is_class:
            if not case and any(getattr(it, "name", "") == "__init__" for it in node.body):
                yield node.lineno, f"`{name}` never runs: pytest skips a class with `__init__`."
            yield from _never_run(node.body, collected, named)


def _unseeded(tree: ast.Module) -> Iterator[tuple[int, str]]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Call):
            name = ast.unparse(node.func).rpartition(".")[2]
            if name in _NEVER_SEEDED or name in _NEED_A_SEED and not (node.args or node.keywords):
                mend = "Draw from the `rng` fixture, or from `random`, which the judge seeds."
                yield node.lineno, f"`{name}()` gives each student other inputs. {mend}"
