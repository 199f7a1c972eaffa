"""Calls on plain data, taken out of their checks so that each can be asked and judged alone."""

import ast
import inspect
import textwrap
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import islice
from typing import Any

import numpy as np

from grader.checks.agreement import oddness
from grader.checks.compare import as_array, expect
from grader.judge.answers import ENDLESS, NOTHING, Response, Step, heard, request
from grader.judge.causes.features import is_simple
from grader.judge.causes.lab import Lab, Run
from grader.protocol.codec import PLAIN, CannotCross
from grader.protocol.handles import HandleCodec, Remote
from grader.protocol.messages import Request, Returned, encode

_ROUGHLY = 0.01


@dataclass(eq=False)
class Call:
    """One call of a function by name, with the student's reply and whether that is right."""

    step: Step
    name: str
    args: list[Any]
    kwargs: dict[str, Any]
    run: Run | None = None
    """With `earlier`: the check that can judge a reply. An invented call has none."""
    earlier: tuple[Step, ...] = ()
    right: Response = NOTHING
    """The solution's answer, where there is a solution."""
    exact: bool = False
    """No other answer is right."""
    fresh: bool = False
    """It does not score."""
    passed: bool = False
    _marks: dict[bytes, float] = field(default_factory=dict)

    @classmethod
    def of(cls, step: Step, **fields: Any) -> "Call | None":
        if step.standalone:
            with suppress(CannotCross, IndexError):
                _, (function, *args), kwargs = request(step, [])
                made = cls(step, function._reference, args, kwargs, **fields)
                return made if made.asked else None
        return None

    @cached_property
    def asked(self) -> tuple[str, bytes]:
        return self.name, PLAIN.encode([self.args, self.kwargs])

    @cached_property
    def plainness(self) -> tuple[int, int]:
        return oddness([*self.args, *self.kwargs.values()]), self.step.size

    @cached_property
    def answer(self) -> Response:
        return heard(self.step.reply) if self.step.reply else ENDLESS

    def accepts(self, lab: Lab, value: Any) -> bool:
        with suppress(CannotCross):
            return self.mark(lab, encode(Returned(value))) == 1
        return False

    def mark(self, lab: Lab, reply: bytes, lines_met: int = 0) -> float:
        """1 for a right reply. Less for a wrong one, but the more the nearer it is."""
        if reply not in self._marks:
            self._marks[reply] = self._judge(lab, reply) if reply else -1
        mark = self._marks[reply]
        # Of two crashes, the later is the better.
        return max(mark, 0) if mark else min(0.01 * (lines_met + 1), 0.15)

    def _judge(self, lab: Lab, reply: bytes) -> float:
        if self.passed and reply == self.step.reply:
            return 1
        (kind, got), (right_kind, right) = heard(reply), self.right
        known = right_kind == "return"
        if known and kind != "return":
            return 0
        if not self.exact or alike(got, right):
            steps = [*self.earlier, self.step._replace(reply=reply)]
            if lab.accepts(self.run, steps) if self.run else _same_type(got, right):
                return 1
        if kind != "return":
            return 0
        return 0.2 if got is None else 0.3 + 0.5 * (_likeness(got, right) if known else 0)


def call_by_name(name: str, args: list[Any]) -> Step:
    """The step that a check would take, to make this call."""
    unused: Any = None
    asked = Request("call", [Remote(name, "function", unused), *args], {})
    return Step(name.rpartition(":")[2], encode(asked, HandleCodec(unused, unused)), b"", True)


def _same_type(got: Any, right: Any) -> bool:
    return type(got) is type(right) or not isinstance(right, list | tuple)


def alike(got: Any, right: Any, rtol: float = _ROUGHLY) -> bool:
    if type(right) in (int, str) and type(got) is type(right):
        return bool(got == right)
    if type(got) is type(right) is list and len(got) != len(right):
        return False
    try:
        expect(got, right, rtol=rtol, atol=rtol / 1e4)
    except Exception:
        return False
    return True


def _likeness(got: Any, right: Any) -> float:
    """From 0 to 1."""
    if isinstance(right, list | tuple) and isinstance(got, list | tuple):
        if not (right and got):
            return 0.2
        pairs = [_likeness(*pair) for pair in zip(got[:8], right[:8], strict=False)]
        sizes = min(len(got), len(right)) / max(len(got), len(right))
        return 0.2 + 0.3 * sizes + 0.5 * sum(pairs) / len(pairs)
    if type(got) is type(right) in (int, str, bool):
        return 1 if got == right else 0.3
    mine, wanted = as_array(got), as_array(right)
    if mine is None or wanted is None or mine.shape != wanted.shape or not wanted.size:
        return 0.1 * (type(got) is type(right))
    with np.errstate(all="ignore"):
        gap = abs(mine + 0.0 - wanted).sum() / (abs(wanted + 0.0).sum() + 1e-9)
    return 0.3 + 0.7 / (1 + 3 * float(gap)) if np.isfinite(gap) else 0.1


def states_the_answer(run: Run, right: Any) -> bool:
    """Whether the check wants just the solution's answer: it compares with it, or spells it out."""
    item = run.case.item
    fixtures, function = item.fixturenames, item.function
    if "agree" in fixtures or ("solution" in fixtures and is_simple(right)):
        return True
    names = getattr(getattr(function, "__code__", None), "co_names", ())
    tables = [getattr(function, "__globals__", {}).get(name) for name in names]
    given = getattr(getattr(item, "callspec", None), "params", {})
    values = (*_literals(function), *_inside(given, 3), *_inside(tables, 3))
    return any(
        alike(it, right, 1e-6) if type(it) is type(right) else _spells(it, right) for it in values
    )


def _inside(value: Any, depth: int) -> Iterator[Any]:
    yield value
    if depth and isinstance(value, dict | list | tuple):
        for item in islice(value.values() if isinstance(value, dict) else value, 200):
            yield from _inside(item, depth - 1)


def _spells(text: Any, value: Any) -> bool:
    return type(text) is str and text.replace(" ", "").strip() == repr(value).replace(" ", "")


@cache
def _literals(function: Any) -> list[Any]:
    found = []
    with suppress(OSError, TypeError, SyntaxError):
        for node in ast.walk(ast.parse(textwrap.dedent(inspect.getsource(function)))):
            if isinstance(node, ast.expr):
                with suppress(ValueError, TypeError):
                    found.append(ast.literal_eval(node))
    return found
