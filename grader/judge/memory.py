"""Run pytest only on answers that it has not seen.

A check is a function of the replies that it gets. So the judge remembers, for each history of
replies, what the check asked next or how it ended. Every submission is still asked every question;
what is saved is building the inputs and comparing again.
"""

from collections import deque
from collections.abc import Callable, Sequence
from hashlib import blake2b

from grader.judge.verdict import Verdict
from grader.results import Outcome
from grader.sandbox.launch import Stopped

Exchange = Callable[[bytes], bytes]
UNSTEADY = "its inputs differ from run to run. Draw them from the `rng` fixture"
_MOST_BYTES = 16 * 2**20
_MOST_BYTES_OF_A_CHECK = 2**20
_ENTRY_BYTES, _VERDICT_BYTES = 150, 3000


def _after(history: bytes, reply: bytes, stand_ins: Sequence[bytes] = ()) -> bytes:
    # Whether a stand-in is on offer matters only to a reply that names it.
    named = b" ".join([name for name in stand_ins if name in reply])
    return blake2b(b"%b:%b" % (named, reply), digest_size=24, key=history).digest()


class Memory:
    def __init__(self) -> None:
        self._next: dict[bytes, bytes | Verdict] = {}
        self._size = 0

    def run(
        self,
        key: bytes,
        stand_ins: Sequence[bytes],
        exchange: Exchange,
        check: Callable[[Exchange], Verdict],
    ) -> Verdict:
        history = start = _after(b"", key)
        heard: deque[tuple[bytes, bytes | Stopped]] = deque()
        while isinstance(known := self._next.get(history), bytes):
            try:
                reply = exchange(known)
            except Stopped as stop:
                heard.append((known, stop))
                return self._learn(start, stand_ins, heard, exchange, check)
            heard.append((known, reply))
            history = _after(history, reply, stand_ins)
        return known or self._learn(start, stand_ins, heard, exchange, check)

    def _learn(
        self,
        history: bytes,
        stand_ins: Sequence[bytes],
        heard: deque[tuple[bytes, bytes | Stopped]],
        exchange: Exchange,
        check: Callable[[Exchange], Verdict],
    ) -> Verdict:
        """Run the check from its start, answering from `heard` until that runs out."""
        learnt: dict[bytes, bytes | Verdict] = {}
        size = _VERDICT_BYTES

        def recording(request: bytes) -> bytes:
            nonlocal history, size
            asked, reply = heard.popleft() if heard else (request, exchange(request))
            if asked != request:
                raise Stopped(Outcome.GRADER_FAULT, UNSTEADY)
            if isinstance(reply, Stopped):
                raise reply
            size += len(request) + len(reply) + _ENTRY_BYTES
            if size < _MOST_BYTES_OF_A_CHECK:
                learnt[history] = request
                history = _after(history, reply, stand_ins)
            return reply

        verdict = check(recording)
        if verdict.reusable and size < _MOST_BYTES_OF_A_CHECK:
            if self._size + size > _MOST_BYTES:
                self._next, self._size = {}, 0
            self._next |= learnt | {history: verdict}
            self._size += size
        return verdict
