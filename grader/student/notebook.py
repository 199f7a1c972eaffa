"""What a notebook's cells call: `check("name")`, and the magics that come with it."""

import atexit
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from grader.course import Course, ProblemSet
from grader.course.load import find_root, load_course
from grader.errors import UserError
from grader.judge.lane import Lane
from grader.release import installer
from grader.release.update import lost_update_warnings
from grader.results import Outcome, Result
from grader.student import learning, state
from grader.student.advice import explain, find_exercise, take_hint
from grader.student.check import public_job
from grader.student.folder import course_files, folder_warnings, select_work
from grader.student.pictures import draw
from grader.student.session import KernelSession
from grader.submission import Submission
from grader.text import counted, printable

__all__ = ["CheckFailed", "check"]


class CheckFailed(AssertionError):
    """nbgrader scores a cell by whether it raises."""

    def _render_traceback_(self) -> list[str]:
        """IPython shows this in place of the grader's own frames."""
        return [str(self)]


def check(name: str, set_name: str | None = None) -> None:
    """Run an exercise's public checks on its definition as it is now in this kernel."""
    if not _kernel:
        raise UserError("`check` is for a notebook's cells. In a terminal, run `grade check`.")
    session = _kernel.session
    with _quiet_errors():
        course = _kernel.course()
        problem_set, exercise = find_exercise(course, getattr(name, "__name__", name), set_name)
        name = _kernel.checked_last = exercise.name
        if problem_set.gets_notebook:
            work = replace(session.work(course, problem_set, name), notes=())
        else:
            work = select_work(course, problem_set)
            work = replace(work, notes=("This checks your files as they are saved.", *work.notes))
        result = _kernel.judge(course, problem_set, work, [name])
        if not (own := next((it for it in result.exercises if it.name == name), None)):
            return print(f"`{name}` has no public check.")
        earlier = [it for it in exercise.builds_on if it in session.shell.user_ns]
        if earlier and own.outcome in (Outcome.WRONG, Outcome.ERROR):
            others = _kernel.judge(course, problem_set, work, earlier).exercises
            result = Result(result.assignment, (*others, own), result.notes)
        notes = [*result.notes, *folder_warnings(course, problem_set, work)]
    passed = own.outcome is Outcome.PASSED
    heading = f"`{name}` passes its {counted(len(own.checks), 'public check')}." if passed else ""
    text = "\n\n".join(filter(None, [heading, explain(exercise, result, lambda: work), *notes]))
    print(printable(session.relabelled(text, problem_set) if problem_set.gets_notebook else text))
    if not passed:
        offer = f" For a hint, run `%hint {name}` in a cell." if exercise.hints else ""
        raise CheckFailed(f"`{name}` does not pass yet.{offer}")


@contextmanager
def _quiet_errors() -> Iterator[None]:
    try:
        yield
    except (UserError, OSError, installer.InstallError) as error:
        raise CheckFailed(printable(str(error))) from None


class _Kernel:
    """What lasts between cells. Its commands are magics, since grading passes over magics."""

    def __init__(self, shell: Any) -> None:
        self.session, self.checked_last = KernelSession(shell), ""
        for magic in (self.start, self.hint, self.reuse, self.grade):
            shell.register_magic_function(_quiet_errors()(magic), "line")
        shell.register_magic_function(_quiet_errors()(self.picture), "cell")
        self._shell, self._homes = shell, [Path(shell.starting_dir)]
        self._lane: Lane | None = None
        self._made_from: object = None

    def judge(self, course: Course, ours: ProblemSet, work: Submission, only: list[str]) -> Result:
        """One judge is kept warm, in a process of its own."""
        wanted = course.root, ours.name, course_files(course, ours)
        if not self._lane or wanted != self._made_from:
            if self._lane:
                self._lane.close()
            self._lane, self._made_from = Lane(public_job(course, ours)), wanted
            atexit.register(self._lane.close)
        try:
            return self._lane.grade(work, only)
        except KeyboardInterrupt:
            self._lane.close()  # Or its late answer would be taken for that of the next check.
            raise CheckFailed("The check was interrupted.") from None

    def course(self) -> Course:
        """A cell may have changed directory, into the set's folder or out of it."""
        for start in (Path.cwd(), *self._homes):
            if root := find_root(start):
                return load_course(root)
        raise UserError(
            f"There is no course.toml in {Path.cwd()} or above it. "
            "Keep this notebook in the problem set's folder, and open it there."
        )

    def start(self, line: str) -> None:
        """Find the set's folder, and bring back what the saved notebook defines."""
        name, course = line.strip(), None
        with suppress(UserError):
            course = self.course()
        if not (course and course.student_copy and name in course.sets):
            installer.into_kernel(name, self._homes[-1], installed=True)
            course = self.course()
        self._homes.insert(0, course.root)
        if str(course.root) not in sys.path:
            sys.path.append(str(course.root))
        lines = [*self.session.restore(course, course.problem_set(name)), "Ready."]
        if state.staff_course_path(course):
            lines.append(learning.directions("%grade"))
        print(printable("\n".join([*lines, *lost_update_warnings(course.root)])))

    def hint(self, line: str) -> None:
        """Show one more hint for an exercise: by default, the one checked last."""
        if not (name := line.strip(" \"'") or self.checked_last):
            raise UserError("Name an exercise: %hint NAME")
        course = self.course()
        print(printable(take_hint(course.root / ".grade", *find_exercise(course, name, None))))

    def reuse(self, line: str) -> None:
        """Fill this cell with your own answers from earlier sets."""
        code = learning.earlier_work(self.course(), line.replace(",", " ").split())
        alone = self._shell.history_manager.input_hist_raw[-1].strip().count("\n") == 0
        self._shell.set_next_input(code, replace=alone)
        print(f"Your code is in {'this cell' if alone else 'a new cell below'} now. Run it.")

    def grade(self, line: str) -> None:
        """Run a `grade` command on the saved files, as in a terminal."""
        words = [it.strip("\"'") for it in re.findall(r""""[^"]*"|'[^']*'|\S+""", line)]
        with subprocess.Popen(
            [sys.executable, "-P", "-m", "grader", "--course", self.course().root, *words],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            env=os.environ | {"PYTHONIOENCODING": "utf-8"},
        ) as process:
            try:
                for text in process.stdout or ():
                    print(text, end="")
            except KeyboardInterrupt:
                process.kill()

    def picture(self, line: str, cell: str) -> None:
        """Draw with your own functions. Nothing in this cell is graded, or seen by other cells."""
        from IPython.display import display

        exercises = {name for it in self.course().sets.values() for name in it.exercises}
        drawing = draw(cell, self._shell.user_ns, exercises)
        print(drawing.printed + drawing.note, end="")
        for view in drawing.views:
            display(view, raw=True)  # type: ignore[no-untyped-call,unused-ignore]


_ipython = sys.modules.get("IPython")
_kernel = _Kernel(shell) if _ipython and (shell := _ipython.get_ipython()) else None
