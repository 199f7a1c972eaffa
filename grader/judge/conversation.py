"""The judge's side of one check: it turns `student.f(x)` into requests, and vets the replies."""

import builtins
import copy
import io
import sys
import traceback
from collections import deque
from contextlib import nullcontext
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import pytest

from grader.judge.answers import Step
from grader.judge.guard import computing_only
from grader.judge.job import Job
from grader.judge.replay import MOST_BYTES_OF_A_CHECK, Turn
from grader.judge.verdict import Verdict
from grader.judge.worker_client import WorkerClient
from grader.protocol.codec import CannotCross, Malformed
from grader.protocol.exceptions import is_lineage, lineage, mirror
from grader.protocol.failures import FailureKind, Stopped
from grader.protocol.handles import PLAIN_OPERATIONS, HandleCodec, Remote
from grader.protocol.messages import Message, Refused, Request, Returned, Threw, decode, encode
from grader.protocol.tables import is_table

UNSTEADY = "its inputs differ from run to run. Draw them from the `rng` fixture"
_CALLBACK = "a call of the check's function"
_MOST_STEPS_KEPT = 200
_ON_ATTRIBUTES = ("getattr", "setattr", "delattr")
_UNCATCHABLE = {
    "NotImplementedError": (FailureKind.NOT_IMPLEMENTED, "is not implemented yet"),
    "RecursionError": (
        FailureKind.OTHER_LIMIT,
        "hit the recursion limit: does it call itself without end?",
    ),
    "MemoryError": (FailureKind.MEMORY, "ran out of memory (MemoryError)"),
}


class Halt(BaseException):
    """Ends a check whatever it catches. The verdict already says why."""


class Conversation:
    """All that one case asks of a worker, and all that the worker asks back."""

    def __init__(
        self,
        job: Job,
        worker: WorkerClient,
        case: str,
        heard: list[Turn],
        stand_ins: dict[str, Any],
        write_back: bool,
        control: Verdict | None,
    ) -> None:
        """`heard` has been asked already. With `write_back`, the check sees changes to its
        arguments. `control` is how the case went for the solution."""
        self._job, self._worker, self._heard = job, worker, deque(heard)
        self._stand_ins, self._writes_back, self._control = stand_ins, write_back, control
        self._codec = HandleCodec(self._ask, stand_ins.__getitem__, trusting=False)
        self.verdict = Verdict(case, handed=self._codec.handed)
        self.turns: list[Turn] = []
        self._size = 0
        self._labels: dict[int | str, str] = {}
        self._originals: list[tuple[Any, Any]] = []
        self._depth = self._exceptions = self._links_noted = 0
        self._operands: set[int] = set()
        self._own_word: set[bool] = set()
        self._heard_data = False

    def attribute(self, name: str) -> Any:
        __tracebackhide__ = True
        remote = Remote(name, "function", self._ask)
        # A class may be an exception, which `pytest.raises` needs as a real class.
        if name in self._job.problem_set.exercises and name.islower():
            return remote
        return self._ask("get", (remote,), {})

    @property
    def took_its_word(self) -> bool:
        """Whether all the evidence was an object's `==` or `bool`, always answering alike."""
        return len(self._own_word) == 1 and not self._heard_data

    def restore_arguments(self) -> None:
        """A fixture shared with other checks must not keep a student's changes."""
        for value, original in reversed(self._originals):
            _overwrite(value, original)

    def _halt(self, kind: FailureKind, message: str, fatal: bool = False) -> NoReturn:
        verdict = self.verdict
        if verdict.passed:
            verdict.failure, verdict.message = kind, message
        verdict.fatal |= fatal or self._depth > 0
        raise Halt

    def _ask(self, operation: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        __tracebackhide__ = True
        if not self.verdict.passed:
            raise Halt
        if self._depth and operation != "call" and set(map(id, args)) == self._operands:
            return NotImplemented  # The student's object has declined, and now the check's has.
        label = self._label(operation, args)
        before = self._codec.handles_used
        try:
            request = encode(Request(operation, list(args), kwargs), self._codec)
        except CannotCross as error:
            self._halt(FailureKind.BROKEN_CHECK, f"it passes {error}, which cannot cross")
        standalone = operation == "call" and isinstance(args[0]._reference, str)
        step = Step(label, request, b"", standalone and self._codec.handles_used == before)
        try:
            step, answer, has_handle = self._await_answer(step)
            return self._accept(answer, has_handle, operation, label, [*args, *kwargs.values()])
        except Stopped as stop:
            self.verdict.reusable = False
            self._halt(stop.kind, stop.cause, fatal=True)
        finally:
            if not self._depth:
                self.verdict.steps.append(step)
                del self.verdict.steps[1:-_MOST_STEPS_KEPT]

    def _label(self, operation: str, args: tuple[Any, ...]) -> str:
        if operation in ("getattr", "raised"):
            return f".{args[1]}"
        if operation not in ("call", "get"):
            return operation
        reference = args[0]._reference
        return reference if isinstance(reference, str) else f"{self._labels.get(reference, '')}()"

    def _exchange(self, request: bytes) -> bytes:
        heard = self._heard
        turn = heard.popleft() if heard else Turn(request, self._worker.exchange(request))
        if turn.request != request:
            raise Stopped(FailureKind.BROKEN_CHECK, UNSTEADY)
        if isinstance(turn.reply, Stopped):
            raise turn.reply
        self._size += len(request) + len(turn.reply)
        self.verdict.reusable &= self._size < MOST_BYTES_OF_A_CHECK
        if self.verdict.reusable:
            self.turns.append(turn)
        return turn.reply

    def _await_answer(self, step: Step) -> tuple[Step, Message, bool]:
        request = step.request
        self._depth += 1
        try:
            while True:
                reply = self._exchange(request)
                before = self._codec.handles_received
                answer = decode(reply, self._codec)
                has_handle = self._codec.handles_received > before
                printed = getattr(answer, "printed", ())
                for text, stream in zip(printed, (sys.stdout, sys.stderr), strict=False):
                    stream.write(text)
                match answer:
                    case Request(operation, [_, *_] as args, kwargs):
                        request = self._serve(operation, args, kwargs, has_handle)
                    case Returned(None, changed) if changed or printed:
                        # Asked alone, as diagnosis asks, it would show none of its effects.
                        return step._replace(reply=reply, standalone=False), answer, has_handle
                    case _:
                        return step._replace(reply=reply), answer, has_handle
        except Malformed as error:
            raise Stopped.garbled(str(error)) from None
        finally:
            self._depth -= 1

    def _accept(
        self, answer: Message, has_handle: bool, operation: str, label: str, given: list[Any]
    ) -> Any:
        __tracebackhide__ = True
        match answer:
            case Returned(value, changed):
                if has_handle:
                    self._admit_handle(label, value)
                elif self._codec.handed and not self._control:
                    self._note_links(label, value)
                self._write_back(given, changed)
                if type(value) is Remote:
                    self._labels[value._reference] = label
                elif operation in ("eq", "bool"):
                    self._own_word.add(value is True)
                else:
                    self._heard_data |= value is not None
                return value
            case Threw(names, text, changed) if is_lineage(names):
                if not self._depth and names[-1] in _UNCATCHABLE and not self._awaits(names[-1]):
                    self._halt(*_UNCATCHABLE[names[-1]], fatal=names[-1] == "MemoryError")
                if has_handle:
                    self._admit_handle(label, None)
                self._write_back(given, changed)
                self._heard_data |= names[-1] != "StopIteration"
                raise self._exception(names, text, operation)
            case Refused(what):
                self._halt(FailureKind.WRONG, f"It holds {what}, which cannot cross to the checks.")
        raise Stopped.garbled()

    def _awaits(self, exception: str) -> bool:
        """Whether the running check names NotImplementedError: it tests an abstract method."""
        return exception == "NotImplementedError" and any(
            exception in frame.f_code.co_names and self._is_a_suite(frame.f_code.co_filename)
            for frame, _ in traceback.walk_stack(None)
        )

    def _exception(self, names: list[str], message: str, operation: str) -> BaseException:
        error = mirror(*names)(message)
        if operation != "get":
            number = error._number = self._exceptions
            error._fetch = lambda name: self._ask("raised", (number, name), {})
            self._exceptions += 1
        return error  # type: ignore[no-any-return]

    def _note_links(self, label: str, value: Any) -> None:
        """Where the solution relinks the check's own objects, an answer may make new ones."""
        if self._codec.was_handed(value):
            self.verdict.objects.add(label)
        for thing in self._codec.handed[self._links_noted :]:
            if self._is_the_courses(type(thing)):
                links = getattr(thing, "__dict__", {}).items()
                self.verdict.objects |= {f".{n}" for n, it in links if type(it) is type(thing)}
        self._links_noted = len(self._codec.handed)

    def _admit_handle(self, label: str, value: Any) -> None:
        # An object in place of a number could answer `abs(x - expected)` with zero.
        if self._control and label not in self._control.objects:
            what = f"is a {value._kind} object" if type(value) is Remote else "holds an object"
            plain = "plain data such as numbers, text, lists and arrays"
            self._halt(FailureKind.WRONG, f"The result {what}; expected {plain}.")
        self.verdict.objects.add(label)

    def _write_back(self, given: list[Any], changed: dict[Any, Any]) -> None:
        self.verdict.changed_arguments |= bool(changed)
        if not self._writes_back:
            return
        for index, value in changed.items():
            if index not in range(len(given)):
                raise Stopped.garbled()
            # A range, say, arrives as a list, and cannot follow it.
            if isinstance(
                target := given[index], deque | list if type(value) is list else type(value)
            ):
                self._originals.append((target, copy.copy(target)))
                _overwrite(target, value)

    def _serve(self, operation: str, args: list[Any], kwargs: Any, has_handle: bool) -> bytes:
        """Do what the student's code asks of something that it was handed."""
        standing_in = {name for name, function in self._stand_ins.items() if function is args[0]}
        self.verdict.stood_in |= standing_in
        if has_handle and not self.verdict.stood_in and operation != "eq":
            link = args[1] if operation == "setattr" and args[1:] else None
            self._admit_handle(f".{link}" if type(link) is str else _CALLBACK, None)
        outer, self._operands = self._operands, set(map(id, args)) if len(args) == 2 else set()
        try:
            if operation == "typed":
                value = self._typed(*args)
            else:
                if not standing_in:
                    self._authorise(operation, args)
                    if operation in ("copy", "deepcopy") and not self._is_open(args[0]):
                        return encode(Returned(args[0]), self._codec)
                given = self._job.course.exercises_dir
                with computing_only(given) if self.verdict.stood_in else nullcontext():
                    value = PLAIN_OPERATIONS["call" if standing_in else operation](*args, **kwargs)
            return encode(Returned(value), self._codec)
        except (AssertionError, pytest.fail.Exception) as error:
            self._halt(FailureKind.WRONG, str(error))
        except Exception as error:
            return encode(Threw(lineage(type(error)), str(error)))
        finally:
            self._operands = outer

    def _authorise(self, operation: str, args: list[Any]) -> None:
        if operation not in PLAIN_OPERATIONS or not any(map(self._codec.was_handed, args[:2])):
            raise PermissionError("only what the check passed in can be used")
        if operation in _ON_ATTRIBUTES:
            if not self._is_open(args[0]) or type(args[1]) is not str or args[1].startswith("_"):
                raise AttributeError(f"`{args[1]}` of this object is out of the submission's reach")

    def _is_open(self, value: Any) -> bool:
        """The methods of a library's object could read files; these cannot surprise."""
        harmless = type(value) in (io.StringIO, io.BytesIO) or self._is_the_courses(type(value))
        return harmless and self._codec.was_handed(value)

    def _is_the_courses(self, kind: type) -> bool:
        problem_set = self._job.problem_set
        if f"{kind.__module__}.py" in (*problem_set.modules, *problem_set.given):
            return True
        return self._is_a_suite(getattr(sys.modules.get(kind.__module__), "__file__", None) or "")

    def _is_a_suite(self, name: str) -> bool:
        course, file = self._job.course, Path(name)
        return file.is_relative_to(course.suites_dir) or file.is_relative_to(course.checks_dir)

    def _typed(self, method: str, argument: Any) -> str:
        try:
            if method == "input":
                return builtins.input(argument)
            return sys.stdin.read(argument) if method == "read" else sys.stdin.readline(argument)
        except OSError:
            self._halt(FailureKind.RAISED, "called input(), and nobody is there to type")


def _overwrite(target: Any, value: Any) -> None:
    if isinstance(target, np.ndarray):
        target[...] = value
    elif isinstance(target, list | deque):
        target.clear()
        target.extend(value)
    elif isinstance(target, dict | set):
        target.clear()
        target.update(value)
    elif is_table(target):
        target.__init__(value)
