"""One pytest session: a suite's files, freshly imported, and their tests ready to run."""

import contextlib
import inspect
import os
import sys
from collections.abc import Callable, Generator
from functools import cache
from importlib.machinery import SOURCE_SUFFIXES, FileFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType, SimpleNamespace
from typing import Any

import pytest
from _pytest.config import _prepareconfig
from _pytest.runner import runtestprotocol

from grader.checks import plugin
from grader.judge import guard
from grader.judge.job import Job
from grader.protocol.exceptions import in_words

_SETTINGS = Path(__file__).with_name("pytest.ini")
_UNUSED_PLUGINS = (
    "terminal terminalprogress cacheprovider stepwise doctest junitxml pastebin "
    "faulthandler warnings unraisableexception threadexception setuponly setupplan "
    "freeze_support"
).split()
# These cost time in every test, so each is loaded only for a suite that names one of its words.
_OPTIONAL_PLUGINS = {
    "logging": ("caplog",),
    "legacypath": ("tmpdir",),
    "subtests": ("subtests",),
    "unittest": ("unittest", "TestCase"),
    "debugging": ("unittest", "TestCase"),
}


class Collection:
    """The tests that pytest finds in a suite. It is also the plugin through which they run."""

    def __init__(
        self,
        job: Job,
        student: ModuleType,
        solution: dict[str, Any],
        on_shared_fixture: Callable[[Any, Any], None],
    ) -> None:
        """`on_shared_fixture` is told of each fixture that outlives a test, and of its value."""
        self._job, self._student, self._solution = job, student, solution
        self._on_shared_fixture = on_shared_fixture
        self.items: dict[str, list[Any]] = {}
        """Each test function's cases, by its id."""
        self.errors: list[str] = []
        self.on_start: Callable[[], None] = lambda: None
        self._error: BaseException | None = None
        self._called = False
        self._config: pytest.Config | None = None
        self._session: Any = None
        try:
            self._collect(job.checks)
        except BaseException as error:
            if isinstance(error, KeyboardInterrupt):
                raise
            reason = in_words(error) if job.checks.exists() else "it is missing"
            self.errors.append(f"{job.checks} cannot be collected: {reason}")

    def _collect(self, path: Path) -> None:
        """What `pytest.main` does, short of running anything."""
        job, root = self._job, path if path.is_dir() else path.parent
        unused = [n for n, words in _OPTIONAL_PLUGINS.items() if not any(map(job.mentions, words))]
        names = " ".join(Path(file).name for file in job.problem_set.test_files)
        # A student's own conftest.py must not change the public checks.
        top = root if job.public else job.course.suites_dir
        options = [
            *(f"-pno:{name}" for name in (*_UNUSED_PLUGINS, *unused)),
            *("--disable-plugin-autoload", "--assert=plain", "--capture=sys"),
            *("--import-mode=importlib", "--rootdir=.", f"--config-file={_SETTINGS}"),
            f"--override-ini=python_files=test_*.py *_test.py {names}",
            f"--confcutdir={top}",  # Or pytest lists each folder above, which may be changing.
            *([] if path.is_dir() else ["--noconftest"]),
            # Relative, because pytest takes a bracket in a path for the start of parameters.
            "." if path.is_dir() else path.name,
        ]
        for name in ("PYTEST_ADDOPTS", "PYTEST_PLUGINS"):
            os.environ.pop(name, None)
        with contextlib.redirect_stdout(sys.stdout), contextlib.redirect_stderr(sys.stderr):
            with contextlib.chdir(root):
                self._config = config = _prepareconfig(options, [plugin, self])
            self._session = pytest.Session.from_config(config)
            config._do_configure()
            config.hook.pytest_sessionstart(session=self._session)
            config.hook.pytest_collection(session=self._session)
        for item in self._session.items:
            self.items.setdefault(item.nodeid.partition("[")[0], []).append(item)

    @property
    def modules(self) -> list[ModuleType]:
        return [items[0].module for items in self.items.values() if hasattr(items[0], "module")]

    @property
    def hooks(self) -> list[Any]:
        """The functions by which the suite's conftest.py files take part in every test."""
        plugins = self._config.pluginmanager.get_plugins() if self._config else ()
        modules = [vars(it) for it in plugins if self._job.defines(it)]
        return [it for names in modules for name, it in names.items() if name[:7] == "pytest_"]

    def again(self, item: Any, position: int) -> Any:
        """This collection's item for one of an earlier collection, if it has that case too."""
        items = self.items.get(item.nodeid.partition("[")[0], [])
        return items[position] if position < len(items) else None

    def run(self, item: Any, folder: str) -> BaseException | None:
        """Run one test, and give back its first exception. `tmp_path` lies in `folder`."""
        self._error, self._called = None, False
        item.config._tmp_path_factory._basetemp = Path(folder)
        streams = sys.stdout, sys.stderr  # pytest's capture puts back those that it started with.
        try:
            self._tear_down(item)
            runtestprotocol(item, log=False, nextitem=item.parent)
        finally:
            sys.stdout, sys.stderr = streams
            item._report_sections.clear()
        return self._error or (None if self._called else RuntimeError("it did not run"))

    def release(self) -> None:
        """End the fixtures that tests share."""
        self._tear_down(None)

    def close(self) -> None:
        if self._config:
            with contextlib.redirect_stdout(sys.stdout), contextlib.redirect_stderr(sys.stderr):
                self._config._ensure_unconfigure()

    def _tear_down(self, next_item: Any) -> None:
        # The tests that these fixtures served are over, and their worker may be too.
        with contextlib.suppress(BaseException):
            self._session._setupstate.teardown_exact(next_item)

    def pytest_configure(self, config: pytest.Config) -> None:
        config.stash[plugin.COURSE] = self._job.course
        config.stash[plugin.PUBLIC] = self._job.public
        config.stash[plugin.STUDENT] = self._student
        config.stash[plugin.SOLUTION] = SimpleNamespace(**self._solution)

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if not report.passed:
            last = report.longreprtext.strip().rpartition("\n")[2].removeprefix("E").strip()
            self.errors.append(f"{report.nodeid} cannot be collected: {last}")

    @pytest.hookimpl(wrapper=True, trylast=True)
    def pytest_runtest_setup(self) -> Generator[None, None, None]:
        self.on_start()
        return (yield)

    @pytest.hookimpl(wrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Generator[None, Any, Any]:
        if fixturedef.scope == "function":
            return (yield)
        self._on_shared_fixture(fixturedef, NotImplemented)
        value = yield
        self._on_shared_fixture(fixturedef, value)
        return value

    @pytest.hookimpl(tryfirst=True)
    def pytest_pyfunc_call(self, pyfuncitem: Any) -> bool | None:
        if not inspect.iscoroutinefunction(pyfuncitem.obj):
            return None
        arguments = {name: pyfuncitem.funcargs[name] for name in pyfuncitem._fixtureinfo.argnames}
        import asyncio

        asyncio.run(pyfuncitem.obj(**arguments))
        return True

    def pytest_runtest_makereport(self, item: pytest.Item, call: pytest.CallInfo[None]) -> Any:
        """Keep the exception itself. pytest's report of it is slow, and quotes the suite."""
        self._called |= call.when == "call"
        if call.excinfo and not self._error:
            self._error = call.excinfo.value
        outcome: Any = "failed" if call.excinfo else "passed"
        return pytest.TestReport(item.nodeid, ("", 0, ""), {}, outcome, None, "call")


class _FromText(SourceFileLoader):
    """Python trusts bytecode whose source has the same size and the same second. A check edited
    that quickly would be graded as it was, and the result stored as up to date."""

    def get_code(self, name: str) -> CodeType:
        return _compiled(self.path)


@cache
def _compiled(path: str) -> CodeType:
    return compile(Path(path).read_bytes(), path, "exec", dont_inherit=True)


def find_the_courses_modules(job: Job) -> None:
    """Let a suite import its helpers and the given modules, and nothing from a student's folder."""
    course, given = job.course, job.course.starter_dir(job.problem_set)
    own = (course.suites_dir, course.solutions_dir, course.checks_dir)

    def finder(entry: str) -> FileFinder:
        if (visit := guard.current_visit()) and visit.holds(entry) and os.path.isdir(entry):
            return FileFinder(entry)
        # In a student's folder, the environment lies below the given files.
        if Path(entry) == given or any(map(Path(entry).is_relative_to, own)):
            return FileFinder(entry, (_FromText, SOURCE_SUFFIXES))
        raise ImportError(entry)

    sys.path_hooks.insert(0, finder)
    sys.path[:0] = map(str, plugin.import_folders(course, job.problem_set, job.public))
