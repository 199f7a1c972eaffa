"""Check again whenever the work is saved."""

import time
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

import watchfiles

from grader.course import Course, ProblemSet
from grader.errors import UserError
from grader.intake import Files, Intake
from grader.results import Result
from grader.student.check import with_public_judge
from grader.student.folder import course_files, read_work
from grader.submission import Submission

if TYPE_CHECKING:
    from grader.judge.judge import Judge

_QUIET_MS, _LONGEST_BURST_MS, _POLL_MS = 5, 200, 100
_LOOK_ANYWAY_MS = 1000
_MID_SAVE_SECONDS = 0.1


def watch_folder(course: Course, problem_set: ProblemSet, show: Callable[[Result], None]) -> None:
    """Call `show` now and after each change to the work, until interrupted."""
    at_start = course_files(course, problem_set)

    def loop(judge: "Judge") -> None:
        for submission in _versions(course, problem_set):
            if course_files(course, problem_set) != at_start:
                raise UserError("The course's own files have changed. Run this command again.")
            show(judge.grade(submission))
            judge.launcher.warm()

    with_public_judge(course, problem_set, loop)


def _versions(course: Course, problem_set: ProblemSet) -> Iterator[Submission]:
    intake = Intake(course, problem_set)
    seen = read_work(course, problem_set)
    yield intake.select(seen)
    # Watching the folder survives a save by rename. Subfolders may hold a whole environment, so
    # they are left to the look that is taken anyway, as are file systems that report nothing.
    for _ in watchfiles.watch(
        course.exercises_dir,
        watch_filter=None,
        recursive=False,
        step=_QUIET_MS,
        debounce=_LONGEST_BURST_MS,
        poll_delay_ms=_POLL_MS,
        rust_timeout=_LOOK_ANYWAY_MS,
        yield_on_timeout=True,
    ):
        files = read_work(course, problem_set)
        if _looks_half_saved(seen, files):
            time.sleep(_MID_SAVE_SECONDS)
            files = read_work(course, problem_set)
        if files != seen:
            seen = files
            yield intake.select(files)


def _looks_half_saved(before: Files, now: Files) -> bool:
    """An editor empties a file, or moves it away, a moment before it writes the new one."""
    return any(data and not now.contents.get(path) for path, data in before.contents.items())
