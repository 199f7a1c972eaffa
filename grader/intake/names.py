"""What a file's name says about it."""

import re
from functools import lru_cache
from typing import Literal, NamedTuple

from grader.text import one_line, shorten

FileKind = Literal["py", "ipynb", "md", "zip", "other"]

PICTURES = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".svg")
TEXTS = (".md", ".txt", ".tex")
DOCUMENTS = (".pdf", ".docx", ".doc", ".odt", ".rtf", ".pages", ".heic", ".tif", ".tiff", ".bmp")
"""Files of these three kinds may be written answers."""

_KINDS: dict[str, FileKind] = {"py": "py", "ipynb": "ipynb", "md": "md", "zip": "zip"}
# From the eighth copy on, Canvas adds a UUID in place of a number.
_UUID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_NUMBER = rf"(?: ?\((\d{{1,3}})\)|[ _-](\d{{1,3}}|{_UUID}))"
_NUMBERED = re.compile(rf"{_NUMBER}(\.\w{{1,9}})\Z")
# Browsers and editors add a second extension, and number a copy before either of the two.
_ENDING = re.compile(
    rf"{_NUMBER}?\.(py|ipynb|md|zip)(?:{_NUMBER}?\.(?:txt|json|\3))?\Z", re.IGNORECASE
)
_JUNK = {"__macosx", "__pycache__", "node_modules", "site-packages", "thumbs.db", "desktop.ini"}


class FileName(NamedTuple):
    """`Shapes (2).py.txt` has the stem `Shapes`, is copy 2, and is of the kind `py`."""

    stem: str
    copy: int
    kind: FileKind


@lru_cache(4096)
def parse_name(path: str) -> FileName:
    name = path.rpartition("/")[2]
    ending = _ENDING.search(name)
    if not ending:
        return FileName(name, 0, "other")
    number = _copy_number(ending[1] or ending[2] or ending[4] or ending[5] or "0")
    return FileName(name[: ending.start()], number, _KINDS[ending[3].lower()])


def _copy_number(text: str) -> int:
    return int(text) if text.isdigit() else 7


def without_copy_number(path: str) -> tuple[str, int]:
    """The path that a file had before a browser or a course site renamed it, and its number."""
    if (name := parse_name(path)).kind == "py":
        return f"{folder_of(path)}{name.stem}.py", name.copy
    if found := _NUMBERED.search(path):
        return path[: found.start()] + found[3], _copy_number(found[1] or found[2])
    return path, 0


@lru_cache(4096)
def is_named(path: str, proper: str) -> bool:
    """Whether `path` is the file `proper`, but for its folder, letter case and copy number."""
    stem = proper.rpartition("/")[2].rpartition(".")[0].casefold()
    name = path.rpartition("/")[2].casefold()
    # The proper name may itself end in what looks like a copy number, as `week_2.py` does.
    return name.startswith(stem) and bool(_ENDING.fullmatch(name, len(stem)))


def folder_of(path: str) -> str:
    """With its last slash, if it has one."""
    return path[: path.rfind("/") + 1]


def in_package(path: str, proper: str) -> bool:
    """Whether `path` lies in folders that are named as those of `proper` are."""
    return f"/{folder_of(path)}".endswith(f"/{folder_of(proper)}")


def name_rank(path: str, proper: str) -> tuple[bool, bool, int, int, bool]:
    """Higher is better. Browsers and course sites give the later copy the higher number."""
    named = is_named(path, proper)
    exact = path.rpartition("/")[2] == proper.rpartition("/")[2]
    copy = parse_name(path).copy if named and not exact else 0
    return named, in_package(path, proper), -path.count("/"), copy, exact


def is_junk(name: str) -> bool:
    """Whether a file or folder of this name is made by a tool, and never holds a student's work."""
    return name.startswith(".") or name.lower() in _JUNK or name.endswith((".pyc", "~"))


def shown(path: str) -> str:
    return f"`{shorten(one_line(path), 120)}`"


def listed(names: list[str]) -> str:
    more = f" and {len(names) - 5} more" if len(names) > 5 else ""
    return ", ".join(map(shown, names[:5])) + more
