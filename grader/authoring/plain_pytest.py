"""Run an author's tests under plain pytest, in another process, to learn their ids and verdicts.

That process loads this module as a plugin.
"""

import json
import os
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal, NamedTuple

from grader.errors import UserError

_OUT = "GRADE_VERDICTS"
_weights: dict[str, float] = {}


class PlainVerdict(NamedTuple):
    """How one test went. A file that cannot be collected is `failed` under its own name."""

    outcome: Literal["passed", "failed", "skipped"]
    reason: str
    weight: float | None = None
    """From Gradescope's `@weight`, if the test has it."""


def plain_verdicts(
    folder: Path, files: Iterable[str], seconds: float = 600
) -> dict[str, PlainVerdict]:
    """By id, for the test `files` in a folder that also holds the code and its data."""
    with TemporaryDirectory() as scratch:
        out, settings = Path(scratch, "verdicts"), Path(scratch, "pytest.ini")
        out.touch()
        settings.touch()
        command = [sys.executable, "-BP", "-m", "pytest", "-q", "--tb=line", f"-c{settings}"]
        command += ["-p", __name__, "-pno:cacheprovider", "--continue-on-collection-errors"]
        command += [f"--rootdir={folder}", f"--confcutdir={folder}", *files]
        path = os.pathsep.join(map(str, (folder, Path(__file__).parents[2])))
        variables = {_OUT: str(out), "PYTHONPATH": path, "PYTEST_ADDOPTS": "", "MPLBACKEND": "agg"}
        try:
            done = subprocess.run(
                command,
                cwd=folder,
                env=os.environ | variables,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
                timeout=seconds,
            )
        except subprocess.TimeoutExpired:
            raise UserError(f"pytest did not finish the tests in {seconds:g} s.") from None
        verdicts: dict[str, PlainVerdict] = {}
        for test, outcome, *rest in map(json.loads, out.read_text().splitlines()):
            # A test reports its set-up, each subtest, its call and its teardown.
            if test not in verdicts or verdicts[test].outcome == "passed" or outcome == "failed":
                verdicts[test] = PlainVerdict(outcome, *rest)
    if done.returncode not in (0, 1, 5):
        said = "\n".join((done.stdout + done.stderr).strip().split("\n")[-6:])
        raise UserError(f"pytest cannot run the tests:\n{said}")
    return verdicts


def pytest_itemcollected(item: Any) -> None:
    weight = vars(getattr(item, "function", item)).get("__weight__")
    if isinstance(weight, int | float):
        _weights[item.nodeid] = weight


def pytest_runtest_logreport(report: Any) -> None:
    if hasattr(report, "context") and not report.failed:  # One subtest is no verdict.
        return
    text = report.longrepr[2] if isinstance(report.longrepr, tuple) else report.longreprtext
    reason = text.strip().rpartition("\n")[2].removeprefix("E").strip()[:300]
    expected = hasattr(report, "wasxfail")
    verdict = (
        ("skipped", "it is marked as an expected failure") if expected else (report.outcome, reason)
    )
    with open(os.environ[_OUT], "a") as out:
        print(json.dumps([report.nodeid, *verdict, _weights.get(report.nodeid)]), file=out)


def pytest_collectreport(report: Any) -> None:
    if not report.passed:
        pytest_runtest_logreport(report)
