"""Visit the roster's repositories on GitHub, several at once."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

from grader.ci.github import GitHub, Missing
from grader.errors import UserError
from grader.gradebook import Gradebook, Student
from grader.gradebook.notices import Notices
from grader.gradebook.sources.git import FIELD, repository_url
from grader.intake.entries import Unreadable
from grader.text import one_line

T = TypeVar("T")
R = TypeVar("R")
_AT_ONCE = 8


class Findings:
    """What staff should know of a round of visits. Failures need another run, or a mend."""

    def __init__(self) -> None:
        self.notices, self.failures = Notices(), Notices()

    def texts(self) -> Iterator[tuple[str, str]]:
        """Each kind under its title, with a line a cause."""
        for title, kind in (("Failed", self.failures), ("To look at", self.notices)):
            lines = (f"{k}: {', '.join(whose)}" if whose else k for k, whose in kind.groups.items())
            yield title, "\n".join(map(one_line, lines))


def enrolled(book: Gradebook, github: GitHub) -> list[Student]:
    """Raises UserError unless the course and its roster say where each one's repository is."""
    pattern = book.course.submit.repository or ""
    personal = set(FIELD.findall(pattern)) - {"set"}
    if not (personal and github.repository_name(FIELD.sub("x", pattern))):
        raise UserError(
            f"`submit.repository` in course.toml must be like {github.server}/ORG/"
            "{set}-{username}. For repositories that are not on GitHub, use `grade collect`."
        )
    if not book.has_roster:
        raise UserError(
            "There is no roster. Commit one as roster.csv, or run `grade roster FILE` and then "
            "`grade ci sync`."
        )
    return [student for student in book.students() if student.enrolled]


def repository_of(student: Student, set_name: str, pattern: str | None, github: GitHub) -> str:
    try:
        name = github.repository_name(repository_url(pattern or "", student, set_name))
    except Unreadable as cause:
        raise Missing(str(cause).rstrip(".")) from None
    if name is None:
        raise Missing("the roster's entry cannot be part of a repository's name")
    return name


def several_at_once(visit: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    """In order. `items` is read in this thread, and only a little ahead."""
    items = iter(items)
    with ThreadPoolExecutor(_AT_ONCE) as threads:
        while some := list(islice(items, 4 * _AT_ONCE)):
            yield from threads.map(visit, some)
