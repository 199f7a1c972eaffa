"""The judge's line to one submission: a worker with it loaded, restarted whenever needed."""

import time
from collections import deque
from contextlib import suppress

from grader.protocol.codec import Malformed
from grader.protocol.failures import FailureKind, SandboxFault, Stopped
from grader.protocol.frames import Frame
from grader.protocol.messages import (
    Aside,
    Batch,
    BeginCheck,
    Breaches,
    Flaw,
    Load,
    Loaded,
    Message,
    Place,
    Reached,
    Refused,
    Returned,
    Threw,
    claims_to_be,
    decode,
    encode,
)
from grader.sandbox.process import Launcher, Process
from grader.submission import Submission

# After this many top-level statements have each ended a worker, fewer kinds of statement run. In
# an author's notebook each answer is such a statement, so more of them may fail.
_CAUTION_STEP, _CAUTION_STEP_IN_A_NOTEBOOK = 3, 10
_MOST_CAUTION = 3
# Each top-level statement has the time limit. A load that has used this many starts no other.
_LIMITS_IN_A_LOAD = 2
_TOO_SHORT_TO_TIME = 0.01


class WorkerClient:
    """Sends one submission's worker requests, and keeps what it says of itself."""

    def __init__(
        self,
        launcher: Launcher,
        submission: Submission,
        seconds: float,
        output_limit: int,
        forgiving: bool = False,
    ) -> None:
        self._launcher, self.submission, self.forgiving = launcher, submission, forgiving
        self._seconds, self._output_limit = seconds, output_limit
        self._process: Process | None = None
        self._stops = {name: Place(*place) for name, place in submission.places.items()}
        self._run_to: dict[str, int] = {}
        """The line that each notebook has reached in this worker."""
        self._fatal: list[Flaw] = []
        self._opening = b""
        self._ahead: deque[bytes] = deque()
        self.contents = Loaded(False, {}, [], [])
        self.breaches: dict[str, Flaw] = {}
        self.used = False
        """Whether an exercise has run in this worker, and may have left state behind."""
        self.folder = self.output = ""
        self.places: list[Place] = []
        """Where in the student's code the last exception of this case came from, innermost last."""
        self.raised_name = ""
        """The name or module that that exception was about."""

    def beside(self, other: Submission) -> "WorkerClient":
        """A client for another submission, under the same limits."""
        return WorkerClient(self._launcher, other, self._seconds, self._output_limit)

    @property
    def alive(self) -> bool:
        return self._process is not None

    def open(self, exercise: str = "") -> Process:
        """The worker, loaded up to an exercise's place. Raises Stopped if no loading ends well."""
        file, line, _ = self._stops.get(exercise, Place("", 0))
        if self._run_to.get(file, 0) > line:
            self.close()
        step = _CAUTION_STEP_IN_A_NOTEBOOK if line else _CAUTION_STEP
        while not self._process or self._run_to.get(file, 0) < line:
            self.places = []
            try:
                self._load(exercise if line else "", len(self._fatal) // step)
                self._run_to[file] = line
            except Stopped as stop:
                self.close()
                if not self.places or len(self._fatal) >= _MOST_CAUTION * step:
                    raise
                self._fatal.append(Flaw(self.places[0], f"it {stop.cause}"))
        return self._process

    def _load(self, upto: str, caution: int) -> None:
        load, work, fresh = Load({}, upto=upto), self.submission, not self._process
        if not self._process:
            skip = [flaw.place for flaw in self._fatal]
            how = skip, caution, self.forgiving, upto
            load = Load(work.sources, work.files, self._stops, *how)
            self._process, self._run_to, self.used = self._launcher.launch(), {}, False
            self.folder = self._process.folder
            self._process.allow_files(*_room_for(work))
        self._process.allow(self._seconds)
        self._process.send(encode(load))
        # No code of the student's has run before a worker's first message, so that one is true.
        if isinstance(message := self._next(self._process), Refused) and fresh:
            self.close()
            raise SandboxFault(f"the submission could not be written to disk: {message.what}")
        loaded = self._follow(self._process, message)
        flaws = dict.fromkeys([*self._fatal, *self.contents.flaws, *loaded.flaws])
        self.contents = loaded._replace(flaws=list(flaws))

    def _follow(self, process: Process, message: Message) -> Loaded:
        """Time each statement, and keep in `places` the one to blame if the worker ends."""
        spent, total, timed_at = dict[Place, float](), 0.0, time.monotonic()
        while not isinstance(message, Loaded):
            if isinstance(message, Breaches):
                self.breaches = message.found | self.breaches
            elif isinstance(message, Reached):
                if time.monotonic() - timed_at > _TOO_SHORT_TO_TIME:
                    total += (used := process.elapsed())
                    for place in self.places:
                        spent[place] = spent.get(place, 0) + used
                    if total > _LIMITS_IN_A_LOAD * self._seconds:
                        self.places = sorted(spent, key=spent.__getitem__)[-1:]
                        raise Stopped(FailureKind.TIME, "was the slowest part of too slow a load")
                    process.allow(self._seconds)
                    timed_at = time.monotonic()
                self.places = [message.place] if message.place.file else []
            else:
                raise Stopped.garbled()
            message = self._next(process)
        process.audit()
        return message

    @staticmethod
    def _next(process: Process) -> Message:
        try:
            return decode(process.receive()[0])
        except Malformed:
            raise Stopped.garbled() from None

    def begin_check(self, begin: BeginCheck) -> None:
        self._opening, self.places, self.raised_name = encode(begin), [], ""

    def ask_ahead(self, requests: list[bytes]) -> None:
        """Send at once the requests that a check is expected to make. Call `settle` afterwards."""
        self._ahead = deque(requests)
        self._send(encode(Batch(requests)))

    def settle(self) -> None:
        """Wait out the calls that were sent ahead, and that the check has not made after all."""
        while self._ahead:
            self._ahead.popleft()
            reply = self._receive()[0]
            if not claims_to_be(Returned, reply):
                self._ahead.clear()
                if not claims_to_be(Threw, reply):
                    self.close()
                    raise Stopped(FailureKind.CRASHED, "is in the middle of a call")

    def exchange(self, request: bytes) -> bytes:
        if self._ahead and self._ahead[0] == request:
            self._ahead.popleft()
        else:
            self.settle()
            self._send(request)
        reply, side = self._receive()
        if self._ahead and not claims_to_be(Returned, reply):
            self._ahead.clear()
        if side:
            self._hear(side)
        return reply

    def _send(self, request: bytes) -> None:
        assert self._process
        opening, self._opening = self._opening, b""
        try:
            self._process.send(request, opening)
        except Stopped:
            self.close()
            raise

    def _receive(self) -> Frame:
        assert self._process
        try:
            return self._process.receive()
        except Stopped as stop:
            self.close()
            self._hear(stop.side)
            raise

    def _hear(self, side: bytes) -> None:
        if side:
            with suppress(Malformed):  # It only adorns the feedback.
                if isinstance(aside := decode(side), Aside):
                    if aside.places or aside.name:
                        self.places, self.raised_name = aside.places, aside.name
                    self.output = (self.output + aside.output)[: self._output_limit]

    def close(self) -> None:
        if self._process:
            self._process.close()
        self._process = None
        self._ahead.clear()


def _room_for(work: Submission) -> tuple[int, int]:
    """The bytes, and the files and folders, that the student's own folder takes in the worker."""
    size = sum(map(len, work.files.values())) + sum(
        len(it.encode()) for it in work.sources.values()
    )
    paths = [path.split("/") for path in (*work.sources, *work.files)]
    return size, len({tuple(path[: end + 1]) for path in paths for end in range(len(path))})
