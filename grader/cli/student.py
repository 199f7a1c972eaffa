"""`grade check`, `grade hint`, `grade submit`, `grade status`, and staff's `grade exchange`."""

import sys
from contextlib import suppress

import click

from grader.cli.context import Context, json_option, optional_set_argument
from grader.cli.terminal import print_block, print_json, warn
from grader.errors import UserError
from grader.results import Result


@click.command()
@optional_set_argument
@click.option("--watch", is_flag=True, help="Check again each time you save.")
@click.option("--exercise", "-e", metavar="NAME", help="Explain this one, not the first to fix.")
@json_option
@click.pass_obj
def check(
    context: Context, name: str | None, watch: bool, exercise: str | None, as_json: bool
) -> None:
    """Run the public checks, and show the first thing to fix. Exits 0 only when all pass.

    An exercise's name in place of SET does the same as --exercise.
    """
    from grader.student.advice import all_well, find_exercise
    from grader.student.check import check_folder, watch_folder

    course = context.course
    if name and not exercise and name not in course.sets:
        if any(name in it.exercises for it in course.sets.values()):
            name, exercise = None, name
    problem_set = find_exercise(course, exercise, name)[0] if exercise else course.problem_set(name)
    passed = False

    def show(result: Result) -> None:
        from grader.cli.student_screens import print_check, print_watch

        nonlocal passed
        passed = all_well(result)
        if as_json:
            print_json(result.to_json())
        else:
            (print_watch if watch else print_check)(course, problem_set, result, exercise)

    if watch:
        with suppress(KeyboardInterrupt):
            watch_folder(course, problem_set, show)
    else:
        show(check_folder(course, problem_set))
    raise SystemExit(0 if passed else 1)


@click.command()
@click.argument("exercise", required=False)
@click.option("--set", "name", metavar="SET", help="The problem set, if the course has several.")
@click.pass_obj
def hint(context: Context, exercise: str | None, name: str | None) -> None:
    """Show one more hint: by default, for the first thing to fix."""
    from grader.cli.student_screens import print_wrapped
    from grader.student.advice import find_exercise, first_to_fix, take_hint
    from grader.student.check import check_folder

    course = context.course
    if not exercise:
        if not name and len(course.sets) > 1:
            raise UserError("Name an exercise, or a problem set with --set.")
        failing = first_to_fix(check_folder(course, course.problem_set(name)))
        if not failing:
            click.echo("Every public check passes. For a hint anyway: grade hint EXERCISE")
            return
        exercise = failing.name
    print_wrapped(take_hint(context.state, *find_exercise(course, exercise, name)))


@click.command()
@optional_set_argument
@click.option("--open/--no-open", "show", default=True, help="Open the page in your browser.")
@click.pass_obj
def pictures(context: Context, name: str | None, show: bool) -> None:
    """Draw the lesson's pictures with your own functions, on one web page."""
    import webbrowser

    from grader.cli.student_screens import print_wrapped
    from grader.saving import write_atomically
    from grader.student.pictures import pictures_page

    problem_set = context.course.problem_set(name)
    page, drawings = pictures_page(context.course, problem_set)
    # Not beside the work, or it would be handed in with it.
    path = context.state / f"{problem_set.name}-pictures.html"
    write_atomically(path, page.encode(errors="backslashreplace"))
    for note in dict.fromkeys(it.note for it in drawings if it.note):
        print_wrapped(note)
    click.echo(f"Drew {sum(not it.note for it in drawings)} of {len(drawings)} pictures: {path}")
    if show and sys.stdout.isatty():
        webbrowser.open(path.as_uri())


@click.command()
@click.argument("names", metavar="EXERCISE...", nargs=-1, required=True)
@click.pass_obj
def reuse(context: Context, names: tuple[str, ...]) -> None:
    """Print your own answers from earlier sets, with their helpers, to paste into this one."""
    from grader.student.learning import earlier_work

    print_block(earlier_work(context.course, list(names)), 0)


@click.command()
@optional_set_argument
@click.option(
    "--route", type=click.Choice(["git", "exchange", "zip"]), help="[default: the course's]"
)
@click.pass_obj
def submit(context: Context, name: str | None, route: str | None) -> None:
    """Hand in your work, finished or not, and print a receipt."""
    from grader.cli.student_screens import print_submitted
    from grader.student import submit as submitting

    course = context.course
    route = route or course.submit.route
    print_submitted(
        course, submitting.submit(course, course.problem_set(name), context.state, route)
    )


@click.command()
@optional_set_argument
@click.pass_obj
def status(context: Context, name: str | None) -> None:
    """Show your last receipt, what has changed since, and any returned feedback."""
    from grader.cli.student_screens import print_status, print_wrapped
    from grader.student.bundle import bundle
    from grader.student.receipt import Receipt, returned

    course = context.course
    for problem_set in context.sets(name):
        receipt = Receipt.load(context.state, problem_set.name)
        changes = receipt.changes(bundle(course, problem_set)[0]) if receipt else {}
        print_status(problem_set, receipt, changes)
        try:
            if feedback := returned(course, problem_set.name, context.state):
                print_wrapped(f"\n{feedback.text.rstrip()}\n\nThe whole page: {feedback.page}")
        except (UserError, OSError) as error:
            warn(f"Your feedback could not be read. {error}")


@click.command()
@click.pass_obj
def exchange(context: Context) -> None:
    """Make the shared folder that students hand in to. Run it as the one who collects."""
    from grader.exchange import create, location

    folder = location(context.staff_course)
    create(folder)
    click.echo(f"Students can hand in to {folder}.")
