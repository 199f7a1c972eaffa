"""Run the public checks on the student's folder: once, or at each save."""

import time
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING

from grader.course import Course, ProblemSet
from grader.errors import UserError
from grader.judge import open_judge
from grader.judge.job import Job
from grader.protocol.failures import SandboxFault
from grader.results import Result
from grader.submission import Submission

if TYPE_CHECKING:
    from grader.intake import Files
    from grader.judge.judge import Judge

_QUIET_MS, _LONGEST_BURST_MS, _POLL_MS = 5, 200, 100
_LOOK_ANYWAY_MS = 1000
_MID_SAVE_SECONDS = 0.1


def public_job(course: Course, problem_set: ProblemSet) -> Job:
    return Job(course, problem_set, public=True, sandbox=False, explain=True)


@contextmanager
def public_judge(course: Course, problem_set: ProblemSet) -> Iterator["Judge"]:
    """Once a process, and in its main thread."""
    try:
        with open_judge(public_job(course, problem_set)) as judge:
            yield judge
    except SandboxFault as fault:
        raise UserError(
            f"The checks could not run: {fault}. See that the disk is not full, and try again."
        ) from None


def check_folder(course: Course, problem_set: ProblemSet) -> Result:
    """The public checks on the work as it is saved. Once a process, and in its main thread."""
    with public_judge(course, problem_set) as judge:
        # Imported only now, so that the workers' parent has a head start.
        from grader.student.folder import select_work

        return _checked(course, problem_set, judge, select_work(course, problem_set))


def watch_folder(course: Course, problem_set: ProblemSet) -> Generator[Result, None, None]:
    """The same now, and after each change to the work."""
    from grader.intake.selection import Intake
    from grader.student.folder import course_files

    at_start = course_files(course, problem_set)
    with public_judge(course, problem_set) as judge:
        intake = Intake(course, problem_set)
        for files in _versions(course, problem_set):
            if course_files(course, problem_set) != at_start:
                raise UserError("The course's own files have changed. Run this command again.")
            yield _checked(course, problem_set, judge, intake.select(files))
            judge.launcher.warm()


def _checked(course: Course, problem_set: ProblemSet, judge: "Judge", work: Submission) -> Result:
    from grader.student.folder import folder_warnings

    result = judge.grade(work)
    warnings = folder_warnings(course, problem_set, work)
    return replace(result, notes=(*result.notes, *warnings))


def _versions(course: Course, problem_set: ProblemSet) -> Iterator["Files"]:
    """The work as it is now, and then after each change."""
    from grader.student.folder import read_work

    yield (seen := read_work(course, problem_set))

    import watchfiles

    # Watching the folder survives a save by rename. Subfolders may hold a whole environment, so
    # they are left to the look that is taken anyway, as are file systems that report nothing.
    for _ in watchfiles.watch(
        course.starter_dir(problem_set),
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
            yield (seen := files)


def _looks_half_saved(before: "Files", now: "Files") -> bool:
    """An editor empties a file, or moves it away, a moment before it writes the new one."""
    return any(data and not now.contents.get(path) for path, data in before.contents.items())
