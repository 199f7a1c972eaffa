"""Tell what kind of source a path or a pattern is."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from grader import exchange
from grader.errors import UserError
from grader.intake.names import is_named, listed
from grader.integrations import Lms, services
from grader.integrations.folder import (
    Item,
    Source,
    SourceRequest,
    folder_items,
    grouped,
    mostly,
    plain_folder,
    zip_items,
)

_FEW = 3
_OTHER_MARKS = {
    "Gradescope": re.compile(r"^submission_(\d+$|metadata)"),
    "an LMS": re.compile(r"\d{4}[-_.]?\d\d[-_.]?\d\d[-_T .]\d\d[-_.:h]?\d\d"),
}


@contextmanager
def open_source(where: str | Path | None, request: SourceRequest) -> Iterator[Source]:
    """With no `where`, the exchange or the repositories that course.toml names."""
    where = where or _from_course(request)
    path = Path(where)
    if path.is_dir():
        yield _folder(path, request)
    elif path.is_file():
        with path.open("rb") as file:
            yield _download(None, _unwrapped(zip_items(file, path), request), request)
    elif "{" in str(where):
        from grader.integrations.clones import by_pattern

        yield by_pattern(str(where), request)
    else:
        raise UserError(
            f"There is no folder or zip {where}. For repositories, give a pattern such as "
            "https://github.com/ORG/{set}-{username}"
        )


def _sites() -> list[Lms]:
    return [each.lms for each in services() if each.lms]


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
    inner = grouped(items[0].members)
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
    for each in () if request.plain else services():
        if source := each.download(folder, items, request):
            return source
    if request.worksheet:
        raise UserError("--worksheet goes with a Moodle download, and this is not one.")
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
