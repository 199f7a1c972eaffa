"""Tell whose work is whose. A name that fits two students matches neither."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable

from grader.gradebook.records import Student

_ACCOUNTS = ("email", "login", "github", "sis")


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold().strip()


def squashed(name: str) -> str:
    """A person's name, without case, spaces or punctuation."""
    return "".join(filter(str.isalnum, _folded(name)))


def share_a_name(name: str, other: str) -> bool:
    """Whether two names may be one person's. `other` may be run together, as `doejane` is."""
    words, whole = map(squashed, name.replace(",", " ").split()), squashed(other)
    return sorted(squashed(name)) == sorted(whole) or any(it[1:] and it in whole for it in words)


def spellings(student: Student) -> set[str]:
    """The name with the family name first, and with it last."""
    name = student.name
    family, comma, given = name.partition(",")
    if not comma:
        given, _, family = name.rpartition(" ")
    given, family = student.details.get("first", given), student.details.get("last", family)
    return {squashed(it) for it in (name, given + family, family + given)} - {""}


def with_namesakes(people: list[dict[str, str]]) -> list[dict[str, str]]:
    """Each one's clues, with a warning where the list has the name twice."""
    names = [squashed(it.get("name", "")) for it in people]
    shared = {name for name, count in Counter(names).items() if name and count > 1}
    return [
        clues | {"namesake": "yes"} if name in shared else clues
        for name, clues in zip(names, people, strict=True)
    ]


class Matcher:
    """An index of students by all that can name them."""

    def __init__(self, students: Iterable[Student]) -> None:
        self._students = {student.id: student for student in students}
        self._index: dict[tuple[str, str], set[str]] = defaultdict(set)
        for student in self._students.values():
            details = student.details
            keys = [("id", student.id), ("canvas", details.get("canvas", ""))]
            keys += [("account", details.get(field, "")) for field in _ACCOUNTS]
            keys += [("mailbox", details.get("email", "").partition("@")[0])]
            keys += [("name", spelling) for spelling in spellings(student)]
            for kind, text in keys:
                if text:
                    self._index[kind, _folded(text)].add(student.id)

    def _find(self, kind: str, text: str) -> set[str]:
        return self._index.get((kind, _folded(text)), set())

    def match(self, sender: str, clues: dict[str, str]) -> str | None:
        """The id of the one student that the surest clue points to."""
        if sender in self._students or not self._students:
            return sender if self._students else None
        found = next(filter(None, self._candidates(sender, clues)), set())
        return next(iter(found)) if len(found) == 1 else None

    def _candidates(self, sender: str, clues: dict[str, str]) -> Iterable[set[str]]:
        yield self._find("canvas", clues.get("canvas", ""))
        for account in (sender, *(clues.get(field, "") for field in _ACCOUNTS)):
            yield self._find("id", account)
            yield self._find("account", account)
        login = clues.get("login") or clues.get("github") or sender
        yield self._agreeing(self._find("mailbox", login), clues)
        name = squashed(clues.get("name", sender))
        # A plain roster's ids may be Canvas's, or only look like them.
        yield {
            it
            for it in self._agreeing(self._find("id", clues.get("canvas", "")), clues)
            if not self._students[it].name or name in spellings(self._students[it])
        }
        if "namesake" not in clues:
            yield self._agreeing(self._find("name", name), clues)

    def _agreeing(self, ids: set[str], clues: dict[str, str]) -> set[str]:
        """Without the namesakes whose accounts show them to be someone else."""
        return {
            it
            for it in ids
            if all(
                _folded(known) == _folded(clues[field])
                for field in ("canvas", "email")
                if clues.get(field) and (known := self._students[it].details.get(field))
            )
        }
