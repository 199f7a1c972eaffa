"""Where work comes from: a folder or a zip, whose top entries say whose work is whose.

`open_source` offers the entries to each service. If none knows them, each entry is one student.
"""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import IO, NamedTuple

from grader import exchange
from grader.course import ProblemSet
from grader.errors import UserError
from grader.gradebook import Gradebook
from grader.gradebook.matching import with_namesakes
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
from grader.intake.names import is_junk, is_named, listed
from grader.integrations import services

_SUFFIX = re.compile(r"(\.(tar|py|ipynb))?\.[a-z][a-z0-9]{0,4}\Z|\.7z\Z", re.IGNORECASE)
_CLASS_LISTS = (".csv", ".xlsx")
# Staff often save the worksheet beside the work, and an LMS may add a list of contents.
_BESIDE_THE_WORK = re.compile(r".*\.(csv|xlsx?)|index\.html?", re.IGNORECASE)
_FEW = 3
_NOT_MOODLES = "--worksheet goes with a Moodle download, and this is not one."
_OTHER_MARKS = {
    "Gradescope": re.compile(r"^submission_(\d+$|metadata)"),
    "an LMS": re.compile(r"\d{4}[-_.]?\d\d[-_.]?\d\d[-_T .]\d\d[-_.:h]?\d\d"),
}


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


class Upload(NamedTuple):
    """An entry of an LMS's download. Its name has the groups `name`, `id` and `file`."""

    item: Item
    name: re.Match[str]


@dataclass(frozen=True)
class Lms:
    """Reads an LMS's download, which is known by the names of its entries."""

    name: str
    upload: re.Pattern[str]
    """The whole name of an entry that is understood."""
    mark: str
    """A pattern found even in the forms that are not, so that those are refused by name."""
    handins: Callable[[list[Upload], SourceRequest], Iterator[Handin]]
    has_folders: bool = False
    takes_worksheet: bool = False

    def __call__(self, _: Path | None, items: list[Item], request: SourceRequest) -> Source | None:
        """None unless most of the items are named as this LMS names them."""
        uploads, others = [], []
        for it in items:
            if (self.has_folders or not it.is_folder) and (name := self.upload.fullmatch(it.name)):
                uploads.append(Upload(it, name))
            elif not _BESIDE_THE_WORK.fullmatch(it.name):
                others.append(it)
        if len(uploads) <= len(others):
            return None
        rest = plain_folder(others, request)
        count = len({upload.name.group("name", "id") for upload in uploads}) + rest.size
        handins = chain(self.handins(uploads, request), rest.handins)
        return Source(f"a {self.name} download", count, handins)


@contextmanager
def open_source(where: str | Path | None, request: SourceRequest) -> Iterator[Source]:
    """With no `where`, the exchange or the repositories that course.toml names."""
    where = where or _from_course(request)
    path = Path(where)
    if path.is_dir():
        yield _folder(path, request)
    elif path.is_file():
        with path.open("rb") as file:
            yield _download(None, _unwrapped(_zip_items(file, path), request), request)
    elif "{" in str(where):
        if request.worksheet:
            raise UserError(_NOT_MOODLES)
        from grader.integrations.clones import by_pattern

        yield by_pattern(str(where), request)
    else:
        raise UserError(
            f"There is no folder or zip {where}. For repositories, give a pattern such as "
            "https://github.com/ORG/{set}-{username}"
        )


def _sites() -> list[Lms]:
    return [each.download for each in services() if isinstance(each.download, Lms)]


def _from_course(request: SourceRequest) -> str | Path:
    course = request.book.course
    submit = course.submit
    if submit.repository and (submit.route == "git" or not submit.exchange):
        return submit.repository
    if submit.exchange:
        return exchange.location(course)
    raise UserError(
        "Name a SOURCE: course.toml sets neither `submit.exchange` nor `submit.repository`."
    )


def _folder(folder: Path, request: SourceRequest) -> Source:
    items = folder_items(folder)
    state = request.book.state.resolve()
    if state.parent == folder.resolve():
        items = [item for item in items if item.name != state.name]
    names = {item.name for item in items}
    if (
        not request.plain
        and "submitted" in names
        and (len(names) == 1 or names & {"source", "release", "nbgrader_config.py", "gradebook.db"})
    ):
        return _folder(folder / "submitted", request)
    return _download(folder, items, request)


def _unwrapped(items: list[Item], request: SourceRequest) -> list[Item]:
    """Zipping a folder of students puts that folder round them."""
    if (
        len(items) != 1
        or not items[0].is_folder
        or any(it.upload.fullmatch(items[0].name) for it in _sites())
    ):
        return items
    inner = _grouped(items[0].members)
    problem_set = request.problem_set
    work = (*problem_set.modules, problem_set.notebook_file)
    return items if any(is_named(it.name, name) for it in inner for name in work) else inner


def _download(folder: Path | None, items: list[Item], request: SourceRequest) -> Source:
    if garbled := [it.name for it in items if re.search("[\udc80-\udcff]", it.name)]:
        raise UserError(
            f"The names {listed(garbled)} are not UTF-8, so whose they are cannot be told. Windows "
            "zips names in its own encoding, such as GBK. Collect the folder itself, or unpack the "
            "zip with that encoding: python -m zipfile --metadata-encoding gbk -e CLASS.zip DIR"
        )
    for read in () if request.plain else (each.download for each in services()):
        if not request.worksheet or (isinstance(read, Lms) and read.takes_worksheet):
            if source := read(folder, items, request):
                return source
    if request.worksheet:
        raise UserError(_NOT_MOODLES)
    if not request.plain:
        _refuse_what_is_no_class(items)
    return plain_folder(items, request)


def _refuse_what_is_no_class(items: list[Item]) -> None:
    """An LMS's entries are not students, and must not be taken for them."""
    names = [it.name for it in items if not it.name.lower().endswith((".csv", ".html"))]
    for site, mark in ({it.name: re.compile(it.mark) for it in _sites()} | _OTHER_MARKS).items():
        if mostly(map(mark.search, names)):
            raise UserError(
                f"That looks like a download from {site}, in a form that is not understood: it "
                f"holds {listed(list(filter(mark.search, names)))}. Download it again with the "
                "LMS's default names, or give each student one entry. --plain takes each entry as "
                "a student."
            )
    for item in items if len(items) <= _FEW else ():
        inner = {path.partition("/")[0] for path in item.read().contents}
        if len(inner) > 1 and any(mostly(map(it.upload.fullmatch, inner)) for it in _sites()):
            raise UserError(
                f"`{item.name}` is a whole download, and not a student. Collect that itself."
            )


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


def _zip_items(file: IO[bytes], path: Path) -> list[Item]:
    try:
        return _grouped(zip_entries(file))
    except Unreadable as cause:
        raise UserError(f"{path} was not read: {cause}") from None
    except READ_ERRORS:
        raise UserError(
            f"{path} is neither a folder nor a whole zip. Give the folder or zip that holds the "
            "class's work, or download it again. For one submission, use `grade score`."
        ) from None


def _grouped(members: Sequence[Entry]) -> list[Item]:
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


def by_sender(uploads: list[Upload]) -> list[tuple[str, list[Upload], dict[str, str]]]:
    """Each sender's name, uploads and clues."""
    groups: dict[str, list[Upload]] = defaultdict(list)
    for upload in uploads:
        parts = upload.name.groupdict()
        sender = f"{parts['name']}_{parts['id']}" if parts["id"] else parts["name"]
        groups[parts.get("anonymous") or sender].append(upload)
    people = with_namesakes([{"name": group[0].name["name"] or ""} for group in groups.values()])
    return list(zip(groups, groups.values(), people, strict=True))


def uploaded(group: Iterable[Upload], *more: Entry) -> Files:
    """Under the names that the student gave them."""
    entries = {entry.path: entry for entry in more}
    for item, name in group:
        for entry in item.entries():
            own = name["file"] or name.groupdict().get("page") or ""
            path = f"{own}/{entry.path}".lstrip("/") if item.is_folder else own or item.name
            path = f"{item.name}/{path}" if path in entries else path
            entries[path] = entry._replace(path=path)
    return from_entries(entries.values())
