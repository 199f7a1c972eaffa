"""Blackboard Learn: its "Assignment File Download", and its Grade Center's table, both ways."""

import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from functools import partial
from io import BytesIO
from os.path import commonprefix

from grader.errors import UserError
from grader.gradebook import Handin
from grader.gradebook.ledger import Ledger
from grader.gradebook.times import in_zone, zone
from grader.intake.files import Entry
from grader.integrations import Service
from grader.integrations.export import filled_table, grade_columns, new_table
from grader.integrations.sheets import read_sheet
from grader.integrations.sources import (
    Item,
    Lms,
    SourceRequest,
    Upload,
    uploaded,
)

# `name` is TITLE_USERNAME, and `id` the time. Each attempt has a receipt, which has no `file`.
UPLOAD = re.compile(
    r"(?P<name>.+?_.+?)_attempt_(?P<id>\d{4}(?:-\d\d){5})(?:\.txt|_(?P<file>.+))", re.DOTALL
)
_COLUMN = r"(?P<title>.+?) *(?:\[[^\]\d]*(?P<maximum>\d[\d.,]*)(?P<display>[^\]]*)\])? *\|\d+"
_IDENTITY = ("Last Name", "First Name", "Username", "Student ID")
_NOTHING_TYPED = ("There is no student submission text data", "There are no student comments")


def _handins(uploads: list[Upload], request: SourceRequest) -> Iterator[Handin]:
    attempts: dict[tuple[str, str], list[Upload]] = defaultdict(list)
    for upload in uploads:
        attempts[upload.name["name"], upload.name["id"]].append(upload)
    receipts = {
        it.name.group("name", "id"): _text(it.item) for it in uploads if not it.name["file"]
    }
    title = _title({name for name, _ in attempts}, receipts)
    times = {key: _time(key, receipts.get(key, ""), request) for key in attempts}
    for key, group in attempts.items():
        head, _, typed = receipts.get(key, "").partition("\n\n")
        sender, (time, sure) = key[0].removeprefix(title), times[key]
        person = re.match(r"[^:\n]+: *(.*?) *(\(.*\))?$", head, re.MULTILINE)
        # The receipt's head changes when the work is graded, so it is no part of the work.
        data = b"" if all(words in typed for words in _NOTHING_TYPED) else typed.strip().encode()
        extra = [Entry("blackboard.txt", len(data), partial(BytesIO, data))] if data else []
        yield Handin(
            sender,
            uploaded((it for it in group if it.name["file"]), *extra),
            time,
            trusted=True,
            reference=f"blackboard {key[1]}",
            clues={"login": sender, "name": person[1] if person else "", "namesake": "possibly"},
            doubt="" if sure else "zone",
        )


def _text(item: Item) -> str:
    data = b"".join(item.read().contents.values())
    return data.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")


def _title(names: set[str], receipts: dict[tuple[str, ...], str]) -> str:
    """What comes before every username, with its `_`. Either may hold more of those."""
    shared = commonprefix(list(names))
    title = shared[: shared.rfind("_") + 1]
    for (name, _), receipt in receipts.items():
        # `Name: Ann Lee (alee)`, or a group's name alone.
        if found := re.match(r"[^:\n]+: *(?:.*\((.+)\)|(.+?)) *$", receipt, re.MULTILINE):
            if name.endswith(f"_{found[1] or found[2]}"):
                title = name.removesuffix(found[1] or found[2])
                break
    if not title or not shared.startswith(title):
        raise UserError(
            "That looks like a Blackboard download of several assignments: it holds "
            f"`{min(names)}` and `{max(names)}`. Collect one assignment's download at a time."
        )
    return title


def _time(key: tuple[str, str], receipt: str, request: SourceRequest) -> tuple[datetime, bool]:
    """The time, and whether its zone is sure. Only the receipt names the zone."""
    try:
        time = datetime.strptime(key[1], "%Y-%m-%d-%H-%M-%S")
    except ValueError:
        name = f"{key[0]}_attempt_{key[1]}"
        raise UserError(f"`{name}` is named as by Blackboard, but that is no time.") from None
    course, head = request.book.course, receipt.partition("\n\n")[0]
    named = request.problem_set.due and re.search(r"\d:\d\d:\d\d.*? ([A-Z]{3,5}) *$", head, re.M)
    if named and (sure := in_zone(time, named[1], course)):
        return sure, True
    return time.replace(tzinfo=zone(course)), not named


def rows(ledger: Ledger) -> Iterator[list[object]]:
    """Blackboard knows a student by `Username`, and a column by the number in its heading."""
    if not (path := ledger.options.worksheet):
        if not re.fullmatch(_COLUMN, ledger.options.column or ""):
            ledger.notices.add(
                "Blackboard will add a column of text. --worksheet fills in its own."
            )
        return new_table(ledger, ["Username"], lambda it: [it.details.get("login", it.id)])
    sheet = read_sheet(
        path,
        lambda cells: "username" in cells,
        "the heading `Username`. In the Grade Center choose Work Offline, Download and Comma",
    )
    columns = grade_columns(ledger, sheet, _COLUMN)
    for title, display in (it.heading.group("title", "display") for it in columns):
        if re.search("Percentage|Letter|Text|Complete", display or ""):
            raise UserError(
                f"{path}: `{title}` is shown as{display}. Set its primary display to Score, "
                "and download the table again."
            )
    people = [
        {"id": login, "login": login, "sis": sis, "name": f"{first} {last}"}
        for last, first, login, sis in sheet.cells(*_IDENTITY)
    ]
    return filled_table(ledger, sheet, list(filter(sheet.has, _IDENTITY)), columns, people)


SERVICE = Service(Lms("Blackboard", UPLOAD, r"_attempt_\d", _handins), grades=rows)
