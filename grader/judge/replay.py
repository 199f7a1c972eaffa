"""Run pytest only on answers that it has not seen.

Only a check that is known to depend on nothing but replies is replayed (see `inspection`).
For each history of replies, the cache holds what the check asked next or how it ended. Every
submission is still asked every question; what is saved is building the inputs and comparing again.
"""

from collections.abc import Sequence
from hashlib import sha256
from itertools import starmap
from typing import NamedTuple

from grader.judge.verdict import Verdict
from grader.judge.worker_client import WorkerClient
from grader.protocol.failures import Stopped

MOST_BYTES_OF_A_CHECK = 2**20
_MOST_BYTES = 16 * 2**20
_ENTRY_BYTES, _VERDICT_BYTES = 150, 3000


class Turn(NamedTuple):
    """A request, and the reply to it or the end of the worker."""

    request: bytes
    reply: bytes | Stopped


def ask_again(turns: list[Turn], worker: WorkerClient) -> list[Turn]:
    """The same requests, as far as the first that gets another reply."""
    heard = []
    for request, _ in turns:
        try:
            heard.append(Turn(request, worker.exchange(request)))
        except Stopped as stop:
            heard.append(Turn(request, stop))
        if heard[-1] != turns[len(heard) - 1]:
            break
    return heard


def _after(history: bytes, reply: bytes, stand_ins: Sequence[str] = ()) -> bytes:
    # Whether a stand-in is on offer matters only to a reply that names it.
    if stand_ins:
        history += b" ".join([it for it in map(str.encode, stand_ins) if it in reply])
    return sha256(b"%b:%b" % (history, reply)).digest()


class ReplayCache:
    """What each check did with the replies that it has met in this run."""

    def __init__(self) -> None:
        self._next: dict[bytes, bytes | Verdict] = {}
        self._size = 0

    def follow(
        self, key: bytes, stand_ins: Sequence[str], worker: WorkerClient
    ) -> Verdict | list[Turn]:
        """Ask what the check would: its verdict, or else the turns up to the first new reply."""
        history = _after(b"", key)
        turns: list[tuple[bytes, bytes | Stopped]] = []
        while isinstance(known := self._next.get(history), bytes):
            try:
                reply = worker.exchange(known)
            except Stopped as stop:
                return list(starmap(Turn, [*turns, (known, stop)]))
            turns.append((known, reply))
            history = _after(history, reply, stand_ins)
        return known or list(starmap(Turn, turns))

    def store(
        self, key: bytes, stand_ins: Sequence[str], turns: list[Turn], verdict: Verdict
    ) -> None:
        if self._size > _MOST_BYTES:
            self._next, self._size = {}, 0
        history = _after(b"", key)
        for request, reply in turns:
            assert isinstance(reply, bytes)
            self._next[history] = request
            self._size += len(request) + len(reply) + _ENTRY_BYTES
            history = _after(history, reply, stand_ins)
        self._next[history] = verdict
        self._size += _VERDICT_BYTES
