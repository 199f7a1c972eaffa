"""Values as a student should read them: short, and like the Python that makes them."""

import inspect
import io
from collections import deque
from itertools import islice
from typing import Any

import numpy as np

from grader.protocol.handles import Remote
from grader.protocol.tables import is_table
from grader.text import shorten

_MOST_ITEMS, _MOST_ROWS = 40, 8


def show(value: Any, digits: int = 6) -> str:
    return shorten(_show(value, digits, 0), 400)


def _show(value: Any, digits: int, depth: int) -> str:
    if issubclass(type(value), np.ndarray | np.generic):
        if value.size > _MOST_ITEMS or (value.size == 0 and value.ndim > 1):
            return f"<array of shape {value.shape}>"
        value = value.tolist()
    if isinstance(value, Remote):
        return f"<{value._kind} object>"  # A handle: its own repr would run the student's code.
    if isinstance(value, deque):
        return f"deque({_show(list(value), digits, depth)})"
    if isinstance(value, float):
        return repr(float(f"{value:.{digits}g}"))
    if isinstance(value, int) and value.bit_length() > 256:
        return f"<integer of {value.bit_length()} bits>"
    if hasattr(type(value), "denominator") and not isinstance(value, int):
        return f"Fraction({show(value.numerator)}, {show(value.denominator)})"
    if isinstance(value, str | bytes):
        return repr(value[:400])
    if isinstance(value, list | tuple | set | frozenset | dict) and value:
        if depth > 5:
            return "..."
        items = [_show(item, digits, depth + 1) for item in islice(value, _MOST_ITEMS)]
        if isinstance(value, dict):
            entries = (_show(item, digits, depth + 1) for item in value.values())
            items = [f"{key}: {entry}" for key, entry in zip(items, entries, strict=False)]
        text = ", ".join(items + ["..."] * (len(value) > _MOST_ITEMS))
        if isinstance(value, tuple):
            return f"({text},)" if len(value) == 1 else f"({text})"
        return f"[{text}]" if isinstance(value, list) else f"{{{text}}}"
    if is_table(value):
        return _table(value, digits, depth + 1)
    if isinstance(value, type):
        return value.__name__
    if callable(value):
        # A check names the function it passes through the first line of its docstring.
        return f"<{(value.__doc__ or 'a function').strip().splitlines()[0]}>"
    if isinstance(value, io.StringIO | io.BytesIO) and not value.closed:
        return f"{type(value).__name__}({show(value.getvalue())})"
    if inspect.getattr_static(type(value), "__repr__") is object.__repr__:
        return f"<{type(value).__name__} object>"  # Its address would differ from run to run.
    return repr(value)


def _table(table: Any, digits: int, depth: int) -> str:
    def cells(column: Any) -> str:
        shown = [_cell(cell) for cell in column[:_MOST_ROWS]]
        return _show(shown, digits, depth)[:-1] + ", ..." * (len(column) > _MOST_ROWS) + "]"

    if table.ndim == 1:
        text = cells(table.array)
    else:
        columns = islice(table.items(), _MOST_ITEMS)
        text = "{" + ", ".join(f"{show(name)}: {cells(it.array)}" for name, it in columns) + "}"
    numbered = list(table.index[:_MOST_ROWS]) == list(range(min(len(table), _MOST_ROWS)))
    return f"{type(table).__name__}({text}{'' if numbered else f', index={cells(table.index)}'})"


def _cell(cell: Any) -> Any:
    if type(cell).__name__ in ("Timestamp", "Period", "Interval"):
        return str(cell).removesuffix(" 00:00:00")
    return cell


def describe(value: Any) -> str:
    """What kind of thing a value is, for a message about a wrong type."""
    if value is None:
        return "None (is a `return` missing?)"
    if isinstance(value, np.ndarray) and value.ndim:
        return f"an array of shape {value.shape}"
    if is_table(value):
        return f"a {type(value).__name__}"
    if isinstance(value, Remote):
        return f"a {value._kind} object"
    return f"the {type(value).__name__} {shorten(show(value), 80)}"
