"""CPU seconds of the gradebook's commands, on synthetic classes of growing size.

Half of the class works in pairs, and everyone hands in twice through Moodle. No student's code
runs: each result is made up, as `throughput` times the judge.
"""

import contextlib
import io
import tempfile
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import click

from grader.cli.main import main as grade
from grader.course import load_course
from grader.gradebook import Gradebook
from grader.gradebook.autograde import Autograder
from grader.judge.job import Job
from grader.results import Outcome, Result
from grader.saving import zip_bytes

ROOT = Path(__file__).parent.parent
HEAD = "Identifier,Full name,Email address,Group,Grade,Maximum Grade,Last modified (submission)"


def made_up(
    job: Job, work: Iterable[tuple[Any, Any]], jobs: object
) -> Iterator[tuple[Any, Result]]:
    return ((key, job.unmarked(Outcome.WRONG, "Synthetic feedback.", "")) for key, _ in work)


def write_inputs(home: Path, size: int, module: Path) -> None:
    teams = [n // 2 if n < size // 2 else n for n in range(size)]
    for day in (1, 2):
        rows = (
            f"Participant {n},Student {n},s{n}@example.org,Team {team},,100.00,2027-01-0{day} 9:00"
            for n, team in enumerate(teams)
        )
        (home / f"{day}.csv").write_text("\n".join([HEAD, *rows]))
        files = {
            f"Team {it}_{it}_assignsubmission_file/{module.name}": module.read_bytes()
            + f"# {it} {day}\n".encode()
            for it in teams
        }
        (home / f"{day}.zip").write_bytes(zip_bytes(files))


def measure(home: Path, name: str, size: int) -> dict[str, float]:
    course, seconds = load_course(ROOT), {}
    problem_set = course.sets[name]
    write_inputs(home, size, course.solutions_dir / problem_set.modules[0])

    def timed(label: str, *arguments: object) -> None:
        began, log = time.process_time(), io.TextIOWrapper(io.BytesIO())
        with contextlib.redirect_stdout(log), contextlib.redirect_stderr(log):
            options = ("--course", ROOT, "--state", home / "state")
            grade(list(map(str, (*options, *arguments))), standalone_mode=False)
        seconds[label] = time.process_time() - began

    sheet = "--worksheet", home / "2.csv"
    timed("roster", "roster", home / "1.csv")
    timed("collect", "collect", name, home / "1.zip", "--worksheet", home / "1.csv")
    timed("collect again", "collect", name, home / "2.zip", *sheet)
    timed("teams", "teams", name, home / "2.csv")
    with Gradebook(course, home / "state") as book:
        Autograder(book, problem_set).grade(engine=made_up)
    timed("export csv", "export", "--missing-zero")
    timed("export moodle", "export", "--format", "moodle", *sheet)
    timed("export nbgrader", "export", "--format", "nbgrader", "--out", home / "gradebook.db")
    timed(
        "return",
        "return",
        name,
        "--format",
        "moodle",
        "--out",
        home / "out.zip",
        "--early",
        "--no-causes",
    )
    timed("new-term", "new-term", "old")
    return seconds


@click.command(help=__doc__)
@click.option("--set", "name", default="ps2", show_default=True)
@click.argument("sizes", type=int, nargs=-1)
def main(name: str, sizes: tuple[int, ...]) -> None:
    columns = []
    # The first class only loads the libraries, so that the rest show how each command scales.
    for size in (4, *(sizes := sizes or (30, 300, 3000))):
        with tempfile.TemporaryDirectory() as home:
            columns.append(measure(Path(home), name, size))
    click.echo(f"| Command | imports | {' | '.join(map(str, sizes))} |")
    for label in columns[0]:
        click.echo(f"| {label} | {' | '.join(f'{it[label]:.2f}' for it in columns)} |")


if __name__ == "__main__":
    main()
