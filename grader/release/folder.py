"""Make a student's folder, and write it out: as it is, as a zip, or into an nbgrader course.

Nothing goes in unless `student_files` makes it.
"""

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


def student_files(course: Course, problem_set: ProblemSet) -> Files:
    """The whole folder, by relative path. Raises UserError rather than give a secret away."""
    editable = list(stubs.generate(course, problem_set))  # A slip in the markers shows at once.
    editable += [problem_set.notebook_file] if problem_set.gets_notebook else []
    name, wheel = engine_wheel()
    engine = f".release/{name}"
    if course.public_checks(problem_set).exists() and variants(course, problem_set, "mistakes"):
        # The judge gets ready while this process imports nbgrader. Threads would be no good here:
        # on Python 3.11, two that parse code at once can raise a SystemError.
        with closing(Lane(Job(course, problem_set, public=True, sandbox=False))) as lane:
            parts = _contents(course, problem_set, engine)
            table = f"checks/{course.public_mistakes(problem_set).name}"
            parts.append({table: lane.tabulate_mistakes()})
    else:
        parts = _contents(course, problem_set, engine)
    files = joined([*parts, {engine: wheel}])
    release = sealed(problem_set.name, files, editable, course.given_files(problem_set))
    refuse_leaks(course, files, engine, problem_set.not_secret)
    return dict(sorted(release.items()))


def _contents(course: Course, problem_set: ProblemSet, engine: str) -> list[Files]:
    """The work, the lessons, and the files that a release writes for itself."""
    work, lessons = working_files(course, problem_set), lesson_files(course, problem_set)
    if problem_set.has_written_file:
        questions = work[problem_set.written_file].decode()
        work[problem_set.written_file] = readme.with_points(questions, problem_set).encode()
    texts = {
        "course.toml": settings.course_toml(course, problem_set, work),
        "requirements.txt": settings.requirements(course, problem_set, engine, work),
        "README.md": readme.readme_text(course, problem_set),
        ".gitignore": settings.GITIGNORE,
        "install.py": course.read(Path(__file__).with_name("installer.py")),
    }
    if course.public_checks(problem_set).exists():
        workflow = course.read(Path(__file__).with_name("classroom.yml"))
        texts[".github/workflows/classroom.yml"] = workflow
        texts["pytest.ini"] = settings.pytest_ini(problem_set)
    own = {path: text.encode() for path, text in texts.items()}
    if problem_set.gets_notebook:
        # nbgrader takes seconds to import.
        from grader.release.notebook import notebook_bytes, source_notebook, student_notebook

        notebook = student_notebook(source_notebook(course, problem_set))
        own[problem_set.notebook_file] = notebook_bytes(notebook)
    return [work, lessons, own]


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
