"""The `input` cause: the trait of an input that flips the verdict."""

from itertools import combinations
from typing import NamedTuple

from grader.checks.traits import Row, Variety, with_level
from grader.judge.causes.calls import Call
from grader.judge.causes.features import features
from grader.judge.causes.lab import Run
from grader.judge.causes.observations import Observations
from grader.judge.suite import Case

_DRAWS = 3


class Flip(NamedTuple):
    """The sentence that says where code is right, and where it is wrong."""

    words: str
    sharp: bool
    """It is wrong only in a special case, and there always."""


class _Rows:
    """The rows of one check that varies, each tried on fresh numbers."""

    def __init__(self, seen: Observations, case: Case, varied: Variety) -> None:
        self._seen, self._case, self._varied = seen, case, varied

    def _runs(self, row: Row, draws: int) -> list[Run | None]:
        return [self._seen.draw(self._case, row, attempt) for attempt in range(draws)]

    def _failures(self, row: Row, draws: int) -> list[Run]:
        return [run for run in self._runs(row, draws) if run and not run.verdict.passed]

    def _passes(self, row: Row, draws: int) -> bool:
        return all(run and run.verdict.passed for run in self._runs(row, draws))

    def shrink(self, row: Row) -> Row:
        """Make each trait plain, if the row still fails."""
        for index, level in enumerate(row):
            if level and self._failures(with_level(row, index, 0), 2):
                row = with_level(row, index, 0)
        return row

    def flip(self, row: Row) -> str | None:
        varied, failures = self._varied, self._failures(row, _DRAWS)
        if len(failures) < 2 or (
            failures[0].endless and not self._seen.endless_at_length(failures[0])
        ):
            return None
        wrong = "it does not end" if failures[0].endless else "wrong"
        wrong = wrong if len(failures) == _DRAWS else "it can go wrong"
        odd = [index for index, level in enumerate(row) if level]
        once = " and ".join(varied.words(index, row[index]) for index in odd)
        changes = [(index, 0) for index in odd] or sorted(
            (
                (i, level)
                for i, it in enumerate(varied.traits)
                for level in range(1, len(it.values))
            ),
            key=lambda change: varied.is_extreme(with_level(row, *change)),
        )
        for index, level in changes:
            if self._whenever(row, index, level):
                once = once or varied.words(index, 0)
                return f"right whenever {varied.words(index, level)}; {wrong} once {once}."
        if odd and self._passes(varied.ordinary[0], _DRAWS):
            return f"right on a plain input; {wrong} once {once}."
        return None

    def _whenever(self, row: Row, index: int, level: int) -> bool:
        flipped, varied = with_level(row, index, level), self._varied
        run = self._seen.draw(self._case, flipped, 0)
        # To be right on an empty input says nothing.
        if not run or not self._passes(flipped, _DRAWS) or run.verdict.plainness[0] == 3:
            return False
        others = (with_level(it, index, level) for it in varied.ordinary + varied.extreme)
        return not any(self._failures(other, 1) for other in others)


def declared_flip(seen: Observations) -> Flip | None:
    """By the traits that checks declare. It also finds the plainest row that fails."""
    failed = [run for run in seen.runs if not run.verdict.passed]
    # Only the first: the trait of a later check is not what is wrong here.
    first = next((run for run in failed if run.redraw and run.redraw.row), None)
    if not (first and first.redraw and first.redraw.row and (varied := first.case.variety)):
        return None
    rows = _Rows(seen, first.case, varied)
    if not (words := rows.flip(row := rows.shrink(first.redraw.row))):
        return None
    alone = all(run.case.variety is varied for run in failed)
    start = "Your code" if alone else "In one check, your code"
    return Flip(f"{start} is {words}", alone and any(row))


def observed_flip(calls: list[Call], parameters: list[str]) -> Flip | None:
    """By features of the arguments: one or two that every failure has, and few right answers."""
    if len({call.name for call in calls}) != 1 or any(call.kwargs for call in calls):
        return None
    table = [features(call.args) for call in calls]
    failed = {index for index, call in enumerate(calls) if not call.passed}
    fresh = any(call.fresh for call in calls)
    conditions = {}
    for words in dict.fromkeys(key for row in table for key in row):
        for truth in True, False:
            having = {index for index, row in enumerate(table) if row.get(words) is truth}
            if having & failed and len(having & failed) >= (0.6 if fresh else 1) * len(having):
                conditions[words if truth else words[::-1]] = having
    options = []
    for chosen in (*combinations(conditions, 1), *combinations(conditions if fresh else (), 2)):
        having = set().union(*(conditions[words] for words in chosen))
        rest = [call for index, call in enumerate(calls) if index not in having]
        enough = all(
            len(conditions[it]) >= 3 or "empty" in it[0].partition("not")[0] for it in chosen
        )
        doubt = len(having - failed) / len(having)
        # It must be part of why points were lost, and two conditions must be sure and simple.
        costly = any(not calls[index].fresh for index in having & failed)
        clear = (
            doubt <= 0.4
            if len(chosen) == 1
            else not doubt and all(" not " not in it[0] for it in chosen)
        )
        if enough and costly and clear and _shows_work(rest):
            # With a second fault, a few other inputs fail too.
            others = len(failed - having) / len(rest)
            if not others or (fresh and not doubt and others <= 0.25 and len(chosen) == 1):
                options.append((len(chosen) / 4 + doubt + bool(others) + others, chosen, having))
    if not options:
        return None
    _, chosen, having = min(options, key=lambda option: option[0])
    count = max(len(call.args) for call in calls)
    names = [f"`{name}`" for name in parameters[:count]]
    names += [f"argument {number + 1}" for number in range(len(names), count)]
    once, whenever = (
        joint.join(words[side].format(*names) for words in chosen)
        for side, joint in ((0, ", or "), (1, " and "))
    )
    wrong = "wrong" if having == failed else "it can go wrong"
    start = "Your code" if fresh else "In these checks, your code"
    if failed - having:
        return Flip(f"{start} is wrong whenever {once}, and on a few other inputs.", False)
    sharp = having == failed and len(chosen) == 1 and 2 * len(failed) < len(calls)
    return Flip(f"{start} is right whenever {whenever}; {wrong} once {once}.", sharp)


def _shows_work(calls: list[Call]) -> bool:
    """Whether these right answers are more than a constant gives, or than empty inputs need."""
    plain = [call for call in calls if call.passed and call.plainness[0] < 3]
    return len(plain) >= 3 and len({repr(call.answer) for call in plain}) > 1
