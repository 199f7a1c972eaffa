"""Read recorded steps again: as answers to compare, and as calls to repeat on trusted code."""

import contextlib
import hashlib
import io
from collections.abc import Callable, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np

from grader.checks.compare import as_array
from grader.checks.show import show
from grader.judge.limits import Overtime, cpu_limit
from grader.protocol.codec import PLAIN, TAGS, Codec, Malformed
from grader.protocol.exceptions import mirror, original, text_of
from grader.protocol.handles import Remote, operations
from grader.protocol.messages import Request, Returned, Threw, decode, encode
from grader.protocol.sharing import Labels, can_change
from grader.protocol.tables import is_table


class Response(NamedTuple):
    """What came of one request."""

    kind: Literal["return", "object", "raise", "endless", "nothing"]
    value: Any = None
    """The data, the handle, or the exception's name and text."""


ENDLESS, NOTHING = Response("endless"), Response("nothing")


class Step(NamedTuple):
    """One thing that a check asked of the student's code."""

    label: str
    request: bytes
    reply: bytes
    """Empty if none came."""
    standalone: bool
    """A call by name that uses no object of the student's, so it can be repeated alone."""
    labels: Labels = None

    @property
    def size(self) -> int:
        """Of its arguments as a reader meets them, so without their labels."""
        return len(self.request) - len(PLAIN.encode(self.labels))


class Effects(dict[int | str, Any]):
    """The answer of a call that returns None: changed arguments by place, and "printed" text."""


class Reading(Codec):
    """Decodes recorded bytes. `mine` resolves the sender's handles, `yours` the receiver's."""

    def __init__(
        self,
        mine: Callable[..., Any],
        yours: Callable[..., Any],
        exception: Callable[..., Any] = mirror,
    ) -> None:
        super().__init__()
        self._resolve: dict[str, Callable[..., Any]] = {
            "mine": mine,
            "yours": yours,
            "exception": exception,
        }

    def from_handle(self, tag: str, *fields: Any) -> Any:
        if tag in ("mine", "copy"):
            return self._resolve["mine"](*fields[:2])
        return self._resolve[tag](*fields)

    def to_handle(self, value: Any) -> list[Any]:
        return [TAGS["mine"], 0, type(value).__name__]


def _placeholder(reference: Any, kind: str = "") -> Remote:
    return Remote(reference, str(kind)[:60], _unreachable)


def _unreachable(operation: str, args: tuple[Any, ...], kwargs: Any) -> Any:
    if operation == "repr":  # Asked by the repr of whatever holds it.
        return show(args[0])
    if operation not in ("hash", "eq"):
        raise TypeError("this object is gone")
    return id(args[0]) if operation == "hash" else args[0] is args[1]


_REPLIES = Reading(_placeholder, _placeholder)


def request(
    step: Step, handed: list[Any], theirs: Callable[[Any], Any] = _placeholder
) -> tuple[str, list[Any], dict[str, Any]]:
    """The operation, with fresh copies of its arguments."""
    reading = Reading(lambda n, _: handed[n], theirs, lambda *it: original(*it) or mirror(*it))
    asked = decode(step.request, reading)
    assert isinstance(asked, Request)
    return asked.operation, asked.args, asked.kwargs


def heard(reply: bytes) -> Response:
    with contextlib.suppress(Malformed):
        match decode(reply, _REPLIES):
            case Returned(None, changed, [out, *_]) if out:
                return Response("return", Effects([*changed.items(), ("printed", out)]))
            case Returned(None, changed) if changed:
                return Response("return", Effects(changed.items()))
            case Returned(value):
                return Response("object" if isinstance(value, Remote) else "return", value)
            case Threw([kind, *_], text):
                return Response("raise", (kind.rpartition(".")[2], text))
    return NOTHING


def repeat(
    steps: list[Step], handed: list[Any], names: dict[str, Any], seconds: float
) -> list[Response]:
    """What trusted code, found in `names`, answers to the same steps."""
    objects: dict[Any, Any] = dict(names)
    answers: list[Response] = []
    perform = operations([], {"get": lambda value: value})
    for step in steps:
        try:
            with (
                cpu_limit(seconds),
                np.errstate(all="ignore"),
                contextlib.redirect_stdout(io.StringIO()) as printed,
            ):
                operation, args, kwargs = request(step, handed, objects.__getitem__)
                value = perform[operation](*args, **kwargs)
            changed = _changed(step, handed, [*args, *kwargs.values()]) if value is None else {}
            answers.append(heard(encode(Returned(value, changed, [printed.getvalue()]), _REPLIES)))
            if not step.standalone or len(steps) > 1:
                _pair(heard(step.reply).value, value, objects)
        except Overtime:
            return answers + [ENDLESS] * (len(steps) - len(answers))
        except Exception as error:
            answers.append(Response("raise", (type(error).__name__, text_of(error))))
    return answers


def _changed(step: Step, handed: list[Any], given: list[Any]) -> dict[int, Any]:
    _, args, kwargs = request(step, handed)
    return {
        place: now
        for place, (now, was) in enumerate(zip(given, [*args, *kwargs.values()], strict=True))
        if can_change(was) and _REPLIES.encode(now) != _REPLIES.encode(was)
    }


def _pair(theirs: Any, ours: Any, objects: dict[Any, Any]) -> None:
    """Let each of the student's objects in an answer stand for ours in the same place."""
    if isinstance(theirs, Remote) and theirs._kind:
        objects[theirs._reference] = ours
    elif isinstance(theirs, list | tuple) and isinstance(ours, list | tuple):
        for their, our in zip(theirs, ours, strict=False):
            _pair(their, our, objects)
    elif type(theirs) is dict and isinstance(ours, dict):
        for key in theirs.keys() & ours.keys():
            _pair(theirs[key], ours[key], objects)


def digest(answers: Sequence[tuple[str, Any]]) -> str:
    """A short hash that is equal for answers that agree to about four digits."""
    return hashlib.sha256(_rounded(answers, 0).encode(errors="replace")).hexdigest()[:12]


def _rounded(value: Any, depth: int) -> str:
    if depth > 20:
        return ""
    array = None if isinstance(value, tuple) else as_array(value)
    if array is not None and array.dtype.kind != "c":
        array = array.astype(float)
        scale = abs(array[np.isfinite(array)]).max(initial=1e-9)
        # The odd factor keeps round numbers away from the edges of the rounding.
        unit = 10.0 ** np.floor(np.log10(scale * 1.0137) - 3) * 1.00731
        return f"{array.shape}{unit:.0e}{(np.round(array / unit) + 0.0).tobytes().hex()}"
    if isinstance(value, list | tuple):
        return f"[{','.join(_rounded(item, depth + 1) for item in value)}]"
    if isinstance(value, dict):
        return str(sorted((show(key), _rounded(item, depth + 1)) for key, item in value.items()))
    if isinstance(value, set | frozenset):
        return str(sorted(map(show, value)))
    return _rounded(value.to_dict(), depth + 1) if is_table(value) else show(value)
