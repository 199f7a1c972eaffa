"""Put files on disk, whole or not at all where that matters, and into zips."""

import io
import os
import stat
import zipfile
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

_UNIX = 3


@contextmanager
def replacing(path: Path, mode: int = 0o666) -> Iterator[Path]:
    """An empty draft, which takes the place of `path` only if the block ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{os.urandom(8).hex()}.part")
    try:
        draft.touch(mode, exist_ok=False)
    except OSError as error:
        error.filename = str(path)  # The draft's name would mean nothing to the user.
        raise
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_atomically(path: Path, data: bytes) -> None:
    """Even a power cut leaves the old file or the new one. Its permissions stay."""
    with replacing(path) as draft, draft.open("wb") as file:
        file.write(data)
        if path.exists():
            file.flush()
            os.fsync(file.fileno())
            draft.chmod(path.stat().st_mode)


def write_files(root: Path, files: Mapping[str, bytes]) -> None:
    """By path from `root`. They can be made again, so none is written atomically."""
    for path, data in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(data)


def zip_bytes(
    files: Mapping[str, bytes], executable: Collection[str] = (), *, compress: bool = True
) -> bytes:
    """The same files give the same bytes. Without `compress`, they do so with any zlib."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for path in sorted(files):
            entry = zipfile.ZipInfo(path, date_time=(2000, 1, 1, 0, 0, 0))
            entry.create_system = _UNIX
            entry.external_attr = (stat.S_IFREG | (0o755 if path in executable else 0o644)) << 16
            entry.compress_type = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
            archive.writestr(entry, files[path])
    return buffer.getvalue()
