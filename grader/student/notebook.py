"""A notebook's check cells: `check("name")`, and the magic `%hint`."""

import atexit
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from grader.course import Course, Exercise, ProblemSet, find_course
from grader.errors import UserError
from grader.intake import Files, Intake
from grader.intake.candidates import from_cells
from grader.intake.selection import find_helpers
from grader.judge.lane import Lane
from grader.results import Outcome, Result
from grader.source.notebook import Cell
from grader.student.advice import explain, find_exercise, take_hint
from grader.student.check import public_job
from grader.student.folder import course_files, read_work
from grader.student.history import History
from grader.submission import Submission
from grader.text import counted, printable

__all__ = ["CheckFailed", "check"]


class CheckFailed(AssertionError):
    """nbgrader scores a cell by whether it raises."""

    def _render_traceback_(self) -> list[str]:
        """IPython shows this in place of the grader's own frames."""
        return [str(self)]


class _Judges:
    """Keeps one judge warm between cells, in a process of its own."""

    def __init__(self) -> None:
        self._lane: Lane | None = None
        self._made_from: object = None
        atexit.register(self.close)

    def grade(self, course: Course, ours: ProblemSet, work: Submission, only: list[str]) -> Result:
        wanted = course.root, ours.name, course_files(course, ours)
        if not self._lane or wanted != self._made_from:
            self.close()
            self._lane, self._made_from = Lane(public_job(course, ours)), wanted
        try:
            return self._lane.grade(work, only)
        except KeyboardInterrupt:
            self.close()  # Or its late answer would be taken for that of the next check.
            raise CheckFailed("The check was interrupted.") from None

    def close(self) -> None:
        if self._lane:
            self._lane.close()
        self._lane = None


_judges = _Judges()


def check(name: str, set_name: str | None = None) -> None:
    """Run an exercise's public checks on its definition as it is now in this kernel."""
    shell = _shell()
    with _quiet_errors():
        course = _course(shell)
        problem_set, exercise = find_exercise(course, getattr(name, "__name__", name), set_name)
        _offer_hints(shell, course, problem_set, exercise)
        name = exercise.name
        if name not in shell.user_ns:
            raise UserError(f"`{name}` is not defined yet. Run its cell, then this one again.")
        work = _work(shell, course, problem_set, name)
        result = _judges.grade(course, problem_set, work, [name])
        own = next(it for it in result.exercises if it.name == name)
        earlier = [it for it in exercise.builds_on if it in shell.user_ns]
        if earlier and own.outcome in (Outcome.WRONG, Outcome.ERROR):
            others = _judges.grade(course, problem_set, work, earlier).exercises
            result = Result(result.assignment, (*others, own), result.notes)
    passed = own.outcome is Outcome.PASSED
    heading = f"`{name}` passes its {counted(len(own.checks), 'public check')}." if passed else ""
    text = "\n\n".join(filter(None, [heading, explain(exercise, result), *result.notes]))
    print(printable(text.replace(f"{problem_set.notebook_file}, cell ", "the cell run as number ")))
    if not passed:
        offer = f" For a hint, run `%hint {name}` in a cell." if exercise.hints else ""
        raise CheckFailed(f"`{name}` does not pass yet.{offer}")


def _shell() -> Any:
    with suppress(ImportError):
        from IPython.core.getipython import get_ipython

        if shell := get_ipython():  # type: ignore[no-untyped-call,unused-ignore]
            return shell
    raise UserError("`check` is for a notebook's cells. In a terminal, run `grade check`.")


@contextmanager
def _quiet_errors() -> Iterator[None]:
    try:
        yield
    except (UserError, OSError) as error:
        raise CheckFailed(printable(str(error))) from None


def _course(shell: Any) -> Course:
    """A cell may have changed directory, into the set's folder or out of it."""
    for start in (Path.cwd(), Path(shell.starting_dir)):
        if any((folder / "course.toml").is_file() for folder in (start, *start.parents)):
            return find_course(start)
    raise UserError(
        f"There is no course.toml in {Path.cwd()} or above it. "
        "Keep this notebook in the problem set's folder, and open it there."
    )


def _offer_hints(shell: Any, course: Course, problem_set: ProblemSet, last: Exercise) -> None:
    """A magic and not a function, since grading passes over magics."""

    def hint(line: str) -> None:
        """Show one more hint for an exercise: by default, the one checked last."""
        with _quiet_errors():
            found = find_exercise(course, line.strip(" \"'") or last.name, problem_set.name)
            print(printable(take_hint(course.root / ".grade", *found)))

    shell.register_magic_function(hint)


def _work(shell: Any, course: Course, problem_set: ProblemSet, name: str) -> Submission:
    saved = read_work(course, problem_set).contents
    scripts = {path: data for path, data in saved.items() if path.endswith(".py")}
    history = History(shell.history_manager.input_hist_raw, shell.user_ns)
    home = getattr(shell.user_ns[name], "__module__", None)
    if f"{home}.py" in problem_set.modules or (home == "__main__" and not history.defines(name)):
        # The answer is kept in the module, and came here by an import or by `%run`.
        return Intake(course, problem_set).select(Files(scripts))
    # Checks may call on any exercise, not only the one that they score.
    needed = history.cells_behind(problem_set.exercises)
    numbers = range(1, max(needed, default=0) + 1)
    cells = [Cell("code", needed.get(number, ""), None) for number in numbers]
    module = problem_set.modules[0]
    sources = {module: from_cells(module, cells, problem_set, {}).text}
    helpers, _ = find_helpers(scripts, "", problem_set)
    return Submission(sources | helpers, {module: problem_set.notebook_file})
