"""Change a course's own files: whole or not at all, and with the author's comments kept."""

import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import reduce
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.items import Comment, InlineTable, Table, Whitespace

from grader.course import Course
from grader.errors import UserError
from grader.release.manifest import read_if_there
from grader.saving import write_atomically


def vet_set_name(course: Course, set_name: str) -> None:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,59}", set_name):
        raise UserError(f"`{set_name}` cannot name a set. Use up to 60 letters, digits, _ and -.")
    for other in course.sets:
        if other != set_name and other.lower() == set_name.lower():
            raise UserError(f"The course spells that set `{other}`. Use that, or another name.")


def write_text(path: Path, text: str) -> None:
    """With the line ends that the file had."""
    crlf = path.is_file() and b"\r\n" in path.read_bytes()
    write_atomically(path, text.replace("\n", "\r\n" if crlf else "\n").encode())


def with_table(text: str, path: list[str], table: dict[str, Any]) -> str:
    """TOML with one more table, after its siblings and in their style."""
    settings = tomlkit.parse(text)
    parent: Any = reduce(lambda outer, key: outer.get(key, {}), path[:-1], settings)
    if isinstance(parent, InlineTable):
        parent[path[-1]] = table
    elif isinstance(parent, Table) and f"[{'.'.join(path[:-1])}." in text:
        # tomlkit files the comment above a heading under the table before, so it must move down.
        body, moved = _last_body(parent), list[Any]()
        while body and isinstance(body[-1][1], Comment | Whitespace):
            moved.insert(0, body.pop())
        parent[path[-1]] = table
        _last_body(parent).extend(moved)
    else:
        nested = reduce(lambda inner, key: {key: inner}, reversed(path), table)
        return f"{text.rstrip()}\n\n{tomlkit.dumps(nested)}"
    return tomlkit.dumps(settings)


def _last_body(table: Table) -> list[Any]:
    body = table.value.body
    return _last_body(body[-1][1]) if body and isinstance(body[-1][1], Table) else body


@contextmanager
def undone_on_failure(paths: set[Path]) -> Iterator[None]:
    """These files are put back as they were, and the folders that were made for them go."""
    before = {path: path.read_bytes() for path in paths if path.is_file()}
    new_folders = {folder for path in paths for folder in path.parents if not folder.exists()}
    try:
        yield
    except BaseException:
        for path in filter(Path.is_file, paths - before.keys()):
            path.unlink()
        for folder in new_folders:
            shutil.rmtree(folder, ignore_errors=True)
        for path, data in before.items():
            if read_if_there(path) != data:
                write_atomically(path, data)
        raise
