"""What a check changes around itself: patches, seeds, streams, the folder and the environment.

Under pytest the student's code would meet these in the same process. Here they are noticed before
each request, and sent to the worker.
"""

import builtins
import logging
import os
import random
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache, wraps
from operator import is_
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
import pytest

from grader.judge import guard
from grader.judge.channel import Channel
from grader.judge.job import Job
from grader.protocol.messages import Message, Patch, Request, Surround

# What these hold is pytest's or the judge's own business, or crosses in another way.
_UNWATCHED = ("grader", "pytest", "_pytest", "unittest", "warnings", "tempfile")
_UNWATCHED_NAMES = frozenset(
    "stdin stdout stderr input last_type last_value last_traceback last_exc path meta_path "
    "excepthook environ".split()
)
_PYTESTS_OWN = dict.fromkeys(["PYTEST_CURRENT_TEST", b"PYTEST_CURRENT_TEST"])
_ABSENT = object()
_seeded: set[ModuleType] = set()
_patched: list[Any] = []


class _Change(NamedTuple):
    target: Any
    name: str
    was: Any
    now: Any


class Surroundings:
    """Watches the libraries that a suite uses, from the start of each case."""

    def __init__(self, job: Job) -> None:
        self._job = job
        self._watched: dict[int, tuple[Any, dict[str, Any]]] = {}
        self._changes: list[_Change] = []
        self._environment = dict(os.environ)
        self._last_environment: tuple[dict[Any, Any], dict[str, str | None]] = {}, {}
        self._replies: list[bytes] | None = None
        self._logs = job.mentions("caplog") or job.mentions("assertLogs")
        _notice_seeds()
        _notice_patches(job.mentions("mock"))
        self.watch([builtins, sys])
        self.begin()

    def watch(self, targets: Iterable[Any]) -> None:
        for target in targets:
            if id(target) not in self._watched and self._is_a_librarys(target):
                self._watched[id(target)] = target, dict(vars(target))

    def begin(self, replies: list[bytes] | None = None) -> None:
        """A case starts. The worker's replies are added to `replies`, if that is given."""
        if not self._changes:
            self._watched = {key: (it, dict(vars(it))) for key, (it, _) in self._watched.items()}
        self._replies, self._folder = replies, os.getcwd()
        self._streams, self._filters = (sys.stdout, sys.stderr), warnings.filters
        self._sent: list[Any] = [[], False, "", {}, None, None]
        _seeded.clear()
        _patched[:] = [self.watch]

    def listen_from_here(self) -> None:
        """pytest has put its own capture in place, which is no change of the check's."""
        self._streams = sys.stdout, sys.stderr

    @property
    def seeded(self) -> bool:
        return bool(_seeded)

    @property
    def changed(self) -> bool:
        """Whether the checks have left something in place."""
        return bool(self._find_changes() or self._environment_changes())

    def restore(self) -> None:
        for change in self._find_changes():
            _put(change.target, change.name, change.was)
        for name in self._environment_changes():
            os.environ.pop(name, None)
        os.environ.update(self._environment)
        self._changes = []

    def news(self, channel: Channel) -> list[Message]:
        """What the worker must be told before the next request."""
        changes = self._find_changes()
        wanted: list[Any] = [
            [(id(it.target), it.name, id(it.now), _listing(it.now)) for it in changes],
            (sys.stdout, sys.stderr) != self._streams,
            "" if (folder := os.getcwd()) == self._folder else folder,
            self._environment_changes(),
            _warn if warnings.filters is not self._filters else None,
            _log if self._logs else None,
        ]
        news: list[Message] = []
        if wanted != self._sent:
            self._sent = wanted
            patches = [
                Patch(_owner(it.target), it.name, [it.now] * (it.now is not _ABSENT))
                for it in changes
            ]
            news.append(Surround(patches, *wanted[1:]))
        if random in _seeded:
            news.append(_call(channel, "random:setstate", random.getstate()))
        if np.random in _seeded:
            news.append(_call(channel, "numpy.random:set_state", np.random.get_state()))
        _seeded.clear()
        return news

    def note_reply(self, reply: bytes) -> None:
        if self._replies is not None:
            self._replies.append(reply)

    def lifted(self) -> AbstractContextManager[None]:
        """While the judge waits for a worker, it needs the real `open` and the real clock."""
        return self._lifting() if self._changes or self._replies is not None else nullcontext()

    @contextmanager
    def _lifting(self) -> Iterator[None]:
        for change in self._changes:
            _put(change.target, change.name, change.was)
        try:
            with guard.handing_over():
                yield
        finally:
            for change in self._changes:
                _put(change.target, change.name, change.now)

    def _find_changes(self) -> list[_Change]:
        self._changes = []
        for target, was in self._watched.values():
            now = vars(target)
            if len(now) == len(was) and all(map(is_, now.values(), was.values())):
                continue
            self._changes += [
                _Change(target, name, was.get(name, _ABSENT), now.get(name, _ABSENT))
                for name in {**was, **now}
                if now.get(name, _ABSENT) is not was.get(name, _ABSENT)
                and name[0] != "_"
                and name not in _UNWATCHED_NAMES
                # A module gains names by itself, as it imports its parts.
                and (name in was or isinstance(target, type))
            ]
        return self._changes

    def _environment_changes(self) -> dict[str, str | None]:
        # Decoding all of it before each request would take a fifth of a check's time.
        raw = vars(os.environ)["_data"] | _PYTESTS_OWN
        if raw != self._last_environment[0]:
            self._last_environment = raw, self._compare_environment()
        return self._last_environment[1]

    def _compare_environment(self) -> dict[str, str | None]:
        was, now = self._environment, os.environ
        names = {*was, *now} - {*_PYTESTS_OWN}
        return {name: now.get(name) for name in sorted(names) if now.get(name) != was.get(name)}

    def _is_a_librarys(self, target: Any) -> bool:
        """The worker has its own copy of a library, and of a given module."""
        if type(target) is not ModuleType and not issubclass(type(target), type):
            return False
        name = _owner(target).partition(":")[0]
        given = f"{name}.py" in self._job.problem_set.given
        return name.partition(".")[0] not in _UNWATCHED and (given or not self._job.defines(target))


def _owner(target: Any) -> str:
    if isinstance(target, ModuleType):
        return target.__name__
    return f"{target.__module__}:{target.__qualname__}"


def _listing(value: Any) -> list[int]:
    """A check may go on changing the list that it has put in place, as with `sys.argv`."""
    return list(map(id, value)) if type(value) is list else []


def _put(target: Any, name: str, value: Any) -> None:
    if value is _ABSENT:
        delattr(target, name)
    else:
        setattr(target, name, value)


def _call(channel: Channel, function: str, argument: Any) -> Request:
    return Request("call", [channel.function(function), argument], {})


def _warn(category: type[Warning], text: str) -> None:
    warnings.warn(text, category, stacklevel=1)


def _log(name: str, level: int, text: str) -> None:
    logging.getLogger(name or None).log(level, "%s", text)


def _before(owner: Any, name: str, notice: Callable[..., object]) -> None:
    """From now on, tell `notice` of each call of a library's function."""
    original = getattr(owner, name)

    @wraps(original)
    def noticed(*args: Any, **kwargs: Any) -> Any:
        notice(*args)
        return original(*args, **kwargs)

    setattr(owner, name, noticed)


@cache
def _notice_seeds() -> None:
    for module, names in ((random, ("seed", "setstate")), (np.random, ("seed", "set_state"))):
        for name in names:
            _before(module, name, lambda *_, module=module: _seeded.add(module))


@cache
def _notice_patches(mocks: bool) -> None:
    def notice(target: Any) -> None:
        if type(target) is str:
            from _pytest.monkeypatch import derive_importpath

            target = derive_importpath(target, False)[1]
        for watch in _patched:
            watch([target])

    _before(pytest.MonkeyPatch, "setattr", lambda _, target=None, *__: notice(target))
    if mocks:
        from unittest import mock

        _before(mock._patch, "get_original", lambda patcher: notice(patcher.getter()))
