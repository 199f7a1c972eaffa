"""Read a folder or a zip into memory, following nothing, and within stated limits.

Its files are listed first, as entries, so that one past a limit is left out before it is read.
"""

import hashlib
import os
import stat
import zipfile
import zlib
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from io import BytesIO
from itertools import islice
from pathlib import Path
from typing import IO, Any, NamedTuple

from grader.intake.names import FileKind, is_junk, listed, parse_name, shown
from grader.text import printable

MB = 2**20
MAX_FOLDER_DEPTH = 20
MAX_ENTRIES = 100_000
MAX_ZIP_INDEX = 16 * MB
MAX_ZIP_DEPTH = 3
MAX_PATH_LENGTH = 1000
MAX_NOTES = 20

# zipfile has no one error for a damaged archive.
READ_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError)

_ENVIRONMENT_MARKS = {"pyvenv.cfg", "conda-meta"}
# Only these are skipped, as `python -m venv .` puts an environment among the student's own files.
_ENVIRONMENT_PARTS = _ENVIRONMENT_MARKS | set(
    "bin dlls etc include lib lib64 library libs man pkgs scripts share ssl tools".split()
)
_NO_CODE = "No code could be read. "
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


class Allowance(NamedTuple):
    """How much of one kind of file is read."""

    noun: str
    each_mb: int
    total_mb: int
    files: int


# Each kind has its own allowance, so that data can never crowd out code.
ALLOWANCES: dict[FileKind, Allowance] = {
    "py": Allowance("Python files", 1, 8, 1000),
    "ipynb": Allowance("notebooks", 32, 64, 50),
    "md": Allowance("Markdown files", 4, 8, 200),
    "zip": Allowance("zips", 256, 256, 20),
    "other": Allowance("other files", 10, 20, 200),
}


@dataclass(frozen=True)
class Files:
    """What was handed in, as bytes."""

    contents: dict[str, bytes] = field(default_factory=dict)
    """By relative path, with `/`. The members of an inner zip are under its name."""
    notes: tuple[str, ...] = ()
    """For staff: what was not followed or was left out."""
    refusal: str | None = None
    """Why no code could be read, and the mend."""

    @property
    def left_out(self) -> tuple[str, ...]:
        """All that was not read, and why, whether or not there is code beside it."""
        return (*self.notes, self.refusal.removeprefix(_NO_CODE)) if self.refusal else self.notes

    @property
    def digest(self) -> str:
        """A SHA-256 of the names and contents, in hex."""
        digest = hashlib.sha256()
        for path, content in sorted(self.contents.items()):
            for part in (path.encode(), content):
                digest.update(len(part).to_bytes(8))
                digest.update(part)
        return digest.hexdigest()


def read_files(path: Path, keep: Callable[[str], bool] = lambda path: True) -> Files:
    """A folder, a zip or a single file. Of a folder, only the paths that `keep` accepts."""
    collector = _Collector()
    if os.path.isdir(path) and not os.path.islink(path):
        collector.take(entry for entry in folder_entries(path) if keep(entry.path))
    else:
        collector.take([disk_entry(path.name, path)], alone=True)
    return collector.files()


def from_entries(entries: Iterable[Entry]) -> Files:
    """The same, for one student's part of an archive or a repository."""
    collector = _Collector()
    try:
        collector.take(tidy(entries))
    except Unreadable as cause:
        return Files(refusal=f"The submission was not read: {cause}")
    return collector.files()


class _Collector:
    def __init__(self) -> None:
        self._contents: dict[str, bytes] = {}
        self._left_out: dict[str, list[str]] = {}
        self._bytes: Counter[FileKind] = Counter()
        self._counts: Counter[FileKind] = Counter()
        self._zip_members = 0

    def take(
        self, entries: Iterable[Entry], prefix: str = "", depth: int = 0, alone: bool = False
    ) -> None:
        # Shallow and small files first: when an allowance runs out, those are likeliest the work.
        for entry in sorted(entries, key=lambda it: (it.path.count("/"), it.size, it.path)):
            path = printable(prefix + entry.path)
            try:
                if len(path) > MAX_PATH_LENGTH:
                    raise Unreadable(f"its path is over {MAX_PATH_LENGTH} characters. Rename it.")
                kind = parse_name(path).kind
                # A zip that is already at hand is not copied, so its size costs nothing.
                self._charge(kind, 0 if kind == "zip" and depth == 0 else entry.size)
                if kind == "zip":
                    self._open_zip(entry, "" if alone else f"{path}/", depth + 1)
                else:
                    self._keep(entry, path)
            except Unreadable as cause:
                self._left_out.setdefault(str(cause), []).append(path)
            except READ_ERRORS as error:
                self._left_out.setdefault(_cause(error), []).append(path)

    def _charge(self, kind: FileKind, size: int) -> None:
        noun, each_mb, total_mb, files = ALLOWANCES[kind]
        mend = "Clear its outputs." if kind == "ipynb" else "Hand in only the work."
        if size > each_mb * MB:
            raise Unreadable(f"it is over {each_mb} MB, the limit for {noun}. {mend}")
        if self._counts[kind] >= files or self._bytes[kind] + size > total_mb * MB:
            raise Unreadable(f"it is past the limit of {files} {noun}, or {total_mb} MB of them.")
        self._counts[kind] += 1
        self._bytes[kind] += size

    def _keep(self, entry: Entry, path: str) -> None:
        content = BytesIO()
        _copy(entry, content)
        if self._contents.setdefault(path, content.getvalue()) != content.getvalue():
            self._contents[path] = content.getvalue()
            raise Unreadable("a second file of the same name, and no smaller, took its place.")

    def _open_zip(self, entry: Entry, prefix: str, depth: int) -> None:
        from tempfile import SpooledTemporaryFile

        if depth > MAX_ZIP_DEPTH:
            raise Unreadable(f"zips are opened only {MAX_ZIP_DEPTH} deep. Zip the work once.")
        if self._zip_members > MAX_ENTRIES:
            raise Unreadable(f"it lies past the first {MAX_ENTRIES:,} files in zips.")
        # A zip is read out of order, which a compressed stream allows only by starting again.
        with entry.open() if depth == 1 else SpooledTemporaryFile(8 * MB) as file:
            if depth > 1:
                _copy(entry, file)
            members = zip_entries(file)
            self._zip_members += len(members)
            self.take(tidy(members), prefix, depth)

    def files(self) -> Files:
        causes = list(self._left_out.items())[:MAX_NOTES]
        notes = tuple(f"Left out {listed(paths)}: {cause}" for cause, paths in causes)
        has_code = any(parse_name(path).kind in ("py", "ipynb") for path in self._contents)
        contents = dict(sorted(self._contents.items()))
        if notes and not has_code:
            return Files(contents, refusal=_NO_CODE + " ".join(notes))
        return Files(contents, notes)


def _copy(entry: Entry, target: IO[bytes]) -> None:
    """Copy no more than the size that was charged for, whatever the file really holds."""
    with entry.open() as source:
        left = entry.size
        while left and (chunk := source.read(min(left, MB))):
            target.write(chunk)
            left -= len(chunk)


def _cause(error: Exception) -> str:
    if isinstance(error, PermissionError):
        return "permission to read it is denied. Make it readable."
    return "it is damaged or incomplete. Make it again, and hand it in again."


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
