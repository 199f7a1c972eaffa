"""What every command shares: the course, the state folder and the common options."""

from __future__ import annotations

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import click

from grader.errors import UserError

if TYPE_CHECKING:
    from grader.course import Course, ProblemSet
    from grader.gradebook import Gradebook


class Context:
    """The course and the state folder that a command works on."""

    def __init__(self, course_dir: Path | None, state_dir: Path | None) -> None:
        self._course_dir, self._state_dir = course_dir, state_dir

    @cached_property
    def course(self) -> Course:
        from grader.course import find_course, load_course

        return load_course(self._course_dir) if self._course_dir else find_course(Path.cwd())

    @property
    def course_root(self) -> Path:
        """Where the course is, or where a new one would go."""
        from grader.course.load import find_root

        return self._course_dir or find_root(Path.cwd()) or Path.cwd()

    @property
    def staff_course(self) -> Course:
        if self.course.student_copy:
            raise UserError(
                "This is a student's folder, and the command needs the whole course. "
                "Students run `grade check`; staff name the course with `grade --course DIR`."
            )
        return self.course

    @property
    def state(self) -> Path:
        return (self._state_dir or self.course.root / ".grade").absolute()

    def sets(self, name: str | None) -> list[ProblemSet]:
        """The one that is named, or else all."""
        return [self.course.problem_set(name)] if name else list(self.course.sets.values())

    def open_gradebook(self) -> Gradebook:
        from grader.gradebook import Gradebook

        return Gradebook(self.staff_course, self.state)


FOLDER = click.Path(file_okay=False, path_type=Path)
FILE = click.Path(dir_okay=False, path_type=Path)

set_argument = click.argument("name", metavar="SET")
optional_set_argument = click.argument("name", metavar="[SET]", required=False)
json_option = click.option(
    "--json", "as_json", is_flag=True, help="Print only results, one JSON object a line."
)
no_sandbox_option = click.option(
    "--no-sandbox", is_flag=True, help="Run student code unconfined, with all your permissions."
)
jobs_option = click.option(
    "--jobs", type=click.IntRange(1, 512), help="Submissions graded at once.  [default: all cores]"
)
plain_option = click.option(
    "--plain", is_flag=True, help="Take each entry as one student, detecting nothing."
)
