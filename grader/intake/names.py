"""What a file's name says about it."""

import re
from typing import Literal, NamedTuple

from grader.text import one_line, shorten

FileKind = Literal["py", "ipynb", "md", "zip", "other"]

_KINDS: dict[str, FileKind] = {"py": "py", "ipynb": "ipynb", "md": "md", "zip": "zip"}
_NUMBER = r"(?: ?\((\d{1,3})\)|[ _-](\d{1,3}))"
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


def parse_name(path: str) -> FileName:
    name = path.rpartition("/")[2]
    ending = _ENDING.search(name)
    if not ending:
        return FileName(name, 0, "other")
    number = ending[1] or ending[2] or ending[4] or ending[5] or 0
    return FileName(name[: ending.start()], int(number), _KINDS[ending[3].lower()])


def is_named(path: str, proper: str) -> bool:
    """Whether `path` is the file `proper`, but for its folder, letter case and copy number."""
    stem = proper.rpartition(".")[0].casefold()
    name = path.rpartition("/")[2].casefold()
    # The proper name may itself end in what looks like a copy number, as `week_2.py` does.
    return name.startswith(stem) and bool(_ENDING.fullmatch(name, len(stem)))


def name_rank(path: str, proper: str) -> tuple[bool, int, int, bool]:
    """Higher is better. Browsers and course sites give the later copy the higher number."""
    named = is_named(path, proper)
    exact = path.rpartition("/")[2] == proper
    return named, -path.count("/"), parse_name(path).copy if named and not exact else 0, exact


def is_junk(name: str) -> bool:
    """Whether a file or folder of this name is made by a tool, and never holds a student's work."""
    return name.startswith(".") or name.lower() in _JUNK or name.endswith((".pyc", "~"))


def shown(path: str) -> str:
    return f"`{shorten(one_line(path), 120)}`"


def listed(names: list[str]) -> str:
    more = f" and {len(names) - 5} more" if len(names) > 5 else ""
    return ", ".join(map(shown, names[:5])) + more
