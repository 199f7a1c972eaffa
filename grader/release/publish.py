"""Write a release to disk: as a folder, as a zip, or into an nbgrader course."""

import hashlib
from pathlib import Path

from grader.course import Course, ProblemSet
from grader.errors import UserError
from grader.release.folder import student_files
from grader.release.manifest import MANIFEST
from grader.release.update import Update, update
from grader.saving import write_atomically, zip_bytes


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


def _write_source(
    course: Course, problem_set: ProblemSet, out: Path, files: dict[str, bytes]
) -> list[str]:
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
            kept = out / "replaced" / f"{path.stem}-{hashlib.sha256(before).hexdigest()[:8]}.ipynb"
            write_atomically(kept, before)
            news.append(f"The earlier source notebook is now {kept}")
        # Left there, it would be taken for work, and its solutions backed up inside source/.
        path.unlink(missing_ok=True)
    update(folder, files)
    for path, data in solved.items():
        write_atomically(path, data)
    return news
