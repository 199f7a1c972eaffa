"""A student's folder, in memory. Nothing goes in unless an entry of `CONTENTS` makes it."""

from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from grader.course import Course, ProblemSet, stubs
from grader.course.variants import variants
from grader.judge.job import Job
from grader.judge.lane import Lane
from grader.release import readme, settings
from grader.release.leaks import refuse_leaks
from grader.release.lesson import lesson_files
from grader.release.manifest import sealed
from grader.release.settings import Files, joined, working_files
from grader.release.wheel import engine_wheel


def _working(course: Course, problem_set: ProblemSet) -> Files:
    files = working_files(course, problem_set)
    if problem_set.has_written_file:
        questions = files[problem_set.written_file].decode()
        files[problem_set.written_file] = readme.with_points(questions, problem_set).encode()
    toml = settings.course_toml(course, problem_set, files)
    return joined([files, {"course.toml": toml.encode()}])


def _notebook(course: Course, problem_set: ProblemSet) -> Files:
    if not problem_set.gets_notebook:
        return {}
    # nbgrader takes seconds to import.
    from grader.release.notebook import notebook_bytes, source_notebook, student_notebook

    notebook = student_notebook(source_notebook(course, problem_set))
    return {problem_set.notebook_file: notebook_bytes(notebook)}


def _for_the_checks(course: Course, problem_set: ProblemSet) -> Files:
    if not course.public_checks(problem_set).exists():
        return {}
    workflow = course.read(Path(__file__).with_name("classroom.yml"))
    return {
        ".github/workflows/classroom.yml": workflow.encode(),
        "pytest.ini": settings.pytest_ini(problem_set).encode(),
    }


def _contents(course: Course, problem_set: ProblemSet) -> list[Files]:
    if not (
        course.public_checks(problem_set).exists() and variants(course, problem_set, "mistakes")
    ):
        return [make(course, problem_set) for make in CONTENTS]
    # The judge gets ready while this process imports nbgrader. Threads would be no good here:
    # on Python 3.11, two that parse code at once can raise a SystemError.
    with closing(Lane(Job(course, problem_set, public=True, sandbox=False))) as lane:
        parts = [make(course, problem_set) for make in CONTENTS]
        table = f"checks/{course.public_mistakes(problem_set).name}"
        return [*parts, {table: lane.tabulate_mistakes()}]


def _set_up(course: Course, problem_set: ProblemSet) -> Files:
    return {
        "README.md": readme.readme_text(course, problem_set).encode(),
        ".gitignore": settings.GITIGNORE.encode(),
        "install.py": course.read(Path(__file__).with_name("installer.py")).encode(),
    }


CONTENTS: list[Callable[[Course, ProblemSet], Files]] = [
    _working,
    lesson_files,
    _set_up,
    _for_the_checks,
    _notebook,
]


def student_files(course: Course, problem_set: ProblemSet) -> Files:
    """The whole folder, by relative path. Raises UserError rather than give a secret away."""
    editable = list(stubs.generate(course, problem_set))  # A slip in the markers shows at once.
    editable += [problem_set.notebook_file] if problem_set.gets_notebook else []
    parts = _contents(course, problem_set)
    name, wheel = engine_wheel()
    engine = f".release/{name}"
    requirements = settings.requirements(course, problem_set, engine, parts[0])
    files = joined([*parts, {engine: wheel, "requirements.txt": requirements.encode()}])
    release = sealed(problem_set.name, files, editable, course.given_files(problem_set))
    refuse_leaks(course, files, engine, problem_set.not_secret)
    return dict(sorted(release.items()))
