"""Search a release for the course's secrets, inside its notebooks and archives too."""

import hashlib
import io
import json
import re
import string
import tomllib
import zipfile
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any

from grader.course import Course
from grader.errors import UserError
from grader.release.manifest import MAX_BYTES
from grader.release.secrets import PASSAGE, Secret, course_secrets, public_text, size
from grader.text import one_line, shorten

MAX_ZIP_DEPTH = 3
_SHOWN = 8
_MEND = """\
Take that out of the course's copy of the file, or word one of the two differently. If students
may see it, add the name in brackets to the set in course.toml: not_secret = ["NAME"]"""
_MARKER = re.compile(r"(BEGIN|END)[ _-]*(SOLUTION|HIDDEN[ _]TESTS)")
# Pasted text gets wrapped, indented, quoted, commented out or saved as UTF-16.
_IGNORED = string.whitespace + "#>`'\"\\\0"
_GAP = f"[{re.escape(_IGNORED)}]*"
_SQUEEZE = str.maketrans("", "", _IGNORED)
_NAME = re.compile(r"[A-Za-z_]{2,}")
# `return a + b` is not given away by `return a + b2`, or by `return a + b * c`.
_GOES_ON = r"(?![\w(\[]|\.\w|[ \t]*(?:\*\*|//|[-+*/%@])[ \t]*[\w(])"


class _Text:
    def __init__(self, text: str) -> None:
        self.text = text.replace("\0", "")
        self.names = {found[0] for found in _NAME.finditer(self.text)}

    @cached_property
    def _squeezed(self) -> str:
        return self.text.translate(_SQUEEZE)

    def holds(self, needle: "_Needle") -> bool:
        # Each test is slower than the one before, and few needles get past the first.
        if not (needle.names <= self.names and needle.squeezed in self._squeezed):
            return False
        if not needle.short:
            return True
        pattern = _GAP.join(map(re.escape, needle.squeezed))
        return re.search(rf"(?<!\w){pattern}{_GOES_ON}", self.text, re.ASCII) is not None


class _Needle:
    def __init__(self, secret: Secret) -> None:
        self.secret = secret
        self.names = set(_NAME.findall(secret.text))
        self.squeezed = secret.text.translate(_SQUEEZE)
        self.short = size(secret.text) < PASSAGE


def refuse_leaks(
    course: Course, files: Mapping[str, bytes], engine: str = "", accepted: Collection[str] = ()
) -> None:
    """Raise UserError if `files` give a secret away. `engine` is the path of the engine's wheel."""
    public = _Text(public_text(course))
    needles = [_Needle(secret) for secret in course_secrets(course)]
    needles = [it for it in needles if not (it.secret.excusable and public.holds(it))]
    lines = []
    for path, data in files.items():
        for where, content in _texts(path, data, 0):
            text, found = _Text(content), dict[str, list[str]]()
            if course.seed in text.text:
                lines.append(f"  {where} holds the course's seed")
            for needle in filter(text.holds, needles):
                secret = needle.secret
                # Staff cannot reword the engine, and it may share a short line with any course.
                if path != engine or not needle.short or _defines(text.text, secret.owner):
                    found.setdefault(secret.what, []).append(one_line(secret.text))
            for what, quotes in found.items():
                # Named by its text, so that accepting it does not let more of the answer through.
                name = hashlib.sha256("".join(quotes).translate(_SQUEEZE).encode()).hexdigest()[:8]
                if name not in accepted:
                    lines.append(f"  {where} holds {what}: {shorten(quotes[0], 70)}  [{name}]")
            if path != engine and not lines:
                refuse_markers(where, text.text)
    if lines:
        more = [f"  and {len(lines) - _SHOWN} more"] if len(lines) > _SHOWN else []
        lines = ["Nothing was released, as students would see secrets:", *lines[:_SHOWN], *more]
        raise UserError("\n".join([*lines, _MEND]))


def refuse_markers(where: str, text: str) -> None:
    if marker := _MARKER.search(text):
        raise UserError(
            f"Nothing was released: {where} holds the marker `{marker[0]}`. Markers hide text only "
            "in solutions/, so students would see what it marks. Take that out."
        )


def _defines(text: str, name: str) -> bool:
    return bool(name and re.search(rf"^(def|class) {name}\b", text, re.MULTILINE))


def _texts(path: str, data: bytes, depth: int) -> Iterator[tuple[str, str]]:
    """The text that a student could read in a file, with where it is."""
    if data.startswith(b"PK\x03\x04"):
        for name, member in _members(path, data, depth):
            yield from _texts(f"{name} in {path}", member, depth + 1)
        return
    text = data.decode("utf-8-sig", errors="replace")
    # These formats spell line ends and quotes with escapes.
    with suppress(ValueError, RecursionError):
        if re.search(r"\.toml($| in )", path):
            text += "".join(_strings(tomllib.loads(text)))
        elif text.startswith("{"):
            text += "".join(_strings(json.loads(text)))
    yield path, text


def _members(path: str, data: bytes, depth: int) -> Iterator[tuple[str, bytes]]:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if depth < MAX_ZIP_DEPTH and sum(it.file_size for it in archive.filelist) <= MAX_BYTES:
                yield from ((it.filename, archive.read(it)) for it in archive.filelist)
                return
    except Exception:  # Each kind of compression has errors of its own.
        pass
    raise UserError(
        f"{path} cannot be searched for secrets: it is damaged, encrypted, over "
        f"{MAX_BYTES >> 20} MB unpacked, or nested over {MAX_ZIP_DEPTH} deep. Give its files plain."
    )


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield f"\n{value}"
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)
