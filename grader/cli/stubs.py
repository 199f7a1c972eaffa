"""`grade stubs`."""

import click

from grader.cli.context import Context


@click.command()
@click.argument("name", metavar="[SET]", required=False)
@click.pass_obj
def stubs(context: Context, name: str | None) -> None:
    """Regenerate the stubs in exercises/ from solutions/."""
    from grader.course.stubs import write

    course = context.staff_course
    sets = [course.problem_set(name)] if name else course.sets.values()
    changed = [file for problem_set in sets for file in write(course, problem_set)]
    click.echo("\n".join(f"Wrote exercises/{file}" for file in changed) or "The stubs are current.")


COMMANDS = [stubs]
