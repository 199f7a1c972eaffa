"""Put in place what a check has changed around itself, until it is undone."""

import os
import warnings
from collections.abc import Callable
from contextlib import ExitStack, chdir, suppress
from typing import Any

from grader.protocol.messages import Surround


def surround(undo: ExitStack, wanted: Surround) -> None:
    if wanted.folder:
        with suppress(OSError):  # It may lie outside the sandbox.
            undo.enter_context(chdir(wanted.folder))
    set_environment(undo, wanted.environment)
    if wanted.warn is not None:
        undo.enter_context(warnings.catch_warnings(action="always"))
        warnings.showwarning = lambda text, category, *_: wanted.warn(category, str(text))
    if wanted.log is not None:
        _forward_logs(undo, wanted.log)
    for patch in wanted.patches:
        from pkgutil import resolve_name

        with suppress(ImportError, AttributeError):
            replace(undo, resolve_name(patch.owner), patch.name, *patch.value)


def replace(undo: ExitStack, owner: Any, name: str, *value: Any) -> None:
    """Set an attribute or, with no value, delete it."""
    if name in vars(owner):
        undo.callback(setattr, owner, name, vars(owner)[name])
    elif value:
        undo.callback(delattr, owner, name)
    if value:
        setattr(owner, name, *value)
    else:
        delattr(owner, name)


def set_environment(undo: ExitStack, changes: dict[str, str | None]) -> None:
    def put(name: str, value: str | None) -> None:
        os.environ.pop(name, None)
        if value is not None:
            os.environ[name] = value

    for name, value in changes.items():
        undo.callback(put, name, os.environ.get(name))
        put(name, value)


def _forward_logs(undo: ExitStack, log: Callable[[str, int, str], None]) -> None:
    import logging

    class Forwarder(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            log("" if record.name == "root" else record.name, record.levelno, record.getMessage())

    root, handler = logging.getLogger(), Forwarder()
    undo.callback(root.setLevel, root.level)
    undo.callback(root.removeHandler, handler)
    root.addHandler(handler)
    root.setLevel(logging.NOTSET)
