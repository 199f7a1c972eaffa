"""Tell what kind of source a path or a pattern is."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path

from grader import exchange
from grader.errors import UserError
from grader.gradebook.sources import lms, shared
from grader.gradebook.sources.folder import Item, folder_items, grouped, plain_folder, zip_items
from grader.gradebook.sources.source import Request, Source, mostly
from grader.intake.names import is_named


@contextmanager
def open_source(where: str | Path | None, request: Request) -> Iterator[Source]:
    """With no `where`, the exchange or the repositories that course.toml names."""
    where = where or _from_course(request)
    path = Path(where)
    if path.is_dir():
        yield _folder(path, request)
    elif path.is_file():
        with path.open("rb") as file:
            yield _download(_unwrapped(zip_items(file, path), request), request)
    elif "{" in str(where):
        from grader.gradebook.sources.git import by_pattern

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
    if request.plain:
        return _download(items, request)
    if exchange.is_exchange(folder):
        return shared.own_exchange(folder, request)
    if folder.name == "inbound" and exchange.is_exchange(folder.parent):
        return shared.own_exchange(folder.parent, request)
    if inbound := shared.nbgrader_inbound(folder, items):
        return shared.nbgrader_exchange(inbound, request)
    if shared.is_submitted(folder, items, request):
        return shared.nbgrader_submitted(folder, items, request)
    names = {item.name for item in items}
    if "submitted" in names and (
        len(names) == 1 or names & {"source", "release", "nbgrader_config.py", "gradebook.db"}
    ):
        return _folder(folder / "submitted", request)
    if request.commits:
        from grader.gradebook.sources import git, repository

        if mostly(repository.git_folder(folder / it.name) for it in items if it.is_folder):
            return git.clones(folder, items, request)
    return _download(items, request)


def _unwrapped(items: list[Item], request: Request) -> list[Item]:
    """Zipping a folder of students puts that folder round them."""
    if len(items) != 1 or not items[0].is_folder or lms.moodle_name(items[0]):
        return items
    inner = grouped(items[0].members)
    problem_set = request.problem_set
    work = (*problem_set.modules, problem_set.notebook_file)
    return items if any(is_named(it.name, name) for it in inner for name in work) else inner


def _download(items: list[Item], request: Request) -> Source:
    sites = [("Moodle", lms.moodle_name, lms.moodle), ("Canvas", lms.canvas_name, lms.canvas)]
    for site, parse, read in [] if request.plain else sites:
        if request.worksheet and site != "Moodle":
            break
        names = [parse(item) for item in items]
        # The worksheet is often saved beside the work.
        if mostly(
            name
            for it, name in zip(items, names, strict=True)
            if name or not it.name.endswith(".csv")
        ):
            uploads = [lms.Upload(it, name) for it, name in zip(items, names, strict=True) if name]
            rest = plain_folder(
                [it for it, name in zip(items, names, strict=True) if not name], request
            )
            count = len({upload.name["id"] for upload in uploads}) + rest.size
            return Source(f"a {site} download", count, chain(read(uploads, request), rest.handins))
    if request.worksheet:
        raise UserError("--worksheet goes with a Moodle download, and this is not one.")
    return plain_folder(items, request)
