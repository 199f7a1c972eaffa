"""The untrusted side: load one submission, then answer the judge's requests.

A submission can rewrite anything here. That gains it nothing, since all it can send is an answer.
"""

import os
import sys
import traceback
from collections.abc import Callable, Iterable
from importlib import import_module
from types import FrameType
from typing import Any, NoReturn

import numpy as np

from grader.protocol import frames
from grader.protocol.codec import CannotCross
from grader.protocol.exceptions import lineage, mirror
from grader.protocol.failures import OUT_OF_MEMORY
from grader.protocol.handles import HandleCodec, Remote, operations
from grader.protocol.messages import (
    Aside,
    BeginCheck,
    Load,
    Message,
    Place,
    Refused,
    Request,
    Returned,
    Threw,
    decode,
    encode,
)
from grader.protocol.tables import is_table
from grader.sandbox.settings import Settings
from grader.worker.console import Console, NoScreen
from grader.worker.loader import Loader, explain

_OFTEN_IMPORTED = ("numpy.random", "numpy.typing", "copy", "itertools", "math")
_CHANGEABLE = (list, dict, set, np.ndarray)


class Worker:
    """Made once in the warm parent; each fork then calls `serve`."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        for name in (*_OFTEN_IMPORTED, *settings.preload):
            import_module(name)
        np.random.seed(0)
        self._loader = Loader(settings, self._send)
        sys.meta_path.insert(0, NoScreen(settings.preload))
        self._console = Console()
        self._codec = HandleCodec(self._ask, self._lookup)
        self._raised: list[BaseException] = []
        self._operations = operations(self._raised)
        self._replaced: list[tuple[dict[str, Any], str, Any]] = []
        self._exercise: str | None = None
        self._watch_arguments = self._echo = False

    def serve(self, receive: Callable[[], frames.Frame], replies: int) -> NoReturn:
        self._receive, self._replies = receive, replies
        try:
            self._console.install(self._typed)
            self._console.keep(self._settings.output_bytes)
            frames.write(replies, frames.pack(b""))  # Confined, and ready.
            while True:
                self._await_answer()
        except MemoryError:
            os._exit(OUT_OF_MEMORY)
        finally:
            os._exit(0)

    def report_and_exit(self, frame: FrameType | None) -> NoReturn:
        """Say where the code was when its time ran out."""
        try:
            self._send(Refused("its time ran out"), reversed(list(traceback.walk_stack(frame))))
        finally:
            os._exit(0)

    def _lookup(self, name: str) -> Any:
        try:
            return self._loader.lookup(name)
        except NameError:
            return _Undefined(name)

    def _await_answer(self) -> Any:
        """Serve requests until an answer to one of ours arrives."""
        while True:
            body, side = self._receive()
            if side and isinstance(begin := decode(side), BeginCheck):
                self._begin_check(*begin)
            match decode(body, self._codec):
                case Load() as load:
                    self._exercise = None
                    self._send(self._loader.load(load))
                case Returned(value):
                    return value
                case Threw(names, text):
                    raise mirror(*names)(text)
                case Request(operation, args, kwargs):
                    self._perform(operation, args, kwargs)

    def _begin_check(self, exercise: str, stand_ins: list[str], watch: bool, echo: bool) -> None:
        self._codec.forget()
        self._raised.clear()
        if echo or self._echo or exercise != self._exercise:
            settings = self._settings
            self._console.keep(settings.reply_bytes // 4 if echo else settings.output_bytes)
        self._exercise, self._watch_arguments, self._echo = exercise, watch, echo
        self._loader.exercise = exercise
        while self._replaced:
            names, name, original = self._replaced.pop()
            names[name] = original
        for name in stand_ins:
            for module in self._loader.modules:
                if name in vars(module) or module in self._loader.graded.values():
                    self._replaced.append((vars(module), name, self._lookup(name)))
                    vars(module)[name] = Remote(name, "function", self._ask)

    def _perform(self, operation: str, args: list[Any], kwargs: dict[str, Any]) -> None:
        try:
            given = [*args, *kwargs.values()] if self._watch_arguments else []
            before = {i: self._codec.encode(v) for i, v in enumerate(given) if _changeable(v)}
            failure = None
            try:
                if operation == "get":
                    value = args[0]() if isinstance(args[0], _Undefined) else args[0]
                else:
                    value = self._operations[operation](*args, **kwargs)
            except BaseException as error:
                failure = error
            changed = {i: given[i] for i in before if self._codec.encode(given[i]) != before[i]}
            if failure is None:
                self._send(Returned(value, changed))
            else:
                answer = Threw(lineage(type(failure)), explain(failure), changed)
                self._send(answer, traceback.walk_tb(failure.__traceback__))
        except CannotCross as error:
            self._send(Refused(str(error)))

    def _ask(self, operation: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        stack = reversed(list(traceback.walk_stack(None))) if operation == "typed" else ()
        self._send(Request(operation, list(args), kwargs), stack)
        return self._await_answer()

    def _typed(self, method: str, argument: Any) -> Any:
        if self._exercise is None:
            raise EOFError("input() was called, and nobody is there to type")
        return self._ask("typed", (method, argument), {})

    def _send(self, message: Message, stack: Iterable[tuple[FrameType, int]] = ()) -> None:
        body = encode(message, self._codec)
        printed = self._console.drain()
        if self._echo and printed and isinstance(message, Request | Returned | Threw):
            body = encode(message._replace(printed=printed), self._codec)
        places = [
            Place(frame.f_code.co_filename, line or 0, frame.f_code.co_name)
            for frame, line in stack
            if frame.f_code.co_filename in self._loader.sources
        ]
        side = encode(Aside("".join(printed), places[-3:])) if printed or places else b""
        frames.write(self._replies, frames.pack(body, side))


class _Undefined:
    def __init__(self, name: str) -> None:
        self._name = name

    def __call__(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise NameError(f"name {self._name!r} is not defined")


def _changeable(value: Any) -> bool:
    return type(value) in _CHANGEABLE or is_table(value)
