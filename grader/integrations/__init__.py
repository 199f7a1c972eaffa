"""Outside services. Each has one module or package, which holds all that is known of it.

To add an LMS, write a module with a `SERVICE`, and name it in the lists here. They are written out
so that a command imports only the service that it needs.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from grader.gradebook.ledger import Ledger
    from grader.integrations.returning import Parcel
    from grader.integrations.sheets import Columns, Sheet
    from grader.integrations.sources import Item, Source, SourceRequest

SERVICES = ("exchange", "nbgrader", "clones", "moodle", "blackboard", "brightspace", "canvas")
"""In the order in which they are asked whether a download is theirs."""
TAKE_GRADES = ("canvas", "moodle", "blackboard", "brightspace")
TAKE_FEEDBACK = {
    "moodle": 'In Moodle, give {out} to "Upload multiple feedback files in a zip".',
    "canvas": 'In Canvas, give {out} to "Re-Upload Submissions".',
    "exchange": "They see it with `grade status`.",
}
"""Each with how the feedback then reaches students."""


class Service(NamedTuple):
    """What one service gives and takes. A reader returns None for what is not this service's."""

    download: Callable[[Path | None, list[Item], SourceRequest], Source | None]
    """Reads a download's top entries. It is given their folder too, unless they are in a zip."""
    roster: Callable[[Sheet], Columns | None] = lambda sheet: None
    """Says where its class list differs from a plain one."""
    grades: Callable[[Ledger], Iterable[list[object]]] | None = None
    """Gives the rows of the file that it imports."""
    feedback: Callable[[Parcel], Iterable[tuple[str, bytes]]] | None = None
    """Gives the members of the zip in which it takes feedback, or else delivers that itself."""


def service(name: str) -> Service:
    found: Service = import_module(f"{__name__}.{name}").SERVICE
    return found


def services() -> Iterable[Service]:
    return map(service, SERVICES)


def template(name: str) -> str:
    return (Path(__file__).with_name("templates") / name).read_text(encoding="utf-8")
