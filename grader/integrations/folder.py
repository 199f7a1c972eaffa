"""What all downloads share: a folder or a zip, whose top entries say whose work is whose."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import IO, NamedTuple

from grader.course import ProblemSet
from grader.errors import UserError
from grader.gradebook import Gradebook
from grader.gradebook.records import Handin
from grader.intake import Files, from_entries, read_files
from grader.intake.files import (
    READ_ERRORS,
    Entry,
    Unreadable,
    disk_entry,
    folder_entries,
    path_parts,
    zip_entries,
)
from grader.intake.names import is_junk, listed

_SUFFIX = re.compile(r"(\.(tar|py|ipynb))?\.[a-z][a-z0-9]{0,4}\Z|\.7z\Z", re.IGNORECASE)
_CLASS_LISTS = (".csv", ".xlsx")


class SourceRequest(NamedTuple):
    """What a source is asked for."""

    book: Gradebook
    problem_set: ProblemSet
    tell: Callable[[str], None]
    """Takes what staff should know, such as what was passed over."""
    worksheet: Path | None = None
    """Moodle's, for a Moodle download."""
    plain: bool = False
    """Take each entry as one student, whatever the names look like."""


class Source(NamedTuple):
    """A stream of hand-ins, about `size` of them. `kind` fits after "Read as"."""

    kind: str
    size: int
    handins: Iterable[Handin]


class Item(NamedTuple):
    """A file or folder at the top of a download."""

    name: str
    is_folder: bool
    parent: Path | None = None
    """Where it is on disk. In a zip it has `members` instead."""
    members: Sequence[Entry] = ()

    def entries(self) -> list[Entry]:
        """A file is itself; a folder's files have paths from inside it."""
        if self.parent is None:
            return list(self.members)
        path = self.parent / self.name
        return list(folder_entries(path)) if self.is_folder else [disk_entry(self.name, path)]

    def read(self) -> Files:
        return read_files(self.parent / self.name) if self.parent else from_entries(self.members)


def mostly(verdicts: Iterable[object]) -> bool:
    """One student's odd file must not decide how the whole class is read."""
    votes = [bool(verdict) for verdict in verdicts]
    return 2 * sum(votes) > len(votes)


def noted(files: Files, *notes: str) -> Files:
    return replace(files, notes=(*files.notes, *notes))


def folder_items(folder: Path) -> list[Item]:
    with os.scandir(folder) as scan:
        return sorted(
            Item(child.name, child.is_dir(follow_symlinks=False), folder)
            for child in scan
            if not is_junk(child.name) and not child.name.startswith(("~$", "Icon\r"))
        )


def zip_items(file: IO[bytes], path: Path) -> list[Item]:
    try:
        return grouped(zip_entries(file))
    except Unreadable as cause:
        raise UserError(f"{path} was not read: {cause}") from None
    except READ_ERRORS:
        raise UserError(
            f"{path} is neither a folder nor a whole zip. Give the folder or zip that holds the "
            "class's work, or download it again. For one submission, use `grade score`."
        ) from None


def grouped(members: Sequence[Entry]) -> list[Item]:
    groups: dict[tuple[str, bool], list[Entry]] = defaultdict(list)
    for member in members:
        top, *rest = path_parts(member.path) or [".."]
        if not is_junk(top):
            slash = "/" * member.path.endswith("/")
            group = groups[top, bool(slash or rest)]
            if rest or not slash:
                group.append(member._replace(path=("/".join(rest) or top) + slash))
    return [
        Item(name, is_folder, None, groups[name, is_folder]) for name, is_folder in sorted(groups)
    ]


def plain_folder(items: list[Item], request: SourceRequest) -> Source:
    ours = request.problem_set
    own_files = {*ours.modules, ours.notebook_file, ours.written_file, "course.toml"}
    found = sorted(own_files & {item.name for item in items})
    # Among other entries, one such file may just be a student's that lost its name.
    if not request.plain and (len(found) > 1 or (found and len(items) == 1)):
        raise UserError(
            f"That holds {listed(found)}, so it looks like one student's work and not a class. "
            "Use `grade score` on it, or give the folder above it."
        )
    by_student: dict[str, list[Item]] = defaultdict(list)
    for item in items:
        if item.is_folder:
            by_student[item.name].append(item)
        elif item.name.lower().endswith(_CLASS_LISTS):
            request.tell(f"Passed over `{item.name}`: a table is not a student's work.")
        else:
            by_student[_SUFFIX.sub("", item.name)].append(item)
    handins = (Handin(name, _together(group)) for name, group in by_student.items())
    return Source("one student an entry", len(by_student), handins)


def _together(group: list[Item]) -> Files:
    if len(group) == 1:
        return group[0].read()
    names = listed([item.name + "/" * item.is_folder for item in group])
    return noted(from_entries(_side_by_side(group)), f"{names} were taken as one submission.")


def _side_by_side(group: list[Item]) -> Iterator[Entry]:
    for item in group:
        prefix = f"{item.name}/" if item.is_folder else ""
        yield from (entry._replace(path=prefix + entry.path) for entry in item.entries())
