"""Do one thing to many items, several at a time."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from itertools import islice
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


def finished(
    start: Callable[[T], Future[R]],
    items: Iterable[T],
    room: Callable[[], int],
    ordered: bool = False,
) -> Iterator[tuple[T, Future[R]]]:
    """Each item with its future, in the items' order or else as they are ready.

    `items` is read in the caller's thread, and only `room()` ahead, so memory stays bounded.
    """
    items, running = iter(items), dict[Future[R], T]()
    while True:
        running |= {start(it): it for it in islice(items, max(room() - len(running), 0))}
        if not running:
            return
        for future in list(running)[:1] if ordered else wait(running, None, FIRST_COMPLETED).done:
            yield running.pop(future), future


def parallel_map(function: Callable[[T], R], items: Iterable[T], width: int) -> Iterator[R]:
    """The results in order, from threads. If the caller stops, calls not yet begun are dropped."""
    threads = ThreadPoolExecutor(width)
    try:
        done = finished(lambda it: threads.submit(function, it), items, lambda: 3 * width, True)
        yield from (future.result() for _, future in done)
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
