"""Who is enrolled, and which student each sender is."""

import json
from collections.abc import Collection
from typing import NamedTuple

from grader.course import ProblemSet
from grader.errors import UserError, did_you_mean
from grader.gradebook.book import Gradebook
from grader.gradebook.matching import Matcher, share_a_name, spellings
from grader.gradebook.records import Student
from grader.gradebook.teams import Authority, place
from grader.text import printable


class Enrolment(NamedTuple):
    """What a new roster changed."""

    added: list[str]
    dropped: list[str]


def roster_matcher(book: Gradebook) -> Matcher:
    return Matcher(student for student in book.students() if student.enrolled)


def find_student(book: Gradebook, name: str) -> Student:
    """The student that staff mean, by id, account, name or the name their work came under."""
    sender = book.db.value("SELECT student FROM senders WHERE name = ?", printable(name))
    return book.student(sender or Matcher(book.students()).match(name, {}) or name)


def unmatched(book: Gradebook) -> list[Student]:
    """Those with work or changes who are not on the roster, if there is one."""
    return [it for it in book.people() if not it.enrolled] if book.has_roster else []


def identify(book: Gradebook, matcher: Matcher, sender: str, clues: dict[str, str]) -> str:
    """Note a sender, inside a transaction. Returns the student's id."""
    rows = book.db.run("SELECT student, clues, assigned FROM senders WHERE name = ?", sender)
    before, known, assigned = rows[0] if rows else (sender, "{}", False)
    known = json.loads(known)
    if rows and clues.items() <= known.items():
        return str(before)
    clues = known | clues
    student = before if assigned else matcher.match(sender, clues) or sender
    _link(book, sender, clues, before, student, assigned)
    return str(student)


def assign(book: Gradebook, sender: str, name: str) -> Student:
    """Say whose work comes under the name `sender`, in every set, now and later."""
    with book.db.transaction():
        student = find_student(book, name)
        rows = book.db.run("SELECT student, clues FROM senders WHERE name = ?", printable(sender))
        if not rows:
            advice = did_you_mean(sender, book.db.column("SELECT name FROM senders"))
            raise UserError(f"No work came under the name `{sender}`.{advice}")
        before, clues = rows[0]
        _link(book, printable(sender), json.loads(clues), before, student.id, True)
    return student


def enrol(
    book: Gradebook,
    roster: list[Student],
    keep_others: bool = False,
    same_people: Collection[str] = (),
) -> Enrolment:
    """Make `roster` the class, and match all work afresh. Nobody's work is deleted.

    `same_people` are ids that staff vouch for, though the name and the email have changed.
    """
    roster = [it._replace(details=_without_team(it)) for it in roster]
    db, matcher = book.db, Matcher(roster)
    new = {student.id: student for student in roster}
    dropped, stayed = [], set()
    with db.transaction():
        bare = set(db.column("SELECT name FROM senders WHERE NOT assigned"))
        known = [it for it in book.students() if it.enrolled or it.id not in bare]
        _refuse_reused_ids(known, {k: it for k, it in new.items() if k not in same_people})
        for old in known:
            if same := matcher.match(old.id, _accounts(book, old)):
                stayed |= {same} if old.enrolled else set()
                name, details = new[same].name or old.name, old.details | new[same].details
                new[same] = Student(same, name, True, details)
            elif old.enrolled and not keep_others:
                dropped.append(old.id)
                db.run("UPDATE students SET enrolled = 0 WHERE id = ?", old.id)
            if same != old.id and (same or not keep_others):
                # Their work stays theirs, though the roster no longer has the id that matched it.
                db.run("UPDATE senders SET assigned = 1 WHERE student = ?", old.id)
                _merge(book, old.id, same or old.id)
        for id, name, _, details in new.values():
            db.insert("students", id, name, True, json.dumps(details), on_conflict="REPLACE")
        _match_afresh(book)
    return Enrolment(sorted(new.keys() - stayed), dropped)


def _without_team(student: Student) -> dict[str, str]:
    """Teams are by set, and a roster is for the term."""
    return {field: text for field, text in student.details.items() if field != "team"}


def set_teams(book: Gradebook, problem_set: ProblemSet, listed: list[Student]) -> None:
    """Staff's word on who works together. A student whose `team` is empty works alone."""
    if not any("team" in it.details for it in listed):
        raise UserError("The list names no team. Give it a column with the heading `team`.")
    with book.db.transaction():
        has_roster, teams = book.has_roster, {}
        matcher = Matcher(book.the_class())
        for it in listed:
            clues = _without_team(it) | ({"name": it.name} if it.name else {})
            student = matcher.match(it.id, clues)
            if not student and has_roster:
                advice = did_you_mean(it.id, (known.id for known in book.the_class()))
                raise UserError(f"`{it.id}` is not on the roster, so no team was changed.{advice}")
            teams[student or identify(book, matcher, it.id, clues)] = it.details.get("team", "")
        place(book.db, problem_set.name, teams, Authority.STAFF)


def _refuse_reused_ids(known: list[Student], new: dict[str, Student]) -> None:
    """Work and decisions follow the id, so it must never pass to someone else."""
    holders: dict[str, set[str]] = {}
    for student in (*known, *new.values()):
        for mark in _marks(student):
            holders.setdefault(mark, set()).add(student.id)
    reused = [
        (old, new[old.id]) for old in known if old.id in new and _differ(old, new[old.id], holders)
    ]
    if reused:
        old, now = reused[0]
        was, becomes = (
            " ".join((it.name, it.details.get("email", ""))).strip() for it in (old, now)
        )
        more = f", and {len(reused) - 1} more like it" if reused[1:] else ""
        raise UserError(
            f"The id `{old.id}` was {was}, and in this list it is {becomes}{more}. Nothing was "
            "changed. If the ids are row numbers, give each student their old id, or delete that "
            f"column so that emails are used. If it is one person, add --same {old.id}. "
            "For a new class, run `grade new-term` first."
        )


def _marks(student: Student) -> set[str]:
    accounts = (student.details.get(field, "").casefold() for field in ("email", "login", "github"))
    return spellings(student) | {f"@{it}" for it in accounts if it}


def _differ(old: Student, new: Student, holders: dict[str, set[str]]) -> bool:
    accounts = [
        old.details[field].casefold() == new.details[field].casefold()
        for field in ("email", "login", "github", "canvas")
        if field in old.details and field in new.details
    ]
    if any(accounts):
        return False
    # One of the two is known under another id.
    moved = any(holders[mark] != {old.id} for mark in _marks(old) ^ _marks(new))
    if not (old.name and new.name) or spellings(old) & spellings(new):
        return bool(accounts) and moved
    return bool(accounts) or moved or not share_a_name(old.name, new.name)


def _accounts(book: Gradebook, student: Student) -> dict[str, str]:
    """Clues by which another export may know the same person. A name alone is no proof."""
    rows = book.db.run("SELECT clues FROM senders WHERE student = ?", student.id)
    learnt = {field: text for (clues,) in rows for field, text in json.loads(clues).items()}
    return learnt | student.details | {"namesake": "possibly"}


def _match_afresh(book: Gradebook) -> None:
    matcher = roster_matcher(book)
    rows = book.db.run("SELECT name, student, clues FROM senders WHERE NOT assigned")
    for sender, before, stored in rows:
        clues = json.loads(stored)
        _link(book, sender, clues, before, matcher.match(sender, clues) or sender, False)
    book.db.run(
        "DELETE FROM students WHERE NOT enrolled AND id NOT IN (SELECT student FROM senders) "
        "AND id NOT IN (SELECT student FROM changes UNION SELECT student FROM teams)"
    )


def _link(
    book: Gradebook, sender: str, clues: dict[str, str], before: str, student: str, assigned: bool
) -> None:
    db = book.db
    db.insert("senders", sender, student, json.dumps(clues), assigned, on_conflict="REPLACE")
    details = {field: text for field, text in clues.items() if field not in ("name", "namesake")}
    db.insert(
        "students", student, clues.get("name", ""), False, json.dumps(details), on_conflict="IGNORE"
    )
    # What was decided under the sender's bare name was decided about this student.
    if before == sender != student and db.value(
        "SELECT NOT enrolled FROM students WHERE id = ?", before
    ):
        _merge(book, before, student)


def _merge(book: Gradebook, old: str, new: str) -> None:
    if old != new:
        for table in ("senders", "changes", "reported", "teams"):
            book.db.run(f"UPDATE OR REPLACE {table} SET student = ? WHERE student = ?", new, old)
        book.db.run("DELETE FROM students WHERE id = ?", old)


def senders_in(book: Gradebook, site: str, problem_set: ProblemSet) -> dict[str, tuple[str, str]]:
    """By the id that work bore in `site`'s download: its student, and the name that it bore."""
    rows = book.db.run(
        "SELECT DISTINCT student, clues FROM senders JOIN attempts ON sender = name "
        "WHERE assignment = ?",
        problem_set.name,
    )
    senders = ((student, json.loads(clues)) for student, clues in rows)
    return {it[site]: (student, it.get("name", "")) for student, it in senders if site in it}
