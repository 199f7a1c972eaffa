"""Name a mistake by what the code returns, however it is spelt. No match means no guess."""

import contextlib
import math
import time
import warnings
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from grader.checks.compare import as_array
from grader.course.variants import Variant, variants
from grader.judge.answers import Response, Step, digest, heard, repeat, request
from grader.judge.job import Job
from grader.judge.verdict import Verdict
from grader.judge.worker_client import WorkerClient
from grader.protocol.failures import Stopped
from grader.protocol.messages import BeginCheck

# An answer matches a mistake if it is this much nearer to the mistake than the right answer is.
# That lets an iteration stop a sweep earlier or later and still be recognised.
_NEARNESS = 0.02
_NOISE, _CLEAR_EFFECT, _PLAINLY_WRONG = 1e-9, 1e-3, 0.05
_QUICK_SECONDS = 0.005
_MOST_PROBES, _MOST_REMEMBERED = 3, 5000


class Mistake(NamedTuple):
    """A known mistake that an answer was found to make."""

    name: str
    advice: str


class Evidence(NamedTuple):
    """How well one answer fits a mistake."""

    distance: float
    """From the mistake, where 1 is the furthest that still matches."""
    strong: bool


Observed = tuple[Step, Response, bool]
"""A call, the student's answer to it, and whether that is right."""


@dataclass
class Resemblance:
    """How a student's answers compare with a mistake's, on the calls where it does harm."""

    same: list[tuple[Step, Response]] = field(default_factory=list)
    unlike: list[Step] = field(default_factory=list)
    """The student is wrong in another way."""
    endless: int = 0
    against: int = 0
    """The student is right."""

    def convinces(self, alone: bool) -> bool:
        if len({digest([answer]) for _, answer in self.same}) <= (1 if alone else 2):
            return False
        if not self.unlike:
            return True
        # Two formulas may meet at one value of an argument, as x and 1 - x do at 0.5.
        same, unlike = _numbers([step for step, _ in self.same]), _numbers(self.unlike)
        luck = any(len(it) == 1 and unlike.get(place, it) - it for place, it in same.items())
        return not luck and len(self.same) > len(self.unlike)


def _numbers(steps: list[Step]) -> dict[int, set[float]]:
    """The floats that these calls pass, by their place."""
    found: dict[int, set[float]] = {}
    for step in steps:
        for place, value in enumerate(request(step, [])[1]):
            if type(value) is float:
                found.setdefault(place, set()).add(value)
    return found


class KnownMistakes:
    """Runs the author's mistakes on the inputs that a student failed, and compares."""

    def __init__(self, job: Job, solution: dict[str, Any]) -> None:
        self._job, self._solution = job, solution
        self.variants = variants(job.course, job.problem_set, "mistakes")
        self._code = self._import()
        self._outputs: dict[Any, tuple[list[Response], float]] = {}
        self._probes: dict[str, list[tuple[str, Step]]] = {}
        self._telling: dict[str, list[tuple[str, Step]]] = {}
        self._weighed: dict[Any, Evidence | None] = {}
        self._evidence: WeakKeyDictionary[Verdict, dict[str, Evidence | None]] = WeakKeyDictionary()

    def _import(self) -> dict[str, Any]:
        course = self._job.course
        code: dict[str, Any] = {}
        for path in {variant.path for variant in self.variants}:
            names: dict[str, Any] = {"__name__": __name__, "__model__": True}
            exec(compile(course.read(path), path, "exec"), names)
            code |= {v.identifier: names[v.identifier] for v in self.variants if v.path == path}
        return code

    def learn_inputs(self, exercise: str, verdict: Verdict) -> None:
        """Keep the calls that the solution was given: a suspected mistake is confirmed on them."""
        if not verdict.handed:
            steps = [step for step in verdict.steps if step.standalone and step.label == exercise]
            self._probes.setdefault(exercise, []).extend((verdict.check, step) for step in steps)

    def outputs(
        self, variant: Variant | None, check: str, steps: list[Step], handed: list[Any]
    ) -> list[Response]:
        """What a mistake, or for None the solution, answers. Worked out once a run."""
        return self._timed(variant, check, steps, handed)[0]

    def _timed(
        self, variant: Variant | None, check: str, steps: list[Step], handed: list[Any]
    ) -> tuple[list[Response], float]:
        key = (variant and variant.identifier, check, *(step.request for step in steps))
        if key not in self._outputs:
            names, seconds = self._solution, self._job.course.limits.cpu_seconds
            if variant:
                names = names | {variant.exercise: self._code[variant.identifier]}
                # A mistake that takes far longer than the solution is taken never to end.
                usual = self._timed(None, check, steps, handed)[1]
                seconds = min(max(100 * usual, 0.03), seconds / 5)
            if len(self._outputs) > _MOST_REMEMBERED:
                self._outputs.clear()
            began = time.process_time()
            given = self._job.course.starter_dir(self._job.problem_set)
            with warnings.catch_warnings(action="ignore"), contextlib.chdir(given):
                answers = repeat(steps, handed, names, seconds)
            self._outputs[key] = answers, time.process_time() - began
        return self._outputs[key]

    def diagnose(
        self, exercise: str, failures: list[Verdict], worker: WorkerClient | None
    ) -> Mistake | None:
        """With a worker, a suspicion is confirmed on more inputs."""
        replies: dict[bytes, bytes | None] = {}
        matches = []
        for variant in self.variants:
            if variant.exercise != exercise:
                continue
            evidence = []
            for verdict in failures:
                if (found := self._on_failure(variant, verdict)) is not None:
                    evidence.append(found)
                    if found.distance > 1:
                        break
            if not evidence or evidence[-1].distance > 1:
                continue
            for check, step in self._telling_inputs(variant):
                if step.request not in replies:
                    replies[step.request] = _probe(worker, exercise, step.request)
                if reply := replies[step.request]:
                    evidence += filter(None, [self._on_probe(variant, check, step, reply)])
            if all(each.distance <= 1 for each in evidence) and any(e.strong for e in evidence):
                matches.append((sum(each.distance for each in evidence) / len(evidence), variant))
        if not matches:
            return None
        best = min(matches, key=lambda match: match[0])[1]
        return Mistake(best.name, best.advice)

    def refuted(self, exercise: str, mistake: Mistake, answers: list[Observed]) -> bool:
        """Whether the code is right on inputs where the forms that it matches are plainly wrong."""
        forms = (it for it in self.variants if (it.exercise, it.name) == (exercise, mistake.name))
        matched = [it for form in forms if (it := self._tally(form, answers)).same]
        return bool(matched) and all(it.against > 1 for it in matched)

    def among(self, exercise: str, answers: list[Observed]) -> tuple[Mistake, bool] | None:
        """A mistake that shows on many of these calls, and whether it explains all that fail."""
        failed = sum(not passed for *_, passed in answers)
        found = []
        for variant in self.variants:
            if variant.exercise == exercise and failed:
                tally = self._tally(variant, answers)
                alone = len(tally.same) + tally.endless == failed
                # To end on just the inputs where the mistake ends is more than a time-out.
                pattern = alone and tally.endless > 1 and len(answers) > 3 * tally.endless
                if not tally.against and (pattern or tally.convinces(alone)):
                    found.append((len(tally.same) + tally.endless, alone, variant))
        most = max((count for count, *_ in found), default=0)
        best = {
            it.name: (Mistake(it.name, it.advice), alone) for n, alone, it in found if n == most
        }
        return best.popitem()[1] if len(best) == 1 else None

    def _tally(self, variant: Variant, answers: list[Observed]) -> Resemblance:
        tally = Resemblance()
        for step, got, passed in sorted(answers, key=lambda each: each[2]):
            right, seconds = self._timed(None, "", [step], [])
            if seconds > _QUICK_SECONDS:
                continue
            mistaken = self.outputs(variant, "", [step], [])
            if mistaken[0].kind == "endless":
                tally.endless += got.kind == "endless"
                tally.against += passed
                tally.unlike += [step] * (got.kind != "endless")
            elif mistaken[0].kind == "return" and _weigh_all(
                mistaken, mistaken, right, _CLEAR_EFFECT
            ):
                evidence = _weigh_all([got], mistaken, right, _CLEAR_EFFECT)
                if not evidence or evidence.distance > 1:
                    tally.against += passed and bool(
                        _weigh_all(mistaken, mistaken, right, _PLAINLY_WRONG / 5)
                    )
                    tally.unlike += [step] * (not passed)
                elif not passed:
                    tally.same.append((step, got))
            if tally.against > 1 or len(tally.unlike) > 3 + 2 * len(tally.same):
                tally.against += not passed
                break
        return tally

    def _on_failure(self, variant: Variant, verdict: Verdict) -> Evidence | None:
        known = self._evidence.setdefault(verdict, {})
        if variant.identifier not in known:
            inputs = verdict.check, verdict.decisive, verdict.handed
            got, right = verdict.answers, self.outputs(None, *inputs)
            found = _weigh_all(got, self.outputs(variant, *inputs), right, _NOISE)
            if found is None and digest(got) != digest(right):
                # The student is wrong where this mistake is right.
                found = Evidence(math.inf, True)
            known[variant.identifier] = found
        return known[variant.identifier]

    def _on_probe(self, variant: Variant, check: str, step: Step, reply: bytes) -> Evidence | None:
        key = variant.identifier, step.request, hash(reply)
        if key not in self._weighed:
            if len(self._weighed) > _MOST_REMEMBERED:
                self._weighed.clear()
            got, right = [heard(reply)], [heard(step.reply)]
            found = _weigh_all(got, self.outputs(variant, check, [step], []), right, _CLEAR_EFFECT)
            # Where the mistake does no harm, code that has only this mistake is about right.
            if found is None and _weigh_all(got, got, right, _PLAINLY_WRONG):
                found = Evidence(math.inf, True)
            self._weighed[key] = found
        return self._weighed[key]

    def _telling_inputs(self, variant: Variant) -> list[tuple[str, Step]]:
        """The largest inputs that the mistake gets clearly wrong; if few, also one it gets right.

        A check stops at its first failure, on an input so small that it may match by chance.
        """
        if variant.identifier not in self._telling:
            wrong: list[tuple[str, Step]] = []
            right: list[tuple[str, Step]] = []
            probes = self._probes.get(variant.exercise, [])
            for check, step in sorted(probes, key=lambda probe: -probe[1].size):
                mistaken = self.outputs(variant, check, [step], [])
                if len(wrong) == _MOST_PROBES or mistaken[0].kind == "endless":
                    break
                if mistaken[0].kind == "return":
                    effect = _weigh_all(mistaken, mistaken, [heard(step.reply)], _CLEAR_EFFECT)
                    (wrong if effect else right).append((check, step))
            self._telling[variant.identifier] = wrong + right[: len(wrong) < 2]
        return self._telling[variant.identifier]


def _probe(worker: WorkerClient | None, exercise: str, asked: bytes) -> bytes | None:
    """One more answer of the student's code, if it can still give one."""
    if worker and worker.alive:
        worker.begin_check(BeginCheck(exercise))
        with contextlib.suppress(Stopped):
            return worker.exchange(asked)
    return None


def _weigh_all(
    got: list[Response], mistaken: list[Response], right: list[Response], effect: float
) -> Evidence | None:
    return _worst([_weigh(*answers, effect) for answers in zip(got, mistaken, right, strict=True)])


def _worst(evidence: list[Evidence | None]) -> Evidence | None:
    found = [each for each in evidence if each]
    if not found:
        return None
    return Evidence(max(each.distance for each in found), any(each.strong for each in found))


def _weigh(got: Response, mistaken: Response, right: Response, effect: float) -> Evidence | None:
    """None where the mistake makes no difference."""
    if mistaken.kind == right.kind == "object":
        return None
    if mistaken.kind == right.kind == "raise" and mistaken.value[0] == right.value[0]:
        return None
    if mistaken.kind == "return":
        # If the student's code gave no value, this stands for one that is like no other.
        value = got.value if got.kind == "return" else NotImplemented
        return _weigh_values(value, mistaken.value, right.value, effect)
    if got.kind != mistaken.kind or (got.kind == "raise" and got.value[0] != mistaken.value[0]):
        return Evidence(math.inf, True)
    # Any slip can raise a ValueError, so the type alone proves little.
    # And any slip can make a loop endless.
    return Evidence(
        0, got.kind != "endless" and (got.kind != "raise" or got.value == mistaken.value)
    )


def _weigh_values(got: Any, mistaken: Any, right: Any, effect: float) -> Evidence | None:
    records = [value for value in (got, mistaken, right) if isinstance(value, tuple | list)]
    if isinstance(right, tuple) and [len(value) for value in records] == [len(right)] * 3:
        return _worst([_weigh_values(*p, effect) for p in zip(got, mistaken, right, strict=True)])
    shift = _gap(mistaken, right)
    if shift <= effect:
        return None
    return Evidence(
        _gap(got, mistaken) / (_NEARNESS * min(shift, 1) if shift < math.inf else 1e-5), True
    )


def _exact(value: Any) -> bool:
    items = value if isinstance(value, list | tuple) else [value]
    return any(isinstance(item, Fraction) for item in items)


def _gap(value: Any, other: Any) -> float:
    """The largest difference, relative to the size of `other`; infinite for another shape."""
    if _exact(value) != _exact(other):
        return math.inf
    first, second = as_array(value), as_array(other)
    if first is None or second is None or first.shape != second.shape:
        same = first is None and digest([("", value)]) == digest([("", other)])
        return 0 if same else math.inf
    with np.errstate(all="ignore"):
        first, second = first + 0.0, second + 0.0
        unequal = (first != second) & ~(np.isnan(first) & np.isnan(second))
        scale = abs(second[np.isfinite(second)]).max(initial=1e-6)
        gap = float(abs(first - second)[unequal].max(initial=0) / scale)
    return gap if gap == gap else math.inf
