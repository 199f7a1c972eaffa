"""The student's small records in the state folder."""

import json
from pathlib import Path
from typing import Any

from grader.course import Course
from grader.errors import UserError
from grader.saving import write_atomically

FORMAT = 1
LEARNING = ".grade/learning.json"
"""In a folder that `grade learn` made: where the whole course is. Its secrets stay there."""


def load(path: Path) -> dict[str, Any] | None:
    try:
        record = json.loads(path.read_bytes())
        version = record.pop("format")
    except FileNotFoundError:
        return None
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        raise damaged(path) from None
    if version != FORMAT:
        raise UserError(f"{path} was written by another version of `grade`. Upgrade, or delete it.")
    return dict(record)


def damaged(path: Path) -> UserError:
    return UserError(f"{path} is damaged. Delete it: it holds none of your work.")


def save(path: Path, record: dict[str, Any]) -> None:
    write_atomically(path, json.dumps({"format": FORMAT} | record, indent=1).encode())


def staff_course_path(course: Course) -> Path | None:
    """Where the whole course is, if `grade learn` made this folder."""
    record = load(course.root / LEARNING)
    return Path(str(record.get("course"))) if record else None
