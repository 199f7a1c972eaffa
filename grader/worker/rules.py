"""Hold each exercise to its rules: `forbid` by what its code calls, and `loops` by its text."""

import ast
import os
import sys
import threading
import traceback
from collections.abc import Callable, Iterator
from functools import cache, partial
from types import FunctionType
from typing import Any

from grader.protocol.messages import Breaches, Flaw, Place
from grader.sandbox.settings import Rule, Settings
from grader.source.names import module_name
from grader.worker.loader import Loader
from grader.worker.reach import Program, Unit
from grader.worker.twin import trap
from grader.worker.watched import OWN_PACKAGES, Guards, prefixes

_LOOPS = (ast.For, ast.While, ast.ListComp, ast.SetComp, ast.DictComp, ast.GeneratorExp)
# With these, code could take the guards away or reach behind them.
_TAMPERING = (*OWN_PACKAGES, "gc.get_objects", "gc.get_referrers", "gc.get_referents")
_PRYING = ("__globals__", "__getattribute__", "getattr_static")
_A_WAY_ROUND = "{}, which is a way round the rules"
_MOST_EARLY_CALLS = 200


def breach_of(rule: Rule, name: str) -> str | None:
    """How to describe a use of `name`, if it breaks the rule."""
    for each in prefixes(name):
        if each in rule.allow:
            return None
        if each in rule.forbid:
            return name
        if each in _TAMPERING and rule.forbid:
            return _A_WAY_ROUND.format(name)
    return None


class RuleWatch:
    """Made in the workers' parent. It tells of a breach before the forbidden call is made."""

    def __init__(
        self, settings: Settings, loader: Loader, send: Callable[[Breaches], None]
    ) -> None:
        self._settings, self._loader, self._send = settings, loader, send
        self._folder = os.path.join(os.getcwd(), "")
        self._exercise = ""
        self._rule: Rule | None = None
        self._loading, self._excused = True, False
        self._early_calls: dict[tuple[str, tuple[Place, ...]], None] = {}
        self._undo: list[Callable[[], None]] = []
        names = {name for rule in settings.rules.values() for name in rule.forbid}
        given = [module_name(file) for file in settings.given if file.endswith(".py")]
        # A helper that the course gives may be named with or without its module.
        self._helpers = {f"{it}.{name}": name for it in given for name in names if "." not in name}
        self._guards = Guards(
            {*names, *self._helpers, *_TAMPERING}, self._report, cache(self._is_own)
        )
        if names:
            self._guards.install()

    def begin_load(self) -> None:
        if not self._loader.sources:
            self._loader.builtins = self._guards.guard_builtins()
        self._exercise, self._loading = "", True
        self._enforce(None, lambda name: True)

    def begin_check(self, exercise: str) -> None:
        self._excused = False
        if exercise == self._exercise or not self._settings.rules:
            return
        for module in self._loader.modules if self._loading else ():
            self._guards.switch_classes_in(vars(module))
        rule = self._settings.rules.get(exercise)
        self._exercise, self._loading = exercise, False
        self._enforce(
            rule, lambda name: bool(rule and breach_of(rule, self._helpers.get(name, name)))
        )
        if rule:
            self._trap_own_functions(rule)
            for flaw in self._read(rule):
                self._exercise, self._rule = "", None  # It is told again at the next check.
                return self._send(Breaches({exercise: flaw}))

    def calling(self, target: Any) -> None:
        """A check may call another exercise, to compare. That one is not held to these rules."""
        if self._rule:
            if target is self._lookup(self._exercise):
                self._excused = False
            elif any(target is self._lookup(name) for name in self._settings.exercises):
                self._excused = True

    def _lookup(self, name: str) -> Any:
        return self._loader.namespace(name).get(name)

    def _enforce(self, rule: Rule | None, in_force: Callable[[str], bool]) -> None:
        self._rule = rule
        self._guards.enforce(in_force)
        while self._undo:
            self._undo.pop()()

    def _trap_own_functions(self, rule: Rule) -> None:
        """The other exercises that the rule names."""
        for name in rule.forbid:
            stem, _, last = name.rpartition(".")
            own_module = f"{stem.replace('.', '/')}.py" in self._settings.modules
            if last in self._settings.exercises and (name == last or own_module):
                values = [self._lookup(last), *(vars(it).get(last) for it in self._loader.modules)]
                for function in {it for value in values for it in _functions(value)}:
                    # In `other = mine`, the function is this exercise's own.
                    if function.__code__.co_name != self._exercise:
                        self._undo.append(trap(function, partial(self._report, name)))

    def _is_own(self, file: str) -> bool:
        """Whether code is the student's: from their files, or from a string that was run."""
        file = file.removeprefix(self._folder)
        return not (os.path.isabs(file) or file in self._settings.given or file[:7] == "<frozen")

    def _report(self, name: str) -> None:
        name = self._helpers.get(name, name)
        if not self._loading:
            if self._rule and not self._excused and breach_of(self._rule, name):
                self._excused = True  # Once is enough.
                self._tell(name, {self._exercise: self._rule})
        elif any(each in _TAMPERING for each in prefixes(name)):
            self._tell(name, self._settings.rules)
        elif len(self._early_calls) < _MOST_EARLY_CALLS:
            self._early_calls[name, self._stack()] = None

    def _tell(self, name: str, rules: dict[str, Rule]) -> None:
        (place,) = self._stack()[:1] or [self._mention(name)]
        found = {exercise: breach_of(rule, name) for exercise, rule in rules.items()}
        self._send(Breaches({it: Flaw(place, what) for it, what in found.items() if what}))

    def _stack(self) -> tuple[Place, ...]:
        """The student's running lines, innermost first: in this thread, then in the main one."""
        frames = [sys._getframe()]
        if (main := threading.main_thread().ident) != threading.get_ident():
            frames.append(sys._current_frames()[main or 0])
        return tuple(it for top in frames for it in self._loader.places(traceback.walk_stack(top)))

    def _mention(self, name: str) -> Place:
        for file, text in self._loader.sources.items():
            if (at := text.rfind(name.rpartition(".")[2])) >= 0:
                return Place(file, text.count("\n", 0, at) + 1)
        return Place(next(iter(self._loader.sources)), 1)

    def _read(self, rule: Rule) -> Iterator[Flaw]:
        """The breaches that show in the text, or that happened while it was loaded."""
        early = [(name, stack) for name, stack in self._early_calls if breach_of(rule, name)]
        prying = rule.forbid and any(
            n in text for text in self._loader.sources.values() for n in _PRYING
        )
        if rule.loops and not early and not prying:
            return
        program = Program(self._loader.sources, self._loader.graded)
        for unit in program.reached(self._exercise, rule.builds_on)[0] if not rule.loops else ():
            for node in ast.walk(unit.node):
                if isinstance(node, _LOOPS):
                    yield Flaw(Place(unit.file, node.lineno), "a Python loop")
        units, read = program.reached(self._exercise)
        for unit in units if prying else ():
            yield from _prying(unit)
        for name, stack in early:
            if _kept_for_later(program, name, stack, units, read):
                yield Flaw(stack[0], breach_of(rule, name) or name)


def _kept_for_later(
    program: Program, name: str, stack: tuple[Place, ...], units: list[Unit], read: set[str]
) -> bool:
    """Whether the exercise uses what a top-level call gave. A trial run in a notebook is fine."""
    for place in stack:
        for unit in program.at(place.file, place.line):
            if place.function != "<module>":
                if unit.changes() & read:
                    return True
            elif unit in units:
                imported = unit.node.names[0].name if isinstance(unit.node, ast.ImportFrom) else ""
                if name.endswith(imported):
                    return True
        if place.function == "<module>":
            break
    return False


def _prying(unit: Unit) -> Iterator[Flaw]:
    nodes = list(ast.walk(unit.node))
    defined = {node.name for node in nodes if isinstance(node, ast.FunctionDef)}
    for node in nodes:
        if isinstance(node, ast.Attribute) and node.attr in _PRYING:
            if not defined & {"__getattribute__", "__getattr__"}:
                yield Flaw(Place(unit.file, node.lineno), _A_WAY_ROUND.format(node.attr))


def _functions(value: Any) -> Iterator[FunctionType]:
    """What runs when `value` is called. A decorator's wrapper may serve other functions too."""
    for _ in range(20):
        value = getattr(value, "__dict__", {}).get("__wrapped__", value)
    for each in vars(value).values() if isinstance(value, type) else [value]:
        if type(each) is FunctionType:
            yield each
