"""Build dataclasses from TOML tables, naming any key that is unknown, missing or mistyped."""

import math
from dataclasses import MISSING, fields, is_dataclass
from datetime import date, datetime, time
from types import UnionType
from typing import Any, Literal, get_args, get_origin

from grader.errors import UserError, did_you_mean

_EXPECTED: dict[Any, str] = {
    str: "text in quotes",
    bool: "true or false",
    int: "a whole number, 0 or more",
    float: "a number, 0 or more",
    datetime: "a date and time such as 2027-03-01T17:00:00",
}


def build(kind: Any, table: Any, path: str, **given: Any) -> Any:
    """An instance of the dataclass `kind`. The fields in `given` are not keys of the table."""
    if not isinstance(table, dict):
        raise _mistyped(path, "a table", table)
    keys = {field.name: field for field in fields(kind) if field.name not in given}
    where = f"`{path}`" if path else "the top level"
    for key in table:
        if key not in keys:
            advice = did_you_mean(key.lower(), keys) or f" Its keys are {', '.join(keys)}."
            raise UserError(f"{where} has unknown key `{key}`.{advice}")
    for key, field in keys.items():
        if key in table:
            given[key] = _convert(field.type, table[key], f"{path}.{key}".lstrip("."))
        elif field.default is MISSING and field.default_factory is MISSING:
            raise UserError(f"{where} needs the key `{key}`.")
    return kind(**given)


def _convert(kind: Any, value: Any, path: str) -> Any:
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is UnionType:
        return _convert(arguments[0], value, path)
    if origin is Literal:
        if value not in arguments:
            raise _mistyped(path, " or ".join(f'"{choice}"' for choice in arguments), value)
        return value
    if origin is tuple:
        if not isinstance(value, list):
            raise _mistyped(path, "a list in square brackets", value)
        return tuple(_convert(arguments[0], item, f"{path}[{i}]") for i, item in enumerate(value))
    if origin is dict:
        if not isinstance(value, dict):
            raise _mistyped(path, "a table", value)
        return {key: build(arguments[1], value[key], f"{path}.{key}", name=key) for key in value}
    if is_dataclass(kind):
        return build(kind, value, path)
    if kind is datetime and type(value) is date:
        return datetime.combine(value, time(23, 59, 59))
    numeric = kind in (int, float)
    if type(value) not in ((int, kind) if numeric else (kind,)):
        raise _mistyped(path, _EXPECTED[kind], value)
    if numeric and not 0 <= value < math.inf:
        raise _mistyped(path, _EXPECTED[kind], value)
    return value


def _mistyped(path: str, expected: str, value: Any) -> UserError:
    return UserError(f"`{path}` must be {expected}, not {value!r:.60}.")
