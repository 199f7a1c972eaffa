"""What a notebook's kernel has run, where each cell failed, and how to restore it."""

import ast
import io
import re
import traceback
from contextlib import redirect_stdout
from typing import Any

from grader.course import Course, ProblemSet
from grader.errors import UserError
from grader.intake import Files
from grader.intake.selection import Intake
from grader.source.notebook import Cell, notebook_of, read_notebook
from grader.student.folder import allow_run_magic, read_work, released_cells
from grader.student.history import History
from grader.submission import Submission


class KernelSession:
    """A log of the cells that ran in an IPython shell."""

    def __init__(self, shell: Any) -> None:
        self.shell = shell
        self._cells: list[str] = []
        self._labels: list[str] = []
        self._stopped: dict[int, int] = {}
        self._errors: dict[int, str] = {}
        self._running: list[int] = []
        for number, text in enumerate(shell.history_manager.input_hist_raw[1:], 1):
            self._running = [self._log(text, f"the cell run as number {number}")]
        shell.events.register("pre_run_cell", self._began)
        shell.events.register("post_run_cell", self._ended)

    def _log(self, text: str, label: str) -> int:
        self._cells.append(text)
        self._labels.append(label)
        return len(self._cells) - 1

    def _began(self, info: Any) -> None:
        number = len(self.shell.history_manager.input_hist_raw)
        self._running.append(self._log(info.raw_cell, f"the cell run as number {number}"))

    def _ended(self, result: Any) -> None:
        if not (self._running and result and result.info.raw_cell.strip()):
            return
        index = self._running.pop()
        if error := result.error_before_exec or result.error_in_exec:
            # IPython drops the empty lines that a cell starts with.
            text = self._cells[index]
            self._failed(index, error, text[: len(text) - len(text.lstrip())].count("\n"))

    def _failed(self, index: int, error: BaseException, dropped: int = 0) -> None:
        frames = traceback.walk_tb(error.__traceback__)
        lines = (line for frame, line in frames if frame.f_globals is self.shell.user_ns)
        self._stopped[index] = next(lines, 1) + dropped
        self._errors[index] = type(error).__name__

    def work(self, course: Course, problem_set: ProblemSet, name: str) -> Submission:
        """What the kernel holds now. Raises UserError if that is not what the student last ran."""
        names = self.shell.user_ns
        history = History(self._cells, names, self._stopped)
        if failed := history.failed_to_define(name):
            which, index = failed
            raise UserError(
                f"`{name}` was not checked: the cell that defines `{which}` stopped with "
                f"{self._errors[index]} ({self._labels[index]}). Mend that cell and run it."
                + " After a restart, run the first code cell."
                * (self._errors[index] == "NameError")
            )
        if name not in names:
            raise UserError(f"`{name}` is not defined yet. Run its cell, then this one again.")
        saved = read_work(course, problem_set, "\n".join(self._cells)).contents
        files = {path: data for path, data in saved.items() if not path.endswith((".ipynb", ".md"))}
        home = getattr(names[name], "__module__", None)
        # An answer that came by an import or by `%run` is kept in the module.
        if f"{home}.py" not in problem_set.modules and (
            home != "__main__" or history.defines(name)
        ):
            # Checks may call on any exercise, not only the one that they score.
            needed = history.cells_behind(problem_set.exercises)
            cells = (needed.get(index, "") for index in range(max(needed, default=0) + 1))
            files = {
                path: data for path, data in files.items() if path not in problem_set.modules
            } | {problem_set.notebook_file: notebook_of("code", cells)}
        return Intake(course, problem_set).select(Files(files))

    def relabelled(self, text: str, problem_set: ProblemSet) -> str:
        """Feedback on `work`, with its cells called what the student knows them by."""
        place = rf"{re.escape(problem_set.notebook_file)}, cell (\d+)"
        return re.sub(place, lambda it: self._labels[min(int(it[1]), len(self._labels)) - 1], text)

    def restore(self, course: Course, problem_set: ProblemSet) -> list[str]:
        """Run what the saved notebook defines and the kernel lacks. Returns what to say."""
        names, cells = self.shell.user_ns, _saved_cells(course, problem_set)
        released = released_cells(course, problem_set)
        stubs = {it.source for it in released if str(it.grade_id).startswith("answer-")}
        texts = [it.source if it.kind == "code" and it.source not in stubs else "" for it in cells]
        given = History([it.source for it in released if it.kind == "code"]).bound()
        history, live = History(texts), names.keys() - self.shell.user_ns_hidden.keys()
        history.forget(live)
        allow_run_magic(names, course.root)
        problems = []
        for index, code in history.cells_behind(given | history.bound(definitions=True)).items():
            label = f"cell {index + 1} of the saved notebook"
            run = self._log(code, label)
            try:
                file = self.shell.compile.cache(code)
                with redirect_stdout(io.StringIO()):
                    exec(self.shell.compile(ast.parse(code), file, "exec"), names)
            except Exception as error:
                self._failed(run, error)
                problems.append(f"Could not restore {label}. {type(error).__name__}: {error}")
        back = [name for name in problem_set.exercises if name in names.keys() - live]
        return [f"Restored from the saved notebook: {', '.join(back)}."] * bool(back) + problems


def _saved_cells(course: Course, problem_set: ProblemSet) -> list[Cell]:
    """Of the notebook that grading would pick, whatever it is called now."""
    saved = read_work(course, problem_set).contents
    notebooks = {path: data for path, data in saved.items() if path.endswith(".ipynb")}
    for path in Intake(course, problem_set).select(Files(notebooks)).origins.values():
        return read_notebook(notebooks[path]).cells
    return []
