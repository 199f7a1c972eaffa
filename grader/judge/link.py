"""The judge's line to one submission: a worker with it loaded, restarted whenever needed."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from grader.protocol.codec import PLAIN, Malformed
from grader.results import Outcome
from grader.sandbox.launch import Launcher, Process, Stopped
from grader.submission import Submission

# After this many top-level statements have each ended a worker, run fewer kinds of statement.
_CAUTION_STEP = 3
_MOST_LOADS = 3 * _CAUTION_STEP


class Place(NamedTuple):
    file: str
    line: int
    function: str = ""


class Flaw(NamedTuple):
    place: Place
    cause: str
    spoils: str | None = None


@dataclass
class Contents:
    """What the worker found on loading. Only `breaches` was sent before any student code ran."""

    breaches: dict[str, Flaw] = field(default_factory=dict)
    defined: dict[str, Place] = field(default_factory=dict)
    parameters: dict[str, tuple[str, ...]] = field(default_factory=dict)
    flaws: list[Flaw] = field(default_factory=list)
    other_names: list[str] = field(default_factory=list)
    stateless: bool = False


def garbled(detail: str = "") -> Stopped:
    reason = f" ({detail[:120]})" if detail else ""
    return Stopped(Outcome.ERROR, f"sent the grader a reply that it cannot accept{reason}")


class Link:
    def __init__(
        self, launcher: Launcher, submission: Submission, seconds: float, output_limit: int
    ) -> None:
        self._launcher, self.submission = launcher, submission
        self._seconds, self._output_limit = seconds, output_limit
        self._process: Process | None = None
        self._fatal: list[Flaw] = []
        self._opening, self._loaded = b"", False
        self.contents = Contents()
        self.used = False
        """Whether an exercise has run in this worker, and may have left state behind."""
        self.output = ""
        self.places: list[Place] = []
        """Where in the student's code the last reply came from, innermost last."""

    @property
    def alive(self) -> bool:
        return self._process is not None

    def open(self) -> Process:
        """The worker, loaded. Raises Stopped if no loading of the submission ends well."""
        while self._process is None:
            process = self._launcher.launch()
            reached: list[Place] = []
            try:
                self._load(process, reached)
                self._process, self.used = process, False
            except Stopped as stop:
                process.close()
                if not reached or len(self._fatal) >= _MOST_LOADS:
                    raise
                self._fatal.append(Flaw(reached[0], f"it {stop.cause}"))
        return self._process

    def _load(self, process: Process, reached: list[Place]) -> None:
        process.allow(self._seconds)
        skip = [[flaw.place.file, flaw.place.line] for flaw in self._fatal]
        caution, again = len(skip) // _CAUTION_STEP, self._loaded
        process.send(PLAIN.encode([self.submission.sources, skip, caution, again]))
        breaches = None
        while True:
            try:
                match PLAIN.decode(process.receive()[0]):
                    case ["rules", dict() as found] if breaches is None:
                        breaches = found
                    case ["at", str() as file, int() as line]:
                        reached[:] = [Place(file, line)]
                    case ["loaded", bool() as stateless, defined, flaws, others] if (
                        breaches is not None
                    ):
                        process.audit()
                        if not again:
                            self.contents = self._contents(breaches, defined, flaws, others)
                            self.contents.stateless = stateless
                        self._loaded = True
                        return
                    case _:
                        raise garbled()
            except (Malformed, TypeError, ValueError, AttributeError, OverflowError):
                raise garbled() from None

    def _contents(self, breaches: Any, defined: Any, flaws: Any, others: Any) -> Contents:
        contents = Contents(flaws=list(self._fatal), other_names=list(map(_text, others[:200])))
        for name, (file, line, what) in breaches.items():
            contents.breaches[name] = Flaw(Place(file, line), what)
        for name, (file, line, parameters) in defined.items():
            contents.defined[name] = Place(_text(file), int(line))
            contents.parameters[name] = tuple(map(_text, parameters[:20]))
        for file, line, cause, spoils in flaws[:50]:
            place = Place(_text(file), int(line))
            contents.flaws.append(Flaw(place, _text(cause), spoils and _text(spoils)))
        return contents

    def begin_check(self, opening: bytes) -> None:
        self._opening = opening

    def exchange(self, request: bytes) -> bytes:
        assert self._process
        opening, self._opening = self._opening, b""
        try:
            self._process.send(request, opening)
            reply, side = self._process.receive()
        except Stopped as stop:
            self.close()
            self._hear(stop.side)
            raise
        self._hear(side)
        return reply

    def _hear(self, side: bytes) -> None:
        self.places = []
        if not side:
            return
        try:
            output, places = PLAIN.decode(side)
            self.places = [Place(_text(f), int(line), _text(name)) for f, line, name in places[-3:]]
            self.output += _text(output, max(0, self._output_limit - len(self.output)))
        except (Malformed, TypeError, ValueError, KeyError, IndexError, OverflowError):
            pass  # It only adorns the feedback.

    def close(self) -> None:
        if self._process:
            self._process.close()
        self._process = None


def _text(value: Any, limit: int = 600) -> str:
    if not isinstance(value, str):
        raise TypeError
    return value[:limit]
