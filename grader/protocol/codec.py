"""Plain data as bytes, and back. Decoding builds only the types listed here and runs no code.

The format is MessagePack. A type that it lacks is a list led by a tag.
"""

import operator
import sys
from collections import deque
from collections.abc import Callable, ItemsView, KeysView, ValuesView
from datetime import date, datetime, timedelta
from decimal import Decimal
from fractions import Fraction
from math import prod
from typing import Any

import msgpack
import numpy as np

from grader.protocol import tables

MAX_INTEGER_BYTES = 2**17
_MAX_EMPTY_CELLS = 10**6


class CannotCross(Exception):
    """The value is not plain data, and cannot be a handle."""


class Malformed(Exception):
    """The bytes are not a message."""


class Handle:
    """Stands for something that stays on the other side."""

    __slots__ = ()


class Record(tuple[Any, ...]):
    """A named tuple that has crossed."""

    _fields: tuple[str, ...] = ()

    def __getattr__(self, name: str) -> Any:
        if name not in self._fields:
            raise AttributeError(name)
        return self[self._fields.index(name)]


def _record(fields: list[str], *items: Any) -> Record:
    record = Record(items)
    record._fields = tuple(fields)
    return record


_DTYPES = {np.dtype(code).str: np.dtype(code) for code in "?bBhHiIlLqQefdFD"} | {
    f"<{kind}8[{unit}]": np.dtype(f"<{kind}8[{unit}]")
    for kind in "mM"
    for unit in ("D", "s", "ms", "us", "ns")
}
_DTYPE_NAMES = {dtype: name for name, dtype in _DTYPES.items()}


def _array(dtype: str, data: bytes | list[Any], *shape: int) -> Any:
    if not data and prod(size or 1 for size in shape) > _MAX_EMPTY_CELLS:
        raise ValueError("an empty array with huge sides")
    if isinstance(data, bytes):
        return np.frombuffer(data, _DTYPES[dtype]).reshape(shape).copy()
    return np.fromiter(data, object, len(data)).reshape(shape)


def _integer(data: bytes) -> int:
    if not isinstance(data, bytes) or len(data) > MAX_INTEGER_BYTES:
        raise ValueError("too long an integer")
    return int.from_bytes(data, signed=True)


def _decimal(text: str) -> Decimal:
    value = Decimal(text[:1000])
    if abs(value.adjusted()) > 9999:
        raise ValueError("too large an exponent")
    return value


def _generator(state: dict[str, Any]) -> Any:
    bits = np.random.PCG64(0)
    bits.state = state  # type: ignore[assignment]
    return np.random.Generator(bits)


# Sets are filled by a Python loop, so that the judge's timer can stop one built to collide.
_BUILDERS: dict[str, Callable[..., Any]] = {
    "tuple": lambda *items: items,
    "record": _record,
    "array": _array,
    "set": lambda *items: {item for item in items},  # noqa: C416
    "frozenset": lambda *items: frozenset(item for item in items),
    "integer": _integer,
    "fraction": lambda top, bottom: Fraction(operator.index(top), operator.index(bottom)),
    "complex": lambda real, imaginary: complex(real, imaginary),
    "decimal": _decimal,
    "slice": slice,
    "date": date.fromisoformat,
    "datetime": datetime.fromisoformat,
    "timedelta": timedelta,
    "generator": _generator,
    "table": tables.build,
}
_NAMES = (*_BUILDERS, "mine", "yours", "exception")
TAGS = {name: msgpack.ExtType(code, b"") for code, name in enumerate(_NAMES)}


class _Tag(str):
    pass


_DECODED_TAGS = [_Tag(name) for name in _NAMES]


def _plain(value: Any) -> Any:
    """`value` in terms of types nearer to MessagePack's, or NotImplemented."""
    if isinstance(value, np.ndarray):
        if name := _DTYPE_NAMES.get(value.dtype):
            return [TAGS["array"], name, np.asarray(value).tobytes(), *value.shape]
        return [TAGS["array"], "O", np.asarray(value).ravel().tolist(), *value.shape]
    if isinstance(value, float | np.floating):
        return float(value)
    if isinstance(value, tuple):
        if fields := getattr(value, "_fields", None):
            return [TAGS["record"], list(fields), *value]
        return [TAGS["tuple"], *value]
    if isinstance(value, complex | np.complexfloating):
        return [TAGS["complex"], float(value.real), float(value.imag)]
    if isinstance(value, np.generic):
        value = value.item()
        return value if isinstance(value, int | str | bytes | None) else _plain(value)
    if isinstance(value, int):
        size = value.bit_length() // 8 + 1
        if size > MAX_INTEGER_BYTES:
            raise CannotCross("an integer of over a million bits")
        return [TAGS["integer"], value.to_bytes(size, signed=True)]
    return _rarer(value)


def _rarer(value: Any) -> Any:
    if getattr(sys.modules.get(type(value).__module__), "__submitted__", False):
        return NotImplemented  # A student's subclass of list or dict has methods to be checked.
    if (parts := tables.parts(value)) is not None:
        return [TAGS["table"], *parts]
    match value:
        case Fraction():
            return [TAGS["fraction"], value.numerator, value.denominator]
        case set() | frozenset():
            # Sorted, so that equal sets are equal bytes whatever the hash seed.
            return [
                TAGS["set" if isinstance(value, set) else "frozenset"],
                *sorted(value, key=repr),
            ]
        case dict():
            return dict(value)
        case range() if len(value[: 10**7]) == 10**7:
            raise CannotCross("a range of over ten million numbers")
        case list() | range() | deque() | KeysView() | ValuesView() | ItemsView():
            return list(value)
        case str():
            return str.__str__(value)
        case Decimal():
            return [TAGS["decimal"], str(value)]
        case slice():
            return [TAGS["slice"], value.start, value.stop, value.step]
        case date():
            return [TAGS["datetime" if isinstance(value, datetime) else "date"], value.isoformat()]
        case timedelta():
            return [TAGS["timedelta"], value.days, value.seconds, value.microseconds]
        case np.random.Generator() if isinstance(value.bit_generator, np.random.PCG64):
            return [TAGS["generator"], value.bit_generator.state]
    return NotImplemented


class Codec:
    """Encodes and decodes plain data. A subclass adds handles for everything else."""

    def __init__(self) -> None:
        self._packer = msgpack.Packer(
            default=self._reduce, strict_types=True, unicode_errors="surrogatepass", buf_size=4096
        )

    def to_handle(self, value: Any) -> list[Any]:
        raise CannotCross(f"an object of type {type(value).__name__}")

    def from_handle(self, tag: str, *fields: Any) -> Any:
        raise Malformed("a handle where only plain data may be")

    def encode(self, value: Any) -> bytes:
        try:
            encoded: bytes = self._packer.pack(value)
        except (ValueError, RecursionError):
            raise CannotCross("a value that holds itself, or is nested hundreds deep") from None
        return encoded

    def decode(self, data: bytes) -> Any:
        try:
            if len(data) > 2048:
                # Lists are allocated at their announced length: first see that they are all there.
                dry_run = msgpack.Unpacker(max_buffer_size=len(data))
                dry_run.feed(data)
                dry_run.skip()
            return msgpack.unpackb(
                data,
                ext_hook=lambda code, _: _DECODED_TAGS[code],
                list_hook=self._build,
                strict_map_key=False,
                unicode_errors="surrogatepass",
            )
        except Exception as error:
            raise Malformed(f"{type(error).__name__}: {error}") from None

    def _reduce(self, value: Any) -> Any:
        reduced = NotImplemented if issubclass(type(value), Handle) else _plain(value)
        return self.to_handle(value) if reduced is NotImplemented else reduced

    def _build(self, items: list[Any]) -> Any:
        if not items or type(items[0]) is not _Tag:
            return items
        builder = _BUILDERS.get(items[0])
        return builder(*items[1:]) if builder else self.from_handle(*items)


PLAIN = Codec()
