"""Who is enrolled, and which student each sender is."""

import json
from typing import NamedTuple

from grader.errors import UserError, did_you_mean
from grader.gradebook.book import Gradebook
from grader.gradebook.matching import Matcher
from grader.gradebook.records import Student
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
    return [it for it in book.students() if not it.enrolled] if book.has_roster else []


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
            senders = [known for (known,) in book.db.run("SELECT name FROM senders")]
            raise UserError(
                f"No work came under the name `{sender}`.{did_you_mean(sender, senders)}"
            )
        before, clues = rows[0]
        _link(book, printable(sender), json.loads(clues), before, student.id, True)
    return student


def enrol(book: Gradebook, roster: list[Student], keep_others: bool = False) -> Enrolment:
    """Make `roster` the class, and match all work afresh. Nobody's work is deleted."""
    db, matcher = book.db, Matcher(roster)
    new = {student.id: student for student in roster}
    dropped, stayed = [], set()
    with db.transaction():
        bare = {name for (name,) in db.run("SELECT name FROM senders WHERE NOT assigned")}
        for old in book.students():
            if not old.enrolled and old.id in bare:
                continue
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
        "AND id NOT IN (SELECT student FROM changes)"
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
        for table in ("senders", "changes", "reported"):
            book.db.run(f"UPDATE OR REPLACE {table} SET student = ? WHERE student = ?", new, old)
        book.db.run("DELETE FROM students WHERE id = ?", old)
