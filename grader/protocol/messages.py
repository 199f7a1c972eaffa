"""Every message between the judge and a worker, and the one place where they are decoded.

A message crosses as a list: its name, then its fields. Decoding holds each field to its
annotation, so nothing else has to doubt the shape of what a worker sent.
"""

from collections.abc import Callable
from functools import partial
from types import UnionType
from typing import Annotated, Any, NamedTuple, Union, get_args, get_origin

from grader.protocol.codec import PLAIN, CannotCross, Codec, Malformed
from grader.protocol.exceptions import contents, lineage, text_of

Brief = Annotated[str, 600]
"""The number is the length to which a text or list is cut on arrival."""


class Place(NamedTuple):
    """A line of the student's code."""

    file: Brief
    line: int
    function: Brief = ""


class Flaw(NamedTuple):
    """A statement that could not run as written, or that breaks a rule."""

    place: Place
    cause: Brief
    spoils: Brief | None = None


class Definition(NamedTuple):
    """Where an exercise is answered, and what the student calls its parameters."""

    place: Place
    parameters: Annotated[list[Brief], 20]


class Load(NamedTuple):
    """Import this submission, leaving out the statements that ended earlier workers."""

    sources: dict[str, str]
    files: dict[str, bytes] = {}
    places: dict[str, Place] = {}
    skip: list[Place] = []
    caution: int = 0
    """At 1 only definitions and assignments run, and at 2 only assignments that call nothing."""
    forgiving: bool = False
    upto: str = ""
    """An exercise to run its notebook on to. Of a worker's later loads, only this is read."""


class Breaches(NamedTuple):
    """The rules that the code breaks, by exercise. Sent before any of it runs."""

    found: dict[str, Flaw]


class Reached(NamedTuple):
    """The top-level statement that is about to run."""

    place: Place


class Loaded(NamedTuple):
    """What a submission turned out to hold."""

    stateless: bool
    defined: dict[str, Definition]
    flaws: Annotated[list[Flaw], 50]
    other_names: Annotated[list[Brief], 200]
    can_forgive: bool = False
    """Whether a forgiving load could go otherwise."""
    missing: Annotated[list[Brief], 20] = []
    """The top-level modules that it imports and that cannot be found."""


class BeginCheck(NamedTuple):
    """How to answer the requests of the next check. It rides beside the first of them."""

    exercise: str
    stand_ins: list[str] = []
    echo: bool = False
    keep_handles: bool = False
    """The suite may still hold what earlier checks were given."""


class Patch(NamedTuple):
    """A library's attribute that a check has replaced. `owner` is `module` or `module:Class`."""

    owner: str
    name: str
    value: list[Any]
    """The new value, or nothing if the check has deleted it."""


class Surround(NamedTuple):
    """What the check has changed around itself, which the student's code must meet too."""

    patches: list[Patch]
    echo: bool
    folder: str
    environment: dict[str, str | None]
    warn: Any
    """A function to tell of each warning, or None."""
    log: Any
    """A function to tell of each logged message, or None."""


class Request(NamedTuple):
    """Do an operation. Until it is answered, the other side may make requests of its own."""

    operation: str
    args: list[Any]
    kwargs: dict[str, Any]
    printed: list[str] = []
    """Standard output and standard error, if the check is listening."""
    labels: Any = None
    """Those of the arguments, if the check sees changes to them: see `sharing`."""


class Batch(NamedTuple):
    """Encoded requests. They are answered in turn, until a reply is anything but `Returned`."""

    requests: list[bytes]


class Returned(NamedTuple):
    """A request's value, and the arguments that it changed, by their place."""

    value: Any
    changed: dict[int, Any] = {}
    printed: list[str] = []
    labels: Any = None
    """Those of `(changed, value)`."""


class Threw(NamedTuple):
    """A request ended in an exception."""

    lineage: list[str]
    text: Brief
    contents: list[Any] = []
    changed: dict[int, Any] = {}
    printed: list[str] = []
    labels: Any = None


class Refused(NamedTuple):
    """A request's value cannot cross."""

    what: Brief


class Aside(NamedTuple):
    """What only feedback uses. It rides beside a message, and decides nothing."""

    output: str
    places: Annotated[list[Place], 3]
    name: Brief = ""
    """The name or module that a NameError or ImportError was about."""


Message = (
    Load
    | Breaches
    | Reached
    | Loaded
    | BeginCheck
    | Surround
    | Request
    | Batch
    | Returned
    | Threw
    | Refused
    | Aside
)


def threw(error: BaseException) -> Threw:
    return Threw(lineage(type(error)), text_of(error), contents(error))


def encode(message: Message, codec: Codec = PLAIN) -> bytes:
    try:
        return codec.encode([type(message).__name__, *message])
    except CannotCross:
        if isinstance(message, Threw) and message.contents:  # Its name and text will do.
            return encode(message._replace(contents=[]), codec)
        raise


def claims_to_be(kind: type[Message], data: bytes) -> bool:
    """What a message says that it is, without decoding it."""
    return data.startswith(_NAMES[kind], 1)


def decode(data: bytes, codec: Codec = PLAIN) -> Message:
    """Raises Malformed for anything but a message."""
    fields = codec.decode(data)
    if type(fields) is not list or not fields or type(fields[0]) is not str:
        raise Malformed("not a message")
    if fields[0] not in _READERS:
        raise Malformed("an unknown message")
    message: Message = _READERS[fields[0]](fields[1:])
    return message


def _reader(kind: Any) -> Callable[[Any], Any]:
    """A function that gives back a value of this type, or raises Malformed."""
    origin, inner = get_origin(kind), get_args(kind)
    if kind is Any:
        return lambda value: value
    if origin is Annotated:
        whole = _reader(inner[0])
        return lambda value: whole(value)[: inner[1]]
    if origin in (UnionType, Union):
        present = _reader(inner[0])
        return lambda value: None if value is None else present(value)
    if inner == (Any,):
        return partial(_exactly, origin)
    if origin is list:
        item = _reader(inner[0])
        return lambda value: list(map(item, _exactly(list, value)))
    if origin is dict:
        key, entry = map(_reader, inner)
        return lambda value: {key(k): entry(v) for k, v in _exactly(dict, value).items()}
    if not hasattr(kind, "_fields"):
        return partial(_exactly, kind)
    kinds = [kind.__annotations__[name] for name in kind._fields]
    fields = [(at, _reader(it), get_origin(it)) for at, it in enumerate(kinds) if it is not Any]

    def record(value: Any) -> Any:
        if not issubclass(type(value), (list, tuple)) or len(value) != len(kinds):
            raise Malformed(f"not a {kind.__name__}")
        items = list(value)
        for at, read, container in fields:
            if type(items[at]) is not container or items[at]:  # Most are empty.
                items[at] = read(items[at])
        return tuple.__new__(kind, items)

    return record


def _exactly(kind: Any, value: Any) -> Any:
    if type(value) is not kind:
        raise Malformed(f"not a {kind.__name__}")
    return value


_NAMES = {kind: PLAIN.encode(kind.__name__) for kind in get_args(Message)}
_READERS = {kind.__name__: _reader(kind) for kind in get_args(Message)}
