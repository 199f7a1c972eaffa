"""Outside services. Each has one module or package, which holds all that is known of it.

To add an LMS, write a module with a `SERVICE`, and name it in `_SERVICES`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from importlib import import_module
from pathlib import Path
from re import Pattern
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from grader.gradebook.ledger import Ledger
    from grader.integrations.folder import Item, Source, SourceRequest
    from grader.integrations.returning import Parcel
    from grader.integrations.sheets import Columns, Sheet

# In the order in which they are asked whether a download is theirs.
_SERVICES = ("exchange", "nbgrader", "clones", "moodle", "blackboard", "brightspace", "canvas")


class Lms(NamedTuple):
    """How to know an LMS's download by the names of its entries."""

    name: str
    upload: Pattern[str]
    """The whole name of an entry that is understood."""
    mark: str
    """A pattern found even in the forms that are not, so that those are refused by name."""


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
    lms: Lms | None = None


def service(name: str) -> Service:
    found: Service = import_module(f"{__name__}.{name}").SERVICE
    return found


def services() -> Iterable[Service]:
    return map(service, _SERVICES)


def template(name: str) -> str:
    return (Path(__file__).with_name("templates") / name).read_text(encoding="utf-8")
