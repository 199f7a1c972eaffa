"""Do one thing to many items, several at a time."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from itertools import islice
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


def parallel_map(
    function: Callable[[T], R],
    items: Iterable[T],
    width: int,
    *,
    ordered: bool = True,
    executor: Executor | None = None,
) -> Iterator[R]:
    """The results, in the items' order or else as they are ready.

    `items` is read in the caller's thread, and only a little ahead, so memory stays bounded.
    If the caller stops early, calls that have not begun are dropped.
    """
    items, pool = iter(items), executor or ThreadPoolExecutor(width)
    running: list[Future[R]] = []
    try:
        while True:
            room = 3 * width - len(running)
            running += [pool.submit(function, item) for item in islice(items, room)]
            if not running:
                return
            for future in running[:1] if ordered else wait(running, None, FIRST_COMPLETED).done:
                running.remove(future)
                yield future.result()
    finally:
        for future in running:
            future.cancel()
        if not executor:
            pool.shutdown(wait=False)
