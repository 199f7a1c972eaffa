"""Put a student's or a team's attempts in order, and join those that are parts of one piece."""

from collections.abc import Callable, Iterable, Mapping
from itertools import pairwise
from typing import Protocol

from grader.course import ProblemSet
from grader.gradebook.records import Attempt
from grader.intake import Files
from grader.intake.names import is_named, parse_name

_NO_CODE = "-"
"""In joined digests, it marks a part that has no code."""


class Contents(Protocol):
    """What joining must know of an attempt's files."""

    def has_code(self, attempt: Attempt) -> bool: ...
    def file_names(self, attempt: Attempt) -> set[str]: ...
    def code(self, attempt: Attempt) -> object: ...


def in_order(attempts: Iterable[Attempt]) -> list[Attempt]:
    """Oldest first, by the best evidence that each has, and else by when it was collected."""
    ordered = sorted(attempts, key=lambda it: (it.moment, it.id))
    places = [at for at, it in enumerate(ordered) if it.time is None and it.sequence is not None]
    numbered = sorted((ordered[at] for at in places), key=lambda it: it.sequence or 0)
    for at, attempt in zip(places, numbered, strict=True):
        ordered[at] = attempt
    return ordered


def versions(
    attempts: list[Attempt], owners: Mapping[str, str], contents: Contents
) -> list[Attempt]:
    """The work as it stood after each attempt. `owners` gives each sender's student, in a team.

    A hand-in with no code adds to the code before it. One student's entries in one collection,
    such as `Ada L.py` and `ada.pdf`, are one attempt, and a later collection may renew either.
    """
    if len(attempts) < 2:
        return attempts
    together = [(a, b) for a, b in pairwise(attempts) if _collected_together(a, b)]
    entries: dict[str, set[str]] = {}
    for a, b in together:
        if owners.get(a.sender) == owners.get(b.sender):
            entries[b.sender] = entries.setdefault(a.sender, {a.sender})
            entries[b.sender].add(b.sender)
    found: list[Attempt] = []
    parts: list[tuple[Attempt, bool]] = []
    for attempt in attempts:
        has_code, names, before = contents.has_code(attempt), contents.file_names(attempt), parts
        siblings = entries.get(attempt.sender, set()) - {attempt.sender}
        parts = [
            (it, is_code)
            for it, is_code in before
            if (
                not has_code or (it.sender in siblings and it.files != attempt.files)
                if is_code
                else not contents.file_names(it) <= names
            )
        ]
        if found and has_code and _is_rival(attempt, before, owners, contents):
            attempt = attempt._replace(doubt="rival")
        elif found and found[-1].doubt != "rival" and _collected_together(found[-1], attempt):
            found.pop()
        parts.append((attempt, has_code))
        joined = " ".join(_NO_CODE * (not is_code) + it.files for it, is_code in parts)
        found.append(attempt._replace(files=joined) if len(parts) > 1 else attempt)
    return found


def _collected_together(a: Attempt, b: Attempt) -> bool:
    """Whether nothing tells which of two entries came first."""
    untimed = a.time is None and b.time is None and None in (a.sequence, b.sequence)
    return untimed and a.collected == b.collected and a.sender != b.sender


def _is_rival(
    new: Attempt, parts: list[tuple[Attempt, bool]], owners: Mapping[str, str], contents: Contents
) -> bool:
    return any(
        is_code
        and _collected_together(it, new)
        and owners.get(it.sender) != owners.get(new.sender)
        and (
            it.doubt == "rival" or it.files != new.files and contents.code(it) != contents.code(new)
        )
        for it, is_code in parts
    )


def digests(files: str) -> list[str]:
    """Those that an attempt's `files` joins."""
    return [part.removeprefix(_NO_CODE) for part in files.split()]


def joined_files(files: str, problem_set: ProblemSet, load: Callable[[str], Files]) -> Files:
    """A later file replaces an earlier one of its name, but code that holds work is never lost."""
    if " " not in files:
        return load(files)
    own = (*problem_set.modules, problem_set.notebook_file)
    contents: dict[str, bytes] = {}
    work: set[str] = set()
    notes = [f"{len(files.split())} hand-ins were taken together, as parts of one attempt."]
    for number, part in enumerate(files.split(), 1):
        found, is_code = load(part.removeprefix(_NO_CODE)), not part.startswith(_NO_CODE)
        notes += filter(None, (*found.notes, found.refusal))
        for path, data in found.contents.items():
            rival = is_code or any(is_named(path, name) for name in own)
            if path in work and rival and contents[path] != data:
                path = f"hand-in {number}/{path}"
            contents[path] = data
            if is_code and parse_name(path).kind in ("py", "ipynb"):
                work.add(path)
    return Files(dict(sorted(contents.items())), tuple(notes))
