"""Read CSV files as people save them, and write ones that a spreadsheet cannot run."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise
from pathlib import Path

from grader.errors import UserError
from grader.gradebook.matching import squashed

MAX_BYTES = 64 * 2**20
_HEADER_WITHIN = 30
_SAVE = "Save it as CSV UTF-8."

Columns = dict[str, int | None]
"""Where each fact about a student is in a class list."""


@dataclass(frozen=True)
class Sheet:
    """A table that was read from a CSV file."""

    path: Path
    header: list[str]
    rows: list[tuple[int, list[str]]]
    """With their line numbers. None is empty, and none is shorter than the header."""

    def column(self, *names: str) -> int | None:
        """The place of the first of `names` that is there, whatever its case and punctuation."""
        keys = [squashed(cell) for cell in self.header]
        return next((keys.index(key) for key in map(squashed, names) if key in keys), None)

    def has(self, *names: str) -> bool:
        return self.column(*names) is not None

    def cells(self, *names: str) -> list[tuple[str, ...]]:
        """Each row's, under these headings. A column that is not there is empty."""
        places = [self.column(name) for name in names]
        return [tuple(cell(row, at) for at in places) for _, row in self.rows]


def cell(row: list[str], column: int | None) -> str:
    return "" if column is None else row[column].strip()


def read_sheet(
    path: Path,
    is_header: Callable[[set[str]], bool],
    expected: str,
    is_data: Callable[[list[str]], bool] = lambda row: False,
) -> Sheet:
    """`is_header` is given a row's squashed cells. `expected` says what it looks for.

    Headings in an unknown language are found as the row above the first that `is_data`.
    """
    text = _text(path)
    try:
        found = []
        for separator in ",;\t|":
            rows = csv.reader(io.StringIO(text, newline=""), delimiter=separator)
            top = [(at, row) for at, row in enumerate(islice(rows, _HEADER_WITHIN)) if any(row)]
            for (index, row), (_, below) in pairwise([*top, (0, [])]):
                if is_header(set(map(squashed, row))) or (is_data(below) and not is_data(row)):
                    found.append((sum(map(bool, row)) > 1, -index, len(row), separator))
        if not found:
            raise UserError(f"{path}: no row near the top has {expected}.")
        _, above, _, separator = max(found)
        rows = csv.reader(
            io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True, strict=True
        )
        header = next(islice(rows, -above, None))
        body = []
        for row in rows:
            if any(map(str.strip, row[len(header) :])):
                raise UserError(
                    f"{path}, line {rows.line_num}: there are more cells than headings. "
                    f"Put quotes round a cell that holds `{separator}`."
                )
            if any(map(squashed, row)) and row != header:
                body.append((rows.line_num, row + [""] * (len(header) - len(row))))
    except csv.Error as error:
        raise UserError(f"{path}, line {rows.line_num}: {error}. Check its quotes.") from None
    return Sheet(path, header, body)


def _text(path: Path) -> str:
    with path.open("rb") as file:
        data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise UserError(f"{path} is over 64 MB. Remove the columns that are not needed.")
    if data.startswith((b"PK\3\4", b"\xd0\xcf\x11\xe0")):
        raise UserError(f"{path} is a workbook or a zip, and not CSV. {_SAVE}")
    try:
        if b"\0" not in data:
            return unicodedata.normalize("NFC", data.decode("utf-8-sig"))
    except UnicodeDecodeError:
        pass
    raise UserError(f"{path} is not UTF-8 text. {_SAVE}")


def maximum_points(text: str, path: Path) -> float | None:
    """`20`, `20.00` or `20,00`; None for an empty cell."""
    text = text.strip()
    if text and not re.fullmatch(r"\d{1,9}([.,]\d\d?)?", text):
        raise UserError(f"{path}: the maximum `{text}` is unclear. Write it as 100 or 100.00.")
    return float(text.replace(",", ".")) if text else None


def inert(text: str) -> str:
    """The text, such that a spreadsheet does not take it for a formula."""
    risky = text.lstrip().startswith(("=", "+", "-", "@")) and text != "-"
    return f"'{text}" if risky or text.startswith(("\t", "\r")) else text


def csv_text(rows: Iterable[Sequence[object]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue()
