"""One run of one exercise's checks, in whatever worker the link has."""

from dataclasses import dataclass, field, replace

from grader.course import Exercise
from grader.judge.conversation import Conversation, Terms
from grader.judge.diagnosis import Mistake
from grader.judge.job import Job
from grader.judge.link import Link, Place
from grader.judge.memory import UNSTEADY, Exchange, Memory
from grader.judge.suite import Case, Check, Suite
from grader.judge.verdict import Verdict
from grader.protocol.codec import PLAIN
from grader.results import Outcome
from grader.sandbox.launch import Stopped


@dataclass
class Failure:
    check: Check
    verdict: Verdict
    places: list[Place]


@dataclass
class Attempt:
    passed: list[Check] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    verdicts: list[Verdict] = field(default_factory=list)
    mistake: Mistake | None = None
    output: str = ""
    seconds: float = 0

    @property
    def weight(self) -> float:
        return sum(check.weight for check in self.passed)

    @property
    def stood_in(self) -> list[str]:
        return sorted({name for verdict in self.verdicts for name in verdict.stood_in})

    @property
    def shown(self) -> Failure:
        """The failure that ended the worker, or else the smallest."""
        return min(
            self.failures,
            key=lambda f: (not f.verdict.fatal, sum(len(s.request) for s in f.verdict.decisive)),
        )

    @property
    def fault(self) -> str:
        """How the checks themselves failed, if they did."""
        broken = (f.verdict for f in self.failures if f.verdict.outcome is Outcome.GRADER_FAULT)
        return " ".join(f"{verdict.check}: {verdict.message}." for verdict in broken)

    @property
    def outcome(self) -> Outcome:
        if self.fault:
            return Outcome.GRADER_FAULT
        return self.shown.verdict.outcome if self.failures else Outcome.PASSED


class Examiner:
    def __init__(self, job: Job, suite: Suite) -> None:
        self._job, self._suite, self._memory = job, suite, Memory()
        self.controls: dict[str, Verdict] = {}
        """How each case went for the solution."""

    def attempt(
        self, link: Link, exercise: Exercise, stand_ins: list[str], seconds: float
    ) -> Attempt:
        process = link.open()
        process.allow(seconds)
        link.used, link.output = True, ""
        attempt = Attempt()
        for check in self._suite.checks[exercise.name]:
            for case in check.cases:
                verdict = self._run(link, exercise, case, stand_ins)
                attempt.verdicts.append(verdict)
                if not verdict.passed:
                    attempt.failures.append(Failure(check, verdict, link.places))
                    break
            else:
                attempt.passed.append(check)
            if verdict.fatal:
                link.close()
                break
        attempt.output = link.output
        try:
            attempt.seconds = process.audit() if link.alive else seconds
        except Stopped as stop:
            link.close()
            broken = Verdict(case.name, stop.outcome, stop.cause, fatal=True)
            attempt.passed, attempt.failures = [], [Failure(check, broken, [])]
        return attempt

    def _run(self, link: Link, exercise: Exercise, case: Case, stand_ins: list[str]) -> Verdict:
        opening = PLAIN.encode([exercise.name, case.watch_arguments, case.echo, stand_ins])
        control = self.controls.get(case.name)

        def run(write_back: bool) -> Verdict:
            def live(exchange: Exchange) -> Verdict:
                functions = {name: self._suite.solution[name] for name in stand_ins}
                terms = Terms(
                    self._job, functions, write_back, control.objects if control else None
                )
                conversation = Conversation(exchange, terms, Verdict(case.name))
                self._suite.run(case, conversation, self._job.seconds(exercise))
                verdict = conversation.verdict
                if (
                    control
                    and verdict.steps
                    and verdict.steps[0].request != control.steps[0].request
                ):
                    return Verdict(case.name, Outcome.GRADER_FAULT, UNSTEADY, fatal=True)
                return verdict

            link.begin_check(opening)
            key = b"%d%b" % (write_back, case.name.encode())
            return self._memory.run(key, [name.encode() for name in stand_ins], link.exchange, live)

        if not case.watch_arguments or not control or control.changed_arguments:
            return run(case.watch_arguments)
        # The solution leaves its arguments alone. Changing them must not move the goalposts, so
        # first hide the changes; but the check may forbid them, so then show them too.
        verdict = run(False)
        if not (verdict.passed and verdict.changed_arguments):
            return verdict
        seen = run(True)
        if seen.outcome is not Outcome.WRONG:
            return seen
        return replace(seen, message=f"{seen.message}\nYour code changed an argument.", cache={})

    def probe(self, link: Link, exercise: Exercise, request: bytes) -> bytes | None:
        if not link.alive:
            return None
        link.begin_check(PLAIN.encode([exercise.name, False, False, []]))
        try:
            return link.exchange(request)
        except Stopped:
            return None
