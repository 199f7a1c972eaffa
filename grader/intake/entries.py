"""List the files of a folder or a zip without reading them, following nothing."""

import os
import stat
import zipfile
import zlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO, Any, NamedTuple

from grader.intake.names import is_junk, shown

MB = 2**20
MAX_FOLDER_DEPTH = 20
MAX_ENTRIES = 100_000
MAX_ZIP_INDEX = 16 * MB

# zipfile has no one error for a damaged archive.
READ_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)

_ENVIRONMENT_MARKS = {"pyvenv.cfg", "conda-meta"}
# Only these are skipped, as `python -m venv .` puts an environment among the student's own files.
_ENVIRONMENT_PARTS = _ENVIRONMENT_MARKS | set(
    "bin dlls etc include lib lib64 library libs man pkgs scripts share ssl tools".split()
)
_NOT_A_FILE = "it is a link or a special file. Hand in the file itself."
_TOO_DEEP = f"it is over {MAX_FOLDER_DEPTH} folders deep. Move the work up."
_OPEN_FLAGS = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)


class Unreadable(Exception):
    """Why a file is not read, and the mend, worded to follow its name and a colon."""


class Entry(NamedTuple):
    """A file that is listed and not yet read."""

    path: str
    size: int
    open: Callable[[], IO[bytes]]


def refused(path: str, cause: str) -> Entry:
    def refuse() -> IO[bytes]:
        raise Unreadable(cause)

    return Entry(path, 0, refuse)


def disk_entry(path: str, location: str | Path) -> Entry:
    try:
        status = os.lstat(location)
    except OSError as error:
        return refused(path, f"it cannot be read ({error.strerror}).")
    if not stat.S_ISREG(status.st_mode):
        return refused(path, _NOT_A_FILE)
    return Entry(path, status.st_size, partial(_open_regular, location))


def _open_regular(location: str | Path) -> IO[bytes]:
    # The flags hold even if the file was swapped for a link or a pipe since it was listed.
    return open(location, "rb", opener=lambda path, flags: os.open(path, flags | _OPEN_FLAGS))


def folder_entries(root: Path) -> Iterator[Entry]:
    """Breadth first, so that a limit is met in a data set and not before the work beside it."""
    queue, seen = deque([("", str(root))]), 0
    while queue:
        prefix, location = queue.popleft()
        try:
            children = _children(location, prefix.count("/"))
        except Unreadable as cause:
            yield refused(prefix or f"{root.name}/", str(cause))
            continue
        in_environment = any(child.name in _ENVIRONMENT_MARKS for child in children)
        for child in children:
            if is_junk(child.name) or (in_environment and child.name.lower() in _ENVIRONMENT_PARTS):
                continue
            if child.is_dir(follow_symlinks=False):
                queue.append((f"{prefix}{child.name}/", child.path))
            else:
                yield disk_entry(prefix + child.name, child.path)
        seen += len(children)
        if seen > MAX_ENTRIES and queue:
            yield refused(queue[0][0], f"it lies past the first {MAX_ENTRIES:,} files and folders.")
            return


def _children(location: str, depth: int) -> list[os.DirEntry[str]]:
    if depth > MAX_FOLDER_DEPTH:
        raise Unreadable(_TOO_DEEP)
    try:
        with os.scandir(location) as scan:
            children = list(islice(scan, MAX_ENTRIES + 1))
    except OSError as error:
        raise Unreadable(f"it cannot be read ({error.strerror}).") from None
    if len(children) > MAX_ENTRIES:
        raise Unreadable(f"it holds over {MAX_ENTRIES:,} files. Hand in the work without them.")
    return sorted(children, key=lambda child: child.name)


class _IndexGuard:
    """A file that refuses large reads: zipfile takes in an index whole, whatever its size."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def read(self, size: int = -1) -> bytes:
        if size > MAX_ZIP_INDEX:
            raise Unreadable("it lists too many files. Zip the work without data or environments.")
        return self._file.read(size)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._file, name)


def zip_entries(file: IO[bytes]) -> list[Entry]:
    """Every member, junk included. They can be read for as long as `file` is open."""
    size = file.seek(0, os.SEEK_END)
    guarded: Any = _IndexGuard(file)
    archive = zipfile.ZipFile(guarded)
    members = archive.infolist()
    if sum(member.compress_size for member in members) > size:
        raise Unreadable("its members overlap, as in a zip bomb. Make the zip again.")
    return [_zip_entry(archive, member) for member in members]


def _zip_entry(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Entry:
    path = member.filename
    if not member.flag_bits & 0x800:
        # macOS writes UTF-8 without saying so, and zipfile then reads the names as code page 437.
        with suppress(UnicodeError):
            path = path.encode("cp437").decode("utf-8", "surrogateescape")
    if stat.S_IFMT(member.external_attr >> 16) not in (0, stat.S_IFREG, stat.S_IFDIR):
        return refused(path, _NOT_A_FILE)
    if member.flag_bits & 1:
        return refused(path, "it is encrypted. Make the zip again without a password.")
    # zipfile bounds what it unpacks at a time for these two methods only.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        return refused(path, "its compression method is not Deflate. Make an ordinary zip.")
    return Entry(path, member.file_size, partial(archive.open, member))


def path_parts(path: str) -> list[str]:
    return [part for part in path.replace("\\", "/").split("/") if part not in ("", ".")]


def tidy(entries: Iterable[Entry]) -> list[Entry]:
    """What `folder_entries` would list if the entries were unpacked."""
    files: list[tuple[list[str], Entry]] = []
    environments: set[tuple[str, ...]] = set()
    for entry in entries:
        parts = path_parts(entry.path)
        if ".." in parts:
            raise Unreadable(
                f"the path {shown(entry.path)} leads outside it. Zip the work from its own folder."
            )
        if not parts or entry.path.endswith(("/", "\\")) or any(map(is_junk, parts)):
            continue
        if len(parts) > MAX_FOLDER_DEPTH + 1:
            parts = parts[: MAX_FOLDER_DEPTH + 1]
            entry = refused("", _TOO_DEEP)
        for index, part in enumerate(parts):
            if part in _ENVIRONMENT_MARKS:
                environments.add(tuple(parts[:index]))
        files.append((parts, entry))
    return [
        entry._replace(path="/".join(parts))
        for parts, entry in files
        if not environments
        or not any(
            part.lower() in _ENVIRONMENT_PARTS and tuple(parts[:index]) in environments
            for index, part in enumerate(parts)
        )
    ]
