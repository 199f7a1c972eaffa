"""The `agree` fixture: call the student's function and the solution alike, and compare."""

import copy
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import Any

import numpy as np

from grader.checks.compare import ATOL, RTOL, as_array, expect
from grader.protocol.handles import Remote
from grader.text import counted

ITEMS = 1000
# Enough to tell mistakes apart, and few enough that the feedback shows the faulty item.
_ITEMS_AT_ONCE = 10


def comparison(
    name: str, student: Any, solution: Any, in_place: bool = False
) -> Callable[..., None]:
    def agree(
        cases: Iterable[Any], *, rtol: float = RTOL, atol: float = ATOL, items: int = ITEMS
    ) -> None:
        __tracebackhide__ = True
        cases = [case if isinstance(case, tuple) else (case,) for case in cases]
        assert cases, "`agree` was given no cases."
        # The first failure is the one shown, and an empty list shows little.
        for case in sorted(cases, key=oddness) if len(cases) > 1 else cases:
            ours, theirs = copy.deepcopy(case), copy.deepcopy(case)
            expected = getattr(solution, name)(*ours)
            got = getattr(student, name)(*theirs)
            if isinstance(expected, Iterator):
                expected = list(islice(expected, items))
                if isinstance(got, Remote | Iterator):
                    _expect_yielded(got, expected, items, rtol, atol)
                    continue
                got = got[:items] if isinstance(got, list | tuple) else got
            expect(got, expected, rtol=rtol, atol=atol)
            if expected is None and in_place:
                for place, before in enumerate(case):
                    if _changed(before, ours[place]):
                        what = f"argument {place + 1} after the call"
                        expect(theirs[place], ours[place], rtol=rtol, atol=atol, what=what)

    return agree


def oddness(arguments: Iterable[Any]) -> int:
    """How poor an example these make: 3 if one is empty, 2 if huge or tiny, 1 if of one item."""
    worst = 0
    for value in arguments:
        array = as_array(value) if type(value) is not tuple or value else None
        if array is not None and array.size and array.dtype.kind in "if":
            sizes = abs(array[np.isfinite(array) & (array != 0)])
            worst = max(worst, 2 * bool(sizes.size and not 1e-7 < sizes.max() < 1e5))
        if type(value) in (list, tuple, str, dict, set) or (array is not None and array.ndim):
            all_alike = type(value) is list and array is not None and len(np.unique(array)) == 1
            worst = max(worst, {0: 3, 1: 1}.get(len(value), all_alike))
    return worst


def _expect_yielded(got: Any, expected: list[Any], most: int, rtol: float, atol: float) -> None:
    __tracebackhide__ = True
    # One item more than is expected, so that an endless generator is wrong and not a hang.
    theirs, count = islice(got, min(len(expected) + 1, most)), 0
    while batch := list(islice(theirs, _ITEMS_AT_ONCE)):
        for item in batch:
            assert count < len(expected), f"It should stop after {counted(count, 'item')}."
            expect(item, expected[count], rtol=rtol, atol=atol, what=f"item {count}")
            count += 1
    wanted = f"at least {most}" if len(expected) == most else len(expected)
    assert count == len(expected), f"It stops after {counted(count, 'item')}; expected {wanted}."


def _changed(before: Any, after: Any) -> bool:
    """An object that differs even from its own copy cannot be compared."""
    return not _same(after, before) and _same(copy.deepcopy(before), before)


def _same(got: Any, expected: Any) -> bool:
    try:
        expect(got, expected, rtol=0, atol=0)
    except Exception:
        return False
    return True
