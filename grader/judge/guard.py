"""Keep a student's values and files from steering the judge into reading or running anything."""

import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import chdir, contextmanager
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from traceback import walk_stack
from typing import Any

from grader.judge.channel import Halt
from grader.judge.job import Job
from grader.judge.limits import importing
from grader.protocol.failures import FailureKind

_REACHING_OUT = (
    *("compile", "exec", "object.__getattr__", "os.", "subprocess.", "socket.", "shutil."),
    *("glob.", "pathlib.", "ctypes.", "pickle.", "marshal.", "sqlite3."),
)
_ON_PATHS = frozenset(
    "open os.remove os.rename os.rmdir os.listdir os.scandir os.chmod os.truncate shutil.rmtree "
    "sqlite3.connect".split()
)
_STARTS = frozenset("os.system os.exec os.spawn os.posix_spawn subprocess.Popen".split())
_RUN_IT_THERE = "Import it, or run it with `subprocess` or `runpy`: those happen in the sandbox"


@dataclass
class Visit:
    """A check that is at work in the student's folder."""

    job: Job
    folder: str
    admits: Callable[[str], bool]
    """Whether the solution's run did the same."""
    replies: list[bytes] = field(default_factory=list)
    read: set[str] = field(default_factory=set)
    """The endings of the files that it has opened there."""

    def holds(self, path: str) -> bool:
        return f"{os.path.realpath(path)}{os.sep}".startswith(f"{self.folder}{os.sep}")


_readable: list[Path] = []
_visits: list[Visit | None] = []


def asked_by_the_course(job: Job) -> bool:
    """Whether the nearest caller outside Python's own library and the judge is a check."""
    for frame, _ in walk_stack(sys._getframe()):
        module = frame.f_globals.get("__name__") or ""
        if job.holds(frame.f_code.co_filename) or module.startswith("grader.checks"):
            return True
        if module.partition(".")[0] not in (*sys.stdlib_module_names, "grader"):
            break
    return False


@contextmanager
def computing_only(given: Path) -> Iterator[None]:
    """On a student's arguments, a solution reads only what the student may, and starts nothing.

    Otherwise a stand-in such as `read_table(path)` would fetch any file for the student.
    """
    _install_audit()
    _readable.append(given)
    try:
        yield
    finally:
        _readable.pop()


@contextmanager
def visiting(visit: Visit) -> Iterator[None]:
    """Work in the student's folder, as under pytest, but run nothing that is there."""
    _install_audit()
    temporary, tempfile.tempdir = tempfile.tempdir, visit.folder
    _visits.append(visit)
    try:
        with chdir(visit.folder):
            yield
    finally:
        _visits.pop()
        tempfile.tempdir = temporary


def current_visit() -> Visit | None:
    return _visits[-1] if _visits else None


@contextmanager
def handing_over() -> Iterator[None]:
    """The worker's turn. If it is a separate user, what the check has made becomes its own."""
    visit = current_visit()
    _visits.append(None)
    try:
        if (
            visit
            and hasattr(os, "geteuid")
            and (user := os.stat(visit.folder).st_uid) != os.geteuid()
        ):
            for path in Path(visit.folder).rglob("*"):
                os.lchown(path, user, user)
        yield
    finally:
        _visits.pop()


@cache
def _install_audit() -> None:
    def audit(event: str, arguments: tuple[Any, ...]) -> None:
        if _readable:
            _audit_stand_in(event, arguments)
        elif _visits and (visit := _visits[-1]) and event in _AUDITED:
            _visits.append(None)
            try:
                _audit_check(visit, event, arguments)
            finally:
                _visits.pop()

    sys.addaudithook(audit)


_AUDITED = _ON_PATHS | _STARTS | {"exec", "compile", "pickle.find_class", "ctypes.dlopen"}


def _audit_stand_in(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "open":
        path, _, flags = arguments
        if isinstance(path, str | Path) and not flags & (os.O_WRONLY | os.O_RDWR):
            visit, found = current_visit(), Path(path).resolve()
            if found.is_relative_to(_readable[-1].resolve()) or (visit and visit.holds(str(found))):
                return
    elif not event.startswith(_REACHING_OUT):
        return
    if not importing(sys._getframe()):
        raise PermissionError(f"a stand-in may only compute, and this needs `{event}`")


def _audit_check(visit: Visit, event: str, arguments: tuple[Any, ...]) -> None:
    subject, job = arguments[0], visit.job
    if event in _ON_PATHS:
        if isinstance(subject, str | bytes | Path):
            _audit_path(visit, os.fsdecode(subject), event == "open")
    elif event in _STARTS:
        if asked_by_the_course(job):
            raise Halt(FailureKind.BROKEN_CHECK, "it starts a program other than Python")
    elif event == "pickle.find_class":
        if visit.read or any(f"{subject}".encode() in it and b"\x80" in it for it in visit.replies):
            if not importing(sys._getframe()):
                raise Halt(FailureKind.BROKEN_CHECK, "it unpickles what the student's code made")
    elif _runs_their_code(visit, event, subject):
        raise Halt(FailureKind.BROKEN_CHECK, f"it runs the student's code itself. {_RUN_IT_THERE}")


def _runs_their_code(visit: Visit, event: str, subject: Any) -> bool:
    if event != "compile":
        file = str(getattr(subject, "co_filename", subject))
        if os.path.isfile(file) and visit.holds(file):
            return True
    # Frames: this one, _audit_check, audit, and then whoever called exec, eval or compile.
    if not visit.job.holds(sys._getframe(3).f_code.co_filename):
        return False
    if event == "exec":
        return ".py" in visit.read
    text = subject.encode(errors="replace") if isinstance(subject, str) else subject
    return isinstance(text, bytes) and b"(" in text and any(text in it for it in visit.replies)


def _audit_path(visit: Visit, path: str, opening: bool) -> None:
    found = Path(os.path.realpath(path))
    if not visit.holds(path):
        words = [os.fsencode(part) for part in found.parts[-2:]]
        named = any(all(word in reply for word in words) for reply in visit.replies)
        if named and not importing(sys._getframe()) and not visit.admits(f"path {found.name}"):
            raise Halt(FailureKind.WRONG, "It names a file outside its own folder.")
    elif opening and found.is_file():
        visit.read.add(found.suffix)
        name = found.relative_to(visit.folder).as_posix()
        given = visit.job.given.get(name)
        if given is not None and found.read_bytes() != given and not visit.admits(f"file {name}"):
            raise Halt(FailureKind.WRONG, f"Your code changed the given file {name}.")
