"""Take submissions into the gradebook. Taking the same ones again changes nothing."""

import time
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from grader.course import ProblemSet
from grader.gradebook.book import Gradebook
from grader.gradebook.lateness import deadline
from grader.gradebook.people import identify, roster_matcher
from grader.gradebook.records import Attempt, Doubt, Handin
from grader.text import printable

_FIRST_BATCH_COUNT, _BATCH_COUNT = 8, 128
_BATCH_BYTES = 8 * 2**20
_BATCH_SECONDS = 1


class Taken(NamedTuple):
    """A hand-in as it was stored."""

    student: str
    attempt: Attempt
    new: bool
    outdated: bool
    """It has no time, and was seen before the student's newest attempt."""


def collecting(
    book: Gradebook, problem_set: ProblemSet, handins: Iterable[Handin]
) -> Iterator[Taken]:
    """Each submission once it is safely stored."""
    matcher, now = roster_matcher(book), time.time()
    due = deadline(problem_set, None)
    for batch in _batches(handins):
        taken = []
        with book.db.transaction():
            book.record_names(problem_set)
            for handin in batch:
                sender = printable(handin.student)
                clues = {field: printable(text) for field, text in handin.clues.items() if text}
                student = identify(book, matcher, sender, clues)
                attempt = Attempt(
                    id=0,
                    assignment=problem_set.name,
                    sender=sender,
                    files=book.db.store_files(handin.files),
                    collected=now,
                    time=handin.time.timestamp() if handin.time else None,
                    trusted=handin.trusted and handin.time is not None,
                    flagged_late=handin.flagged_late,
                    flagged_against=None if handin.flagged_late is None else due,
                    reference=printable(handin.reference),
                    sequence=handin.sequence,
                    doubt=handin.doubt,
                    reply_to=printable(handin.reply_to),
                )
                taken.append(_store(book, student, attempt, handin.timed_apart))
        yield from taken


def _batches(handins: Iterable[Handin]) -> Iterator[list[Handin]]:
    """Small at first, so that grading can begin while the rest are read."""
    batch: list[Handin] = []
    most, size, begun = _FIRST_BATCH_COUNT, 0, time.monotonic()
    for handin in handins:
        batch.append(handin)
        size += sum(map(len, handin.files.contents.values()))
        slow = time.monotonic() - begun > _BATCH_SECONDS
        if len(batch) >= most or size > _BATCH_BYTES or slow:
            yield batch
            batch, size, begun = [], 0, time.monotonic()
            most = min(2 * most, _BATCH_COUNT)
    if batch:
        yield batch


def _store(book: Gradebook, student: str, new: Attempt, timed_apart: bool) -> Taken:
    rows = book.db.run(
        "SELECT attempts.* FROM attempts JOIN senders ON sender = name "
        "WHERE student = ? AND assignment = ? ORDER BY id",
        student,
        new.assignment,
    )
    earlier = [Attempt(*row) for row in rows]
    if timed_apart and new.time is not None:
        new = new._replace(doubt=_mismatch(new, earlier) or new.doubt)
    if same := next((it for it in reversed(earlier) if _is_same(new, it)), None):
        if (better := _improved(same, new)) != same:
            book.db.insert("attempts", *better, on_conflict="REPLACE")
        newest = [it for it in earlier if it.sender == same.sender][-1]
        return Taken(student, better, False, not any(_certainty(better)) and newest is not same)
    if earlier:
        new = new._replace(has_code=book.has_code(new))
        for it in earlier:
            if it.has_code is None:
                book.db.run(
                    "UPDATE attempts SET has_code = ? WHERE id = ?", book.has_code(it), it.id
                )
    book.db.insert("attempts", None, *new[1:])
    return Taken(student, new._replace(id=book.db.value("SELECT last_insert_rowid()")), True, False)


def _mismatch(new: Attempt, earlier: list[Attempt]) -> Doubt:
    """Whether a worksheet's time contradicts what the same sender's earlier downloads showed."""
    own = [it for it in earlier if it.sender == new.sender]
    if any((it.files, it.time) == (new.files, new.time) for it in own):
        return ""
    others = [it for it in own if it.files != new.files]
    if any(it.time == new.time for it in others):
        return "worksheet"
    if len(others) < len(own):
        timed = any(it.time and it.doubt != "worksheet" for it in own if it not in others)
        return "repeated" if timed else ""
    # Other files were in the LMS after this time, yet these are said to be the newest.
    overtaken = any(it.time is None and (new.time or 0) < it.collected for it in others)
    return "worksheet" if overtaken else ""


def _certainty(attempt: Attempt) -> tuple[bool, bool, bool]:
    return bool(attempt.trusted), attempt.time is not None, attempt.flagged_late is not None


def _is_same(new: Attempt, old: Attempt) -> bool:
    """Whether this is one hand-in seen twice. With no time to tell, the same files always are."""
    if new.files != old.files:
        return False
    if new.reference and old.reference:
        return new.reference == old.reference
    if new.time is None or "worksheet" in (new.doubt, old.doubt):
        return True
    return new.time == old.time if old.time is not None else new.time <= old.collected


def _improved(old: Attempt, new: Attempt) -> Attempt:
    """What is known of a hand-in only grows, so an old download undoes nothing."""
    retimed = old.doubt == "worksheet" and new.time not in (None, old.time)
    # An LMS takes its flag back when staff grant an extension there.
    unflagged = old.flagged_late and new.flagged_late is False
    if new.doubt != "worksheet" and (_certainty(new) > _certainty(old) or retimed or unflagged):
        return new._replace(
            id=old.id, sender=old.sender, collected=old.collected, has_code=old.has_code
        )
    submitted = old.doubt == "draft" and not new.doubt and new.time == old.time
    sequence = new.sequence if old.sequence is None else old.sequence
    doubt: Doubt = "" if submitted else old.doubt
    return old._replace(sequence=sequence, doubt=doubt, reply_to=old.reply_to or new.reply_to)
