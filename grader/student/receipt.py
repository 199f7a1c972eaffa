"""What was last handed in, and how the work has changed since."""

import hashlib
from dataclasses import asdict, dataclass
from datetime import datetime
from pathlib import Path
from typing import Self

from grader.intake import Files
from grader.student import state


@dataclass(frozen=True)
class Receipt:
    """A student's own record of one hand-in."""

    problem_set: str
    route: str
    destination: str
    time: datetime
    digest: str
    """`Files.digest` of what was handed in."""
    files: dict[str, str]
    """The SHA-256 of each."""

    def changes(self, now: Files) -> dict[str, str]:
        """For each file that differs from what was handed in, a word on how."""
        current = hashes(now)
        return {
            path: "new" if path not in self.files else "changed" if path in current else "removed"
            for path in sorted(current.keys() | self.files.keys())
            if current.get(path) != self.files.get(path)
        }

    def save(self, folder: Path) -> None:
        state.save(_path(folder, self.problem_set), asdict(self) | {"time": self.time.isoformat()})

    @classmethod
    def load(cls, folder: Path, set_name: str) -> Self | None:
        path = _path(folder, set_name)
        if (record := state.load(path)) is None:
            return None
        try:
            record.update(time=datetime.fromisoformat(record["time"]), files=dict(record["files"]))
            return cls(**record)
        except (KeyError, TypeError, ValueError):
            raise state.damaged(path) from None


def hashes(files: Files) -> dict[str, str]:
    return {path: hashlib.sha256(data).hexdigest() for path, data in files.contents.items()}


def _path(folder: Path, set_name: str) -> Path:
    return folder / "receipts" / f"{set_name}.json"
