"""Exceptions across the boundary. Only names cross, and the other side makes a class of them."""

import sys
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from types import BuiltinFunctionType
from typing import Any

MOST_NAMES, LONGEST_NAME = 8, 120
# Their exceptions steer the judge.
_NEVER_IMITATED = ("grader", "pytest", "_pytest", "pluggy", "bdb", "unittest")
_NOT_FETCHED = ("with_traceback", "add_note")


class Raised(BaseException):
    """Marks an exception that was raised on the other side."""

    _fetch: Callable[[str], Any] | None = None
    """Gets an attribute of the original."""
    _number: int | None = None
    """How many exceptions the check met before this one."""

    def __init__(self, message: str = "") -> None:
        self._message = message
        vars(BaseException)["args"].__set__(self, (message,))

    def __str__(self) -> str:
        return str(self._message)

    def __getattribute__(self, name: str) -> Any:
        __tracebackhide__ = True
        # pytest itself asks every AssertionError for `msg`.
        pytests = name == "msg" and isinstance(self, AssertionError)
        if name.startswith("_") or name in _NOT_FETCHED or pytests or not self._fetch:
            return super().__getattribute__(name)
        return self._fetch(name)


class _Mirror(type):
    """Goes by names, as a lineage is a chain even where the classes have several parents."""

    _lineage: tuple[str, ...]

    def __subclasscheck__(cls, other: type) -> bool:
        return isinstance(other, _Mirror) and cls._lineage[0] in other._lineage

    def __instancecheck__(cls, value: Any) -> bool:
        return issubclass(type(value), cls)


def lineage(kind: type[BaseException]) -> list[str]:
    """The full names of an exception class and its parents, as far as the first built-in one."""
    if type(kind) is _Mirror:
        return list(vars(kind)["_lineage"])
    names: list[str] = []
    for parent in kind.__mro__:
        if parent.__module__ == "builtins" and issubclass(parent, BaseException):
            return [*names, parent.__name__][-MOST_NAMES:]
        if issubclass(parent, BaseException):
            names.append(f"{parent.__module__}.{parent.__name__}"[-LONGEST_NAME:])
    return names


def is_lineage(names: Any) -> bool:
    return 0 < len(names) <= MOST_NAMES and all(
        type(name) is str and len(name) <= LONGEST_NAME and name.rpartition(".")[2].isidentifier()
        for name in names
    )


def original(*names: str) -> type[BaseException] | None:
    """This side's class of that lineage, if it is loaded and harmless to imitate."""
    module, _, name = names[0].rpartition(".")
    found = getattr(sys.modules.get(module or "builtins"), "__dict__", {})
    kind = found.get(name)
    # A solution's class would answer for the student's.
    if "__model__" in found or type(kind) is not type:
        return None
    if not issubclass(kind, Exception | SystemExit) or issubclass(kind, BaseExceptionGroup):
        return None
    if any(parent.__module__.partition(".")[0] in _NEVER_IMITATED for parent in kind.__mro__):
        return None
    plain = isinstance(kind.__new__, BuiltinFunctionType)
    return kind if plain and tuple(lineage(kind)) == names else None


def text_of(error: BaseException) -> str:
    try:
        return str(error)[:500]
    except Exception:
        return ""


def in_words(error: BaseException) -> str:
    return f"{type(error).__name__}: {text_of(error)}".removesuffix(": ")


def contents(error: BaseException) -> list[Any]:
    """A built-in exception's arguments and attributes, from which `rebuild` makes its equal."""
    if type(error).__module__ != "builtins":
        return []
    reduced: Any = error.__reduce__()
    _, args, *state = reduced
    return [list(args), state[0] if state else {}]


def rebuild(names: list[str], text: str, parts: list[Any]) -> BaseException:
    """A built-in exception as the real thing, and any other as an instance of its mirror."""
    if len(names) == 1 and len(parts) == 2 and (kind := original(*names)):
        with suppress(Exception):
            error = kind(*parts[0])
            public = (name for name in parts[1] if name[0] != "_" and not hasattr(kind, name))
            vars(error).update({name: parts[1][name] for name in public})
            return error
    return mirror(*names)(text)  # type: ignore[no-any-return]


@lru_cache(maxsize=1024)
def mirror(*names: str) -> Any:
    """A local exception class that `except` and `pytest.raises` treat like the remote one."""
    title, kind = names[0].rpartition(".")[2], original(*names)
    members = {"__init__": Raised.__init__, "_lineage": names}
    parent = mirror(*names[1:]) if names[1:] else Raised
    with suppress(TypeError):  # Two bases may not fit together.
        if kind:
            return _Mirror(title, (parent, kind), members)
    return _Mirror(title, (parent,) if names[1:] else (Raised, Exception), members)
