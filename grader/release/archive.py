"""Zips whose bytes depend only on what they hold."""

import io
import stat
import zipfile
from collections.abc import Collection, Mapping

_UNIX = 3


def zip_bytes(
    files: Mapping[str, bytes], executable: Collection[str] = (), *, compress: bool = True
) -> bytes:
    """Without `compress`, the bytes do not even depend on which zlib Python was built with."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for path in sorted(files):
            entry = zipfile.ZipInfo(path, date_time=(2000, 1, 1, 0, 0, 0))
            entry.create_system = _UNIX
            entry.external_attr = (stat.S_IFREG | (0o755 if path in executable else 0o644)) << 16
            entry.compress_type = zipfile.ZIP_DEFLATED if compress else zipfile.ZIP_STORED
            archive.writestr(entry, files[path])
    return buffer.getvalue()
