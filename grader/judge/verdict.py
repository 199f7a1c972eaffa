"""What came of one check, given everything that the worker said during it."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from grader.results import Outcome


class Step(NamedTuple):
    """One thing that a check asked of the student's code."""

    label: str
    request: bytes
    reply: bytes
    """Empty if none came."""
    standalone: bool
    """A call by name that uses no object of the student's, so it can be repeated alone."""


@dataclass(eq=False)
class Verdict:
    """It holds nothing of one student's but their answers, so equal answers can share it."""

    check: str
    outcome: Outcome = Outcome.PASSED
    message: str = ""
    steps: list[Step] = field(default_factory=list)
    handed: list[Any] = field(default_factory=list)
    """The functions and objects that the check passed in."""
    objects: set[str] = field(default_factory=set)
    """The labels of the steps that were answered with a handle."""
    changed_arguments: bool = False
    stood_in: set[str] = field(default_factory=set)
    fatal: bool = False
    """The worker cannot go on."""
    reusable: bool = True
    """False where a clock, and not the answers, decided."""
    cache: dict[Any, Any] = field(default_factory=dict)
    """For what is worked out from a verdict, once."""

    @property
    def passed(self) -> bool:
        return self.outcome is Outcome.PASSED

    @property
    def decisive(self) -> list[Step]:
        """The steps whose answers the check was judging when it ended."""
        return self.steps[-1:] if self.steps and self.steps[-1].standalone else self.steps
