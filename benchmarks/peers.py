"""Other graders on the same checks, submissions and cores. Each returns seconds and scores."""

import csv
import json
import os
import re
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar

from nbformat import v4

from benchmarks.measure import run
from benchmarks.peer_checks import COURSE, points
from benchmarks.synthetic import ROOT, cells, write_class
from grader.judge.pool import cores
from grader.parallel import parallel_map

T = TypeVar("T")
Timed = tuple[float, list[float]]
ENVIRONMENT = os.environ | {
    "OPENBLAS_NUM_THREADS": "1",
    "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
    "PYTHONPATH": os.pathsep.join([str(ROOT), str(COURSE.exercises_dir)]),
    "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
}


def _on_all_cores(work: Callable[[Any], T], items: Iterable[Any]) -> tuple[float, list[T]]:
    began = time.perf_counter()
    done = list(parallel_map(work, items, cores()))
    return time.perf_counter() - began, done


def notebook(text: str, more: Iterable[Any] = ()) -> str:
    made = v4.new_notebook(cells=[*map(v4.new_code_cell, cells(text)), *more])
    made.metadata.kernelspec = {"name": "python3", "display_name": "Python 3", "language": "python"}
    return str(v4.writes(made))


def with_pytest(name: str, texts: list[str], folder: Path) -> Timed:
    problem_set, worth = COURSE.problem_set(name), points(name)

    def score(student: Path) -> float:
        command = [sys.executable, "-m", "pytest", "-q", "-rp", "--tb=short", "-pno:cacheprovider"]
        command += [str(COURSE.suite(problem_set)), f"--submission={student}"]
        output = run(command, check=False, cwd=ROOT, env=ENVIRONMENT)[1]
        passed = re.findall(r"^PASSED \S+?::(\S+)", output, re.MULTILINE)
        return sum(worth[key.replace("::", "__")] for key in passed)

    return _on_all_cores(score, write_class(folder, problem_set.modules[0], texts))


def with_nbgrader(name: str, texts: list[str], folder: Path) -> Timed:
    """nbgrader grades one notebook at a time, so each core gets a course with part of the class."""
    tests = []
    for key, worth in points(name).items():
        code = f"from benchmarks.peer_checks import run\nrun({name!r}, {key!r}, globals())"
        flags = {"grade": True, "locked": True, "solution": False, "task": False}
        metadata = {"nbgrader": flags | {"grade_id": key, "points": worth, "schema_version": 3}}
        tests.append(v4.new_code_cell(code, metadata=metadata))
    parts = [folder / str(core) for core in range(cores())]

    def nbgrader(part: Path, *arguments: str) -> None:
        run(["nbgrader", *arguments], cwd=part, env=ENVIRONMENT)

    for core, part in enumerate(parts):
        files = {f"source/{name}": "pass"}
        files |= {f"submitted/{n}/{name}": texts[n] for n in range(core, len(texts), cores())}
        for path, text in files.items():
            (part / path).mkdir(parents=True)
            (part / path / "work.ipynb").write_text(notebook(text, tests), encoding="utf-8")
        nbgrader(part, "generate_assignment", name)
    seconds, _ = _on_all_cores(lambda part: nbgrader(part, "autograde", name), parts)
    scores: dict[int, float] = {}
    for part in parts:
        nbgrader(part, "export")
        rows = csv.DictReader((part / "grades.csv").read_text().splitlines())
        scores |= {int(row["student_id"]): float(row["score"]) for row in rows}
    return seconds, [scores[number] for number in range(len(texts))]


def with_otter(name: str, texts: list[str], folder: Path) -> Timed:
    """`otter run`, which needs no Docker."""
    (folder / "tests").mkdir(parents=True)
    for key, worth in points(name).items():
        (folder / "tests" / f"{key}.py").write_text(
            f"from otter.test_files import test_case\nOK_FORMAT = False\nname = {key!r}\n"
            f"@test_case(points={worth})\ndef check(env):\n"
            f"    from benchmarks.peer_checks import run\n    run({name!r}, {key!r}, env)\n"
        )
    run(["otter", "generate"], cwd=folder, env=ENVIRONMENT)

    def score(student: Path) -> float:
        command = ["otter", "run", "-a", str(folder / "autograder.zip"), "work.ipynb"]
        run(command, cwd=student, env=ENVIRONMENT)
        tests = json.loads((student / "results.json").read_text())["tests"]
        return float(sum(test.get("score", 0) for test in tests))

    return _on_all_cores(score, write_class(folder, "work.ipynb", list(map(notebook, texts))))
