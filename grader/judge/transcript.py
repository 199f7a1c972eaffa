"""What a check did with the student's code, as Python that the student could type."""

import re
import shlex
from itertools import groupby
from typing import Any

from grader.checks.show import show
from grader.judge.answers import Effects, Step, heard, request
from grader.judge.verdict import Verdict
from grader.protocol.handles import OPERATORS, Remote
from grader.results import Outcome
from grader.text import shorten

_FIRST_LINES, _LAST_LINES, _WIDTH = 2, 8, 88
_NEXT = re.compile(r"^next\([^\n]*?\) gave ")
_FORMS = {
    **{name: f"{{0}} {sign} {{1}}" for name, sign in OPERATORS.items()},
    **{f"i{name}": f"{{0}} {sign}= {{1}}" for name, sign in OPERATORS.items()},
    **{"eq": "{0} == {1}", "lt": "{0} < {1}", "le": "{0} <= {1}"},
    **{"gt": "{0} > {1}", "ge": "{0} >= {1}", "neg": "-{0}", "contains": "{1} in {0}"},
    **{"getitem": "{0}[{1}]", "setitem": "{0}[{1}] = {2}", "delitem": "del {0}[{1}]"},
    **{"getattr": "{0}.{1}", "setattr": "{0}.{1} = {2}", "delattr": "del {0}.{1}"},
    **{"instancecheck": "isinstance({1}, {0})", "subclasscheck": "issubclass({1}, {0})"},
    **{"enter": "{0}.__enter__()", "exit": "{0}.__exit__({1}, ...)", "raised": "error.{1}"},
    **{"get": "{0}", "await": "await {0}", "names": "dir()"},
}
_UNNAMED = "<your object>"
_STATEMENTS = ("setattr", "delattr", "setitem", "delitem")
_TAKE_A_NAME = ("getattr", "setattr", "delattr", "raised")


def transcript(verdict: Verdict, parameters: dict[str, tuple[str, ...]]) -> list[str]:
    steps = verdict.decisive
    # A check may try several cases. Those before the last matter only if it uses their objects.
    start = max((index for index, step in enumerate(steps) if step.standalone), default=0)
    lines = _Writer(verdict, parameters).lines(steps[start:])
    if start and any(_UNNAMED in line for line in lines):
        lines = _Writer(verdict, parameters).lines(steps)
    if len(lines) > _FIRST_LINES + _LAST_LINES + 1:
        lines[_FIRST_LINES:-_LAST_LINES] = ["  ..."]
    return lines


class _Writer:
    def __init__(self, verdict: Verdict, parameters: dict[str, tuple[str, ...]]) -> None:
        self._handed, self._parameters = verdict.handed, parameters
        self._wrong = verdict.outcome is Outcome.WRONG
        self._names = {number: name[1:] for number, name in verdict.names.items()}

    def lines(self, steps: list[Step]) -> list[str]:
        gap = "\n  " if len(steps) == 1 else " "
        found = [self._line(step, step is steps[-1], gap) for step in steps]
        lines = []
        for start, group in groupby(filter(None, found), _NEXT.findall):
            if start:
                items = ", ".join(line.removeprefix(start[0]) for line in group)
                lines.append(shorten(f"  {start[0]}{items}", 2 * _WIDTH))
            else:
                lines += [f"  {line}" for line in group]
        return lines

    def _line(self, step: Step, last: bool, gap: str) -> str | None:
        operation, args, kwargs = request(step, self._handed)
        parameters = self._parameters.get(step.label, ())
        code = self._code(operation, args, kwargs, parameters)
        kind, value = heard(step.reply)
        if step.label == "run_script" and kind == "return":
            return _program(args[1:], value)
        if operation == "hash" and kind == "return" and not last:
            return None
        if kind == "object" and not value._kind:  # One of the check's own, handed back.
            own = dict(enumerate(self._handed)).get(value._reference, value)
            return f"{code}{gap}gave {show(own)}"
        if kind == "object" and not last:
            if operation in ("get", "getattr", "iter") and len(code) < _WIDTH // 2:
                self._names.setdefault(value._reference, code)
                return None  # The line that uses it says it all.
            if value._reference not in self._names:
                return f"{self._new_name(value)} = {code}"
        if kind == "raise" and not last:
            return f"{code} raised {value[0]}"
        if kind == "raise" and self._wrong:  # Otherwise the verdict's own message says so.
            return f"{code} raised {value[0]}: {shorten(value[1], _WIDTH)}".removesuffix(": ")
        if isinstance(value, Effects):
            effects = [_effect(key, each, parameters) for key, each in value.items()]
            return f"{code}{gap}{' and '.join(effects)}"
        if kind == "return" and operation in _STATEMENTS:
            return code
        if kind in ("return", "object") and (value is not None or last or operation != "call"):
            for index, item in enumerate(value if isinstance(value, list | tuple) else ()):
                if isinstance(item, Remote) and item._kind:
                    self._names.setdefault(item._reference, f"result[{index}]")
            return f"{code}{gap}gave {self._show(value)}"
        return code

    def _new_name(self, value: Remote) -> str:
        stem = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", value._kind).lower()
        taken = {*self._names.values(), *self._parameters}
        names = (f"{stem}{number if number > 1 else ''}" for number in range(1, len(taken) + 2))
        self._names[value._reference] = name = next(it for it in names if it not in taken)
        return name

    def _show(self, value: Any) -> str:
        if not isinstance(value, Remote):
            return show(value).replace("< object>", _UNNAMED)
        if isinstance(value._reference, str):
            return value._reference.rpartition(":")[2]
        return self._names.get(value._reference, show(value) if value._kind else _UNNAMED)

    def _code(
        self, operation: str, args: list[Any], kwargs: dict[str, Any], parameters: tuple[str, ...]
    ) -> str:
        values = [self._show(value) for value in args]
        if operation in _TAKE_A_NAME:
            values[1] = args[1]
        if operation in _FORMS:
            return _FORMS[operation].format(*values)
        if operation != "call":
            return f"{operation}({', '.join(values)})"
        named = [f"{name}={value}" for name, value in zip(parameters, values[1:], strict=False)]
        named += values[1 + len(named) :] + [f"{k}={self._show(v)}" for k, v in kwargs.items()]
        opening = f"{values[0]}("
        long = len(opening) + sum(len(text) + 2 for text in named) > _WIDTH
        return opening + (",\n  " + " " * len(opening) if long else ", ").join(named) + ")"


def _program(args: list[Any], result: Any) -> str:
    """A script's run, as in a terminal."""
    typed = f", given {show(args[1])}" if args[1] else ""
    status, out, err = result if type(result) is tuple and len(result) == 3 else (result, "", "")
    ending = "".join(f"\n  {shorten(line, _WIDTH)}" for line in str(err).splitlines()[-3:])
    command = shlex.join(["python", *args[0]])
    return f"{command}{typed}\n  printed {show(out)}, and ended with status {show(status)}{ending}"


def _effect(key: Any, value: Any, parameters: tuple[str, ...]) -> str:
    if key == "printed":
        return f"printed {show(value)}"
    name = dict(enumerate(parameters, 1)).get(key, f"argument {show(key)}")
    return f"left {name} as {show(value)}"
