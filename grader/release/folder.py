"""Make a student's folder, and write it out: as it is, as a zip, or into an nbgrader course.

Nothing goes in unless an entry of `CONTENTS` makes it.
"""

from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from grader.course import Course, ProblemSet, stubs
from grader.course.variants import variants
from grader.errors import UserError
from grader.judge.job import Job
from grader.judge.lane import Lane
from grader.release import readme, settings
from grader.release.leaks import refuse_leaks
from grader.release.lesson import lesson_files
from grader.release.manifest import MANIFEST, sealed, sha256
from grader.release.settings import Files, joined, working_files
from grader.release.update import Update, update
from grader.release.wheel import engine_wheel
from grader.saving import write_atomically, zip_bytes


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


def publish(course: Course, problem_set: ProblemSet, out: Path, nbgrader: bool = False) -> Update:
    name, zipped = problem_set.name, out.suffix.lower() == ".zip"
    if zipped and nbgrader:
        raise UserError("--nbgrader writes into nbgrader's course folder. Give that as --out.")
    if nbgrader and not (problem_set.gets_notebook or problem_set.notebooks):
        raise UserError(f"nbgrader needs a notebook, and {name} has none. Leave out --nbgrader.")
    if out.exists() and out.is_dir() == zipped:
        kind = "a folder" if zipped else "a file"
        raise UserError(f"{out} is {kind}. Give --out a folder, or a name that ends in .zip.")
    _refuse_the_course(course, out / "release" / name if nbgrader else out)
    files = student_files(course, problem_set)
    if zipped:
        write_atomically(out, zip_bytes({f"{name}/{path}": data for path, data in files.items()}))
        return Update(fresh=True)
    if not nbgrader:
        return update(out, files)
    news = _write_source(course, problem_set, out, files)
    done = update(out / "release" / name, files)
    done.news += news
    return done


def _refuse_the_course(course: Course, out: Path) -> None:
    out = out.resolve()
    sources = course.exercises_dir, course.solutions_dir, course.suites_dir.parent
    if course.root.is_relative_to(out) or any(map(out.is_relative_to, sources)):
        raise UserError(
            f"{out} would mix the release with the course's own files. "
            "Give --out a folder of its own, such as dist/NAME."
        )


def _write_source(course: Course, problem_set: ProblemSet, out: Path, files: Files) -> list[str]:
    """nbgrader copies all of source/ to students, so only its notebooks may hold solutions."""
    folder = out / "source" / problem_set.name
    if any(folder.glob("*")) and not (folder / MANIFEST).is_file():
        raise UserError(f"{folder} holds an assignment of your own. Move it, and release again.")
    solutions, news = course.solution_dir(problem_set), []
    solved = {folder / name: (solutions / name).read_bytes() for name in problem_set.notebooks}
    if problem_set.gets_notebook:
        from grader.release.notebook import notebook_bytes, source_notebook

        notebook = source_notebook(course, problem_set)
        solved[folder / problem_set.notebook_file] = notebook_bytes(notebook)
    for path, data in solved.items():
        if path.is_file() and (before := path.read_bytes()) != data:
            kept = out / "replaced" / f"{path.stem}-{sha256(before)[:8]}.ipynb"
            write_atomically(kept, before)
            news.append(f"The earlier source notebook is now {kept}")
        # Left there, it would be taken for work, and its solutions backed up inside source/.
        path.unlink(missing_ok=True)
    update(folder, files)
    for path, data in solved.items():
        write_atomically(path, data)
    return news
