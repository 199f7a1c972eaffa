"""Students' git repositories: a folder of clones, or those named by a URL pattern."""

import re
from collections.abc import Iterator
from os.path import commonprefix
from pathlib import Path
from urllib.parse import quote

from grader.course import ProblemSet
from grader.course.model import LatePolicy
from grader.errors import UserError
from grader.gradebook import Gradebook
from grader.gradebook.lateness import deadline, lateness_at
from grader.gradebook.people import roster_matcher
from grader.gradebook.records import Handin, Student
from grader.intake import Files
from grader.intake.files import Unreadable
from grader.intake.names import parse_name
from grader.integrations import Service
from grader.integrations.repository import Repository, fetch, git_folder, open_repository
from grader.integrations.sources import Item, Source, SourceRequest, mostly, noted, plain_folder
from grader.parallel import parallel_map

FIELD = re.compile(r"\{(\w*)\}")
_FIELDS = ("student", "username", "github", "login", "email", "team", "set")
AT_ONCE = 8


def download(folder: Path | None, items: list[Item], request: SourceRequest) -> Source | None:
    if not folder or not mostly(git_folder(folder / it.name) for it in items if it.is_folder):
        return None
    repositories = [it for it in items if it.is_folder and git_folder(folder / it.name)]
    names = {it.name for it in repositories}
    rest = plain_folder([it for it in items if it.name not in names], request)
    shared = commonprefix(list(names)) if len(names) > 1 else ""
    slugs = request.problem_set.name, folder.resolve().name.removesuffix("-submissions")
    known_prefix = re.compile(rf"^(.*?-)??({'|'.join(map(re.escape, slugs))})-(?=.)")
    matcher = roster_matcher(request.book)

    def handins() -> Iterator[Handin]:
        for item in repositories:
            sender = known_prefix.sub("", item.name.removesuffix(".git"))
            # A prefix that all share is dropped only where the roster bears that out.
            clues = {"github": item.name[shared.rfind("-") + 1 :]} if "-" in shared else {}
            due = _deadline(matcher.match(sender, clues) or sender, request)
            try:
                with open_repository(folder / item.name) as repository:
                    found = _commits(repository, sender, clues, due, request.book.course.late)
            except Unreadable as cause:
                note = f"The files on disk were taken, as the repository was not read: {cause}"
                request.tell(f"`{item.name}`: {note}")
                yield Handin(sender, noted(item.read(), note), clues=clues)
                continue
            is_bare = git_folder(folder / item.name) == folder / item.name
            if not is_bare and _work(item.read()) != _work(found[-1].files):
                request.tell(
                    f"`{item.name}` has changes that are not committed, and were not collected. "
                    "To take the files on disk, pass --plain."
                )
            yield from found
        yield from rest.handins

    return Source("git clones", len(repositories) + rest.size, handins())


def _work(files: Files) -> dict[str, list[bytes]]:
    contents = files.contents.items()
    return {path: data.splitlines() for path, data in contents if parse_name(path).kind != "other"}


def by_pattern(pattern: str, request: SourceRequest) -> Source:
    students = with_teams(request.book, request.problem_set)
    if not students:
        raise UserError(
            "A URL pattern is filled in from the roster. Run `grade roster FILE` first."
        )
    fields = FIELD.findall(pattern)
    for field in fields:
        if field not in _FIELDS:
            known = ", ".join(f"{{{name}}}" for name in _FIELDS)
            raise UserError(f"The pattern has no field `{field}`. It takes {known}.")
    if set(fields) <= {"set"}:
        raise UserError("The pattern is the same for everyone. Put {student} or {username} in it.")

    def read(visit: tuple[Student, float | None]) -> list[Handin] | str:
        student, due = visit
        try:
            with fetch(repository_url(pattern, student, request.problem_set.name)) as repository:
                return _commits(repository, student.id, {}, due, request.book.course.late)
        except Unreadable as cause:
            return f"The repository of `{student.id}` was not read: {cause}"

    def handins() -> Iterator[Handin]:
        visits = ((student, _deadline(student.id, request)) for student in students)
        for found in parallel_map(read, visits, AT_ONCE):
            if isinstance(found, str):
                request.tell(found)
            else:
                yield from found

    return Source("git repositories", len(students), handins())


def with_teams(book: Gradebook, problem_set: ProblemSet) -> list[Student]:
    """The roster, with each one's team in this set among their details."""
    teams = book.situation(problem_set).teams.of
    return [
        it._replace(details=it.details | {"team": teams[it.id].name}) if it.id in teams else it
        for it in book.students()
        if it.enrolled
    ]


def repository_url(pattern: str, student: Student, set_name: str) -> str:
    """Raises Unreadable if the roster lacks a field that the pattern has."""
    details = student.details
    username = details.get("github") or details.get("login")
    values = details | {"student": student.id, "set": set_name}
    values |= {"username": username or student.id, "github": username or ""}

    def fill(field: re.Match[str]) -> str:
        value = values.get(field[1], "")
        if not value.strip(".") or "/" in value:
            raise Unreadable(f"the roster gives no `{field[1]}` that can go in a URL.")
        return quote(value, safe="@") if pattern.startswith("http") else value

    return FIELD.sub(fill, pattern)


def _deadline(student: str, request: SourceRequest) -> float | None:
    ours = request.problem_set
    return deadline(ours, request.book.situation(ours).decisions(student).extension)


def _commits(
    repository: Repository, sender: str, clues: dict[str, str], due: float | None, late: LatePolicy
) -> list[Handin]:
    """The newest commit, and before it the last that claims to be on time."""
    history = repository.history()
    on_time = (it for it in history if not lateness_at(it.time.timestamp(), due, late).days)
    return [
        Handin(sender, repository.files(it.id), it.time, reference=it.id, clues=clues)
        for it in dict.fromkeys([next(on_time, history[0]), history[0]])
    ]


SERVICE = Service(download)
