"""Run a student's file as a program. A worker starts no process, so it happens in this one."""

import builtins
import io
import os
import runpy
import sys
import traceback
from contextlib import ExitStack, chdir
from importlib import import_module, reload
from typing import Any

from grader.worker.surroundings import replace, set_environment

_REAL = {"input": input, "print": print}


def import_afresh(name: str) -> None:
    if name in sys.modules:
        reload(sys.modules[name])
    else:
        import_module(name)


def run_script(
    words: list[str],
    typed: str | bytes,
    cwd: Any = ".",
    env: dict[str, str | None] | None = None,
    merged: bool = False,
) -> tuple[int, str, str]:
    """The exit status, standard output and standard error of `python WORDS`."""
    while words[0].startswith("-") and words[0] not in ("-m", "-c"):
        words = words[1 + (words[0] in ("-W", "-X")) :]
    out, err = _Kept(), _Kept()
    data = typed.encode() if isinstance(typed, str) else typed
    streams = {
        "stdin": io.TextIOWrapper(io.BytesIO(data), "utf-8"),
        "stdout": io.TextIOWrapper(out, "utf-8", newline="\n", write_through=True),
        "stderr": io.TextIOWrapper(out if merged else err, "utf-8", "backslashreplace", "\n"),
    }
    streams["stderr"].reconfigure(write_through=True)
    home, loaded = os.getcwd(), dict(sys.modules)
    with ExitStack() as undo:
        undo.enter_context(chdir(cwd))
        set_environment(undo, env or {})
        for name, value in (*streams.items(), ("path", list(sys.path)), ("argv", [])):
            replace(undo, sys, name, value)
        for name, function in _REAL.items():
            replace(undo, builtins, name, function)
        # A program starts with none of the student's modules imported, and leaves none behind.
        _forget_modules_in(home)
        undo.callback(sys.modules.update, loaded)
        undo.callback(_forget_modules_in, home)
        status = _status_of(words)
    return status, *(it.getvalue().decode(errors="surrogateescape") for it in (out, err))  # type: ignore[return-value]


class _Kept(io.BytesIO):
    def close(self) -> None:
        """What was written is still to be read."""


def _forget_modules_in(folder: str) -> None:
    for name, module in list(sys.modules.items()):
        if str(getattr(module, "__dict__", {}).get("__file__")).startswith(folder):
            del sys.modules[name]


def _status_of(words: list[str]) -> int:
    try:
        if words[0] == "-m":
            sys.argv[:] = words[1:]
            runpy.run_module(words[1], run_name="__main__", alter_sys=True)
        elif words[0] == "-c":
            sys.argv[:] = ["-c", *words[2:]]
            exec(words[1], {"__name__": "__main__"})
        else:
            sys.argv[:] = words
            sys.path.insert(0, os.path.dirname(os.path.abspath(words[0])))
            runpy.run_path(words[0], run_name="__main__")
    except SystemExit as end:
        if end.code is None or isinstance(end.code, int):
            return (end.code or 0) % 256
        print(end.code, file=sys.stderr)
        return 1
    except (NotImplementedError, MemoryError):
        raise
    except BaseException as error:
        trace = error.__traceback__
        while trace and trace.tb_frame.f_globals.get("__name__") in (__name__, "runpy"):
            trace = trace.tb_next
        traceback.print_exception(type(error), error, trace)
        return 1
    return 0
