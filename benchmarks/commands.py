"""Every command on synthetic classes of growing size, as rows of Markdown tables."""

import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

import click

from benchmarks.measure import Command, grade, run, weigh
from benchmarks.synthetic import ROOT, synthetic_class, write_class
from grader.course import Course, ProblemSet, load_course
from grader.course.stubs import TEXT_STUB, written_questions


def row(*cells: object) -> None:
    click.echo(f"| {' | '.join(map(str, cells))} |")


def marking_page(command: Command, question: str) -> float:
    """Seconds for one page, from a server that is already up."""
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout
            address, times = f"{server.stdout.readline().split()[1]}{question}/go", []
            direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
            direct.addheaders = [("Cookie", f"grade-marker={'0' * 16}.Ann")]
            for number in range(1, 10):
                began = time.perf_counter()
                direct.open(f"{address}?number={number}").read()
                times.append(time.perf_counter() - began)
        finally:
            server.kill()
    return statistics.median(times)


def with_class(course: Course, problem_set: ProblemSet, texts: list[str], home: Path) -> None:
    name, state = problem_set.name, home / "state"
    written = course.read(course.exercises_dir / problem_set.written_file)
    for question in written_questions(course, problem_set).values():
        written = written.replace(TEXT_STUB, f"{question.answer}\n\nSTUDENT", 1)
    for student in write_class(home / "class", problem_set.modules[0], texts):
        answers = written.replace("STUDENT", student.name)
        (student / problem_set.written_file).write_text(answers, encoding="utf-8")
    commands: list[Command] = [
        ["collect", name, home / "class"],
        *(
            [command, name]
            for command in ("autograde", "autograde", "feedback", "report", "similar")
        ),
        ["export", "--partial"],
    ]
    measured = [weigh(grade(state, *command), every=0.1) for command in commands]
    page = marking_page(grade(state, "mark", name), next(iter(problem_set.written)))
    others = max(megabytes for _, megabytes in measured[:1] + measured[2:])
    cells = [*(f"{seconds:.2f}" for seconds, _ in measured), f"{page:.3f}"]
    row(name, len(texts), *cells, f"{measured[1][1]:.0f}", f"{others:.0f}")


@click.command()
@click.argument("names", nargs=-1)
@click.option("--size", "sizes", multiple=True, default=[30, 300, 3000])
def main(names: tuple[str, ...], sizes: tuple[int, ...]) -> None:
    course = load_course(ROOT)
    sets = [course.problem_set(name) for name in names or course.sets]
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch)
        pair = grade(home, "--help"), [sys.executable, "-c", "import click"]
        ours, bare = zip(*([run(each)[0] for each in pair] for _ in range(15)), strict=True)
        click.echo(f"--help: {statistics.median(ours) / statistics.median(bare):.2f}x import click")
        row("Set", "release", "verify", "check")
        for problem_set in sets:
            name = problem_set.name
            release = run(grade(home, "release", name, "--out", home / name))[0]
            verify = run(grade(home, "verify", name))[0]
            check = run([grade(home)[0], "check"], cwd=home / name, check=False)[0]
            row(name, f"{release:.1f}", f"{verify:.1f}", f"{check:.2f}")
    columns = "collect autograde regrade feedback report similar export page".split()
    row("Set", "Size", *columns, "MB autograde", "MB others")
    for problem_set in sets:
        texts = [text for text, _ in synthetic_class(course, problem_set.name, max(sizes), seed=2)]
        for size in sizes:
            with tempfile.TemporaryDirectory() as scratch:
                with_class(course, problem_set, texts[:size], Path(scratch))


if __name__ == "__main__":
    main()
