"""The judge's side of one case: it turns `student.f(x)` into requests, and vets the replies."""

import copy
import sys
import traceback
from collections import deque
from contextlib import suppress
from typing import Any, NamedTuple

from grader.judge import decoys
from grader.judge.answers import Step
from grader.judge.callbacks import Callbacks
from grader.judge.channel import Channel, Halt
from grader.judge.replay import MOST_BYTES_OF_A_CHECK, Turn
from grader.judge.surroundings import Surroundings
from grader.judge.verdict import Verdict
from grader.judge.worker_client import WorkerClient
from grader.protocol.codec import CannotCross, Malformed
from grader.protocol.exceptions import Raised, is_lineage, rebuild
from grader.protocol.failures import FailureKind, SandboxFault, Stopped
from grader.protocol.handles import Remote
from grader.protocol.messages import (
    Breaches,
    Message,
    Refused,
    Request,
    Returned,
    Threw,
    decode,
    encode,
)
from grader.protocol.sharing import Parts, overwrite

UNSTEADY = "its inputs differ from run to run. Draw them from the `rng` fixture"
_CALLBACK = "a call of the check's function"
_MOST_STEPS_KEPT = 200
# What a check does to undo its patches. It must get through even after a failure.
_TIDYING = ("bind", "unbind", "get", "current", "getattr", "setattr", "delattr")
_ON_NAMES = ("bind", "unbind", "current", "exports", "subclass")
# These tell an object nothing, and it could as well have been the data that it answers with.
_ALLOWED_OF_THE_DOUBTED = frozenset(
    "iter next len reversed getitem bool str repr format int float complex index await "
    "aiter anext get".split()
)


class Ground(NamedTuple):
    """What a case is run on."""

    worker: WorkerClient
    exercise: str
    seconds: float
    stand_ins: list[str] = []
    hurried: bool = False
    """The trial will be made again if the worker ends."""
    heard: list[Turn] = []
    """What has been asked and answered already."""
    control: Verdict | None = None
    """How the case went for the solution."""
    watch_arguments: bool = True
    """Whether the worker tells of changes that the student's code makes to its arguments."""
    write_back: bool = True
    """Whether the check sees them."""


class Conversation:
    """All that one case asks of a worker, and all that the worker asks back."""

    def __init__(
        self,
        channel: Channel,
        surroundings: Surroundings,
        case: str,
        ground: Ground,
        solution: dict[str, Any],
    ) -> None:
        self._job, self._channel, self._surroundings = channel.job, channel, surroundings
        stand_ins = {name: solution[name] for name in ground.stand_ins}
        self.ground, self._codec, self._heard = ground, channel.codec, deque(ground.heard)
        self.callbacks = Callbacks(channel.job, channel.codec, stand_ins, ground.seconds)
        self.verdict = Verdict(case, stood_in=self.callbacks.stood_in, names=channel.names)
        self.turns: list[Turn] = []
        self.asked = 0
        self.fault: SandboxFault | None = None
        self.raised: list[BaseException] = []
        """The student's exceptions, as the check got them."""
        self.rebound: set[str] = set()
        """The student's names that the check has set or deleted."""
        self._labels = dict(channel.names)
        self._recipes: dict[int | str, decoys.Recipe] = {}
        self._said_equal: tuple[Any, ...] = ()
        self._originals: list[tuple[Any, Any]] = []
        self._depth = self._size = self._links_noted = 0
        self._operands: set[int] = set()
        self._heard_data = self._surrounded = self._testing_equality = False

    def ask(self, operation: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        __tracebackhide__ = True
        verdict = self.verdict
        if self.fault or verdict.fatal or not (verdict.passed or operation in _TIDYING):
            raise Halt
        try:
            return self._ask(operation, args, kwargs)
        except Halt as halt:
            self.fail(halt.kind, halt.message)
            raise
        except Stopped as stop:
            self.fail(stop.kind, stop.cause)
            verdict.fatal, verdict.reusable, verdict.proved = True, False, stop.proved
        except SandboxFault as fault:
            self.fault = fault
        raise Halt

    def fail(self, kind: FailureKind | None, message: str) -> None:
        """The first reason stands."""
        if self.verdict.passed:
            self.verdict.failure, self.verdict.message = kind, message

    def admits(self, label: str) -> bool:
        """Whether the solution did this too. For the solution itself, it is noted."""
        control = self.ground.control
        if control and label not in control.objects:
            return False
        self.verdict.objects.add(label)
        return True

    def close(self) -> None:
        """A fixture shared with other checks must not keep a student's changes."""
        for value, original in reversed(self._originals):
            overwrite(value, original)
        self.callbacks.limits.close()
        self.verdict.handed = list(self._codec.handed)

    def test_equality(self) -> None:
        """An object's `==` counts only if it can also say False, where the solution's does."""
        if not self._said_equal:
            return
        verdict, control, kept = self.verdict, self.ground.control, len(self.verdict.steps)
        heard_data, self._testing_equality = self._heard_data, True
        for number, fooled in enumerate(decoys.comparisons(self._said_equal, self._recipes)):
            if control and (control.decoy is None or number < control.decoy):
                continue
            with suppress(Exception):  # The next decoy needs less of the student's code.
                if not fooled():
                    verdict.decoy = number
                    break
                if control:
                    raise Halt(FailureKind.WRONG, "These differ, so `==` should give False.")
        del verdict.steps[kept:]
        if not (control or heard_data) and verdict.decoy is None:
            raise Halt(
                FailureKind.WRONG,
                "An object's own ==, always answering True, is no evidence. A check must also "
                "see plain data, or the solution's == must be able to answer False.",
            )

    def _ask(self, operation: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        __tracebackhide__ = True
        if self._depth and operation != "call" and set(map(id, args)) == self._operands:
            return NotImplemented  # The student's object has declined, and now the check's has.
        given = (*args, *kwargs.values())
        doubted = [it for it in args if isinstance(it, Remote) and it._doubted]
        if doubted and (operation != "call" or doubted[0] is args[0]):
            subject, *rest = args
            if operation == "contains" and isinstance(subject, Remote) and subject._doubted:
                return rest[0] in (item for item in args[0])
            self._vet_use(operation, given, doubted)
        else:
            doubted = []
        if not self._depth:
            for message in self._surroundings.news(self._channel):
                self._surrounded = True
                self._await_answer(self._encode(message), "", True)
        label, before = self._label(operation, args), self._codec.handles_used
        parts = Parts()
        labels = parts.label(given) if self.ground.watch_arguments else None
        request = self._encode(Request(operation, list(args), kwargs, labels=labels))
        by_name = operation == "call" and isinstance(args[0]._reference, str)
        alone = by_name and self._codec.handles_used == before
        step = Step(label, request, b"", alone and not (self._surrounded or self.rebound), labels)
        shown = not self._depth and self.verdict.passed and operation not in _ON_NAMES
        try:
            reply, answer = self._await_answer(request, label, bool(doubted))
            step = step._replace(reply=reply)
            match answer:
                case Returned(None, changed, printed) if changed or printed:
                    # Asked alone, as diagnosis asks, it would show none of its effects.
                    step = step._replace(standalone=False)
                case Returned(value) if operation == "get" and isinstance(value, Remote):
                    shown &= value._kind != "function"
            if isinstance(answer, Returned | Threw):
                answer = self._write_back(answer, parts, given)
            return self._accept(answer, operation, label, args, kwargs)
        finally:
            if shown:
                self.verdict.steps.append(step)
                del self.verdict.steps[1:-_MOST_STEPS_KEPT]

    def _vet_use(self, operation: str, args: tuple[Any, ...], doubted: list[Remote]) -> None:
        """An object in place of a number could answer `abs(x - expected)` with zero."""
        if operation in _ALLOWED_OF_THE_DOUBTED or operation in ("bind", "setattr", "setitem"):
            return
        if operation == "call" and len(args) == 1:  # As a `defaultdict` calls its factory.
            return
        if operation == "eq" and args[1] is decoys.UNRELATED:
            return
        # Constants of the student's own, such as an Enum's members, may be compared.
        if operation in ("eq", "hash") and all(isinstance(it, Remote) for it in args):
            if not any(map(decoys.claims_anything, doubted)):
                return
        plain = "plain data such as numbers, text, lists and arrays"
        raise Halt(FailureKind.WRONG, f"That gave a {doubted[0]._kind} object; expected {plain}.")

    def _encode(self, message: Message) -> bytes:
        try:
            return encode(message, self._codec)
        except CannotCross as error:
            raise Halt(FailureKind.BROKEN_CHECK, f"it passes {error}, which cannot cross") from None

    def _label(self, operation: str, args: tuple[Any, ...]) -> str:
        """A name for the step that is the same for the solution and for a student."""
        if operation in ("getattr", "raised"):
            return f".{args[1]}"
        if operation == "current":
            return f"={args[0].rpartition(':')[2]}"
        if operation not in ("call", "get"):
            return operation
        reference: int | str = args[0]._reference
        if isinstance(reference, int):
            name = self._labels.get(reference, "")
            return name if operation == "get" else name[1:] if name[:1] == "=" else f"{name}()"
        return "=" * (operation == "get") + reference.rpartition(":")[2]

    def _exchange(self, request: bytes) -> bytes:
        if self._heard:
            turn = self._heard.popleft()
        else:
            with self._surroundings.lifted():
                turn = Turn(request, self.ground.worker.exchange(request))
        if turn.request != request:
            raise Stopped(FailureKind.BROKEN_CHECK, UNSTEADY)
        if isinstance(turn.reply, Stopped):
            raise turn.reply
        self.asked += 1
        self._size += len(request) + len(turn.reply)
        self.verdict.reusable &= self._size < MOST_BYTES_OF_A_CHECK
        if self.verdict.reusable:
            self.turns.append(turn)
        self._surroundings.note_reply(turn.reply)
        return turn.reply

    def _await_answer(self, request: bytes, label: str, doubt: bool) -> tuple[bytes, Message]:
        self._depth += 1
        try:
            while True:
                reply = self._exchange(request)
                answer = self._decode(reply, label, doubt)
                printed = getattr(answer, "printed", ())
                for text, stream in zip(printed, (sys.stdout, sys.stderr), strict=False):
                    stream.write(text)
                match answer:
                    case Request(_, [_, *_]):
                        request = self._serve(answer)
                    case Breaches(found) if found:
                        self.verdict.breach = next(iter(found.values()))
                        raise Halt(FailureKind.WRONG, "It breaks a rule.")
                    case _:
                        return reply, answer
        except BaseException:
            self.verdict.fatal = True  # The worker is left in the middle of a call.
            raise
        finally:
            self._depth -= 1

    def _decode(self, reply: bytes, label: str, doubt: bool) -> Message:
        """Handles are doubted wherever the solution gives none."""
        codec, before = self._codec, self._codec.handles_received
        try:
            answer = decode(reply, codec)
            if codec.handles_received == before:
                return answer
            if isinstance(answer, Request):
                link = answer.args[1:2] if answer.operation == "setattr" else []
                label, doubt = f".{link[0]}" if link and type(link[0]) is str else _CALLBACK, False
                if self.verdict.stood_in or answer.operation == "eq":
                    return answer
                if any(it is answer.args[0] for it in self.callbacks.stand_ins.values()):
                    return answer
            if not doubt and (self._testing_equality or self.admits(label)):
                return answer
            codec.doubting = True
            return decode(reply, codec)
        except (Malformed, IndexError) as error:
            raise Stopped.garbled(str(error)) from None
        finally:
            codec.doubting = False

    def _serve(self, request: Request) -> bytes:
        args = request.args
        outer, self._operands = self._operands, set(map(id, args)) if len(args) == 2 else set()
        try:
            return self._encode(self.callbacks.serve(request))
        finally:
            self._operands = outer

    def _accept(
        self, answer: Message, operation: str, label: str, args: Any, kwargs: dict[str, Any]
    ) -> Any:
        __tracebackhide__ = True
        match answer:
            case Returned(value):
                if self._codec.handed and not self.ground.control:
                    self._note_links(label, value)
                if isinstance(value, Remote):
                    return self._object(value, operation, label, args, kwargs)
                if operation == "eq" and value is True:
                    self._said_equal = self._said_equal or args
                self._heard_data |= value is not None and not (operation == "eq" and value is True)
                return value
            case Threw(names, text, parts) if is_lineage(names):
                self._heard_data |= names[-1] != "StopIteration"
                raise self._exception(names, text, parts, operation)
            case Refused(what):
                raise Halt(FailureKind.WRONG, f"It holds {what}, which cannot cross to the checks.")
        raise Stopped.garbled()

    def _object(self, value: Any, operation: str, label: str, args: Any, kwargs: Any) -> Any:
        if label[:1] == "=" or operation == "getattr" or value._reference not in self._labels:
            self._labels[value._reference] = label
        if operation == "call" and args[0]._kind in ("type", "ABCMeta", "function"):
            self._recipes.setdefault(value._reference, decoys.Recipe(args[0], args[1:], kwargs))

        async def coroutine() -> Any:
            return await value

        return coroutine() if value._kind == "coroutine" else value

    def _exception(self, names: list[str], text: str, parts: Any, operation: str) -> BaseException:
        if not (self._depth or self._testing_equality):
            # A broad `except` in a check must not pass a stub.
            if names[-1] == "NotImplementedError" and not self._suite_names(names[-1]):
                raise Halt(FailureKind.NOT_IMPLEMENTED, "is not implemented yet")
            if names[-1] == "MemoryError":
                self.verdict.fatal = True
                raise Halt(FailureKind.MEMORY, "ran out of memory (MemoryError)")
        error, number = rebuild(names, text, parts), len(self.raised)
        vars(error)["_number"] = number
        if isinstance(error, Raised):
            error._fetch = lambda name: self._channel.ask("raised", (number, name), {})
        self.raised.append(error)
        return error

    def _suite_names(self, exception: str) -> bool:
        """Whether the running check names it, as one that tests an abstract method does."""
        return any(
            exception in frame.f_code.co_names and self._job.holds(frame.f_code.co_filename)
            for frame, _ in traceback.walk_stack(sys._getframe())
        )

    def _note_links(self, label: str, value: Any) -> None:
        """Where the solution relinks the check's own objects, an answer may make new ones."""
        if self._codec.was_handed(value):
            self.verdict.objects.add(label)
        for thing in self._codec.handed[self._links_noted :]:
            if self._job.defines(type(thing)):
                links = getattr(thing, "__dict__", {}).items()
                self.verdict.objects |= {f".{n}" for n, it in links if type(it) is type(thing)}
        self._links_noted = len(self._codec.handed)

    def _write_back(self, answer: Returned | Threw, parts: Parts, given: Any) -> Message:
        """Make the check's own objects as the call left them, and put them in its result."""
        changed, value = answer.changed, getattr(answer, "value", None)
        self.verdict.changed_arguments |= bool(changed)
        if answer.labels is None:
            return answer
        update = self._overwrite if changed and self.ground.write_back else None
        if changed and not update:
            parts.forget(tuple(it for place, it in enumerate(given) if place in changed))
        _, value = parts.join((changed, value), answer.labels, update)
        return answer._replace(value=value) if isinstance(answer, Returned) else answer

    def _overwrite(self, target: Any, value: Any) -> None:
        original = copy.copy(target)
        try:
            overwrite(target, value)
        except (ValueError, TypeError):
            raise Halt(FailureKind.WRONG, "That array is read-only, or fixed in size.") from None
        self._originals.append((target, original))
