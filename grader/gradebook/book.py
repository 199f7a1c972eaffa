"""The gradebook: read grades, and record staff changes."""

import json
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache, cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Self

from grader.course import Course, ProblemSet
from grader.errors import UserError, did_you_mean
from grader.gradebook.attempts import in_order, joined_files, versions
from grader.gradebook.database import Database
from grader.gradebook.grades import (
    CODE_ELSEWHERE,
    TORN,
    TOTAL,
    Decisions,
    Grade,
    Hold,
    best,
    in_force,
)
from grader.gradebook.lateness import contenders, deadline, lateness
from grader.gradebook.marks import MARK_COLUMNS, Answer, Mark, login_name, marked_answer
from grader.gradebook.records import ABOUT_AN_ATTEMPT, Attempt, Change, Kind, StoredResult, Student
from grader.gradebook.renames import SETS, Names, with_new_exercises, with_new_questions
from grader.gradebook.results import Results
from grader.gradebook.teams import Teams
from grader.intake import Files
from grader.submission import Submission
from grader.text import printable

if TYPE_CHECKING:
    from grader.intake.selection import Intake


class Situation:
    """What all the grades of one set share, kept until the gradebook is next written to."""

    def __init__(self, db: Database, course: Course, problem_set: ProblemSet) -> None:
        self._db, self._course, self._set = db, course, problem_set

    @cached_property
    def teams(self) -> Teams:
        return Teams(self._db, self._set.name)

    @cached_property
    def names(self) -> Names:
        return Names(self._db, self._course, self._set.name)

    @cached_property
    def conflicts(self) -> tuple[Hold, ...]:
        sets = Names(self._db, self._course, SETS)
        return (
            *(sets.holds() if self._set.name in sets.new else ()),
            *(self.names.holds() if self.names.new else ()),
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

    def attempts(self, student: str) -> list[Attempt]:
        whose, value = "SELECT name FROM senders WHERE student = ?", student
        if team := self.teams.of.get(student):
            whose, value = "SELECT key FROM json_each(?)", json.dumps(self.teams.senders[team])
        query = f"SELECT * FROM attempts WHERE sender IN ({whose}) AND assignment = ?"
        return in_order(Attempt(*row) for row in self._db.run(query, value, self._set.name))

    def about(self, student: str, attempts: Iterable[int]) -> list[Change]:
        """The changes about a student or these attempts, with those that were withdrawn."""
        keys: list[str | int] = [student, *attempts]
        return [it for key in keys for it in self.changes.get(key, ())]

    def decisions(self, student: str, attempts: Iterable[int] = ()) -> Decisions:
        """A team hands in once, so it has one deadline: the latest of its members'."""
        own = in_force(self.about(student, attempts))
        if team := self.teams.of.get(student):
            everyone = sorted(
                {*team.members, *self.teams.senders[team].values()} & self.changes.keys()
            )
            extensions = [own.extension, *(in_force(self.changes[it]).extension for it in everyone)]
            latest = max(extensions, key=lambda it: deadline(self._set, it) or 0)
            return replace(own, extension=latest)
        return own


class Gradebook:
    """Open it with `with`. It sees other processes' writes at once, and the course as given.

    Use it from one thread at a time. A `student` argument is a `Student.id`.
    """

    def __init__(self, course: Course, state: Path) -> None:
        self.course, self.state = course, state
        self.db = Database(state)
        self.results = Results(self.db, course)
        self._intake = cache(partial(_intake, course))
        self._situations: dict[str, Situation] = {}
        self._edition = self.db.edition

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.db.close()

    def situation(self, problem_set: ProblemSet) -> Situation:
        if (edition := self.db.edition) != self._edition:
            self._edition, self._situations = edition, {}
        if problem_set.name not in self._situations:
            self._situations[problem_set.name] = Situation(self.db, self.course, problem_set)
        return self._situations[problem_set.name]

    def set_names(self) -> Names:
        return Names(self.db, self.course, SETS)

    def record_names(self, problem_set: ProblemSet) -> None:
        """Before storing anything about a set, so that a later rename is noticed."""
        for within in (SETS, problem_set.name):
            Names(self.db, self.course, within).record()

    # Students

    @property
    def has_roster(self) -> bool:
        return bool(self.db.value("SELECT 1 FROM students WHERE enrolled LIMIT 1"))

    def students(self) -> list[Student]:
        """In order of id, with the senders who match nobody on the roster."""
        return [_student(*row) for row in self.db.run("SELECT * FROM students ORDER BY id")]

    def student(self, student: str) -> Student:
        for row in self.db.run("SELECT * FROM students WHERE id = ?", printable(student)):
            return _student(*row)
        advice = did_you_mean(student, (it.id for it in self.students()))
        advice = advice or " Students come from `grade roster` and from the work collected."
        raise UserError(f"There is no student `{student}`.{advice}")

    def people(self) -> list[Student]:
        """`students()`, without the names that stand for a team."""
        sets = self.course.sets.values()
        stand_ins = {it for each in sets for it in self.situation(each).teams.stand_ins}
        return [it for it in self.students() if it.id not in stand_ins]

    def the_class(self) -> list[Student]:
        """Those whom an export lists: the roster, or everyone if there is none."""
        people = self.people()
        return [it for it in people if it.enrolled] or people

    def submitters(self, problem_set: ProblemSet) -> list[str]:
        """Those with any work, their teammates included."""
        rows = self.db.run(
            "SELECT DISTINCT sender, student FROM attempts JOIN senders ON sender = senders.name "
            "WHERE assignment = ?",
            problem_set.name,
        )
        teams, owners = self.situation(problem_set).teams, dict(rows)
        found: set[str] = set()
        for team, senders in teams.senders.items():
            if [owners.pop(sender) for sender in senders if sender in owners]:
                found.update(team.members)
        return sorted(found.union(owners.values()))

    def teammates(self, problem_set: ProblemSet, student: str) -> tuple[str, ...]:
        """In order, with the student."""
        team = self.situation(problem_set).teams.of.get(student)
        return team.members if team else (student,)

    def authors(self, problem_set: ProblemSet) -> list[str]:
        """One of `submitters` for each piece of work; of a team, one whose grade rests on it."""
        situation = self.situation(problem_set)

        def set_apart(student: str) -> tuple[bool, int]:
            decided = situation.decisions(student)
            return bool(decided.excusal) or TOTAL in decided.overrides, len(decided.overrides)

        teams = {self.teammates(problem_set, it) for it in self.submitters(problem_set)}
        return sorted(min(members, key=set_apart) for members in teams)

    # Attempts

    def attempts(self, problem_set: ProblemSet, student: str) -> list[Attempt]:
        """The student's or their team's, as they were handed in, oldest first."""
        return self.situation(problem_set).attempts(student)

    def files(self, attempt: Attempt) -> Files:
        return joined_files(attempt.files, self.course.sets[attempt.assignment], self.db.load_files)

    def submission(self, attempt: Attempt) -> Submission:
        problem_set = self.course.sets[attempt.assignment]
        select = self._intake(attempt.assignment).select
        if not (former := self.situation(problem_set).names.former):
            return select(self.files(attempt))
        work = select(with_new_questions(self.files(attempt), problem_set, former))
        return with_new_exercises(work, problem_set, former)

    def has_code(self, attempt: Attempt) -> bool:
        if attempt.has_code is not None or not self.course.sets[attempt.assignment].modules:
            return attempt.has_code in (None, True)
        return self._intake(attempt.assignment).has_code(self.files(attempt))

    def file_names(self, attempt: Attempt) -> set[str]:
        return self.db.file_names(attempt.files)

    def code(self, attempt: Attempt) -> dict[str, str]:
        return self.submission(attempt).sources

    def kept_cause(self, key: str) -> str | None:
        found: str | None = self.db.value("SELECT found FROM causes WHERE key = ?", key)
        return found

    def keep_cause(self, key: str, found: str) -> None:
        self.db.insert("causes", key, found, on_conflict="REPLACE")

    # Grades

    def grades(self, problem_set: ProblemSet) -> Iterator[Grade]:
        """One for each of `people()`, made as it is read. Some may have no `attempt`."""
        return (self._grade(problem_set, student) for student in self.people())

    def class_grades(self, problem_set: ProblemSet) -> Iterator[Grade]:
        """The export's rows. Each gives its `final`, or else is excused or has `holds`."""
        return (self._grade(problem_set, student) for student in self.the_class())

    def grade(self, problem_set: ProblemSet, student: str, held: int | None = None) -> Grade:
        """With `held`, as if that attempt counted, as long as it is one that could."""
        return self._grade(problem_set, self.student(student), held)

    def contenders(self, problem_set: ProblemSet, student: str) -> list[Attempt]:
        """The attempts that could count, which are those worth grading."""
        rivals = self._ungraded(problem_set, Student(student, "", False, {}))
        return [grade.attempt for grade in rivals if grade.attempt]

    def standing(self, problem_set: ProblemSet, student: Student) -> Grade:
        """Quicker than `grade`: the newest attempt that could count, with no result or mark."""
        rivals = self._ungraded(problem_set, student)
        return replace(rivals[-1], rivals=tuple(rivals)) if rivals[1:] else rivals[0]

    def _ungraded(self, problem_set: ProblemSet, student: Student) -> list[Grade]:
        """One for each contender, or one with no attempt."""
        situation, late = self.situation(problem_set), self.course.late
        handed = situation.attempts(student.id)
        decisions = situation.decisions(student.id, [it.id for it in handed])
        kept = in_order(
            it._replace(time=decisions.times[it.id], trusted=True, doubt="")
            if it.id in decisions.times
            else it
            for it in handed
            if it.id not in decisions.discarded
        )
        team, due = situation.teams.of.get(student.id), deadline(problem_set, decisions.extension)
        attempts = tuple(versions(kept, situation.teams.senders[team] if team else {}, self))
        conflicts = situation.conflicts + (TORN,) * (student.id in situation.teams.torn)
        if student.enrolled and attempts and situation.has_unclaimed_work:
            conflicts += () if any(map(self.has_code, kept)) else (CODE_ELSEWHERE,)
        make = partial(
            Grade, student, problem_set, decisions, due, attempts, team=team, conflicts=conflicts
        )
        timed = [(it, lateness(it, due, problem_set, late)) for it in attempts]
        return [make(*pair) for pair in contenders(timed, late)] or [make()]

    def _grade(self, problem_set: ProblemSet, student: Student, held: int | None = None) -> Grade:
        rivals, options = self._ungraded(problem_set, student), []
        marks = (
            self.marks(problem_set, student.id) if problem_set.written and rivals[0].attempt else []
        )
        for grade in [it for it in rivals if it.attempt and it.attempt.id == held] or rivals:
            if not grade.attempt:
                return grade
            stored = self.results.find(grade.attempt)
            answers = self._answers(problem_set, grade.attempt, stored, marks)
            options.append(replace(grade, stored=stored, answers=answers))
        return best(options)

    def _answers(
        self,
        problem_set: ProblemSet,
        attempt: Attempt,
        stored: StoredResult | None,
        marks: list[Mark],
    ) -> dict[str, Answer]:
        if not problem_set.written:
            return {}
        texts = stored.written if stored and not stored.stale else self.submission(attempt).written
        return {
            name: marked_answer(question, texts.get(name, ""), marks)
            for name, question in problem_set.written.items()
        }

    # Marks

    def marks(self, problem_set: ProblemSet, student: str) -> list[Mark]:
        """Every mark ever saved, oldest first. Those in force are in `Grade.answers`."""
        rows = self.db.run(
            f"SELECT {MARK_COLUMNS} FROM marks "
            "WHERE attempt IN (SELECT value FROM json_each(?)) ORDER BY id",
            json.dumps([it.id for it in self.attempts(problem_set, student)]),
        )
        return [Mark.from_row(row) for row in rows]

    # Staff changes

    def changes(self, problem_set: ProblemSet, student: str) -> list[Change]:
        """About the student or their attempts, oldest first, with those that were withdrawn."""
        attempts = [it.id for it in self.attempts(problem_set, student)]
        return sorted(self.situation(problem_set).about(student, attempts), key=lambda it: it.time)

    def record_change(
        self,
        problem_set: ProblemSet,
        student: str,
        kind: Kind,
        item: str = "",
        value: float | None = None,
        reason: str = "",
        out_of: float | None = None,
    ) -> None:
        """Unchecked: `grader.gradebook.decisions` has the checks."""
        change = Change(kind, item, value, printable(reason), login_name(), time.time(), out_of)
        with self.db.transaction():
            self.record_names(problem_set)
            self.db.insert("changes", None, student, problem_set.name, *change)


def _intake(course: Course, name: str) -> "Intake":
    from grader.intake.selection import Intake  # Slow, and an export only reads what is stored.

    return Intake(course, course.sets[name])


def _student(id: str, name: str, enrolled: int, details: str) -> Student:
    return Student(id, name, bool(enrolled), json.loads(details))
