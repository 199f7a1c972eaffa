"""What outlives one case: the handles, and the way from a check's code to the running case."""

import io
import pickle
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from types import BuiltinMethodType, FunctionType, MethodType, ModuleType
from typing import TYPE_CHECKING, Any

from grader.judge.job import Job
from grader.protocol.codec import TAGS, Handle
from grader.protocol.failures import FailureKind
from grader.protocol.handles import Ask, HandleCodec, Remote

if TYPE_CHECKING:
    from grader.judge.conversation import Conversation


class Halt(BaseException):
    """Ends a check whatever it catches, with the reason if the verdict does not have one yet."""

    def __init__(self, kind: FailureKind | None = None, message: str = "") -> None:
        self.kind, self.message = kind, message


class Channel:
    """Every handle that a suite holds speaks through this, to whichever worker is being checked."""

    def __init__(self, job: Job) -> None:
        self.job, self._lock = job, threading.RLock()
        self.conversation: Conversation | None = None
        self.missed = False
        """Whether the suite has asked something while nobody was there."""
        self.reset()

    def reset(self) -> None:
        self.codec = _CopyingCodec(self.ask, self._stand_in, self.job.defines)
        self.names: dict[int | str, str] = {}
        """What the suite's files call the objects that they import."""
        self._functions: dict[str, Remote] = {}

    def function(self, reference: str) -> Any:
        """A handle by name, which needs no round trip to make."""
        if reference not in self._functions:
            self._functions[reference] = Remote(reference, "function", self.ask, FunctionType)
        return self._functions[reference]

    def ask(self, operation: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        __tracebackhide__ = True
        with self._lock:  # A check may use threads.
            if not self.conversation:
                self.missed = True
                raise Halt
            return self.conversation.ask(operation, args, kwargs)

    def _stand_in(self, name: str) -> Any:
        return (self.conversation.callbacks.stand_ins if self.conversation else {})[name]


def is_mock(value: Any) -> bool:
    mock = sys.modules.get("unittest.mock")
    return mock is not None and issubclass(type(value), mock.NonCallableMock)


class _CopyingCodec(HandleCodec):
    """Gives a worker its own copy of a library's object, such as a fitted model.

    A library's methods could read any file, so they must not run here for a student. Pickle is
    safe in this direction: the worker has nothing to lose.
    """

    def __init__(self, ask: Ask, named: Callable[[str], Any], ours: Callable[[Any], bool]) -> None:
        super().__init__(ask, named, trusting=False)
        self._ours = ours

    def to_handle(self, value: Any) -> list[Any]:
        handle = super().to_handle(value)
        if handle[0] == TAGS["mine"] and not self._stays(value):
            pickler = _Pickler(buffer := io.BytesIO(), self._is_the_checks)
            with suppress(Exception):
                pickler.dump(value)
                return [TAGS["copy"], *handle[1:], buffer.getvalue()]
        return handle

    def to_view(self, value: Any, data: Any) -> list[Any]:
        return [TAGS["view"], None, data] if self._ours(type(value)) else self.to_handle(value)

    def _is_the_checks(self, value: Any) -> bool:
        kind = type(value)
        pytests = kind.__module__.startswith("_pytest")
        return issubclass(kind, Handle) or is_mock(value) or pytests or self._ours(value)

    def _stays(self, value: Any) -> bool:
        """Whether the check could tell a copy from the thing itself."""
        kind = type(value)
        if kind in (MethodType, partial) or (kind is BuiltinMethodType and _is_bound(value)):
            return True  # Such as `events.append`.
        return kind is object or hasattr(kind, "__next__") or self._is_the_checks(value)


def _is_bound(method: BuiltinMethodType) -> bool:
    return not isinstance(method.__self__, ModuleType | None)


class _Pickler(pickle.Pickler):
    def __init__(self, file: io.BytesIO, stays: Callable[[Any], bool]) -> None:
        super().__init__(file)
        self._stays = stays

    def reducer_override(self, value: Any) -> Any:
        if self._stays(value):
            raise pickle.PicklingError("it holds something of the course's")
        return NotImplemented
