"""`grade verify`."""

import click

from grader.cli.context import Context, jobs_option, no_sandbox_option, optional_set_argument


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
    from grader.authoring.handing_in import confined_if_possible
    from grader.authoring.mutate import survivors
    from grader.authoring.verify import Verifier
    from grader.cli.terminal import print_block
    from grader.judge.job import Job
    from grader.text import counted

    course = context.staff_course
    problems, unconfined = 0, False
    for problem_set in context.sets(name):
        job = Job(course, problem_set, sandbox=not no_sandbox, private=(context.state,))
        job = confined_if_possible(job)
        report = Verifier(job, jobs).verify(seeds)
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
            alive, tried = survivors(job, jobs)
            click.echo(f"{problem_set.name}: killed {tried - len(alive)} of {tried} mutants.")
            for mutant in alive:
                print_block(f"- {mutant.place}: `{mutant.before}` -> `{mutant.after}` survives", 2)
    if unconfined:
        click.echo("This machine has no sandbox, so the course's own code ran without one.")
    if problems:
        raise click.ClickException(f"Found {counted(problems, 'problem')}.")
