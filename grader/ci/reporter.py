"""A result for GitHub Classroom's grading reporter.

The reporter reports the sum of the tests' scores, but displays each runner's share of passing
tests times its maximum. The two agree under partial credit only if every runner is all or nothing.
So the points earned are one runner, which passes, and those missed are another, which fails.
"""

import base64
import json

from grader.results import Outcome, Result, tidy


def reporter_outputs(result: Result) -> dict[str, str]:
    """By runner. Nothing after a fault of the grader, since the reporter would show a zero."""
    if result.faulty:
        return {}
    earned, most = result.score, result.max_score
    missed = tidy(most - earned)
    failures = [
        f"{it.name}: {it.score}/{it.max_score}"
        for it in result.exercises
        if it.outcome is not Outcome.PASSED
    ]
    return {
        "earned": _runner("pass", earned, {f"{earned} of {most} points": earned}),
        "missed": _runner(
            "fail" if failures else "pass",
            # The reporter adds the two maximums, and does not round.
            missed if earned + missed == most else most - earned,
            dict.fromkeys(failures or ["No point was missed"], 0),
        ),
    }


def _runner(status: str, most: float, scores: dict[str, float]) -> str:
    tests = [
        {"name": name, "status": status, "score": score, "test_code": "", "line_no": 0}
        for name, score in scores.items()
    ]
    record = {"version": 1, "status": status, "max_score": most, "tests": tests}
    return base64.b64encode(json.dumps(record).encode()).decode()
