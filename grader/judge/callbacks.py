"""What the judge will do when the student's code uses something that it was handed."""

import builtins
import io
import sys
import time
from contextlib import ExitStack
from typing import Any

import pytest

from grader.judge.channel import Halt, is_mock
from grader.judge.guard import computing_only
from grader.judge.job import Job
from grader.judge.limits import Overtime, cpu_limit, memory_limit
from grader.protocol.failures import FailureKind, Stopped
from grader.protocol.handles import PLAIN_OPERATIONS, HandleCodec
from grader.protocol.messages import Request, Returned, Threw, threw

_ON_ATTRIBUTES = ("getattr", "setattr", "delattr")
_OF_A_FUNCTION = ("__name__", "__qualname__", "__doc__")
_OF_A_FILE = frozenset(
    "read readline readlines readable write writelines writable seek seekable tell truncate flush "
    "close closed getvalue name mode encoding isatty".split()
)


class Callbacks:
    """Serves the requests that a worker makes during one case."""

    def __init__(
        self, job: Job, codec: HandleCodec, stand_ins: dict[str, Any], seconds: float
    ) -> None:
        self._job, self._codec, self.stand_ins = job, codec, stand_ins
        self._seconds = self._seconds_left = seconds
        self.stood_in: set[str] = set()
        self.limits = ExitStack()

    def serve(self, request: Request) -> Returned | Threw:
        operation, args, kwargs, *_ = request
        standing_in = {name for name, function in self.stand_ins.items() if function is args[0]}
        if standing_in and not self.stood_in:
            self.limits.enter_context(memory_limit(self._job.course.limits.memory_mb << 20))
        self.stood_in |= standing_in
        try:
            if operation == "typed":
                return Returned(_typed(*args))
            if not (standing_in and operation == "call"):
                self._authorise(operation, args)
            if operation in ("copy", "deepcopy") and not self._is_open(args[0], ""):
                return Returned(args[0])
            if self.stood_in:
                return Returned(self._compute(operation, args, kwargs))
            return Returned(PLAIN_OPERATIONS[operation](*args, **kwargs))
        except (AssertionError, pytest.fail.Exception) as error:
            raise Halt(FailureKind.WRONG, str(error)) from None
        except (Exception, SystemExit) as error:
            return threw(error)

    def _compute(self, operation: str, args: list[Any], kwargs: dict[str, Any]) -> Any:
        """The solution's code, on arguments that the student chose and under their limits."""
        given, began = self._job.course.starter_dir(self._job.problem_set), time.process_time()
        try:
            with computing_only(given), cpu_limit(max(self._seconds_left, 0.001)):
                value = PLAIN_OPERATIONS[operation](*args, **kwargs)
        except Overtime:
            raise Stopped.out_of_time(self._seconds, False, b"") from None
        finally:
            self._seconds_left -= time.process_time() - began
        if self._seconds_left < 0:
            raise Stopped.out_of_time(self._seconds, False, b"")
        return value

    def _authorise(self, operation: str, args: list[Any]) -> None:
        if operation in _ON_ATTRIBUTES:
            name = args[1] if type(args[1]) is str else "_"
            naming = operation == "getattr" and name in _OF_A_FUNCTION
            if not (self._is_open(args[0], name) or (naming and self._codec.was_handed(args[0]))):
                raise AttributeError(f"`{name}` of this object is out of the submission's reach")
        elif operation not in PLAIN_OPERATIONS or not any(map(self._codec.was_handed, args[:2])):
            raise PermissionError("only what the check passed in can be used")

    def _is_open(self, value: Any, name: str) -> bool:
        """The methods of a library's object could read files; these cannot surprise."""
        if name.startswith("_") or not self._codec.was_handed(value):
            return False
        if is_mock(value):
            return not hasattr(sys.modules["unittest.mock"].Mock, name)
        if self._job.defines(type(value)) or type(value) in (io.StringIO, io.BytesIO):
            return True
        return issubclass(type(value), io.IOBase) and name in _OF_A_FILE


def _typed(method: str, argument: Any) -> Any:
    try:
        if method == "input":
            return builtins.input(argument)
        return sys.stdin.read(argument) if method == "read" else sys.stdin.readline(argument)
    except OSError:
        raise Halt(FailureKind.RAISED, "called input(), and nobody is there to type") from None
