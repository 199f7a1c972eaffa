"""Digests of the files that decide a result."""

import hashlib
import os
from collections.abc import Iterable
from pathlib import Path

from grader.course.model import read_tree

_ENGINE = Path(__file__).parent.parent
_DECIDING = (
    "checks course intake judge protocol sandbox source worker results.py submission.py text.py"
).split()


def engine_digest() -> str:
    return digest(read_tree(_ENGINE, (_ENGINE / name for name in _DECIDING)).items())


def digest(files: Iterable[tuple[str, bytes]]) -> str:
    total = hashlib.sha256()
    for name, content in files:
        total.update(os.fsencode(f"{name}\0{len(content)}\0") + content)
    return total.hexdigest()[:32]
