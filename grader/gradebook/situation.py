"""What all the grades of one set share, read once and kept until the gradebook is written to."""

from collections import defaultdict
from dataclasses import replace
from functools import cached_property

from grader.course import Course, ProblemSet
from grader.gradebook import holds
from grader.gradebook.database import Database
from grader.gradebook.grades import Decisions, in_force
from grader.gradebook.lateness import deadline
from grader.gradebook.records import ABOUT_AN_ATTEMPT, Change
from grader.gradebook.renames import SETS, Names
from grader.gradebook.teams import Teams


class Situation:
    """A set's teams, names and staff decisions."""

    def __init__(self, db: Database, course: Course, problem_set: ProblemSet) -> None:
        self._db, self._course, self._set = db, course, problem_set

    @cached_property
    def teams(self) -> Teams:
        return Teams(self._db, self._set.name)

    @cached_property
    def names(self) -> Names:
        return Names(self._db, self._course, self._set.name)

    @cached_property
    def conflicts(self) -> tuple[holds.Hold, ...]:
        sets = Names(self._db, self._course, SETS)
        return (
            *(holds.renamed(sets) if self._set.name in sets.new else ()),
            *(holds.renamed(self.names, f"{self._set.name}.") if self.names.new else ()),
        )

    @cached_property
    def changes(self) -> dict[str | int, list[Change]]:
        """By student, or by its id if they are about an attempt. Oldest first."""
        rows = self._db.run(
            "SELECT student, kind, item, value, reason, author, time, out_of FROM changes "
            "WHERE assignment = ? ORDER BY id",
            self._set.name,
        )
        found = defaultdict(list)
        for student, *fields in rows:
            change = Change(*fields)
            found[int(change.item) if change.kind in ABOUT_AN_ATTEMPT else student].append(change)
        return dict(found)

    @cached_property
    def has_unclaimed_work(self) -> bool:
        """Some work matches nobody on the roster, and staff have not said whose it is."""
        rows = self._db.run(
            "SELECT attempts.id, student FROM students JOIN senders ON student = students.id "
            "JOIN attempts ON sender = senders.name WHERE NOT enrolled AND NOT assigned "
            "AND assignment = ? AND EXISTS (SELECT 1 FROM students WHERE enrolled)",
            self._set.name,
        )
        return any(
            student not in self.teams.of and not self.decisions(student, [attempt]).discarded
            for attempt, student in rows
        )

    def decisions(self, student: str, attempts: list[int]) -> Decisions:
        """A team hands in once, so it has one deadline: the latest of its members'."""
        keys: list[str | int] = [student, *attempts]
        own = in_force(it for key in keys for it in self.changes.get(key, ()))
        if team := self.teams.of.get(student):
            everyone = sorted(
                {*team.members, *self.teams.senders[team].values()} & self.changes.keys()
            )
            extensions = [own.extension, *(in_force(self.changes[it]).extension for it in everyone)]
            latest = max(extensions, key=lambda it: deadline(self._set, it) or 0)
            return replace(own, extension=latest)
        return own
