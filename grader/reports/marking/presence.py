"""Which answer each marker has open. It is kept in files, so that several servers share it."""

import time
from contextlib import suppress
from pathlib import Path

# A page reports every 15 seconds, but a browser wakes a hidden tab only once a minute.
_SECONDS_PRESENT = 90


class Presence:
    """One file for each browser. It only steers markers apart, so a lost file does no harm."""

    def __init__(self, state: Path) -> None:
        self._folder = state / "marking"
        self._folder.mkdir(mode=0o700, exist_ok=True)

    def note(self, browser: str, ticket: str, marker: str) -> None:
        with suppress(OSError):
            (self._folder / f"{browser}.here").write_text(f"{ticket} {marker}", encoding="utf-8")

    def others(self, browser: str) -> dict[str, str]:
        """The name of the marker at each ticket."""
        found = {}
        for path in self._folder.glob("*.here"):
            with suppress(OSError, ValueError):
                if time.time() - path.stat().st_mtime > _SECONDS_PRESENT:
                    path.unlink()
                elif path.stem != browser:
                    ticket, marker = path.read_text(encoding="utf-8").split(" ", 1)
                    found[ticket] = marker
        return found
