"""When a check runs Python, by `subprocess` or `runpy`, it runs in the worker."""

import io
import os
import runpy
import shlex
import subprocess
import sys
from pathlib import PurePath
from typing import Any, Self

from grader.judge import guard
from grader.judge.channel import Channel


def send_programs_to_the_worker(channel: Channel) -> None:
    def redirected(name: str) -> Any:
        original = getattr(runpy, name)

        def run(target: Any, *args: Any, **kwargs: Any) -> Any:
            __tracebackhide__ = True
            if not ((visit := guard.current_visit()) and guard.asked_by_the_course(visit.job)):
                return original(target, *args, **kwargs)
            there = _students_path(visit, os.fspath(target))
            return channel.function(f"runpy:{name}")(there, *args, **kwargs)

        return run

    _Popen.channel, subprocess.Popen = channel, _Popen  # type: ignore[misc]
    for name in ("run_path", "run_module"):
        setattr(runpy, name, redirected(name))


def _students_path(visit: guard.Visit, word: str) -> str:
    """A test finds a script beside itself, or above. That means the student's."""
    for file in visit.job.problem_set.modules:
        if f"/{PurePath(word).as_posix()}".endswith(f"/{file}"):
            return file if visit.folder == os.getcwd() else f"{visit.folder}/{file}"
    return word


class _Popen(subprocess.Popen[Any]):
    """Starts programs as usual, unless a check asks for Python."""

    channel: Channel

    def __new__(cls, args: Any, *rest: Any, **options: Any) -> Any:
        visit = guard.current_visit()
        if visit and guard.asked_by_the_course(visit.job):
            words = shlex.split(args) if isinstance(args, str) else list(map(os.fspath, args))
            plain = not (options.get("shell") and {*"<>|;"} & {*"".join(words)})
            if plain and PurePath(words[0]).name.lower().startswith("python"):
                words = words[1:]
            elif not (plain and words[0].endswith(".py")):
                return super().__new__(cls)
            words = [_students_path(visit, word) for word in words]
            return WorkerProgram(cls.channel, args, words, options)
        return super().__new__(cls)


class WorkerProgram:
    """Looks like a `Popen`. The script runs in the worker, whole, when its end is first awaited."""

    def __init__(self, channel: Channel, args: Any, words: list[str], options: Any) -> None:
        self.args, self._words, self._options = args, words, options
        self._run = channel.function("grader.worker.scripts:run_script")
        self._text = any(map(options.get, ("text", "universal_newlines", "encoding", "errors")))
        typed: Any = io.StringIO() if self._text else io.BytesIO()
        self.stdin, typed.close = typed, lambda: None
        self.returncode: int | None = None

    def communicate(self, input: Any = None, timeout: float | None = None) -> tuple[Any, Any]:
        __tracebackhide__ = True
        options = self._options
        if self.returncode is None:
            source = options.get("stdin")
            typed = input or (source.read() if hasattr(source, "read") else self.stdin.getvalue())
            extra = {key: options[key] for key in ("cwd", "env") if options.get(key)}
            if "env" in extra:
                extra["env"] = dict(extra["env"].items() - os.environ.items())
            if options.get("stderr") == subprocess.STDOUT:
                extra["merged"] = True
            self.returncode, *written = self._run(self._words, typed, **extra)
            self._streams = list(map(self._deliver, ("stdout", "stderr"), written))
        out, err = (stream and stream.getvalue() for stream in self._streams)
        return out, err

    def _deliver(self, name: str, text: str) -> Any:
        where = self._options.get(name)
        data = text.encode(errors="surrogateescape")
        if where == subprocess.PIPE:
            return io.StringIO(text, None) if self._text else io.BytesIO(data)
        if where is None:
            getattr(sys, name).write(text)
        elif hasattr(where, "fileno"):
            os.write(where.fileno(), data)
        return None

    def __getattr__(self, name: str) -> Any:
        if name not in ("stdout", "stderr"):
            raise AttributeError(name)
        self.communicate()
        return self._streams[name == "stderr"]

    def wait(self, timeout: float | None = None) -> int | None:
        self.communicate()
        return self.returncode

    poll = wait

    def kill(self) -> None:
        """It is never running between two statements of the check."""

    terminate = kill

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, *_: Any) -> None:
        if kind is None:
            self.wait()
