"""Read what was handed in into memory, within stated limits."""

import hashlib
import os
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from io import BytesIO
from pathlib import Path
from typing import IO, NamedTuple

from grader.intake.entries import (
    MAX_ENTRIES,
    MB,
    READ_ERRORS,
    Entry,
    Unreadable,
    disk_entry,
    folder_entries,
    tidy,
    zip_entries,
)
from grader.intake.names import FileKind, listed, parse_name
from grader.text import printable

MAX_ZIP_DEPTH = 3
MAX_PATH_LENGTH = 1000
MAX_NOTES = 20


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
            return Files(contents, refusal=" ".join(("No code could be read.", *notes)))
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
