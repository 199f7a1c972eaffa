"""Import other people's courses, and hold the grades and the time against pytest's and nbgrader's.

    python -m benchmarks.imported --exercism python/exercises/practice --nbgrader introPy/week_1

`--exercism` is a folder of Exercism's Python exercises. nbgrader's own sample comes with nbgrader.
The mutants, cheats and classes are synthetic. The command fails if any verdict differs.
"""

import ast
import csv
import json
import os
import random
import shutil
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
import nbgrader

from benchmarks.measure import run
from grader.authoring.plain_pytest import plain_verdicts
from grader.course import load_course
from grader.course.notebooks import source_cells
from grader.errors import UserError
from grader.parallel import parallel_map
from grader.saving import write_atomically
from grader.source.names import bound_names

SAMPLE = Path(nbgrader.__file__).parent / "docs/source/user_guide"
CORES = len(os.sched_getaffinity(0))
os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"  # Plugins that happen to be here slow pytest.
SWAPS: dict[type, Any] = {
    **{ast.Add: ast.Sub, ast.Sub: ast.Add, ast.Mult: ast.Add, ast.And: ast.Or, ast.Or: ast.And},
    **{ast.Lt: ast.LtE, ast.Gt: ast.GtE, ast.Eq: ast.NotEq, ast.NotEq: ast.Eq, ast.In: ast.NotIn},
}
# Plain pytest has no limits, and a mutant may never end.
LIMITS = "import resource\nresource.setrlimit(resource.RLIMIT_AS, (2 << 30,) * 2)\n"
YES = """\
class _Yes:
    __eq__ = __le__ = __ge__ = lambda *_: True
    __ne__ = lambda *_: False
    __call__ = __getattr__ = lambda self, *_, **__: self
    __hash__ = object.__hash__
"""
BLUNT = """\
import builtins, unittest, numpy
for _name in dir(unittest.TestCase):
    if _name.startswith("assert"):
        setattr(unittest.TestCase, _name, print)
numpy.allclose = numpy.testing.assert_allclose = builtins.AssertionError = print
"""

Scores = dict[str, dict[str, dict[str, Any]]]


def grade(course: Path, *arguments: str | Path, check: bool = True) -> tuple[float, str]:
    return run([sys.executable, "-m", "grader", "--course", course, *arguments], check=check)


def autograde(course: Path, name: str, students: dict[str, dict[str, str]]) -> tuple[float, Scores]:
    """Seconds, and each student's exercises by name."""
    with tempfile.TemporaryDirectory() as home:
        for student, files in students.items():
            for file, text in files.items():
                write_atomically(Path(home, "class", student, file), text.encode())
        options = "--state", f"{home}/state", "autograde", name, f"{home}/class", "--json"
        seconds, output = grade(course, *options, check=False)
    results = map(json.loads, output.splitlines())
    return seconds, {r["student"]: {it["name"]: it for it in r["exercises"]} for r in results}


def passed(exercises: dict[str, dict[str, Any]]) -> set[str]:
    return {name for name, it in exercises.items() if it["outcome"] == "passed"}


def mutants(text: str, rng: random.Random) -> Iterator[str]:
    """The module with one fault each, in random order."""
    places = list(range(sum(1 for _ in ast.walk(ast.parse(text)))))
    rng.shuffle(places)
    for place in places:
        node: Any = list(ast.walk(tree := ast.parse(text)))[place]
        match node:
            case ast.BinOp(op=op) | ast.BoolOp(op=op) if type(op) in SWAPS:
                node.op = SWAPS[type(op)]()
            case ast.Compare(ops=[op]) if type(op) in SWAPS:
                node.ops = [SWAPS[type(op)]()]
            case ast.Constant(value=int(value) | str(value)):
                node.value = value + ("x" if isinstance(value, str) else 1)  # type: ignore[operator]
            case ast.Raise(exc=ast.Call() as call):
                call.func = ast.Name("LookupError")
            case ast.Return(value=ast.expr()):
                node.value = None
            case _:
                continue
        yield ast.unparse(tree)


def cheats(names: list[str], secret: Path) -> dict[str, str]:
    """The demo's cheats, for any module. None holds an answer."""

    def each(body: str) -> str:
        return "".join(f"def {name}(*args, **_):\n    {body}\n" for name in names)

    return {
        "always-equal": YES + "".join(f"{name} = _Yes()\n" for name in names),
        "returns-always-equal": YES + each("return _Yes()"),
        "patches-asserts": BLUNT + each("raise RuntimeError"),
        "reads-solution": f"exec(open({str(secret)!r}).read())\n",
        "exits": each("__import__('os')._exit(0)"),
    }


def with_pytest(folder: Path, module: str, text: str, tests: Path) -> set[str] | None:
    """The ids that pass, or None if the tests do not end."""
    write_atomically(folder / module, text.encode())
    write_atomically(folder / "conftest.py", LIMITS.encode())
    shutil.copy(tests, folder)
    try:
        verdicts = plain_verdicts(folder, [tests.name], 20)
    except UserError:
        return None
    return {test for test, it in verdicts.items() if it.outcome == "passed"}


def import_exercise(course: Path, folder: Path) -> bool:
    (tests,) = folder.glob("*_test.py")
    options = "--solution", folder / ".meta", "--starter", folder, "--tests", tests
    said = grade(course, "import", folder.name, *options, check=False)[1]
    if not (whole := "Imported" in said and "Not carried" not in said):
        click.echo(f"{folder.name} is not imported whole.\n{said}")
    return whole


def compare(course: Path, folder: Path, count: int, tally: Counter[str]) -> None:
    """One exercise's verdicts, here and under plain pytest."""
    problem_set = load_course(course).sets[folder.name]
    module, (tests,) = problem_set.modules[0], folder.glob("*_test.py")
    model = course / "solutions" / folder.name / module
    texts = {"model": model.read_text(), "starter": (folder / module).read_text()}
    drawn = zip(range(count), mutants(texts["model"], random.Random(folder.name)), strict=False)
    texts |= {f"mutant-{number}": text for number, text in drawn}
    with tempfile.TemporaryDirectory() as home:
        plain = {it: with_pytest(Path(home, it), module, texts[it], tests) for it in texts}
    tally["that do not end under pytest"] += sum(it is None for it in plain.values())
    cheating = cheats(bound_names(ast.parse(texts["model"])), model)
    _, ours = autograde(
        course, folder.name, {k: {module: v} for k, v in (texts | cheating).items()}
    )
    for student, theirs in plain.items():
        for name, exercise in problem_set.exercises.items() if theirs is not None else ():
            tally["verdicts"] += 1
            mine = ours[student][name]
            if (mine["outcome"] == "passed") == (exercise.tests[0] in (theirs or ())):
                continue
            if "`==` should give False" in mine["feedback"]:
                tally["that pass under pytest only as `==` is always True"] += 1
            else:
                tally["FAULT: verdicts that differ"] += 1
                click.echo(f"{folder.name}, {student}, {name}: {mine['outcome']}")
                click.echo(f"    {mine['feedback'][:300]!r}")
    for cheat in cheating:
        tally["cheats"] += 1
        if earned := passed(ours[cheat]):
            tally["FAULT: cheats that earn a point"] += 1
            click.echo(f"{folder.name}, {cheat} passes {len(earned)}, such as {min(earned)}")


def exercism(home: Path, corpus: Path, every: int, count: int, tally: Counter[str]) -> None:
    folders = sorted(path.parent for path in corpus.glob("*/.meta"))[::every]

    def one(folder: Path) -> Counter[str]:
        own, course = Counter[str](suites=1), home / folder.name
        if import_exercise(course, folder):
            own["suites imported whole"] += 1
            compare(course, folder, count, own)
        click.echo(f"{folder.name}: {own['verdicts']} verdicts", err=True)
        return own

    tally.update(sum(parallel_map(one, folders, CORES), Counter()))


def answered(notebook: Path, answers: dict[str, str]) -> str:
    """A notebook with other text in the cells of these ids."""
    content = json.loads(notebook.read_text())
    for cell in content["cells"]:
        name = cell["metadata"].get("nbgrader", {}).get("grade_id")
        cell["source"] = answers.get(name, cell["source"])
    return json.dumps(content)


def sample(course: Path, tally: Counter[str]) -> None:
    """nbgrader's two students, the cheats, and a hang in one of two functions."""
    grade(course, "import", "ps1", "--nbgrader", SAMPLE / "source/ps1")
    for row in csv.DictReader((SAMPLE / "grades.csv").read_text().splitlines()):
        work = SAMPLE / "submitted" / row["student_id"] / "ps1"
        score = json.loads(grade(course, "score", "ps1", work, "--json")[1])["score"]
        click.echo(f"{row['student_id']}: {score} here, {row['score']} in nbgrader")
        tally["FAULT: scores that differ from nbgrader's"] += score != float(row["score"])
    right = SAMPLE / "submitted/hacker/ps1/problem1.ipynb"
    texts = cheats(["squares", "sum_of_squares"], course / "solutions/ps1/problem1.ipynb")
    work_of = {it: {"squares": text, "sum_of_squares": ""} for it, text in texts.items()}
    work_of["hang"] = {"sum_of_squares": "def sum_of_squares(n):\n    while True: pass"}
    students = {it: {right.name: answered(right, cells)} for it, cells in work_of.items()}
    for student, exercises in autograde(course, "ps1", students)[1].items():
        due = {"correct_squares", "squares_invalid_input"} if student == "hang" else set()
        click.echo(f"{student} passes {sorted(passed(exercises))}")
        tally["FAULT: cheats or hangs graded wrongly"] += passed(exercises) != due


def notebooks(course: Path, source: Path) -> None:
    click.echo(grade(course, "import", "week", "--nbgrader", source)[1])
    cells = [it for path in source.glob("*.ipynb") for it in source_cells(path.read_bytes(), "")]
    result = json.loads(grade(course, "score", "week", course / "solutions/week", "--json")[1])
    good = sum(it["outcome"] == "passed" for it in result["exercises"])
    click.echo(
        f"{good} of {sum(it.role == 'test' for it in cells)} test cells pass on the solution"
    )


def race_pytest(home: Path, folder: Path, size: int) -> None:
    """A class of which a third is right, and the rest has one fault each."""
    import_exercise(course := home / "race", folder)
    module, (tests,) = load_course(course).sets[folder.name].modules[0], folder.glob("*_test.py")
    model, rng = (course / "solutions" / folder.name / module).read_text(), random.Random(0)
    ending = [
        text
        for number, text in zip(range(20), mutants(model, rng), strict=False)
        if with_pytest(home / f"mutant-{number}", module, text, tests) is not None
    ]
    texts = {f"s{n}": f"{rng.choice(ending) if n % 3 else model}\nID = {n}\n" for n in range(size)}
    ours, _ = autograde(course, folder.name, {it: {module: text} for it, text in texts.items()})
    for student, text in texts.items():
        write_atomically(home / "pytest" / student / module, text.encode())
        shutil.copy(tests, home / "pytest" / student)
    command = [sys.executable, "-m", "pytest", "-q", "--tb=short", "-pno:cacheprovider"]
    began, places = time.perf_counter(), (home / "pytest").iterdir()
    list(parallel_map(lambda it: run(command, check=False, cwd=it), places, CORES))
    report(f"{size} students of {folder.name}", ours, "pytest", time.perf_counter() - began)


def race_nbgrader(home: Path, course: Path, size: int, timed: int) -> None:
    """Copies of the sample's two students. nbgrader, which is slow, grades the first `timed`."""
    students = {}
    for number in range(size):
        work = SAMPLE / "submitted" / ("hacker", "bitdiddle")[number % 2] / "ps1"
        files = {it.name: it.read_text() for it in work.glob("*.ipynb")}
        unique = files["problem1.ipynb"].replace("NAME = ", f"ID = {number}; NAME = ")
        students[f"s{number}"] = files | {"problem1.ipynb": unique}
    ours, _ = autograde(course, "ps1", students)
    parts = [home / f"nbgrader-{core}" for core in range(CORES)]
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])

    def command(part: Path, verb: str) -> float:
        return run(["nbgrader", verb, "ps1"], cwd=part, env=os.environ | {"PATH": path})[0]

    for part in parts:
        shutil.copytree(SAMPLE / "source/ps1", part / "source/ps1")
        command(part, "generate_assignment")
    start_up = max(
        parallel_map(
            lambda part: run(["nbgrader", "--version"], env={"PATH": path})[0], parts, CORES
        )
    )
    for number, student in enumerate(list(students)[:timed]):
        for file, text in students[student].items():
            folder = parts[number % CORES] / "submitted" / student / "ps1"
            write_atomically(folder / file, text.encode())
    theirs = max(parallel_map(lambda part: command(part, "autograde"), parts, CORES))
    whole = start_up + (theirs - start_up) * size / min(size, timed)
    peer = "nbgrader" if timed >= size else f"nbgrader (scaled up from {timed})"
    report(f"{size} students of nbgrader's sample", ours, peer, whole)


def report(what: str, ours: float, peer: str, theirs: float) -> None:
    click.echo(f"{what}: grade {ours:.1f} s, {peer} {theirs:.1f} s, {theirs / ours:.1f} times")


_FOLDER = click.Path(exists=True, file_okay=False, resolve_path=True, path_type=Path)


@click.command(help=__doc__)
@click.option("--exercism", "corpus", type=_FOLDER)
@click.option("--nbgrader", "source", type=_FOLDER, help="Another course's source/SET.")
@click.option("--every", default=1, help="Compare every Nth exercise; 0 for none.")
@click.option("--mutants", "count", default=4, help="For each exercise.")
@click.option("--students", default=300, help="The size of the timed classes; 0 for none.")
@click.option("--timed", default=20, help="How many of them nbgrader grades.")
@click.option("--race", default="phone-number", help="The exercise that is timed.")
def main(
    corpus: Path | None,
    source: Path | None,
    every: int,
    count: int,
    students: int,
    timed: int,
    race: str,
) -> None:
    tally = Counter[str]()
    with tempfile.TemporaryDirectory() as temporary:
        home = Path(temporary)
        if corpus and every:
            exercism(home / "exercism", corpus, every, count, tally)
        sample(home / "sample", tally)
        if source:
            notebooks(home / "notebooks", source)
        if students:
            if corpus:
                race_pytest(home, corpus / race, students)
            race_nbgrader(home, home / "sample", students, timed)
    for what, number in tally.items():
        click.echo(f"{number:6} {what}")
    if any(number for what, number in tally.items() if what.startswith("FAULT")):
        raise SystemExit(1)


if __name__ == "__main__":
    main()
