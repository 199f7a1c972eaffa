"""What a release says to students in its own words: the README, and notes in the notebook."""

import re
from zoneinfo import ZoneInfo

from grader.course import Course, ProblemSet
from grader.release.lesson import LESSON

_ROUTES = {
    "zip": "writes a zip for you to upload",
    "git": "commits your work and pushes it",
    "exchange": "copies your work to the course's shared folder",
}
_README = """\
# {title}

{facts}

## Start

You need Python 3.11 or newer. In a terminal in this folder, type:

```
python install.py
```

If `python` is not found, use `python3` (macOS, Linux) or `py` (Windows). The script installs the
`grade` command into `.venv`. Switch that on in each new terminal, with `source .venv/bin/activate`
(macOS, Linux) or `.venv\\Scripts\\activate` (Windows).

## Work

| File | What to do with it |
|---|---|
{files}

| Command | What it does |
|---|---|
{commands}

Keep the names and arguments of the exercises. You may add functions of your own. Grading uses
other inputs than any that you see here, and its own copy of each file that you are given.

## The notebook

`{notebook}` holds the same problem set. Work there or in the files above, not in both.

```
python install.py --notebook
jupyter lab {notebook}
```

Switch `.venv` on before the second line. In VS Code or PyCharm, open the notebook and choose
`.venv` as its kernel. Keep it in this folder, and save it before you hand in.
"""


def points(amount: float) -> str:
    return f"{amount:g} point{'' if amount == 1 else 's'}"


def title(problem_set: ProblemSet) -> str:
    return f"{problem_set.name}: {problem_set.title}" if problem_set.title else problem_set.name


def with_points(questions: str, problem_set: ProblemSet) -> str:
    """A written file with its points in the headings, where they are never read as an answer."""
    for name, question in problem_set.written.items():
        heading = f"## {name} ({points(question.points)})"
        questions = re.sub(rf"^## {name}[ \t]*$", heading, questions, flags=re.MULTILINE)
    return questions


def _code(names: tuple[str, ...]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _facts(course: Course, problem_set: ProblemSet) -> str:
    facts = f"{course.name.rstrip('.')}. "
    facts += f"{points(problem_set.code_points)} for code"
    if problem_set.written:
        written = sum(it.points for it in problem_set.written.values())
        facts += f", and {points(written)} for written answers"
    if problem_set.due:
        due = problem_set.due.astimezone(ZoneInfo(course.timezone))
        facts += f". Due {due:%Y-%m-%d at %H:%M} ({course.timezone})"
    return f"{facts}."


def readme_text(course: Course, problem_set: ProblemSet) -> str:
    checks = course.public_checks(problem_set).is_file()
    hints = any(it.hints for it in problem_set.exercises.values())
    files = [
        (course.lesson(problem_set).is_file(), (LESSON,), "Read it first."),
        (True, problem_set.modules, "Replace each `raise NotImplementedError()` with your answer."),
        (
            problem_set.written,
            (problem_set.written_file,),
            "Write your answers under the questions.",
        ),
        (problem_set.given, problem_set.given, "Yours to use. Leave them as they are."),
    ]
    commands = [
        (checks, ("grade check",), "Runs the public checks, and shows what to fix first."),
        (checks, ("grade check --watch",), "Does so again each time you save."),
        (checks, ("pytest",), "Runs the same checks in a way that your debugger can follow."),
        (hints, ("grade hint",), "Shows the next hint."),
        (True, ("grade submit",), f"Hands in: it {_ROUTES[course.submit.route]}."),
        (True, ("grade status",), "Says whether your work has changed since you handed in."),
        (
            True,
            ("grade update NEW",),
            "Takes in a corrected folder or zip, and keeps your answers.",
        ),
    ]
    files_table, commands_table = (
        "\n".join(f"| {_code(names)} | {text} |" for present, names, text in rows if present)
        for rows in (files, commands)
    )
    return _README.format(
        title=title(problem_set),
        facts=_facts(course, problem_set),
        files=files_table,
        commands=commands_table,
        notebook=problem_set.notebook_file,
    )


def notebook_guide(course: Course, problem_set: ProblemSet) -> str:
    checking = " The `check` cell below it tries your answer, so run the answer's cell first."
    written = (problem_set.written_file,) if problem_set.written else ()
    return (
        f"# {title(problem_set)}\n\n{_facts(course, problem_set)}\n\n"
        "Run the cells from the top. In each exercise, replace `raise NotImplementedError()` with "
        f"your answer.{checking if course.public_checks(problem_set).is_file() else ''} "
        "You may add cells of your own.\n\n"
        f"This notebook takes the place of {_code(problem_set.modules + written)}. "
        "Your functions are defined right here, so leave out any line that would import them."
    )


def notebook_ending(course: Course) -> str:
    return (
        "## Hand in\n\nSave this notebook. Then, in a terminal in its folder, type "
        f"`grade submit`. It {_ROUTES[course.submit.route]}."
    )
