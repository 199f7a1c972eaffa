"""Take submissions into the gradebook. Taking the same ones again changes nothing."""

import time
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from grader.course import ProblemSet
from grader.gradebook.book import Gradebook
from grader.gradebook.people import identify, roster_matcher
from grader.gradebook.records import Attempt, Handin
from grader.text import printable

_FIRST_BATCH_COUNT, _BATCH_COUNT = 8, 128
_BATCH_BYTES = 8 * 2**20
_BATCH_SECONDS = 1


class Taken(NamedTuple):
    """A hand-in as it was stored."""

    student: str
    attempt: Attempt
    new: bool


def collecting(
    book: Gradebook, problem_set: ProblemSet, handins: Iterable[Handin]
) -> Iterator[Taken]:
    """Each submission once it is safely stored."""
    matcher, now = roster_matcher(book), time.time()
    for batch in _batches(handins):
        taken = []
        with book.db.transaction():
            for handin in batch:
                sender = printable(handin.student)
                clues = {field: printable(text) for field, text in handin.clues.items() if text}
                student = identify(book, matcher, sender, clues)
                flagged = handin.flagged_late is not None
                attempt = Attempt(
                    id=0,
                    assignment=problem_set.name,
                    sender=sender,
                    files=book.db.store_files(handin.files),
                    collected=now,
                    time=handin.time.timestamp() if handin.time else None,
                    trusted=handin.trusted and handin.time is not None,
                    flagged_late=handin.flagged_late,
                    flagged_against=problem_set.due.timestamp()
                    if flagged and problem_set.due
                    else None,
                    reference=printable(handin.reference),
                )
                taken.append(
                    Taken(student, *_store(book, attempt, book.attempts(problem_set, student)))
                )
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


def _store(book: Gradebook, attempt: Attempt, earlier: list[Attempt]) -> tuple[Attempt, bool]:
    """The attempt as it is stored, and whether it is new."""
    same = next((it for it in reversed(earlier) if _is_same(attempt, it, earlier)), None)
    if same is None:
        book.db.insert("attempts", None, *attempt[1:])
        return attempt._replace(id=book.db.value("SELECT last_insert_rowid()")), True
    reflagged = attempt.flagged_late not in (None, same.flagged_late)
    if _certainty(attempt) > _certainty(same) or reflagged:
        same = attempt._replace(id=same.id, sender=same.sender, collected=same.collected)
        book.db.insert("attempts", *same, on_conflict="REPLACE")
    return same, False


def _certainty(attempt: Attempt) -> tuple[bool, bool, bool]:
    return bool(attempt.trusted), attempt.time is not None, attempt.flagged_late is not None


def _is_same(new: Attempt, old: Attempt, earlier: list[Attempt]) -> bool:
    """Whether this is one hand-in seen twice, and not the same files handed in again."""
    if new.files != old.files:
        return False
    if new.reference and old.reference:
        return new.reference == old.reference
    if new.time is not None:
        return new.time == old.time if old.time is not None else new.time <= old.collected
    # With no time to tell them apart, only a return to older files is a new hand-in.
    newest = [it for it in earlier if it.sender == old.sender][-1]
    return any(_certainty(old)) or any(_certainty(new)) or old is newest
