"""What came of one case of a check, given everything that the worker said during it."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from grader.checks.agreement import oddness
from grader.judge.answers import ENDLESS, Response, Step, digest, heard, request
from grader.protocol.failures import FailureKind
from grader.protocol.messages import Flaw
from grader.results import Outcome


@dataclass(eq=False)
class Verdict:
    """How a case ended. It holds only a student's answers, so equal answers can share it."""

    check: str
    failure: FailureKind | None = None
    message: str = ""
    steps: list[Step] = field(default_factory=list)
    handed: list[Any] = field(default_factory=list)
    """The functions and objects that the check passed in."""
    objects: set[str] = field(default_factory=set)
    """The labels of the steps that were answered with a handle."""
    raised: str = ""
    """The name of the student's exception that ended it."""
    names: dict[int | str, str] = field(default_factory=dict)
    """What the suite's files call the objects that they import."""
    undefined: bool = False
    """That exception only says that the check asked for a name which is not there."""
    share: float = 0
    """The part of its weight that a failed check earns."""
    breach: Flaw | None = None
    decoy: int | None = None
    """Which decoy an object told apart from what it equals."""
    proved: bool = False
    """It was stopped on proof that it cannot end."""
    changed_arguments: bool = False
    stood_in: set[str] = field(default_factory=set)
    fatal: bool = False
    """The worker cannot go on."""
    reusable: bool = True
    """False where a clock, and not the answers, decided."""

    @property
    def passed(self) -> bool:
        return self.failure is None

    @property
    def outcome(self) -> Outcome:
        return self.failure.outcome if self.failure else Outcome.PASSED

    @property
    def decisive(self) -> list[Step]:
        """The steps whose answers the check was judging when it ended."""
        return self.steps[-1:] if self.steps and self.steps[-1].standalone else self.steps

    @cached_property
    def calls(self) -> list[bytes]:
        """The requests, if each is a call that needs none of the others."""
        independent = not self.handed and all(step.standalone for step in self.steps)
        return [step.request for step in self.steps] if independent else []

    @cached_property
    def answers(self) -> list[Response]:
        """What the student's code gave at those steps."""
        answers = [heard(step.reply) for step in self.decisive]
        return [*answers[:-1], ENDLESS] if answers and self.failure is FailureKind.TIME else answers

    @cached_property
    def plainness(self) -> tuple[int, int]:
        """Lower for an example that can be worked by hand, and is not empty or extreme."""
        given = [request(step, self.handed) for step in self.decisive[-3:]]
        odd = max((oddness([*args[1:], *kwargs.values()]) for _, args, kwargs in given), default=0)
        return odd, sum(step.size for step in self.decisive)

    @cached_property
    def fingerprint(self) -> str | None:
        wrong = self.failure is FailureKind.WRONG
        return digest([(self.check, None), *self.answers]) if wrong else None
