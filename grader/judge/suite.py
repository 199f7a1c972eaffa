"""A suite, collected once by real pytest and kept ready to run its checks again and again."""

import contextlib
import inspect
import io
import random
import sys
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pytest
from _pytest.runner import runtestprotocol

from grader.checks import plugin
from grader.errors import did_you_mean
from grader.judge import uncached
from grader.judge.conversation import Conversation, Halt
from grader.judge.guard import Overtime, cpu_limit
from grader.judge.job import Job
from grader.protocol.exceptions import Raised
from grader.results import Outcome
from grader.sandbox.launch import SandboxFault

T = TypeVar("T")
_SETTINGS = Path(__file__).with_name("pytest.ini")
_UNUSED_PLUGINS = (
    "terminal terminalprogress cacheprovider stepwise debugging doctest junitxml pastebin "
    "faulthandler logging warnings unraisableexception threadexception unittest legacypath "
    "setuponly setupplan freeze_support subtests"
).split()


@dataclass
class Case:
    """One run of a check's function: there are several if it is parametrized."""

    item: pytest.Function
    name: str
    echo: bool
    watch_arguments: bool


@dataclass(eq=False)
class Check:
    claim: str
    weight: float
    cases: list[Case] = field(default_factory=list)


class _Student:
    """The `student` fixture."""

    def __init__(self, suite: "Suite") -> None:
        self.__suite = suite

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return self.__suite.conversation.attribute(name)


class Suite:
    """A pytest plugin. It takes over the loop that would run each test once."""

    conversation: Conversation

    def __init__(self, job: Job, use: Callable[["Suite"], None]) -> None:
        self._job, self._use = job, use
        self.checks: dict[str, list[Check]] = {name: [] for name in job.problem_set.exercises}
        self.faults: list[str] = []
        self.solution: dict[str, Any] = {}
        self.escaped: BaseException | None = None
        self._error: BaseException | None = None
        self._called = self.used = False

    def pytest_configure(self, config: pytest.Config) -> None:
        course = self._job.course
        config.stash[plugin.COURSE] = course
        config.stash[plugin.STUDENT] = _Student(self)
        if not self._job.public:
            try:
                names = plugin.namespace(course.solutions_dir, course, self._job.problem_set)
                config.stash[plugin.SOLUTION], self.solution = names, vars(names)
            except Exception as error:
                self.faults.append(f"the solution cannot be imported: {_describe(error)}")

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed:
            last = report.longreprtext.strip().rpartition("\n")[2].removeprefix("E").strip()
            self.faults.append(f"{report.nodeid} cannot be collected: {last}")

    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        by_name: dict[str, Check] = {}
        for item in session.items:
            self._enrol(item, by_name)
        self.used = True
        try:
            self._use(self)
        except BaseException as error:  # pytest would turn it into an exit code.
            self.escaped = error
        return True

    def _enrol(self, item: pytest.Item, by_name: dict[str, Check]) -> None:
        marker = item.get_closest_marker("exercise")
        if not (marker and marker.args and isinstance(item, pytest.Function)):
            self.faults.append(f'{item.nodeid} needs the mark @exercise("name").')
            return
        exercise, weight = str(marker.args[0]), marker.kwargs.get("weight", 1)
        if exercise not in self.checks:
            advice = did_you_mean(exercise, self.checks)
            self.faults.append(f"{item.nodeid}: course.toml has no exercise `{exercise}`.{advice}")
            return
        if not (isinstance(weight, int | float) and 0 < weight < 10**6):
            self.faults.append(f"{item.nodeid}: `weight` must be a number above 0.")
            return
        name = f"{item.nodeid.partition('[')[0]}/{exercise}"
        if name not in by_name:
            title = item.originalname.removeprefix("test_").replace("_", " ").capitalize() + "."
            claim = (inspect.getdoc(item.function) or title).partition("\n\n")[0]
            by_name[name] = Check(" ".join(claim.split()), weight)
            self.checks[exercise].append(by_name[name])
        echo = not {"capsys", "capfd"}.isdisjoint(item.fixturenames)
        watch = item.get_closest_marker("copy_arguments") is None
        by_name[name].cases.append(Case(item, item.nodeid, echo, watch))

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> Any:
        """Keep the exception itself. pytest's report of it is slow, and quotes the suite."""
        self._called |= call.when == "call"
        if call.excinfo and not self._error:
            self._error = call.excinfo.value
        outcome: Any = "failed" if call.excinfo else "passed"
        return pytest.TestReport(item.nodeid, ("", 0, ""), {}, outcome, None, "call")

    def run(self, case: Case, conversation: Conversation, seconds: float) -> None:
        """Run one case, and complete the conversation's verdict."""
        self.conversation, self._error, self._called = conversation, None, False
        seed = zlib.crc32(
            f"{'' if self._job.public else self._job.course.seed}{case.name}".encode()
        )
        random.seed(seed)
        np.random.seed(seed)
        streams = sys.stdout, sys.stderr  # pytest's capture puts back those that it started with.
        try:
            with cpu_limit(5 + 2 * seconds):
                runtestprotocol(case.item, log=False, nextitem=case.item.session)  # type: ignore[arg-type]
        finally:
            sys.stdout, sys.stderr = streams
            conversation.restore_arguments()
            case.item._report_sections.clear()
        if isinstance(self._error, SandboxFault):
            raise self._error
        verdict = conversation.verdict
        if verdict.passed:
            verdict.outcome, verdict.message = self._judge(conversation)
            if isinstance(self._error, Overtime | MemoryError):
                verdict.fatal, verdict.reusable = True, False

    def _judge(self, conversation: Conversation) -> tuple[Outcome, str]:
        error, asked = self._error, bool(conversation.verdict.steps)
        if isinstance(error, Raised):
            return Outcome.ERROR, f"raised {_describe(error)}"
        if isinstance(error, pytest.skip.Exception | pytest.xfail.Exception):
            return Outcome.GRADER_FAULT, "it is skipped"
        if error and not asked:
            return Outcome.GRADER_FAULT, f"it raised {_describe(error)}"
        if isinstance(error, Overtime | MemoryError):
            return (
                Outcome.LIMIT,
                "ran past the time or memory limit, with what it asked of the check",
            )
        if isinstance(error, AssertionError | pytest.fail.Exception):
            return Outcome.WRONG, str(error)[:2000] or "That does not meet the claim."
        if error and not isinstance(error, Halt):
            return Outcome.WRONG, f"The check could not use that result ({_describe(error)})."
        if error or not self._called or not asked:
            return Outcome.GRADER_FAULT, "it never calls the student's code"
        if conversation.took_its_word:
            return Outcome.WRONG, (
                "An object's own == or bool, always answering alike, is no evidence. A check must "
                "also see plain data, or see it answer both True and False."
            )
        return Outcome.PASSED, ""


def _describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {str(error)[:500]}".removesuffix(": ")


def with_suite(job: Job, use: Callable[[Suite], T]) -> T:
    """Collect the job's checks and call `use`. Suites stay imported, so call it once a process."""
    course, problem_set = job.course, job.problem_set
    path = course.public_checks(problem_set) if job.public else course.suite(problem_set)
    uncached.install(course)
    returned: list[T] = []
    streams = sys.stdout, sys.stderr

    def use_with_own_streams(suite: Suite) -> None:
        with contextlib.redirect_stdout(streams[0]), contextlib.redirect_stderr(streams[1]):
            returned.append(use(suite))

    suite = Suite(job, use_with_own_streams)
    options = [
        *(f"-pno:{name}" for name in _UNUSED_PLUGINS),
        *("--disable-plugin-autoload", "--assert=plain", "--capture=sys"),
        *("--import-mode=importlib", f"--rootdir={path.parent}", f"--config-file={_SETTINGS}"),
        # A student's own conftest.py must not change the public checks.
        "--noconftest" if job.public else f"--confcutdir={course.suites_dir}",
    ]
    complaints = io.StringIO()
    if path.exists():
        with (
            contextlib.chdir(course.exercises_dir if course.exercises_dir.is_dir() else "."),
            contextlib.redirect_stdout(complaints),
            contextlib.redirect_stderr(complaints),
        ):
            pytest.main([*options, str(path)], plugins=[plugin, suite])
    if suite.escaped:
        raise suite.escaped
    if suite.used:
        return returned[0]
    reason = complaints.getvalue().strip().rpartition("\n")[2] or "it is missing"
    suite.faults.append(f"{path} cannot be collected: {reason}")
    return use(suite)
