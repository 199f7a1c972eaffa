"""Grade a real class, hangs included, beside a pytest process for each attempt.

    python -m benchmarks.real_class --corpus refactory/data

The attempts are those of Refactory (Hu, Ahmed, Mechtaev, Leong and Roychoudhury, ASE 2019), which
labels each correct or wrong. The command fails if a verdict differs from pytest's.
"""

import ast
import json
import os
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import click

from benchmarks.measure import run
from grader.course import Course, load_course, stubs

MODULE = "answer"
# The same limits as ours, counted from when pytest has started. Passing one ends the process.
CONFTEST = """\
import resource, signal, sys, types, pytest

@pytest.fixture(scope="session")
def student():
    used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + ({memory_mb} << 20),) * 2)
    signal.setitimer(signal.ITIMER_PROF, {seconds})
    sys.path.insert(0, ".")
    return __import__("{module}")
"""


class Question(NamedTuple):
    """One folder of the data set, such as `question_1`."""

    folder: Path

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def preamble(self) -> str:
        """What the data set ran before each attempt."""
        path = self.folder / "code/global.py"
        text = path.read_text(encoding="utf-8").strip() if path.exists() else ""
        return text and f"{text}\n"

    def cases(self) -> list[tuple[str, str]]:
        """Each call, and the value that it should give."""
        return [
            (path.read_text().strip(), Path(path.parent, f"out{path.name[2:]}").read_text().strip())
            for path in sorted(self.folder.glob("ans/input_*"))
        ]

    def attempts(self) -> dict[str, str]:
        """Each attempt's code, by a name that starts with its label: `correct` or `wrong`."""
        paths = (*self.folder.glob("code/correct/*.py"), *self.folder.glob("code/wrong/*.py"))
        return {p.stem: self.preamble + p.read_text(encoding="utf-8") for p in sorted(paths)}

    def exercise(self) -> str:
        return self.cases()[0][0].partition("(")[0]

    def solution(self) -> str:
        (path,) = self.folder.glob("code/reference/*.py")
        text = path.read_text(encoding="utf-8")
        lines = text.splitlines()
        functions = (it for it in ast.parse(text).body if isinstance(it, ast.FunctionDef))
        (function,) = (it for it in functions if it.name == self.exercise())
        first = function.body[0]
        lines.insert(function.end_lineno or len(lines), f"{' ' * first.col_offset}### END SOLUTION")
        lines.insert(first.lineno - 1, f"{' ' * first.col_offset}### BEGIN SOLUTION")
        return self.preamble + "\n".join(lines) + "\n"

    def checks(self, mark: str = "") -> str:
        return "".join(
            f"\n\n{mark}def test_{number}(student):\n    assert student.{call} == {value}\n"
            for number, (call, value) in enumerate(self.cases(), 1)
        )


def questions(corpus: Path) -> list[Question]:
    found = [Question(path.parent) for path in sorted(corpus.rglob("question_*/ans"))]
    if not found:
        raise click.UsageError(
            f"{corpus} has no folder like question_1/ans. Unpack the data there."
        )
    return found


def _write(folder: Path, files: dict[str, str]) -> Path:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")
    return folder


def build_course(question: Question, folder: Path) -> Course:
    """A course of one set, named as the question is. Its one exercise is worth 1 point."""
    name, exercise = question.name, question.exercise()
    checks = "from grader.checks import exercise\n" + question.checks(f"@exercise({exercise!r})\n")
    settings = (
        'format = 1\nname = "Refactory"\nseed = "the checks use no random input"\n'
        f'[sets.{name}]\nmodules = ["{MODULE}.py"]\nexercises.{exercise}.points = 1\n'
    )
    files = {
        "course.toml": settings,
        f"solutions/{MODULE}.py": question.solution(),
        f"grader/suites/{name}/test_hidden.py": checks,
        f"exercises/checks/test_{name}.py": checks,
    }
    course = load_course(_write(folder, files))
    stubs.write(course, course.problem_set(name))
    return course


def write_class(attempts: dict[str, str], folder: Path) -> Path:
    return _write(folder, {f"{name}/{MODULE}.py": code for name, code in attempts.items()})


def with_grade(course: Course, name: str, students: Path) -> tuple[float, dict[str, str]]:
    """Seconds, and each attempt's outcome."""
    command = [sys.executable, "-m", "grader", "--course", str(course.root)]
    seconds, output = run([*command, "autograde", name, students, "--json"])
    results = map(json.loads, output.splitlines())
    return seconds, {each["student"]: each["exercises"][0]["outcome"] for each in results}


def with_pytest(
    course: Course, question: Question, students: list[Path], folder: Path
) -> tuple[float, dict[str, bool]]:
    """Seconds, and whether each attempt passed."""
    limits = course.limits
    conftest = CONFTEST.format(
        memory_mb=limits.memory_mb, seconds=limits.cpu_seconds, module=MODULE
    )
    _write(folder, {"conftest.py": conftest, "test_all.py": question.checks(), "pytest.ini": ""})
    command = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "--tb=short",
        "-pno:cacheprovider",
        str(folder),
    ]
    environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}

    def passes(student: Path) -> tuple[str, bool]:
        output = run(command, check=False, cwd=student, env=environment)[1]
        return student.name, f"\n{len(question.cases())} passed" in output

    began = time.perf_counter()
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as threads:
        verdicts = dict(threads.map(passes, students))
    return time.perf_counter() - began, verdicts


@click.command(help=__doc__)
@click.option("--corpus", required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--every", default=1, help="Take every Nth attempt.")
@click.option("--quick", is_flag=True, help="Run pytest only where we differ from the label.")
def main(corpus: Path, every: int, quick: bool) -> None:
    ours = theirs = 0.0
    disputed = []
    for question in questions(corpus):
        with tempfile.TemporaryDirectory() as temporary:
            home = Path(temporary)
            course = build_course(question, home / "course")
            attempts = dict(list(question.attempts().items())[::every])
            students = write_class(attempts, home / "class")
            seconds, outcomes = with_grade(course, question.name, students)
            passed = {name: outcomes[name] == "passed" for name in attempts}
            differ = [name for name in attempts if passed[name] != name.startswith("correct")]
            compared = [students / name for name in (differ if quick else attempts)]
            peer_seconds, peer = with_pytest(course, question, compared, home / "pytest")
        ours, theirs = ours + seconds, theirs + peer_seconds
        disputed += [name for name in peer if peer[name] != passed[name]]
        limits = sum(outcome == "limit" for outcome in outcomes.values())
        click.echo(f"{question.name}: {len(attempts)} attempts, {limits} hangs, {seconds:.1f} s")
        for name in differ:
            click.echo(f"  {name}: {outcomes[name]} here; pytest passes it: {peer[name]}")
    if not quick:
        click.echo(f"grade {ours:.1f} s, pytest {theirs:.1f} s: {theirs / ours:.1f} times as fast")
    if disputed:
        raise SystemExit(f"pytest gives another verdict on {', '.join(disputed)}")


if __name__ == "__main__":
    main()
