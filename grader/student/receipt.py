"""What was last handed in, how the work has changed since, and what staff have returned."""

import hashlib
from dataclasses import asdict, dataclass
from datetime import datetime
from pathlib import Path
from typing import NamedTuple, Self

from grader import exchange
from grader.course import Course
from grader.intake import Files
from grader.saving import write_atomically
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


class ReturnedFeedback(NamedTuple):
    """Feedback that staff have left in the exchange, as text and as the student's own page."""

    text: str
    page: Path


def keep_secret(folder: Path, set_name: str, secret: str) -> None:
    """It finds the feedback on a hand-in. A receipt gets passed around, so it is kept apart."""
    path = folder / "feedback" / f"{set_name}.json"
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    state.save(path, {"secrets": [*_secrets(folder, set_name), secret]})


def _secrets(folder: Path, set_name: str) -> list[str]:
    record = state.load(folder / "feedback" / f"{set_name}.json") or {}
    return [str(it) for it in record.get("secrets", ())]


def returned(course: Course, set_name: str, folder: Path) -> ReturnedFeedback | None:
    """With no hand-in from this folder, as for a teammate, it asks for feedback the first time."""
    if not course.submit.exchange or not exchange.is_exchange(place := exchange.location(course)):
        return None
    if not (secrets := _secrets(folder, set_name)):
        keep_secret(folder, set_name, exchange.deposit(place, set_name, None).secret)
    texts = [
        it for secret in secrets if (it := exchange.feedback_path(place, secret, ".txt")).is_file()
    ]
    if not texts:
        return None
    newest, page = (
        max(texts, key=lambda it: it.stat().st_mtime),
        folder / "feedback" / f"{set_name}.html",
    )
    write_atomically(page, newest.with_suffix(".html").read_bytes())
    return ReturnedFeedback(newest.read_text(encoding="utf-8"), page)
