"""The `edit` cause: a few small edits after which the code passes every check and fresh inputs.

The worker makes and runs the versions. Each is tried on three inputs that its parent fails, then on
a dozen, and only then by the checks. The best of the rest are edited further.
"""

import heapq
from collections.abc import Sequence
from typing import NamedTuple, TypeVar

from grader.judge.causes.calls import Call
from grader.judge.causes.lab import AMPLE, BRIEF, GiveUp, Path, Run, TryLimit
from grader.judge.causes.observations import Observations
from grader.protocol.messages import Place
from grader.results import Outcome
from grader.worker.slips import SlipKind

Test = Call | Run
T = TypeVar("T")

_PANEL, _BATCH, _MOST_EDITS, _MOST_CONFIRMATIONS = 10, 150, 1500, 12
_A_SMALL_INPUT = TryLimit(400, 0.01)
_A_PLAIN_INPUT = TryLimit(4000, 0.01)


class Site(NamedTuple):
    """Where an edit was made, and the kind of slip that it mends."""

    slip: SlipKind
    place: Place


class EditedCode(NamedTuple):
    """The student's code with some edits, and its mark on each test of the panel."""

    path: Path
    sites: tuple[Site, ...]
    marks: dict[int, float]

    @property
    def cost(self) -> int:
        return sum(site.slip.cost for site in self.sites)

    @property
    def score(self) -> float:
        return sum(self.marks.values()) / len(self.marks)


class Search:
    """Best first."""

    def __init__(self, seen: Observations, most_cost: int) -> None:
        """`most_cost` bounds a mend of several edits: unlikely ones often mend by a detour."""
        self._seen, self._lab, self._most_cost = seen, seen.lab, most_cost
        failures = seen.failures()
        self._tests: list[Test]
        if failures:
            passes = sorted((c for c in seen.calls.values() if c.passed), key=lambda c: c.plainness)
            self._tests = [*_spread(failures, _PANEL - 4), *_spread(passes, 4)]
        else:
            runs = sorted(seen.runs, key=lambda run: (run.endless, run.verdict.plainness))
            failed, passed = (
                [it for it in runs if it.verdict.passed is ok] for ok in (False, True)
            )
            self._tests = [*failed[:3], *passed[:2]]
        small = any(call.run is None for call in seen.calls.values())
        self._quick = _A_SMALL_INPUT if small else _A_PLAIN_INPUT
        self.fresh = any(c.fresh for c in seen.calls.values()) or any(r.redraw for r in seen.runs)
        inputs = len(seen.calls) or len(seen.runs)
        # With few inputs, some edit or other passes them by luck.
        self._depth = 3 if self.fresh else 2 if inputs >= 5 else 1
        self._dearest = 3 if self.fresh or inputs >= 3 else 1
        self._confirmations = self.tried = 0
        self._met: set[tuple[float, ...]] = set()
        self._queue: list[tuple[float, Path, EditedCode]] = []
        start = EditedCode((), (), self._marks([()], range(len(self._tests)), BRIEF)[0])
        if start.marks and start.score < 1:
            self._queue.append((0, (), start))

    def mends(self, most_tried: int, most_seconds: float) -> list[EditedCode]:
        """Those of the first version that has any, the likeliest first."""
        while self._queue and self.tried < most_tried and self._lab.seconds < most_seconds:
            if found := self._expand(heapq.heappop(self._queue)[2], most_seconds):
                return found
        return []

    def _expand(self, parent: EditedCode, most_seconds: float) -> list[EditedCode]:
        sites = self._sites(parent)
        failing = _spread([index for index, mark in parent.marks.items() if mark < 1], 3)
        paths, better = list(sites), []
        for start in range(0, len(paths), _BATCH):
            if self._lab.seconds > most_seconds:
                break
            batch = paths[start : start + _BATCH]
            self.tried += len(batch)
            for path, marks in zip(batch, self._marks(batch, failing, self._quick), strict=True):
                gain = max(marks[index] - parent.marks[index] for index in failing)
                if gain > 0.005:
                    better.append((gain + sum(marks.values()) - sites[path].slip.cost / 20, path))
        paths = [path for _, path in sorted(better, key=lambda entry: -entry[0])[:60]]
        most = self._quick._replace(lines=3 * self._quick.lines)
        table = self._marks(paths, range(len(self._tests)), most)
        versions = [
            EditedCode(path, (*parent.sites, sites[path]), marks)
            for path, marks in zip(paths, table, strict=True)
        ]
        found: list[EditedCode] = []
        for version in sorted(
            versions, key=lambda it: (it.cost, it.sites[-1].slip is SlipKind.OPERATOR)
        ):
            # A mark of 0 may be only our short limit.
            if all(mark in (0, 1) for mark in version.marks.values()) and version.score >= 0.5:
                if found and (parent.path or version.cost > found[0].cost + 1):
                    break
                if version.sites[-1].place in (other.sites[-1].place for other in found):
                    continue
                if self._confirm(version):
                    found.append(self._trimmed(version))
                    continue
            self._enqueue(version, parent)
        return found

    def _trimmed(self, version: EditedCode) -> EditedCode:
        """Without an edit that a later one has made needless."""
        for index in range(len(version.sites) - 1):
            sites = version.sites[:index] + version.sites[index + 1 :]
            path = (*version.path, ~index)
            (marks,) = self._marks([path], range(len(self._tests)), BRIEF)
            if min(marks.values()) == 1 and self._confirm(
                shorter := EditedCode(path, sites, marks)
            ):
                return shorter
        return version

    def _enqueue(self, version: EditedCode, parent: EditedCode) -> None:
        marks = (*version.marks.values(), *sorted(site.place.line for site in version.sites))
        worthwhile = parent.score - 0.1 < version.score < 1 and marks not in self._met
        right = [index for index, mark in parent.marks.items() if mark == 1]
        # Where much is right already, an edit that spoils some of it is a detour.
        worthwhile &= len(right) < 3 or all(version.marks.get(index) == 1 for index in right)
        if worthwhile and len(version.path) < self._depth and version.cost < self._most_cost:
            self._met.add(marks)
            rank = 0.08 * version.cost + 0.1 * len(version.path) - version.score
            heapq.heappush(self._queue, (rank, version.path, version))

    def _sites(self, parent: EditedCode) -> dict[Path, Site]:
        """The likeliest first."""
        dearest = self._most_cost - parent.cost if parent.path else self._dearest
        try:
            sites = [
                Site(SlipKind[slip], Place(str(file), int(line)))
                for slip, file, line in self._lab.ask("edits", parent.path) or ()
            ]
        except (TypeError, ValueError, KeyError, OverflowError):
            raise GiveUp from None
        order = sorted(range(len(sites)), key=lambda number: sites[number].slip.cost)
        numbers = [number for number in order if sites[number].slip.cost <= dearest]
        return {(*parent.path, number): sites[number] for number in numbers[:_MOST_EDITS]}

    def _marks(
        self, paths: list[Path], indices: Sequence[int], most: TryLimit
    ) -> list[dict[int, float]]:
        lab, tests = self._lab, {index: self._tests[index] for index in indices}
        calls = {index: test for index, test in tests.items() if isinstance(test, Call)}
        rows = lab.replies(paths, [call.asked for call in calls.values()], most)
        table = []
        for path, row in zip(paths, rows, strict=True):
            marks = {i: calls[i].mark(lab, *reply) for i, reply in zip(calls, row, strict=True)}
            for index, test in tests.items():
                if isinstance(test, Run):
                    hopeless = path and len(indices) <= 3 and any(m < 1 for m in marks.values())
                    marks[index] = 0.1 if hopeless else _mark(lab.run(test.case, test.redraw, path))
            table.append(marks)
        return table

    def _confirm(self, version: EditedCode) -> bool:
        """Run it on all the inputs. One that it fails joins the panel."""
        lab, seen, failed = self._lab, self._seen, list[Test]()
        calls = [call for call in seen.calls.values() if call.run is None]
        (row,) = lab.replies([version.path], [call.asked for call in calls], BRIEF)
        failed += [
            call for call, reply in zip(calls, row, strict=True) if call.mark(lab, *reply) < 1
        ]
        if not failed:
            self._confirmations += 1
            if self._confirmations > _MOST_CONFIRMATIONS:
                self._queue.clear()
                return False
            for case, again in seen.all_inputs():
                run = lab.run(case, again, version.path, AMPLE)
                if not run.verdict.passed:
                    failed += [it for it in seen.calls_of(run) if not it.passed] or [run]
                    break
        if failed:
            if failed[0] not in self._tests:
                self._tests.append(failed[0])
            version.marks[self._tests.index(failed[0])] = 0.3
        return not failed


def _mark(run: Run) -> float:
    if run.verdict.passed or run.endless:
        return float(run.verdict.passed)
    progress = min(len(run.verdict.steps), 40) / 100
    return progress + (0.3 if run.verdict.outcome is Outcome.WRONG else 0.05)


def _spread(calls: list[T], count: int) -> list[T]:
    """The first, the last, and some from between."""
    return list(
        dict.fromkeys(calls[:1] + calls[:: max(1, len(calls) // count)][1 : count - 1] + calls[-1:])
    )
