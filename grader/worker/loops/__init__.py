"""End a loop early, but only on proof that it can never finish.

A timer looks at the running code every few milliseconds of CPU time. If one request is still
running, in a loop of the student's, it waits for the top of that loop and tries for a proof.
"""

import _thread
import ast
import ctypes
import io
import signal
import sys
import threading
import time
import traceback
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from inspect import CO_OPTIMIZED
from itertools import islice
from types import CodeType, FrameType
from typing import Any

import numpy as np

from grader.sandbox.process import PROVING_SHARE
from grader.source import bytecode, scan
from grader.worker.loops.bounds import Undecided
from grader.worker.loops.proof import Loop, Proof, may_be_endless, prove
from grader.worker.loops.pure import add_print, summary

Stack = list[tuple[FrameType, int]]
_TICK, _SHORTEST_TRY, _OVERRUN = 0.004, 0.002, 0.012
_GRACE = 1.5 * _TICK  # So a request is examined at its third tick.
_DEEPEST = 20
_OUR_PRINTS = ("builtins", "grader.worker.console")
_SEEING_LOCALS = {"locals", "vars", "exec", "eval"}


def stack_of(frame: FrameType | None) -> Stack:
    """Each running frame and its line, outermost first."""
    frames = [each for each, _ in traceback.walk_stack(frame)] if frame else []
    return [(each, _line(each)) for each in reversed(frames)]


def _line(frame: FrameType) -> int:
    """The jump that closes a loop may have no line, and it is where signals are often handled."""
    code = frame.f_code
    earlier = (line for start, _, line in code.co_lines() if line and start <= frame.f_lasti)
    return frame.f_lineno or [code.co_firstlineno, *earlier][-1]


class LoopWatch:
    """On finding an endless loop, calls `stop` with the stack and the proof in words."""

    def __init__(
        self, sources: Callable[[], Mapping[str, str]], stop: Callable[[Stack, str], None]
    ) -> None:
        self._sources, self._stop = sources, stop
        self._loops: dict[CodeType, list[tuple[Loop, int]]] = {}
        self._awaited: dict[tuple[FrameType, int], Loop] = {}
        self._passed: set[tuple[FrameType, int]] = set()
        self._traced: list[FrameType] = []
        self._next_try = self._began = self._deadline = self._seconds = 0.0
        self._signal = getattr(signal, "SIGVTALRM", signal.SIGTERM)
        self._busy: threading.Event | None = None
        self._busy_since, self._looking = 0.0, False
        signal.signal(self._signal, self._tick)

    def start(self) -> None:
        """In the worker, once its own threads are running."""
        if hasattr(signal, "setitimer"):
            signal.setitimer(signal.ITIMER_VIRTUAL, _TICK, _TICK)
        else:
            self._busy = threading.Event()
            threading.Thread(target=self._keep_time, args=[self._busy], daemon=True).start()
        self._threads = _thread._count()

    def resting(self, wait: Callable[[], Any]) -> Any:
        """Wait for the next request. What was running has ended, or at least needs the judge."""
        self._busy_since = 0.0
        if not self._busy:
            return wait()
        self._busy.clear()
        try:
            return wait()
        finally:
            self._busy.set()

    def _keep_time(self, busy: threading.Event) -> None:
        while busy.wait():
            time.sleep(_TICK)
            _thread.interrupt_main(self._signal)

    def _tick(self, _: int, frame: FrameType | None) -> None:
        # Such as a RecursionError, which the student's code must not get.
        with suppress(Exception):
            now = time.process_time()
            if self._looking:
                return  # A signal can interrupt its own handler.
            if self._traced and now > self._deadline:
                running = [each.f_code for each, _ in traceback.walk_stack(frame)]
                if prove.__code__ in running:
                    raise Undecided
                if self._visit.__code__ not in running:
                    self._finish()
            elif not self._busy_since:
                self._busy_since = now
            elif (
                not self._traced and now > max(self._next_try, self._busy_since + _GRACE) and frame
            ):
                try:
                    self._looking = True
                    self._look(frame, now)
                finally:
                    self._looking = False

    def _look(self, top: FrameType, now: float) -> None:
        for frame, _ in islice(traceback.walk_stack(top), _DEEPEST):
            if frame.f_code.co_filename in self._sources():
                for loop, start in self._loops_in(frame.f_code):
                    if loop.lineno <= _line(frame) <= (loop.body[-1].end_lineno or 0):
                        self._awaited[frame, start] = loop
        self._seconds = max(_SHORTEST_TRY, (now - self._busy_since) * PROVING_SHARE / 4)
        if self._awaited and sys.gettrace() is None and self._nothing_else_can_end_it():
            self._traced = list({frame: None for frame, _ in self._awaited})
            self._began, self._deadline = now, time.process_time() + self._seconds
            for (frame, _), loop in self._awaited.items():
                if _is_idle(loop):
                    self._try(loop, frame)
                frame.f_trace = self._visit
                frame.f_trace_opcodes |= loop.body[0].lineno == _header_end(loop)
            sys.settrace(lambda *_: None)
        else:
            self._awaited.clear()

    def _nothing_else_can_end_it(self) -> bool:
        timers = (signal.ITIMER_REAL, signal.ITIMER_PROF) if hasattr(signal, "getitimer") else ()
        return (
            _thread._count() <= self._threads
            and sys.getprofile() is None
            and not any(signal.getitimer(timer)[0] for timer in timers)
            and type(sys.stdout) in (io.TextIOWrapper, io.StringIO)
            and not sys.stdout.closed
            and set(np.geterr().values()) <= {"warn", "ignore"}
            and not any(action == "error" for action, *_ in warnings.filters)
        )

    def _visit(self, frame: FrameType, event: str, _: Any) -> Any:
        place = frame, frame.f_lasti
        if place in self._awaited and event == ("opcode" if frame.f_trace_opcodes else "line"):
            # Only a loop that comes round quickly is copied: one slow step could not be cut short.
            if place in self._passed:
                with suppress(Exception, Undecided):
                    self._try(self._awaited.pop(place), frame)
            self._passed.add(place)
        if event == "return" or not self._awaited:
            self._finish()

    def _finish(self) -> None:
        sys.settrace(None)
        for frame in self._traced:
            frame.f_trace, frame.f_trace_opcodes = None, False
        now = time.process_time()
        self._next_try = now + (now - self._began) * 2 / PROVING_SHARE
        self._traced, self._awaited, self._passed = [], {}, set()

    def _try(self, loop: Loop, frame: FrameType) -> None:
        if "print" in frame.f_builtins and getattr(print, "__module__", "") in _OUR_PRINTS:
            add_print(print)
        values = _variables(frame)
        self._deadline = time.process_time() + self._seconds + _OVERRUN
        with np.errstate(all="ignore"):
            proof = prove(loop, frame, values, self._seconds)
        text = self._sources()[frame.f_code.co_filename]
        if not proof or not _is_compiled_from(frame.f_code, text):
            return
        stack = [*stack_of(frame)[:-1], (frame, loop.lineno)]
        own = [each.f_code for each, _ in stack if each.f_code.co_filename in self._sources()]
        # What grows for ever ends in a MemoryError, which the student's code may be waiting for.
        if not (proof.drifting and any("PUSH_EXC_INFO" in summary(it).operations for it in own)):
            self._stop(stack, _in_words(proof, text, loop.lineno))

    def _loops_in(self, code: CodeType) -> list[tuple[Loop, int]]:
        """The loops that might be endless, each with the offset at which its body starts."""
        if code not in self._loops:
            self._loops[code] = []
            jumps_back = any("BACKWARD" in name for name in summary(code).operations)
            scoped = code.co_flags & CO_OPTIMIZED or code.co_name == "<module>"
            if jumps_back and scoped and _SEEING_LOCALS.isdisjoint(code.co_names):
                tree = _statement(code, self._sources()[code.co_filename])
                loops = [it for it in ast.walk(tree) if isinstance(it, ast.While | ast.For)]
                self._loops[code] = [
                    (loop, start)
                    for loop in filter(may_be_endless, loops)
                    for start in islice(_body_offsets(code, loop), 1)
                ]
        return self._loops[code]


def _statement(code: CodeType, text: str) -> ast.Module:
    """The top-level statement that holds this code."""
    line = max(line or 0 for *_, line in code.co_lines()) - 1
    span = next(it for it in scan.statements(scan.mask(text)) if line < it.lines.stop)
    return ast.parse("\n" * span.top + "\n".join(text.split("\n")[span.top : span.lines.stop]))


def _header_end(loop: Loop) -> int | None:
    return (loop.test if isinstance(loop, ast.While) else loop.iter).end_lineno


def _is_idle(loop: Loop) -> bool:
    """`while True: pass` has no state, and may have no instruction at which to wait."""
    constant = isinstance(loop, ast.While) and isinstance(loop.test, ast.Constant)
    return constant and all(isinstance(each, ast.Pass) for each in loop.body)


def _body_offsets(code: CodeType, loop: Loop) -> Iterator[int]:
    first = loop if _is_idle(loop) else loop.body[0]
    start = first.lineno, first.col_offset
    end = first.end_lineno or 0, first.end_col_offset or 0
    for index, (line, last, column, last_column) in enumerate(code.co_positions()):
        if line and column is not None and start <= (line, column) and (last, last_column) <= end:
            yield 2 * index


def _is_compiled_from(code: CodeType, text: str) -> bool:
    """The proof is about the text, and the code that runs may have been mended or edited."""
    made = bytecode.nested(compile(_statement(code, text), "", "exec", dont_inherit=True))
    return any(_steps(each) == _steps(code) for each in made if each.co_name == code.co_name)


def _steps(code: CodeType) -> list[Any]:
    if not code.co_flags & CO_OPTIMIZED and code.co_name != "<module>":
        return []  # The body of a class holds its own line number, and no copy runs it.
    return [
        code.co_code,
        code.co_names,
        code.co_varnames,
        [_steps(it) if type(it) is CodeType else repr(it) for it in code.co_consts],
    ]


def _variables(frame: FrameType) -> dict[str, Any]:
    if not frame.f_code.co_flags & CO_OPTIMIZED:
        return {}
    values = dict(snapshot := frame.f_locals)
    if sys.version_info < (3, 13):
        # Left in the frame, the snapshot would keep a file open after its name is used again.
        ctypes.pythonapi.PyFrame_LocalsToFast(ctypes.py_object(frame), 0)
        snapshot.clear()
    return values


def _in_words(proof: Proof, text: str, line: int) -> str:
    line = scan.cell_place(text, line)[1]
    words = f"is in an endless loop, which no time limit would let finish: line {line} comes round"
    words += f" again with {', '.join(proof.same)}" if proof.same else " again"
    if proof.drifting:
        return f"{words}, and the change in {' and '.join(proof.drifting)} can never end it"
    return f"{words}, and nothing has changed"
