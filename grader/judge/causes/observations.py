"""What is known of one wrong answer: how it does on the inputs that score, and on fresh ones."""

from dataclasses import replace
from functools import cache
from typing import Any

from grader.checks.compare import expect
from grader.checks.show import show
from grader.checks.traits import Redraw, Row
from grader.judge.answers import Step
from grader.judge.causes.calls import Call, call_by_name, states_the_answer
from grader.judge.causes.features import invent
from grader.judge.causes.lab import AMPLE, BRIEF, Lab, Run, TryLimit
from grader.judge.causes.parts import difference
from grader.judge.suite import Case
from grader.judge.verdict import Verdict
from grader.protocol.codec import PLAIN
from grader.protocol.failures import FailureKind
from grader.results import Outcome

INVENTED = Redraw("invented")
"""Marks an example that no check made."""

_MOST_INVENTED, _MOST_CASES, _MOST_CALLS_OF_A_RUN = 40, 60, 12
_A_SMALL_CALL = TryLimit(3000, 0.02)


def _twins(one: Case, other: Case) -> bool:
    return one.name.partition("[")[2] == other.name.partition("[")[2]


class Observations:
    """Runs and calls of the code as written. Each is made once."""

    def __init__(self, lab: Lab, salt: str) -> None:
        """`salt` differs from one answer to the next, so that no table can hold its inputs."""
        self.lab, self._salt = lab, salt
        self.runs: list[Run] = []
        self.calls: dict[bytes, Call] = {}
        self._timed_out: set[str] = set()
        self._drawn: dict[tuple[str, Redraw], Run | None] = {}
        self._cases: list[Case] = []
        self._scoring: set[bytes] = set()

    def gather(self, cases: list[Case], graded: list[Run]) -> None:
        """`graded` holds the runs that made the score. A check stops at its first failure."""
        self._cases = cases
        self._timed_out = {run.case.name for run in graded if run.endless}
        known = {run.case.name: run for run in graded}
        for case in sorted(cases, key=lambda case: case.name not in known)[:_MOST_CASES]:
            if run := known.get(case.name) or self._conclusive(self.lab.run(case)):
                self.runs.append(run)
        controls = filter(None, (self.lab.controls.get(case.name) for case in cases))
        verdicts = [*(run.verdict for run in self.runs), *controls]
        self._scoring = {step.request for verdict in verdicts for step in verdict.steps}
        for run in self.runs:
            self._learn(run)
        for case in cases[:_MOST_CASES]:
            if varied := case.variety:
                for row in varied.ordinary + varied.extreme:
                    self.draw(case, row, 0)
            elif "rng" in case.item.fixturenames:
                self.draw(case, None, 0)
        self._ask(self._unreached())
        if not any(run.redraw for run in self.runs):
            self._ask(self._invented())

    def _conclusive(self, run: Run) -> Run | None:
        """Our own short limit proves nothing about code that kept to the real one."""
        broken = run.verdict.outcome is Outcome.GRADER_FAULT or not run.verdict.steps
        return None if broken or (run.endless and run.case.name not in self._timed_out) else run

    def draw(self, case: Case, row: Row | None, attempt: int) -> Run | None:
        """A run on fresh inputs. None if it shows nothing, as when the solution would fail too."""
        again = Redraw(f"/{self._salt}/{attempt}", row)
        varied = case.variety
        if row and varied:
            # Of the two checks that one `vary` makes, take that whose claim fits the row.
            pair = [it for it in self._cases if it.variety is varied and _twins(it, case)]
            case = pair[-varied.is_extreme(row)]
        key = case.name, again
        if key not in self._drawn:
            run = self._conclusive(self.lab.run(case, again))
            if run and not run.verdict.passed and (calls := self.calls_of(run)):
                kind, right = calls[-1].right
                if self.lab.known and not (kind == "return" and calls[-1].accepts(self.lab, right)):
                    run = run if kind in ("raise", "nothing") else None
            self._drawn[key] = run
            if run and not self._scoring.issuperset(step.request for step in run.verdict.steps):
                self.runs.append(run)
                self._learn(run)
        return self._drawn[key]

    def _learn(self, run: Run) -> None:
        for call in self.calls_of(run):
            self.calls.setdefault(call.step.request, call)

    def all_inputs(self) -> list[tuple[Case, Redraw | None]]:
        """What a mend must pass: the failures first, every case, and the first fresh draws."""
        failed = [(run.case, run.redraw) for run in self.runs if not run.verdict.passed]
        fresh = [
            (it.case, it.redraw) for it in self.runs if it.redraw and it.redraw.salt[-1] == "0"
        ]
        inputs = [*failed[:6], *((case, None) for case in self._cases), *fresh[:12]]
        return list({(case.name, again): (case, again) for case, again in inputs}.values())

    def calls_of(self, run: Run) -> list[Call]:
        verdict, calls = run.verdict, []
        if verdict.stood_in or verdict.handed:
            return []
        for index, step in list(enumerate(verdict.steps))[-_MOST_CALLS_OF_A_RUN:]:
            last = step is verdict.steps[-1]
            step = step._replace(reply=b"") if last and run.endless else step
            earlier, fresh = tuple(verdict.steps[:index]), step.request not in self._scoring
            if call := Call.of(step, run=run, earlier=earlier, fresh=fresh):
                call.passed = verdict.passed or not last
                if self.lab.known:
                    kind, value = call.right = self.lab.right_answers([step])[0]
                    call.exact = kind == "return" and states_the_answer(run, value)
                calls.append(call)
        return calls

    def _unreached(self) -> list[Call]:
        """Calls that a check would have made after its first failure."""
        found = []
        for run in self.runs:
            control = self.lab.controls.get(run.case.name)
            if control and not run.redraw and not run.verdict.passed and not run.case.variety:
                found += self.calls_of(run._replace(verdict=control))
        return [call for call in found if call.step.request not in self.calls]

    def _invented(self) -> list[Call]:
        calls = [call for call in self.calls.values() if call.right.kind != "raise"]
        if not (self.lab.known and calls and all(it.exact and not it.kwargs for it in calls)):
            return []
        found = []
        for name in dict.fromkeys(call.name for call in calls):
            seen = PLAIN.encode(sorted((it.args for it in calls if it.name == name), key=repr))
            steps = _invented_steps(name, seen)
            for step, right in zip(steps, self.lab.right_answers(steps, ask=True), strict=True):
                if right.kind == "return" and right.value is not None:
                    found.append(Call.of(step, right=right, exact=True, fresh=True))
        return list(filter(None, found))

    def _ask(self, calls: list[Call]) -> None:
        if self.lab.stand_ins:
            return
        most = _A_SMALL_CALL if all(call.run is None for call in calls) else BRIEF
        (replies,) = self.lab.replies([()], [call.asked for call in calls], most)
        for call, (reply, _) in zip(calls, replies, strict=True):
            if reply or (self._timed_out and not call.run):
                passed = replace(call, passed=False, _marks={}).mark(self.lab, reply) == 1
                step = call.step._replace(reply=reply)
                self.calls[step.request] = replace(call, step=step, passed=passed, _marks={})

    def endless_at_length(self, run: Run) -> bool:
        """Whether a run that met our short limit meets a long one too."""
        return self.lab.run(run.case, run.redraw, most=AMPLE).endless

    def failures(self) -> list[Call]:
        """The plainest first."""
        return sorted(
            (it for it in self.calls.values() if not it.passed), key=lambda c: c.plainness
        )

    def example(self) -> Run | None:
        """The failure to show: a plain one, and if it can be, one that does not score."""
        runs = [run for run in self.runs if not run.verdict.passed and not run.endless]
        ranked: list[tuple[tuple[int, ...], Run | tuple[Call, Run]]] = [
            (self._rank(it), it) for it in runs
        ]
        # An invented call has no check to judge it, so it must go wrong as a real one does.
        real = {difference(it): it.run for it in reversed(self.failures()) if it.run}
        for call in self.failures():
            like = real.get(difference(call))
            unseen = not call.run or call.step not in call.run.verdict.steps
            if like and unseen and call.exact and call.step.reply:
                odd, size = call.plainness
                ranked.append(((odd, not call.fresh, 0, size), (call, call.run or like)))
        if not ranked:
            return None
        best = min(ranked, key=lambda entry: entry[0])[1]
        return best if isinstance(best, Run) else self._shown(*best)

    def _rank(self, run: Run) -> tuple[int, bool, int, int]:
        odd, size = run.verdict.plainness
        row, varied = run.redraw and run.redraw.row, run.case.variety
        if row and varied and varied.is_extreme(row):
            odd = max(odd, 1)
        scores = run.verdict.decisive[-1].request in self._scoring if run.verdict.steps else True
        return odd, scores, sum(map(bool, row or ())), size

    def _shown(self, call: Call, like: Run) -> Run:
        kind, value = call.answer
        if kind == "raise":
            places = self.lab.places(call.step)
            words = f"raised {value[0]}: {value[1]}".removesuffix(": ")
            verdict = Verdict(like.case.name, FailureKind.RAISED, words, [call.step])
            verdict.raised = value[0]
            return Run(like.case, None if call.run else INVENTED, verdict, places)
        verdict = Verdict(
            like.case.name, FailureKind.WRONG, _wrong(value, call.right.value), [call.step]
        )
        return Run(like.case, None if call.run else INVENTED, verdict, [])


def _wrong(got: Any, right: Any) -> str:
    if not isinstance(got, list | tuple) or not isinstance(right, list | tuple):
        try:
            expect(got, right)
        except AssertionError as error:
            return str(error)
    return f"Expected {show(right)}."


@cache
def _invented_steps(name: str, seen: bytes) -> list[Step]:
    return [call_by_name(name, args) for args in invent(PLAIN.decode(seen), _MOST_INVENTED, name)]
