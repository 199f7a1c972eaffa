"""The untrusted side: load one submission, then answer the judge's requests.

A submission can rewrite anything here. That gains it nothing, since all it can send is an answer.
"""

import os
import sys
import threading
import traceback
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from importlib import import_module
from types import FrameType, ModuleType
from typing import Any, NoReturn

import numpy as np

from grader.protocol import frames
from grader.protocol.codec import CannotCross
from grader.protocol.exceptions import rebuild
from grader.protocol.failures import OUT_OF_MEMORY
from grader.protocol.handles import Operations, Remote, operations
from grader.protocol.messages import (
    Aside,
    Batch,
    BeginCheck,
    Load,
    Message,
    Refused,
    Request,
    Returned,
    Surround,
    Threw,
    decode,
    encode,
    threw,
)
from grader.protocol.sharing import Parts
from grader.sandbox.process import ENDLESS, PREPARING
from grader.sandbox.settings import Settings
from grader.worker.console import Console
from grader.worker.editor import Editor
from grader.worker.loader import Loader
from grader.worker.loops import LoopWatch, Stack
from grader.worker.plots import DrawingCodec, Plots
from grader.worker.rules import RuleWatch
from grader.worker.surroundings import surround

_OFTEN_IMPORTED = (
    "numpy.random",
    "numpy.typing",
    "copy",
    "itertools",
    "math",
    "grader.worker.scripts",
)


class Worker:
    """Made once in the warm parent; each fork then calls `serve`."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        for name in (*_OFTEN_IMPORTED, *settings.preload):
            import_module(name)
        np.random.seed(0)
        self._loader = Loader(settings, self._send)
        self._plots = Plots(lambda: self._exercise is None, self._loader.modules)
        sys.meta_path.insert(0, self._plots)
        self._rules = RuleWatch(settings, self._loader, self._send)
        self.loops = LoopWatch(lambda: self._loader.sources, self.report_and_exit)
        self._console = Console()
        self._codec = DrawingCodec(self._ask, self._lookup)
        self._raised: list[BaseException] = []
        names: Operations = {
            "get": lambda value: value() if type(value) is _Undefined else value,
            "current": self._current,
            "bind": self._bind,
            "unbind": self._bind,
            "exports": self._exports,
            "names": lambda prefix: list(self._namespace(prefix)),
            "edit": Editor(self._loader.modules, self._current).perform,
        }
        self._operations = operations(self._raised, names)
        self._unbound: dict[str, Any] = {}
        self._surroundings, self._turn = ExitStack(), threading.RLock()
        self._replaced: list[tuple[dict[str, Any], str, Any]] = []
        self._exercise: str | None = None
        self._held: list[bytes] | None = None
        """During a batch, the replies so far. They go together, which wakes the judge once."""
        self._echo = self._always_echo = self._importing_suite = False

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

    def report_and_exit(self, stack: Stack, proof: str = "") -> NoReturn:
        """Say where the code was when its time ran out, or why it can never finish."""
        try:
            self._send(ENDLESS + proof.encode(errors="replace") if proof else b"", stack)
        finally:
            os._exit(0)

    def _load(self, load: Load) -> None:
        self._surroundings.close()
        self._exercise = None
        if self._plots.will_be_needed(load.sources, self._settings.exercises):
            self._send(PREPARING)
            self._plots.import_early()
            self._send(PREPARING)
        self._rules.begin_load()
        self._send(self._loader.load(load))

    def _lookup(self, reference: str) -> Any:
        """A definition as the check first met it, even if the check has replaced it since."""
        if reference in self._unbound:
            return self._unbound[reference]
        try:
            return self._current(reference)
        except Exception as error:
            return _Undefined(error)

    def _current(self, reference: str) -> Any:
        module, _, name = reference.rpartition(":")
        if module:
            return getattr(import_module(module), name) if name else import_module(module)
        try:
            return self._loader.lookup(name)
        except NameError:
            raise AttributeError(f"name {name!r} is not defined", name=name) from None

    def _namespace(self, reference: str) -> dict[str, Any]:
        module, _, name = reference.rpartition(":")
        return vars(import_module(module)) if module else self._loader.namespace(name)

    def _exports(self, prefix: str) -> dict[str, str]:
        """The names that `import *` takes, each with its path if it comes from a library."""
        names, own = self._namespace(prefix), {module.__name__ for module in self._loader.modules}

        def origin(value: Any) -> str:
            if isinstance(value, ModuleType):
                return "" if value.__name__ in own else value.__name__
            module, name = getattr(value, "__module__", None), getattr(value, "__name__", "")
            there = getattr(sys.modules.get(module or ""), name, None) is value
            return f"{module}:{name}" if there and value is not None and module not in own else ""

        public = names.get("__all__") or [name for name in names if name[0] != "_"]
        return {name: origin(names.get(name)) for name in public}

    def _bind(self, reference: str, *value: Any) -> None:
        """Set a name of the student's or, with no value, delete it."""
        self._unbound.setdefault(reference, self._lookup(reference))
        names, name = self._namespace(reference), reference.rpartition(":")[2]
        if value:
            names[name] = value[0]
        elif names.pop(name, names) is names:
            raise AttributeError(f"name {name!r} is not defined", name=name)

    def _await_answer(self) -> Any:
        """Serve requests until an answer to one of ours arrives."""
        while True:
            body, side = self._receive()
            if side and isinstance(begin := decode(side), BeginCheck):
                self._begin_check(*begin)
            match decode(body, self._codec):
                case Request() as request:
                    self._perform(request)
                case Batch(requests):
                    self._perform_all(requests)
                case Returned(value):
                    return value
                case Threw(names, text, parts):
                    raise rebuild(names, text, parts)
                case Surround() as wanted:
                    self._surround(wanted)
                case Load() as load:
                    self._load(load)

    def _surround(self, wanted: Surround) -> None:
        self._surroundings.close()
        self._listen(wanted.echo or self._always_echo)
        surround(self._surroundings, wanted)
        self._send(Returned(None))

    def _listen(self, echo: bool) -> None:
        """With `echo`, the check gets all that is printed."""
        settings = self._settings
        self._console.keep(settings.reply_bytes // 4 if echo else settings.output_bytes)
        self._echo = echo

    def _begin_check(
        self, exercise: str, stand_ins: list[str], echo: bool, keep_handles: bool
    ) -> None:
        if self._importing_suite:
            self._codec.mark()
        elif not keep_handles:
            self._codec.forget()
        self._importing_suite = not exercise
        self._raised.clear()
        self._unbound.clear()
        self._surroundings.close()
        if echo or self._echo or exercise != self._exercise:
            self._listen(echo)
        self._exercise, self._always_echo = exercise, echo
        self._loader.exercise = exercise
        while self._replaced:
            names, name, original = self._replaced.pop()
            names[name] = original
        for name in stand_ins:
            for module in self._loader.modules:
                if name in vars(module) or module in self._loader.graded.values():
                    self._replaced.append((vars(module), name, self._lookup(name)))
                    vars(module)[name] = Remote(name, "function", self._ask)
        self._rules.begin_check(exercise)

    def _perform_all(self, requests: list[bytes]) -> None:
        self._held = []
        for request in requests:
            if self._held is not None and isinstance(it := decode(request, self._codec), Request):
                self._perform(it)
        if self._held:
            self._flush()

    def _perform(self, request: Request) -> None:
        operation, args, kwargs, _, labels = request
        parts, given, value, failure = Parts(answering=True), [*args, *kwargs.values()], None, None
        try:
            before = {}
            if labels:
                given, count = list(parts.join(tuple(given), labels)), len(args)
                args, kwargs = given[:count], dict(zip(kwargs, given[count:], strict=True))
                before = {place: self._state(given[place]) for place in labels[1]}
            self._rules.calling(args[0] if args else None)
            try:
                value = self._operations[operation](*args, **kwargs)
            except BaseException as error:
                failure = error
            changed = {i: given[i] for i in before if self._state(given[i]) != before[i]}
            labels = parts.label_if_shared(changed, value)
            if failure is None:
                self._send(Returned(value, changed, labels=labels))
            else:
                self._send_failure(failure, changed, labels)
        except CannotCross as error:
            self._send(Refused(str(error)))

    def _state(self, value: Any) -> Any:
        """What tells whether an argument has changed."""
        if type(value) is np.ndarray and not value.dtype.hasobject:
            return value.shape, value.tobytes()
        return self._codec.encode(value)

    def _send_failure(self, error: BaseException, changed: dict[int, Any], labels: Any) -> None:
        stack = list(traceback.walk_tb(error.__traceback__))
        about = isinstance(error, NameError | ImportError | AttributeError)
        name = str(getattr(error, "name", "") or "") if about else ""
        self._send(threw(error)._replace(changed=changed, labels=labels), stack, name)

    def _ask(self, operation: str, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        stack = reversed(list(traceback.walk_stack(None))) if operation == "typed" else ()
        with self._turn:  # The student's code may use threads.
            self._send(Request(operation, list(args), kwargs), stack)
            return self._await_answer()

    def _typed(self, method: str, argument: Any) -> Any:
        if self._exercise is None:
            raise EOFError("input() was called, and nobody is there to type")
        return self._ask("typed", (method, argument), {})

    def _send(
        self, message: Message | bytes, stack: Iterable[tuple[FrameType, int]] = (), name: str = ""
    ) -> None:
        body = message if isinstance(message, bytes) else encode(message, self._codec)
        printed = self._console.drain()
        if self._echo and printed and isinstance(message, Request | Returned | Threw):
            body = encode(message._replace(printed=printed), self._codec)
        places = self._loader.places(stack)
        side = (
            encode(Aside("".join(printed), places[-3:], name)) if printed or places or name else b""
        )
        if self._held is not None and type(message) is Returned:
            self._held.append(frames.pack(body, side))
        else:
            self._flush(frames.pack(body, side))

    def _flush(self, last: bytes = b"") -> None:
        held, self._held = self._held or [], None
        frames.write(self._replies, b"".join([*held, last]))


class _Undefined:
    """What a name that cannot be found stands for, until it is used."""

    def __init__(self, error: Exception) -> None:
        self._error = error

    def __call__(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise self._error

    # Or two missing constants would pass a test that they differ.
    __eq__ = __hash__ = __call__
