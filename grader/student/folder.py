"""The folder that a student works in."""

import sys
from pathlib import Path
from typing import Any

from grader.course import Course, ProblemSet
from grader.course.model import STARTER
from grader.intake import Files
from grader.intake.selection import Intake
from grader.release.update import lost_update_warnings
from grader.source.scan import CELL_PATTERN, imported, mask
from grader.student.bundle import gather
from grader.submission import Submission

# What a notebook imports for its own sake, and the installer of its first cell.
_NEVER_GRADED = {"grader", "IPython", "google", "install"}


def read_work(course: Course, problem_set: ProblemSet, unsaved: str = "") -> Files:
    """The work and the files that it uses: all that `grade submit` would send."""
    return gather(course, problem_set, unsaved)[0]


def course_files(course: Course, problem_set: ProblemSet) -> list[bytes]:
    """What a judge reads once. If it changes, as in an update, that judge is out of date."""
    files = course.public_files(problem_set) | course.given_files(problem_set)
    return [(course.root / "course.toml").read_bytes(), *files.values()]


def select_work(course: Course, problem_set: ProblemSet) -> Submission:
    return Intake(course, problem_set).select(read_work(course, problem_set))


def starter(course: Course, path: str) -> bytes:
    """A file that students edit, as it was released. Empty if that copy is lost."""
    copy = course.root / STARTER / path
    return copy.read_bytes() if copy.is_file() else b""


def code_cells(source: str) -> list[str]:
    """The cells of a notebook that intake made into a module, or else the whole module."""
    return CELL_PATTERN.split(source)[::2]


def allow_run_magic(names: dict[str, Any], folder: Path) -> None:
    """Let code from intake run in `names`: intake turns `%run FILE` into a call of `__run__`."""

    def run(path: str, shared: bool) -> None:
        exec(compile((folder / path).read_bytes(), path, "exec"), names)

    names["__run__"] = run


def folder_warnings(course: Course, problem_set: ProblemSet, work: Submission) -> list[str]:
    """What the checks cannot see: a library that grading lacks, and an update that was undone."""
    return _library_warnings(course, problem_set, work) + lost_update_warnings(course.root)


def _library_warnings(course: Course, problem_set: ProblemSet, work: Submission) -> list[str]:
    given = course.given_files(problem_set)
    scripts = (data.decode(errors="replace") for it, data in given.items() if it.endswith(".py"))
    known = course.provided_libraries(problem_set).union(*(imported(mask(it)) for it in scripts))
    paths = (*work.sources, *given, *problem_set.modules)
    known |= {part.removesuffix(".py") for path in paths for part in path.split("/")}
    known |= sys.stdlib_module_names | _NEVER_GRADED | {""}
    return [
        f"{work.origins.get(path, path)} imports `{name}`, which this course does not provide. "
        "It may be missing when your work is graded. Do without it, or ask the staff."
        for path, text in work.sources.items()
        for name in sorted(imported(mask(text)) - known)
    ]
