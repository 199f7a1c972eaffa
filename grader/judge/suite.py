"""A suite, collected once by real pytest and kept ready to run its checks again and again."""

import contextlib
import inspect
import os
import random
import sys
import zlib
from dataclasses import dataclass, field
from importlib.machinery import SOURCE_SUFFIXES, FileFinder, SourceFileLoader
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import pytest
from _pytest.config import _prepareconfig
from _pytest.runner import runtestprotocol

from grader.checks import plugin
from grader.course import Course
from grader.errors import did_you_mean
from grader.judge.conversation import Conversation, Halt
from grader.judge.guard import Overtime, cpu_limit
from grader.judge.job import Job
from grader.protocol.exceptions import Raised
from grader.protocol.failures import FailureKind, SandboxFault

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
    seconds: float
    echo: bool
    watch_arguments: bool


@dataclass(eq=False)
class Check:
    """One claim about an exercise. It passes or fails whole."""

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
    """The checks of a set, by exercise. It is also the pytest plugin that gathers them."""

    conversation: Conversation

    def __init__(self, job: Job) -> None:
        self.job = job
        self.checks: dict[str, list[Check]] = {name: [] for name in job.problem_set.exercises}
        self.faults: list[str] = []
        self.solution: dict[str, Any] = {}
        self._error: BaseException | None = None
        self._called = False
        course, problem_set = job.course, job.problem_set
        path = course.public_checks(problem_set) if job.public else course.suite(problem_set)
        _never_use_bytecode(course)
        self._folder = course.exercises_dir if course.exercises_dir.is_dir() else course.root
        by_name: dict[str, Check] = {}
        try:
            with contextlib.chdir(self._folder):
                items = self._collect(path)
        except Exception as error:
            items, reason = [], _describe(error) if path.exists() else "it is missing"
            self.faults.append(f"{path} cannot be collected: {reason}")
        for item in items:
            self._enrol(item, by_name)

    def _collect(self, path: Path) -> list[pytest.Item]:
        """What `pytest.main` does, short of running anything."""
        options = [
            *(f"-pno:{name}" for name in _UNUSED_PLUGINS),
            *("--disable-plugin-autoload", "--assert=plain", "--capture=sys"),
            *("--import-mode=importlib", f"--rootdir={path.parent}", f"--config-file={_SETTINGS}"),
            # A student's own conftest.py must not change the public checks.
            "--noconftest" if self.job.public else f"--confcutdir={self.job.course.suites_dir}",
        ]
        for name in ("PYTEST_ADDOPTS", "PYTEST_PLUGINS"):
            os.environ.pop(name, None)
        with contextlib.redirect_stdout(sys.stdout), contextlib.redirect_stderr(sys.stderr):
            config = _prepareconfig([*options, str(path)], [plugin, self])
            session = pytest.Session.from_config(config)
            config._do_configure()
            config.hook.pytest_sessionstart(session=session)
            config.hook.pytest_collection(session=session)
        return session.items

    def pytest_configure(self, config: pytest.Config) -> None:
        course = self.job.course
        config.stash[plugin.COURSE] = course
        config.stash[plugin.STUDENT] = _Student(self)
        if not self.job.public:
            try:
                names = plugin.namespace(course.solutions_dir, course, self.job.problem_set)
                config.stash[plugin.SOLUTION], self.solution = names, vars(names)
            except Exception as error:
                self.faults.append(f"the solution cannot be imported: {_describe(error)}")

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed:
            last = report.longreprtext.strip().rpartition("\n")[2].removeprefix("E").strip()
            self.faults.append(f"{report.nodeid} cannot be collected: {last}")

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
        seconds = self.job.seconds(self.job.problem_set.exercises[exercise])
        by_name[name].cases.append(Case(item, item.nodeid, seconds, echo, watch))

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> Any:
        """Keep the exception itself. pytest's report of it is slow, and quotes the suite."""
        self._called |= call.when == "call"
        if call.excinfo and not self._error:
            self._error = call.excinfo.value
        outcome: Any = "failed" if call.excinfo else "passed"
        return pytest.TestReport(item.nodeid, ("", 0, ""), {}, outcome, None, "call")

    def run(self, case: Case, conversation: Conversation) -> None:
        """Run one case, and complete the conversation's verdict."""
        self.conversation, self._error, self._called = conversation, None, False
        seed = zlib.crc32(f"{'' if self.job.public else self.job.course.seed}{case.name}".encode())
        random.seed(seed)
        np.random.seed(seed)
        streams = sys.stdout, sys.stderr  # pytest's capture puts back those that it started with.
        try:
            with cpu_limit(5 + 2 * case.seconds), contextlib.chdir(self._folder):
                runtestprotocol(case.item, log=False, nextitem=case.item.session)  # type: ignore[arg-type]
        finally:
            sys.stdout, sys.stderr = streams
            conversation.restore_arguments()
            case.item._report_sections.clear()
        if isinstance(self._error, SandboxFault):
            raise self._error
        verdict = conversation.verdict
        if verdict.passed:
            verdict.failure, verdict.message = self._judge(conversation)
            verdict.raised = type(self._error).__name__ if isinstance(self._error, Raised) else ""
            if isinstance(self._error, Overtime | MemoryError):
                verdict.fatal, verdict.reusable = True, False

    def _judge(self, conversation: Conversation) -> tuple[FailureKind | None, str]:
        error, asked = self._error, bool(conversation.verdict.steps)
        if isinstance(error, Raised):
            return FailureKind.RAISED, f"raised {_describe(error)}"
        if isinstance(error, pytest.skip.Exception | pytest.xfail.Exception):
            return FailureKind.BROKEN_CHECK, "it is skipped"
        if error and not asked:
            return FailureKind.BROKEN_CHECK, f"it raised {_describe(error)}"
        if isinstance(error, Overtime | MemoryError):
            words = "ran past the time or memory limit, with what it asked of the check"
            return FailureKind.TIME, words
        if isinstance(error, AssertionError | pytest.fail.Exception):
            return FailureKind.WRONG, str(error)[:2000] or "That does not meet the claim."
        if error and not isinstance(error, Halt):
            return FailureKind.WRONG, f"The check could not use that result ({_describe(error)})."
        if error or not self._called or not asked:
            return FailureKind.BROKEN_CHECK, "it never calls the student's code"
        if conversation.took_its_word:
            return FailureKind.WRONG, (
                "An object's own == or bool, always answering alike, is no evidence. A check must "
                "also see plain data, or see it answer both True and False."
            )
        return None, ""


def _describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {str(error)[:500]}".removesuffix(": ")


class _Uncached(SourceFileLoader):
    def path_stats(self, path: str) -> NoReturn:
        raise OSError("Without the source's date, no bytecode is read or written.")


def _never_use_bytecode(course: Course) -> None:
    """Python trusts bytecode whose source has the same size and the same second. A check edited
    that quickly would be graded as it was, and the result stored as up to date."""
    folders = (course.suites_dir, course.solutions_dir, course.checks_dir)

    def finder(entry: str) -> FileFinder:
        path = Path(entry)
        # In a student's folder, the environment lies below the given files.
        if path == course.exercises_dir or any(map(path.is_relative_to, folders)):
            return FileFinder(entry, (_Uncached, SOURCE_SUFFIXES))
        raise ImportError(entry)

    sys.path_hooks.insert(0, finder)
