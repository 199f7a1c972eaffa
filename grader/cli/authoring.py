"""The commands that write a course, prove it sound and give it out."""

import os
import shlex
from pathlib import Path
from typing import Any, Literal

import click

from grader.cli.context import (
    FOLDER,
    Context,
    jobs_option,
    no_sandbox_option,
    optional_set_argument,
)
from grader.cli.terminal import print_block, print_news, warn
from grader.text import counted, printable

_EXISTING = click.Path(exists=True, path_type=Path)


@click.command()
@click.argument("folder", metavar="DIR", type=FOLDER)
def init(folder: Path) -> None:
    """Start a course in DIR, with one working problem set. Nothing is overwritten."""
    from grader.authoring.init import create

    kept = create(folder)
    click.echo(printable(f"Made a course in {folder}. It holds solutions: keep it private."))
    for name in kept:
        click.echo(f"Kept your own {name}.")
    click.echo(printable(f"Next:\n  cd {shlex.quote(str(folder))}"))
    click.echo("  grade verify\n  grade add ps1 NAME_OF_A_FUNCTION")


@click.command()
@click.argument("set_name", metavar="SET")
@click.argument("exercise")
@click.option("--points", type=float, default=1, metavar="N", help="Its worth.  [default: 1]")
@click.option("--module", metavar="M", help="Its file in solutions/.  [default: the set's own]")
@click.option(
    "--kind",
    type=click.Choice("function class variable script text code plot".split()),
    default="function",
    help="The last three are questions that staff mark by hand.  [default: function]",
)
@click.option("--class", "as_class", is_flag=True, help="Short for --kind class.")
@click.pass_obj
def add(
    context: Context,
    set_name: str,
    exercise: str,
    points: float,
    module: str | None,
    kind: Any,
    as_class: bool,
) -> None:
    """Add the skeleton of an exercise or a question, and its set if that is new."""
    from grader.authoring import add as adding

    course = context.staff_course
    gaps = adding.add(course, set_name, exercise, points, module, "class" if as_class else kind)
    where = set_name if set_name in course.sets else f"the new set {set_name}"
    click.echo(f"Added `{exercise}` to {where}. Fill in:")
    for gap in gaps:
        click.echo(f"  {gap.what:<16}{os.path.relpath(gap.path)}:{gap.line}")
    click.echo(f"Then run:\n  grade stubs {set_name}\n  grade verify {set_name}")


@click.command("import")
@click.argument("set_name", metavar="SET")
@click.option("--solution", type=_EXISTING, metavar="DIR", help="The model answer.")
@click.option("--starter", type=_EXISTING, metavar="DIR", help="What students start from.")
@click.option(
    "--tests", type=_EXISTING, multiple=True, help="A test file or folder. It may be repeated."
)
@click.option(
    "--public/--hidden",
    default=None,
    help="Whether students get the tests.  [default: those that the starter has]",
)
@click.option(
    "--group",
    type=click.Choice(["test", "class", "file"]),
    help="What makes one exercise. Each test is worth a point.  [default: test]",
)
@click.option(
    "--pair",
    multiple=True,
    metavar="OLD=NEW",
    help="The solution's file OLD answers the starter's file NEW.",
)
@click.option("--nbgrader", type=_EXISTING, metavar="DIR", help="An nbgrader source/SET folder.")
@click.option("--replace", is_flag=True, help="Import SET again. Its old files are kept aside.")
@click.pass_obj
def import_(
    context: Context,
    set_name: str,
    solution: Path | None,
    starter: Path | None,
    tests: tuple[Path, ...],
    public: bool | None,
    group: Literal["test", "class", "file"] | None,
    pair: tuple[str, ...],
    nbgrader: Path | None,
    replace: bool,
) -> None:
    """Make a set from your pytest, unittest or nbgrader files, as they are."""
    from grader.authoring.importing import Draft, import_set
    from grader.course import load_course

    of_tests = solution or starter or tests or group or pair or public is not None
    if bool(nbgrader) == bool(of_tests) or not (nbgrader or solution and starter and tests):
        raise click.UsageError("Give --solution, --starter and --tests, or else only --nbgrader.")
    if not all("=" in it for it in pair):
        raise click.UsageError("Write --pair as SOLUTION_FILE=STARTER_FILE.")

    def read() -> Draft:
        if nbgrader:
            from grader.authoring.from_nbgrader import from_nbgrader

            return from_nbgrader(set_name, nbgrader)
        from grader.authoring.from_tests import from_tests

        assert solution and starter
        pairs = dict(it.split("=", 1) for it in pair)
        return from_tests(
            set_name, solution, starter, tests, public=public, group=group or "test", pairs=pairs
        )

    draft = import_set(context.course_root, set_name, read, replace)
    made = load_course(context.course_root).sets[set_name]
    said = f"{counted(len(made.exercises), 'exercise')}, worth {made.code_points:g}"
    if made.written:
        points = made.written_points
        said += f", and {counted(len(made.written), 'question')} to mark by hand, worth {points:g}"
    click.echo(f"Imported {set_name}: {said}. The points are in course.toml.")
    for heading, lines in (("", draft.choices), ("Not carried over:\n", draft.losses)):
        click.echo(heading if lines else "", nl=False)
        for line in lines:
            print_block(f"- {line}", 2)
    click.echo(
        f"Next:\n  grade verify {set_name}\n  grade release {set_name} --out dist/{set_name}"
    )


@click.command()
@optional_set_argument
@click.pass_obj
def stubs(context: Context, name: str | None) -> None:
    """Regenerate the stubs in exercises/ from solutions/."""
    from grader.course.stubs import write

    course = context.staff_course
    changed = [file for problem_set in context.sets(name) for file in write(course, problem_set)]
    click.echo("\n".join(f"Wrote {file}" for file in changed) or "The stubs are current.")


@click.command()
@optional_set_argument
@click.option(
    "--seeds", type=click.IntRange(0), default=2, help="Other seeds to try.  [default: 2]"
)
@click.option("--mutate", is_flag=True, help="Also list small faults that earn full marks.")
@jobs_option
@no_sandbox_option
@click.pass_obj
def verify(
    context: Context, name: str | None, seeds: int, mutate: bool, jobs: int | None, no_sandbox: bool
) -> None:
    """Prove the course sound. Exits 0 only if it is."""
    from grader.authoring.verify import Verifier, confined_if_possible
    from grader.judge.job import Job

    course = context.staff_course
    problems, unconfined = 0, False
    for problem_set in context.sets(name):
        job = Job(course, problem_set, sandbox=not no_sandbox, private=(context.state,))
        job = confined_if_possible(job)
        verifier = Verifier(job, jobs)
        report = verifier.verify(seeds)
        unconfined |= not (job.sandbox or no_sandbox)
        problems += len(report.problems)
        word = click.style(*(("unsound", "red") if report.problems else ("sound", "green")))
        click.echo(
            f"{problem_set.name}: {word}. Tried {counted(report.mistakes, 'known mistake')} and "
            f"{counted(report.alternatives, 'alternative')} on {counted(seeds + 1, 'seed')}; the "
            f"slowest right answer used {report.slowest:.1%} of its time."
        )
        for line in [*report.problems, *(f"Warning: {line}" for line in report.warnings)]:
            print_block("- " + line.replace("\n", "\n    "), 2)
        if mutate and not report.problems:
            alive, tried = verifier.survivors()
            click.echo(f"{problem_set.name}: killed {tried - len(alive)} of {tried} mutants.")
            for mutant in alive:
                print_block(f"- {mutant.place}: `{mutant.before}` -> `{mutant.after}` survives", 2)
    if unconfined:
        click.echo("This machine has no sandbox, so the course's own code ran without one.")
    if problems:
        raise click.ClickException(f"Found {counted(problems, 'problem')}.")


@click.command()
@optional_set_argument
@click.option(
    "--out",
    required=True,
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="The folder to write, or a name that ends in .zip. Work that is in it is kept.",
)
@click.option("--nbgrader", is_flag=True, help="Write DIR/source/SET and DIR/release/SET.")
@click.pass_obj
def release(context: Context, name: str | None, out: Path, nbgrader: bool) -> None:
    """Write the students' folder for a problem set, unless it would leak a secret."""
    course = context.staff_course
    problem_set = course.problem_set(name)

    from grader.course.stubs import stale
    from grader.release.folder import publish

    done = publish(course, problem_set, out, nbgrader)
    print_news(done.news, done.warnings)
    where = out / "release" / problem_set.name if nbgrader else out
    click.echo(f"Released {problem_set.name} to {where}. The search for secrets found none.")
    if nbgrader:
        click.echo(f"{out / 'source' / problem_set.name} holds the solutions: keep it to staff.")
    if outdated := stale(course, problem_set):
        warn(f"The release is newer than {', '.join(outdated)}. Run `grade stubs`.")


@click.command()
@click.pass_obj
def exchange(context: Context) -> None:
    """Make the shared folder that students hand in to. Run it as the one who collects."""
    from grader.exchange import create, location

    folder = location(context.staff_course)
    create(folder)
    click.echo(f"Students can hand in to {folder}.")
