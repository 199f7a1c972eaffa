"""The judge's line to one submission: a worker with it loaded, restarted whenever needed."""

from contextlib import suppress

from grader.protocol.codec import Malformed
from grader.protocol.failures import Stopped
from grader.protocol.messages import (
    Aside,
    Breaches,
    Flaw,
    Load,
    Loaded,
    Place,
    Reached,
    decode,
    encode,
)
from grader.sandbox.launch import Launcher, Process
from grader.submission import Submission

_MOST_LOADS = 9


class WorkerClient:
    """Sends one submission's worker requests, and keeps what it says of itself."""

    def __init__(
        self, launcher: Launcher, submission: Submission, seconds: float, output_limit: int
    ) -> None:
        self._launcher, self.submission = launcher, submission
        self._seconds, self._output_limit = seconds, output_limit
        self._process: Process | None = None
        self._fatal: list[Flaw] = []
        self._opening, self._loaded = b"", False
        self.contents = Loaded(False, {}, [], [])
        self.breaches: dict[str, Flaw] = {}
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
            process, self.places = self._launcher.launch(), []
            try:
                self._load(process)
                self._process, self.used = process, False
            except Stopped as stop:
                process.close()
                if not self.places or len(self._fatal) >= _MOST_LOADS:
                    raise
                self._fatal.append(Flaw(self.places[0], f"it {stop.cause}"))
        return self._process

    def _load(self, process: Process) -> None:
        process.allow(self._seconds)
        skip = [flaw.place for flaw in self._fatal]
        process.send(encode(Load(self.submission.sources, skip, self._loaded)))
        try:
            if not isinstance(rules := decode(process.receive()[0]), Breaches):
                raise Stopped.garbled()
            while isinstance(message := decode(process.receive()[0]), Reached):
                self.places = [message.place]
        except Malformed:
            raise Stopped.garbled() from None
        if not isinstance(message, Loaded):
            raise Stopped.garbled()
        process.audit()
        if not self._loaded:
            self.contents = message._replace(flaws=self._fatal + message.flaws)
            self.breaches, self._loaded = rules.found, True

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
        if side:
            with suppress(Malformed):  # It only adorns the feedback.
                if isinstance(aside := decode(side), Aside):
                    self.places = aside.places
                    self.output = (self.output + aside.output)[: self._output_limit]

    def close(self) -> None:
        if self._process:
            self._process.close()
        self._process = None
