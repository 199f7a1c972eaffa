"""Which failure to show: one that can be worked by hand, and is not empty or extreme."""

from functools import lru_cache

from grader.checks.agreement import oddness
from grader.judge.answers import request
from grader.judge.verdict import Verdict


@lru_cache(maxsize=1024)
def plainness(verdict: Verdict) -> tuple[int, int]:
    """Lower is plainer. Many students share one verdict."""
    steps = verdict.decisive
    given = [request(step, verdict.handed) for step in steps[-3:]]
    odd = max((oddness([*args[1:], *kwargs.values()]) for _, args, kwargs in given), default=0)
    return odd, sum(len(step.request) for step in steps)
