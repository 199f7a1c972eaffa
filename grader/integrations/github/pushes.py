"""Collect from GitHub, timing work by its record of pushes: a commit's own dates prove nothing."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from grader.course import Course, ProblemSet
from grader.errors import UserError
from grader.gradebook import Grade, Gradebook, Handin, Student
from grader.gradebook.collect import collecting
from grader.gradebook.lateness import lateness_at
from grader.gradebook.ledger import Notices
from grader.intake.files import Unreadable
from grader.integrations.clones import AT_ONCE, FIELD, repository_url, with_teams
from grader.integrations.github.client import (
    NOT_FOUND,
    GitHub,
    Mirror,
    Missing,
    Push,
    Unavailable,
    scratch_mirror,
)
from grader.parallel import parallel_map
from grader.text import one_line

NO_RECORD = "GitHub has no record of the newest commit's push, so it is taken with no time"


class Findings:
    """What staff should know of a round of visits. Failures need another run, or a mend."""

    def __init__(self) -> None:
        self.notices, self.failures = Notices(), Notices()
        self.done: list[str] = []

    def texts(self) -> Iterator[tuple[str, str]]:
        """Each kind under its title, with a line a cause."""
        for title, kind in (("Failed", self.failures), ("To look at", self.notices)):
            lines = (f"{k}: {', '.join(whose)}" if whose else k for k, whose in kind.groups.items())
            yield title, "\n".join(map(one_line, lines))


def enrolled(book: Gradebook, problem_set: ProblemSet, github: GitHub) -> list[Student]:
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
    return with_teams(book, problem_set)


def repository_of(student: Student, set_name: str, pattern: str | None, github: GitHub) -> str:
    try:
        name = github.repository_name(repository_url(pattern or "", student, set_name))
    except Unreadable as cause:
        raise Missing(str(cause).rstrip(".")) from None
    if name is None:
        raise Missing("the roster's entry cannot be part of a repository's name")
    return name


class Version(NamedTuple):
    """What a branch held after one push."""

    reference: str
    commit: str
    time: datetime | None


def versions(pushes: list[Push], branch: str) -> list[Version]:
    """What the branch has held, oldest first. A renamed branch keeps its past."""
    own = [push for push in pushes if push.ref == branch]
    before = pushes[: pushes.index(own[0])] if own else []
    if origin := next((it.ref for it in before if it.commit == own[0].commit), None):
        past = [push for push in before if push.ref == origin]
        own = past + own[past[-1].commit == own[0].commit :]
    found, seen = [], Counter[str]()
    for push in own:
        # To go back to an earlier commit is to hand it in anew.
        seen[push.commit] += 1
        again = f", push {seen[push.commit]}" if seen[push.commit] > 1 else ""
        found.append(Version(push.commit + again, push.commit, push.time))
    return found


@dataclass
class _Visit:
    """To one student's repository. It runs in a thread, so it leaves the gradebook alone."""

    github: GitHub
    course: Course
    standing: Grade
    timed: dict[str, bool]
    """The references that the gradebook has, and whether it knows when each was pushed."""
    seen: str | None
    """The repository and the deadline as they were when all was last taken."""
    reached: bool = False
    handins: list[Handin] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)

    def run(self) -> "_Visit":
        student, set_name = self.standing.student, self.standing.problem_set.name
        try:
            name = repository_of(student, set_name, self.course.submit.repository, self.github)
            with scratch_mirror(self.github, name) as mirror:
                for version in self._wanted(mirror, name):
                    self._take(mirror, version)
        except Missing as cause:
            self.notices.append(str(cause))
        except Unavailable as cause:
            self.failures.append(f"the repository was not read: {cause}")
        return self

    def _wanted(self, mirror: Mirror, name: str) -> list[Version]:
        try:
            default = mirror.default_branch()
        except Unavailable as cause:
            if "not found" in str(cause):
                raise Missing(NOT_FOUND) from None
            self.github.is_private(name)  # Raises Missing, if that is why.
            raise
        self.reached = True
        if default is None:
            self.notices.append("the repository is empty")
            return []
        branch, head = default
        # Asking git costs none of the API's hourly requests.
        if (now := repr((name, *default, self.standing.deadline, self.course.late))) == self.seen:
            return []
        self.seen = now
        untimed = [] if head in self.timed else [Version(head, head, None)]
        try:
            found = versions(self.github.pushes(name), branch)
        except Unavailable as cause:
            self.failures.append(f"push times were not read, so new work has no time yet: {cause}")
            return untimed
        # The last that was on time, and the last at each degree of lateness.
        best = set({self._price(it.time): it for it in found if it.time}.values())
        # One that was taken with no time gets its time now, even if it has been superseded.
        wanted = [it for it in found if not self.timed.get(it.reference, it not in best)]
        if all(it.commit != head for it in found) and not self.timed.get(head):
            self.notices.append(NO_RECORD)
            wanted += untimed
        return wanted

    def _price(self, time: datetime) -> int | None:
        late = lateness_at(time.timestamp(), self.standing.deadline, self.course.late)
        return late.days if late.percent < 100 else None

    def _take(self, mirror: Mirror, version: Version) -> None:
        try:
            files = mirror.fetch_files(version.commit)
        except Unavailable as cause:
            self.failures.append(f"commit {version.commit} could count, and was not read: {cause}")
            return
        student = self.standing.student.id
        self.handins.append(Handin(student, files, version.time, True, reference=version.reference))


def collect_pushes(
    book: Gradebook, problem_set: ProblemSet, github: GitHub, findings: Findings
) -> tuple[int, int]:
    """Fetch what the gradebook lacks. Counts the repositories reached, and the new attempts."""
    seen = dict(
        book.db.run("SELECT student, seen FROM visits WHERE assignment = ?", problem_set.name)
    )
    whole: dict[str, str | None] = {}
    visits = (
        _Visit(
            github,
            book.course,
            book.standing(problem_set, student),
            {it.reference: bool(it.trusted) for it in book.attempts(problem_set, student.id)},
            seen.get(student.id),
        )
        for student in enrolled(book, problem_set, github)
    )
    reached = 0

    def handins() -> Iterator[Handin]:
        nonlocal reached
        for visit in parallel_map(_Visit.run, visits, AT_ONCE):
            reached += visit.reached
            if not (visit.notices or visit.failures):
                whole[visit.standing.student.id] = visit.seen
            for cause in visit.notices:
                findings.notices.add(f"{problem_set.name}, {cause}", visit.standing.student.id)
            for cause in visit.failures:
                findings.failures.add(f"{problem_set.name}, {cause}", visit.standing.student.id)
            yield from visit.handins

    new = sum(taken.new for taken in collecting(book, problem_set, handins()))
    with book.db.transaction():
        for student, now in whole.items() - seen.items():
            book.db.insert("visits", problem_set.name, student, now, on_conflict="REPLACE")
    return reached, new
