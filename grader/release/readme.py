"""What a release says to students in its own words: the README, and notes in the notebook."""

import re
from zoneinfo import ZoneInfo

from grader.course import Course, ProblemSet
from grader.course.stubs import question_heading
from grader.results import tidy
from grader.text import counted

LESSON = "lesson.md"
PICTURE = "%%picture"
"""The first line of a picture cell. Intake passes over cell magics."""
_ROUTES = {
    "zip": "writes a zip for you to upload",
    "git": "commits your work and pushes it",
    "exchange": "copies your work to the course's shared folder",
}
_REPLACE = "Replace each `raise NotImplementedError()` with your answer."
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
"""
_NOTEBOOK = """
## The notebook

{about}

```
python install.py --notebook
jupyter lab {notebook}
```

Switch `.venv` on before the second line. In VS Code or PyCharm, open the notebook and choose
`.venv` as its kernel. Keep it in this folder, and save it before you hand in.
"""
_COLAB = "\nIn Colab, open the notebook, upload the set's zip as a file, and run the first cell.\n"
# Grading takes the first branch, since intake passes over imports of `grader`.
SET_UP = """\
# Run this cell first, and again after each restart. In Colab, first upload {name}.zip under Files.
try:
    from grader.student.notebook import check
except ImportError:
    import glob, sys
    sys.path += ["{name}", *(path + "/{name}" for path in glob.glob("*.zip"))]
    import install  # Not found? Then {name}.zip is missing: upload it, and run this cell again.
    install.into_kernel("{name}")
    from grader.student.notebook import check
%start {name}"""


def points(amount: float) -> str:
    return f"{amount:g} point{'' if amount == 1 else 's'}"


def title(problem_set: ProblemSet) -> str:
    return f"{problem_set.name}: {problem_set.title}" if problem_set.title else problem_set.name


def with_points(questions: str, problem_set: ProblemSet) -> str:
    """A written file with its points in the headings, where they are never read as an answer."""
    return question_heading(problem_set.written).sub(
        lambda it: f"## {it[1]} ({points(problem_set.written[it[1]].points)})", questions
    )


def worth(problem_set: ProblemSet, name: str) -> str:
    """The points of an exercise or question, and whether it is core where the set says."""
    part = problem_set.parts[name]
    rank = ", core" if name in problem_set.core else ", extra" if problem_set.core else ""
    return points(part.points) + (", bonus" if getattr(part, "bonus", False) else rank)


def direction(problem_set: ProblemSet, name: str) -> str:
    """What a mark in the lesson becomes, for a student who works in the modules."""
    files = problem_set.modules if name in problem_set.exercises else (problem_set.written_file,)
    what = "Exercise" if name in problem_set.exercises else "Written question"
    where = " or ".join(f"`{it}`" for it in files)
    return f"\n> **{what}:** `{name}` in {where} ({worth(problem_set, name)}).\n"


def _code(names: tuple[str, ...]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _facts(course: Course, problem_set: ProblemSet) -> str:
    facts = f"{course.name.rstrip('.')}. "
    facts += f"{points(problem_set.code_points)} for code"
    if problem_set.written:
        facts += f", and {points(problem_set.written_points)} for written answers"
    if problem_set.due:
        due = problem_set.due.astimezone(ZoneInfo(course.timezone))
        facts += f". Due {due:%Y-%m-%d at %H:%M} ({course.timezone})"
    items = [
        (problem_set.hours, f"**Time:** about {counted(tidy(problem_set.hours or 0), 'hour')}"),
        (problem_set.needs, f"**You need:** {'; '.join(problem_set.needs)}"),
        (problem_set.core, f"**Core, to do first:** {_code(problem_set.core)}"),
    ]
    listed = "".join(f"\n- {text.rstrip('.')}." for present, text in items if present)
    return f"{facts}.\n{listed}".rstrip()


def readme_text(course: Course, problem_set: ProblemSet) -> str:
    checks = course.public_checks(problem_set).exists()
    lesson = course.lesson(problem_set)
    pictures = lesson.is_file() and re.search(r"python +picture", course.read(lesson), re.I)
    hints = any(it.hints for it in problem_set.exercises.values())
    scripts = problem_set.python_modules
    debug = checks and not problem_set.notebooks
    files = [
        (lesson.is_file(), (LESSON,), "Read it first."),
        (scripts, scripts, "Write your answers here." if problem_set.own_starter else _REPLACE),
        (problem_set.notebooks, problem_set.notebooks, "Answer in the cells, and save."),
        (problem_set.has_written_file, (problem_set.written_file,), "Answer under each question."),
        (problem_set.given, problem_set.given, "Yours to use, but not to change."),
    ]
    commands = [
        (checks, ("grade check",), "Runs the public checks, and shows what to fix first."),
        (checks, ("grade check --watch",), "Does so again each time you save."),
        (debug, ("pytest",), "Runs the same checks in a way that your debugger can follow."),
        (pictures, ("grade pictures",), "Draws the lesson's pictures with your functions."),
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
    text = _README.format(
        title=title(problem_set),
        facts=_facts(course, problem_set),
        files=files_table,
        commands=commands_table,
    )
    if problem_set.gets_notebook:
        notebook = problem_set.notebook_file
        about = f"`{notebook}` holds the same set. Work there or in the files above, not in both."
        return text + _NOTEBOOK.format(about=about, notebook=notebook) + _COLAB
    for notebook in problem_set.notebooks[:1]:
        text += _NOTEBOOK.format(about="`grade check` reads it as it is saved.", notebook=notebook)
    return text


def notebook_guide(course: Course, problem_set: ProblemSet) -> str:
    checking = " The `check` cell below it tries your answer, so run the answer's cell first."
    written = (problem_set.written_file,) if problem_set.has_written_file else ()
    return (
        f"# {title(problem_set)}\n\n{_facts(course, problem_set)}\n\n"
        "Run the cells from the top. In each exercise, replace `raise NotImplementedError()` with "
        f"your answer.{checking if course.public_checks(problem_set).is_file() else ''} "
        "You may add cells of your own. After a restart of the kernel, run the first code cell "
        "again: it brings back the answers that you saved.\n\n"
        f"This notebook takes the place of {_code(problem_set.modules + written)}. "
        "Your functions are defined right here, so leave out any line that would import them."
    )


def notebook_ending(course: Course) -> str:
    return (
        "## Hand in\n\nSave this notebook. Then run `%grade submit` in a new cell, or "
        f"`grade submit` in a terminal. It {_ROUTES[course.submit.route]}.\n\n"
        "In Colab, choose File, Download, .ipynb instead, and hand in that file."
    )
