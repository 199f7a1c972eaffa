"""Plain data as bytes, and back. Decoding builds only the types listed here and runs no code.

The format is MessagePack. A type that it lacks is a list led by a tag.
"""

import operator
import re
from array import array
from collections import (
    ChainMap,
    Counter,
    OrderedDict,
    UserDict,
    UserList,
    UserString,
    defaultdict,
    deque,
)
from collections.abc import Callable, Iterable
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from math import prod
from pathlib import Path, PurePath
from types import FunctionType, MappingProxyType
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

    _name = ""
    _fields: tuple[str, ...] = ()

    def __getattr__(self, name: str) -> Any:
        if name not in self._fields:
            raise AttributeError(name)
        return self[self._fields.index(name)]

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError("can't set attribute")

    def _asdict(self) -> dict[str, Any]:
        return dict(zip(self._fields, self, strict=False))

    def _replace(self, **changes: Any) -> "Record":
        return _record(self._name, self._fields, *(self._asdict() | changes).values())

    def __repr__(self) -> str:
        return f"{self._name}({', '.join(f'{k}={v!r}' for k, v in self._asdict().items())})"


def _record(name: str, fields: Iterable[str], *items: Any) -> Record:
    record = Record(items)
    vars(record).update(_name=name, _fields=tuple(fields))
    return record


_DTYPES = {np.dtype(code).str: np.dtype(code) for code in "?bBhHiIlLqQefdFD"} | {
    f"<{kind}8[{unit}]": np.dtype(f"<{kind}8[{unit}]")
    for kind in "mM"
    for unit in ("D", "s", "ms", "us", "ns")
}
_DTYPE_NAMES = {dtype: name for name, dtype in _DTYPES.items()}


_TEXT_DTYPE = re.compile(r"[<|][US][1-9]\d{0,5}")


def _dtype(name: str) -> np.dtype[Any]:
    return _DTYPES[name] if name in _DTYPES or not _TEXT_DTYPE.fullmatch(name) else np.dtype(name)


def _dtype_name(dtype: np.dtype[Any]) -> str | None:
    return _DTYPE_NAMES.get(dtype) or (dtype.str if _TEXT_DTYPE.fullmatch(dtype.str) else None)


def _array(dtype: str, data: bytes | list[Any], *shape: int) -> Any:
    if not data and prod(size or 1 for size in shape) > _MAX_EMPTY_CELLS:
        raise ValueError("an empty array with huge sides")
    if isinstance(data, bytes):
        cells = np.frombuffer(data, _dtype(dtype))
        if cells.dtype.kind == "U" and np.frombuffer(data, "<u4").max(initial=0) > 0x10FFFF:
            raise ValueError("not text")
        return cells.reshape(shape).copy()
    return np.fromiter(data, object, len(data)).reshape(shape)


def _range(*bounds: int) -> range:
    if len((numbers := range(*bounds))[: 10**7]) == 10**7:
        raise CannotCross("a range of over ten million numbers")
    return numbers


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
    "scalar": lambda dtype, data: np.frombuffer(data, _DTYPES[dtype])[0],
    "dtype": lambda name: np.dtype(object) if name == "O" else _dtype(name),
    "range": _range,
    "deque": lambda most, *items: deque(items, most),
    "Counter": lambda counts: Counter(dict(counts)),
    "OrderedDict": OrderedDict,
    "defaultdict": defaultdict,
    "keys": lambda *keys: {key: None for key in keys}.keys(),  # noqa: C420
    "values": lambda *values: dict(enumerate(values)).values(),
    "items": lambda entries: dict(entries).items(),
    "time": time.fromisoformat,
    "path": lambda text: Path(text[:4096]),
    "type": lambda name: _TYPES[name],
}
# A release stores hashes of requests, so a tag keeps its number: add new ones at the end.
_NAMES = [*_BUILDERS][:15] + ["mine", "yours", "exception", "copy", "view"] + [*_BUILDERS][15:]
TAGS = {name: msgpack.ExtType(code, b"") for code, name in enumerate(_NAMES)}


class _Tag(str):
    pass


_DECODED_TAGS = [_Tag(name) for name in _NAMES]


def _reduce_array(value: Any) -> list[Any]:
    if name := _dtype_name(value.dtype):
        return ["array", name, value.tobytes(), *value.shape]
    return ["array", "O", value.ravel().tolist(), *value.shape]


def _reduce_integer(value: int) -> list[Any]:
    size = value.bit_length() // 8 + 1
    if size > MAX_INTEGER_BYTES:
        raise CannotCross("an integer of over a million bits")
    return ["integer", value.to_bytes(size, signed=True)]


def _reduce_scalar(value: Any) -> list[Any] | None:
    name = _DTYPE_NAMES.get(value.dtype)
    return ["scalar", name, value.tobytes()] if name else None


# By exact type, so that a value arrives as what it was. Each gives a tag's name and its fields.
_REDUCERS: dict[type, Callable[[Any], list[Any] | None]] = {
    np.ndarray: _reduce_array,
    np.matrix: lambda value: _reduce_array(np.asarray(value)),
    **dict.fromkeys((dtype.type for dtype in _DTYPES.values()), _reduce_scalar),
    tuple: lambda value: ["tuple", *value],
    int: _reduce_integer,
    complex: lambda value: ["complex", value.real, value.imag],
    Fraction: lambda value: ["fraction", value.numerator, value.denominator],
    # Sorted, so that equal sets are equal bytes whatever the hash seed.
    set: lambda value: ["set", *sorted(value, key=repr)],
    frozenset: lambda value: ["frozenset", *sorted(value, key=repr)],
    range: lambda value: ["range", value.start, _range(*value.__reduce__()[1]).stop, value.step],
    deque: lambda value: ["deque", value.maxlen, *value],
    Counter: lambda value: ["Counter", dict(value)],
    OrderedDict: lambda value: ["OrderedDict", dict(value)],
    defaultdict: lambda value: ["defaultdict", value.default_factory, dict(value)],
    type({}.keys()): lambda value: ["keys", *value],
    type({}.values()): lambda value: ["values", *value],
    type({}.items()): lambda value: ["items", dict(value)],
    Decimal: lambda value: ["decimal", str(value)],
    slice: lambda value: ["slice", value.start, value.stop, value.step],
    **dict.fromkeys((date, datetime, time), lambda it: [type(it).__name__, it.isoformat()]),
    timedelta: lambda value: ["timedelta", value.days, value.seconds, value.microseconds],
    type: lambda value: ["type", repr(value)] if _TYPES.get(repr(value)) is value else None,
}
_TYPES: dict[str, type] = {
    repr(kind): kind
    for kind in (*_REDUCERS, bool, float, str, bytes, list, dict, type(None))
    if kind is not type
}


@lru_cache(maxsize=256)
def _only_names_fields(kind: type) -> bool:
    """Whether this is a named tuple's class with no method of its own, which a copy would lose."""
    if not (issubclass(kind, tuple) and getattr(kind, "_fields", None)):
        return False
    members = [it for parent in kind.__mro__ for it in vars(parent).values()]
    homes = {it.__module__ for it in members if type(it) is FunctionType}
    return homes <= {"collections", "typing"} and property not in map(type, members)


def _items_of(value: Any) -> tuple[Any, ...]:
    items, kind = tuple.__iter__(value), type(value)
    fields = getattr(kind, "_fields", None)
    return _record(kind.__name__, fields, *items) if fields else tuple(items)


def _reduce_family(value: Any) -> list[Any] | None:
    """Plain data whose exact type varies."""
    if type(value) is Record or _only_names_fields(type(value)):  # type: ignore[arg-type]
        name = value._name if type(value) is Record else type(value).__name__
        return ["record", name, list(value._fields), *value]
    if isinstance(value, PurePath):
        return ["path", str(value)]
    if isinstance(value, np.dtype) and (dtype := "O" if value.kind == "O" else _dtype_name(value)):
        return ["dtype", dtype]
    if isinstance(value, np.random.Generator) and type(value.bit_generator) is np.random.PCG64:
        return ["generator", value.bit_generator.state]
    parts = tables.parts(value)
    return parts and ["table", *parts]


# The base's own methods are used, so that no override runs.
_BASES: dict[Any, Callable[[Any], Any]] = {
    np.generic: lambda value: float(value) if isinstance(value, np.floating) else value.item(),
    np.ndarray: np.asarray,
    str: str.__str__,
    int: int.__int__,
    float: float.__float__,
    bytes: lambda value: bytes(memoryview(value)),
    list: list.copy,
    tuple: _items_of,
    dict: lambda value: dict(dict.items(value)),
    set: lambda value: set(set.__iter__(value)),
    frozenset: lambda value: frozenset(frozenset.__iter__(value)),
    deque: lambda value: deque(deque.__iter__(value)),
    UserList | UserDict | UserString: lambda value: getattr(value, "data", NotImplemented),
    ChainMap | MappingProxyType: dict,
    array: array.tolist,
}


def data_of(value: Any) -> Any:
    """What an object holds as the str, list or the like that it extends, or NotImplemented."""
    reads = (read for base, read in _BASES.items() if issubclass(type(value), base))
    return next(reads, lambda _: NotImplemented)(value)


class Codec:
    """Encodes and decodes plain data. A subclass adds handles for everything else."""

    def __init__(self) -> None:
        self._packer = msgpack.Packer(
            default=self._reduce, strict_types=True, unicode_errors="surrogatepass", buf_size=4096
        )

    def to_handle(self, value: Any) -> list[Any]:
        raise CannotCross(f"an object of type {type(value).__name__}")

    def to_view(self, value: Any, data: Any) -> list[Any]:
        """An object that is also plain data, such as a StrEnum's member."""
        return [TAGS["view"], None, data]

    def from_view(self, handle: Any, data: Any) -> Any:
        return data

    def from_record(self, record: Record) -> Any:
        return record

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
        kind = type(value)
        if issubclass(kind, Handle):
            return self.to_handle(value)
        if fields := _REDUCERS.get(kind, _reduce_family)(value):
            fields[0] = TAGS[fields[0]]
            return fields
        if (data := data_of(value)) is NotImplemented:
            return self.to_handle(value)
        return (
            [TAGS["view"], None, data] if kind.__module__ == "numpy" else self.to_view(value, data)
        )

    def _build(self, items: list[Any]) -> Any:
        if not items or type(items[0]) is not _Tag:
            return items
        if builder := _BUILDERS.get(items[0]):
            value = builder(*items[1:])
            return self.from_record(value) if type(value) is Record else value
        return self.from_view(*items[1:]) if items[0] == "view" else self.from_handle(*items)


PLAIN = Codec()
