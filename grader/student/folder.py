"""The folder that a student works in."""

from grader.course import Course, ProblemSet
from grader.intake import Files, read_files
from grader.intake.candidates import from_course
from grader.intake.names import parse_name


def read_work(course: Course, problem_set: ProblemSet) -> Files:
    """The files that can hold answers. A zip here is an old hand-in or the release, never work."""

    def keep(path: str) -> bool:
        return parse_name(path).kind in ("py", "ipynb", "md") and not from_course(path, problem_set)

    return read_files(course.exercises_dir.resolve(), keep)


def course_files(course: Course, problem_set: ProblemSet) -> list[bytes]:
    """What a judge reads once. If it changes, as in an update, that judge is out of date."""
    files = course.public_files(problem_set) | course.given_files(problem_set)
    return [(course.root / "course.toml").read_bytes(), *files.values()]
