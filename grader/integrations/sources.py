"""Tell what kind of source a path or a pattern is."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from grader import exchange
from grader.errors import UserError
from grader.intake.names import is_named
from grader.integrations import moodle, services
from grader.integrations.folder import (
    Item,
    Request,
    Source,
    folder_items,
    grouped,
    plain_folder,
    zip_items,
)


@contextmanager
def open_source(where: str | Path | None, request: Request) -> Iterator[Source]:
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


def _from_course(request: Request) -> str | Path:
    course = request.book.course
    submit = course.submit
    if submit.repository and (submit.route == "git" or not submit.exchange):
        return submit.repository
    if submit.exchange:
        return exchange.location(course)
    raise UserError(
        "Name a SOURCE: course.toml sets neither `submit.exchange` nor `submit.repository`."
    )


def _folder(folder: Path, request: Request) -> Source:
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


def _unwrapped(items: list[Item], request: Request) -> list[Item]:
    """Zipping a folder of students puts that folder round them."""
    if len(items) != 1 or not items[0].is_folder or moodle.UPLOAD.fullmatch(items[0].name):
        return items
    inner = grouped(items[0].members)
    problem_set = request.problem_set
    work = (*problem_set.modules, problem_set.notebook_file)
    return items if any(is_named(it.name, name) for it in inner for name in work) else inner


def _download(folder: Path | None, items: list[Item], request: Request) -> Source:
    for each in () if request.plain else services():
        if source := each.download(folder, items, request):
            return source
    if request.worksheet:
        raise UserError("--worksheet goes with a Moodle download, and this is not one.")
    return plain_folder(items, request)
