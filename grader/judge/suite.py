"""A set's checks: which test scores which exercise, and what a test's ending means."""

import contextlib
import inspect
import os
import random
import sys
import threading
import zlib
from dataclasses import dataclass, field
from functools import cached_property
from importlib import import_module
from types import ModuleType
from typing import Any

import numpy as np
import pytest
from _pytest.skipping import evaluate_skip_marks

from grader.checks import plugin
from grader.checks.traits import Variety
from grader.errors import did_you_mean
from grader.judge import guard
from grader.judge.channel import Channel, Halt
from grader.judge.collection import Collection, find_the_courses_modules
from grader.judge.conversation import Conversation, Ground
from grader.judge.inspection import Snapshot, Steadiness
from grader.judge.job import Job
from grader.judge.limits import Overtime, cpu_limit
from grader.judge.programs import send_programs_to_the_worker
from grader.judge.student_modules import COLLECTING, StudentImporter
from grader.judge.surroundings import Surroundings
from grader.protocol.exceptions import in_words
from grader.protocol.failures import FailureKind

# pyplot's current figure is the student's, so a suite gets the worker's copy of it.
_IN_THE_WORKER = ("matplotlib.pyplot",)
# Small enough that a check may start a thousand threads within the judge's memory.
_THREAD_STACK = 2**20


@dataclass(eq=False)
class Case:
    """One run of a check's function: there are several if it is parametrized."""

    name: str
    item: Any
    """pytest's item, as first collected. It has the function, its fixtures and its parameters."""
    position: int
    replayable: bool
    """It is known to depend on nothing but the replies that it gets."""

    @cached_property
    def echo(self) -> bool:
        return not {"capsys", "capfd"}.isdisjoint(self.item.fixturenames)

    @cached_property
    def watch_arguments(self) -> bool:
        return self.item.get_closest_marker("copy_arguments") is None

    @property
    def variety(self) -> Variety | None:
        return getattr(self.item.function, "variety", None)


@dataclass(eq=False)
class Check:
    """One claim about an exercise. It passes or fails whole."""

    claim: str
    weight: float
    cases: list[Case] = field(default_factory=list)


class Suite:
    """The checks of a set, by exercise, and the pytest session that runs them."""

    def __init__(self, job: Job) -> None:
        self.job, self.channel = job, Channel(job)
        self.checks: dict[str, list[Check]] = {name: [] for name in job.problem_set.exercises}
        self.faults: list[str] = []
        self.solution: dict[str, Any] = {}
        self.stale = True
        """The suite's files must be imported again before another worker is checked."""
        self.carries = False
        """Checks have left something for later ones, so none is replayed in this worker."""
        self._enrolled = self._seeds_itself = self._imports_student = False
        self._asked_before = 0
        self._collection: Collection | None = None
        given = job.course.starter_dir(job.problem_set)
        self._given = given if given.is_dir() else job.course.root
        for name in job.problem_set.preload:
            with contextlib.suppress(ImportError):  # The workers' parent reports it.
                import_module(name)
        find_the_courses_modules(job)
        self.importer = StudentImporter(job, self.channel)
        send_programs_to_the_worker(self.channel)
        self._surroundings = Surroundings(job)
        # For a notebook's test cells, which import at run time and have globals of their own.
        vars(self.importer.fixture).update(
            __adopt__=self._adopt, __through__=self.importer.builtins
        )
        threading.stack_size(_THREAD_STACK)
        if job.public and job.problem_set.test_files and not job.checks.exists():
            self.stale = False
        else:
            self.collect(None)

    def collect(self, ground: Ground | None) -> Conversation | None:
        """Import the suite's files. With no worker, that stands only if they ask for none."""
        job, channel = self.job, self.channel
        self.release()
        if self._collection:
            self._collection.close()
        for name, module in list(sys.modules.items()):
            if name in self.importer.names or job.defines(module):
                del sys.modules[name]
        channel.reset()
        conversation = ground and Conversation(channel, self._surroundings, COLLECTING, ground, {})
        with contextlib.chdir(self._given):
            self._renew_solution()
            random.seed(0)
            np.random.seed(0)
            self._surroundings.begin()
            channel.conversation, channel.missed = conversation, False
            fixture = self.importer.fixture
            self._collection = Collection(job, fixture, self.solution, self._share_fixture)
            channel.conversation = None
            sys.path[:] = dict.fromkeys(map(os.path.abspath, sys.path))
        channel.codec.mark()
        if conversation:
            conversation.close()
            if conversation.fault:
                raise conversation.fault
        self._seeds_itself = self._surroundings.seeded
        self.stale = channel.missed or self._seeds_itself or self.importer.learnt
        self.importer.learnt = False
        if not channel.missed:
            self._survey(self._collection, bool(conversation and conversation.asked))
        return conversation

    def import_solution(self) -> dict[str, Any]:
        """Every name of a fresh copy of it."""
        course, problem_set = self.job.course, self.job.problem_set
        plugin.import_modules.cache_clear()
        modules = plugin.modules_of(course.solution_dir(problem_set), course, problem_set)
        self.importer.solution = modules
        return vars(plugin.namespace(modules))

    def _renew_solution(self) -> None:
        job = self.job
        if job.public or not job.needs_solution:
            return
        try:
            self.solution = self.import_solution()
        except Exception as error:
            self.faults.append(f"the solution cannot be imported: {in_words(error)}")
        # A given module that imports the set's own must get the student's, not the solution's.
        names = self.importer.names
        for name, module in list(sys.modules.items()):
            if job.defines(module) and names & set(map(_home, vars(module).values())):
                del sys.modules[name]

    def _survey(self, collection: Collection, by_the_student: bool) -> None:
        self._imports_student = by_the_student
        modules = [it for it in list(sys.modules.values()) if self.job.defines(it)]
        modules += collection.modules
        for names in map(vars, modules):
            for name, value in names.items():
                if type(value) is ModuleType:
                    names[name] = self._adopt(value)
        for names in map(vars, collection.modules):
            names.update(self.importer.builtins | names)
        items = [item for cases in collection.items.values() for item in cases]
        self._snapshot, self._fixtures = Snapshot(self.job), Snapshot(self.job)
        self._snapshot.add([*modules, *self.importer.solution.values(), *self.channel.codec.handed])
        self._snapshot.add(item.callspec.params for item in items if hasattr(item, "callspec"))
        if self.job.public or not self._enrolled:
            self._enrolled = True
            self._enrol_all(collection, by_the_student and self.job.public)

    def _adopt(self, module: ModuleType) -> ModuleType:
        """What a check gets for a module that it imports. Its changes to one reach the worker."""
        if module.__name__ in _IN_THE_WORKER:
            return self.importer.library(module.__name__)
        self._surroundings.watch([module])
        return module

    def _enrol_all(self, collection: Collection, excused: bool) -> None:
        self.faults += [] if excused else collection.errors
        self.checks = {name: [] for name in self.job.problem_set.exercises}
        steadiness = Steadiness(self.job, self.solution)
        hooks = collection.hooks + self.channel.codec.handed
        for items in collection.items.values():
            checks: dict[str, Check] = {}
            for position, item in enumerate(items):
                if not (owner := self._owner(item)):
                    continue
                if owner[0] not in checks:
                    checks[owner[0]] = Check(_claim(item), owner[1])
                    self.checks[owner[0]].append(checks[owner[0]])
                name = item.nodeid if self.job.checks.is_file() else self._full_name(item)
                case = Case(name, item, position, steadiness.holds_for(item, hooks))
                checks[owner[0]].cases.append(case)

    def _full_name(self, item: pytest.Item) -> str:
        return f"{self.job.problem_set.name}/{item.nodeid}"

    def _owner(self, item: pytest.Item) -> tuple[str, float] | None:
        """The exercise that a test scores, and its weight there."""
        problem_set, marker = self.job.problem_set, item.get_closest_marker("exercise")
        listed = problem_set.exercise_of(item.nodeid)
        if problem_set.skips(item.nodeid) or (listed and _left_out(item)):
            return None
        if not isinstance(item, pytest.Function):
            fault = "is no test function"
        elif listed:
            return listed.name, 1
        elif not (marker and marker.args):
            fault = 'needs the mark @exercise("name"), or a place in an exercise\'s `tests`'
        elif (exercise := str(marker.args[0])) not in self.checks:
            advice = did_you_mean(exercise, self.checks)
            fault = f"is for `{exercise}`, and course.toml has no such exercise.{advice}"
        elif isinstance(weight := marker.kwargs.get("weight", 1), int | float) and 0 < weight < 1e6:
            return exercise, weight
        else:
            fault = "needs a `weight` that is a number above 0"
        self.faults.append(f"{self._full_name(item)} {fault}" + "." * (fault[-1] not in ".?"))
        return None

    @property
    def import_errors(self) -> list[str]:
        return self._collection.errors if self._collection else []

    @property
    def import_failure(self) -> str:
        """For a student whose code made the import of the suite's files go wrong."""
        reason = (self.import_errors or ["a check is left with too few cases"])[0]
        return f"failed while the checks were imported: {reason.split(' collected: ', 1)[-1]}"

    def release(self) -> None:
        """Undo what the checks of the last worker have left."""
        if self._collection:
            self._collection.release()
        if self.carries:
            self._surroundings.restore()
        while self.importer.imported_by_checks:
            sys.modules.pop(self.importer.imported_by_checks.pop(), None)
        self.carries, self._fixtures = False, Snapshot(self.job)

    def _share_fixture(self, fixture: Any, value: Any) -> None:
        """Called before and after its set-up. What it asks or writes may serve later tests."""
        asked = self.channel.conversation.asked if self.channel.conversation else 0
        if value is NotImplemented:
            self._asked_before = asked
        elif not fixture.func.__module__.startswith("_pytest.tmpdir"):
            self._fixtures.add([value])
            visiting = guard.current_visit() is not None and self.job.defines(fixture.func)
            self.carries |= asked > self._asked_before or visiting

    def run(self, case: Case, ground: Ground) -> Conversation:
        """Run one case under pytest. The conversation holds its verdict."""
        job, channel, collection = self.job, self.channel, self._collection
        if not self.carries:
            channel.codec.forget()
        conversation = Conversation(channel, self._surroundings, case.name, ground, self.solution)
        if not collection or (item := collection.again(case.item, case.position)) is None:
            conversation.fail(FailureKind.RAISED, self.import_failure)
            return conversation
        if not self._seeds_itself:
            seed = zlib.crc32(f"{'' if job.public else job.course.seed}{case.name}".encode())
            random.seed(seed)
            np.random.seed(seed)
        for function in self._snapshot.caches:
            function.cache_clear()
        visit = guard.Visit(job, os.path.realpath(ground.worker.folder), conversation.admits)
        channel.conversation = conversation
        collection.on_start = self._surroundings.listen_from_here
        try:
            with (
                cpu_limit(5 + 2 * ground.seconds),
                contextlib.chdir(self._given) if case.replayable else guard.visiting(visit),
            ):
                self._surroundings.begin(None if case.replayable else visit.replies)
                error = collection.run(item, visit.folder)
                self._conclude(conversation, error)
        except Overtime as late:
            self._conclude(conversation, late)
        finally:
            channel.conversation = None
            conversation.close()
        if conversation.fault:
            raise conversation.fault
        self.stale |= not self._snapshot.holds
        left = self.importer.imported_by_checks or self._surroundings.changed
        self.carries |= self.stale or bool(left) or not self._fixtures.holds
        return conversation

    def _conclude(self, conversation: Conversation, error: BaseException | None) -> None:
        verdict = conversation.verdict
        try:
            if verdict.passed and not (error or self.job.public):
                conversation.test_equality()
            if verdict.passed:
                conversation.fail(*self._meaning(conversation, error))
        except Halt as halt:
            conversation.fail(halt.kind, halt.message)

    def _meaning(
        self, conversation: Conversation, error: BaseException | None
    ) -> tuple[FailureKind | None, str]:
        verdict = conversation.verdict
        asked = bool(conversation.asked) or self._imports_student or self.carries
        if visit := guard.current_visit():
            # A file that the student's code has written, or has failed to, is an answer too.
            asked = bool(
                asked or visit.read or (error and (conversation.ground.control or self.job.public))
            )
        if isinstance(error, Halt):
            raise error if error.kind else Halt(FailureKind.BROKEN_CHECK, "it was cut short")
        if any(error is theirs for theirs in conversation.raised):
            if isinstance(error, RecursionError):
                words = "hit the recursion limit: does it call itself without end?"
                return FailureKind.OTHER_LIMIT, words
            verdict.raised = type(error).__name__
            verdict.undefined = isinstance(error, AttributeError) and error is self.importer.absence
            return FailureKind.RAISED, f"raised {in_words(error)}"  # type: ignore[arg-type]
        if isinstance(error, pytest.skip.Exception | pytest.xfail.Exception):
            if asked and (conversation.ground.control or self.job.public):
                return FailureKind.NOT_IMPLEMENTED, f"was skipped: {error}"
            return FailureKind.BROKEN_CHECK, "it is skipped"
        if not asked:
            words = f"it raised {in_words(error)}" if error else "it never calls the student's code"
            return FailureKind.BROKEN_CHECK, words
        if isinstance(error, Overtime | MemoryError):
            verdict.fatal, verdict.reusable = True, False
            words = "ran past the time or memory limit, with what it asked of the check"
            return FailureKind.TIME, words
        if isinstance(error, AssertionError | pytest.fail.Exception):
            verdict.share = min(max(getattr(error, "share", 0), 0), 1)
            return FailureKind.WRONG, str(error)[:2000] or "That does not meet the claim."
        if error:
            return FailureKind.WRONG, f"The check could not use that result ({in_words(error)})."
        return None, ""


def _home(value: Any) -> str:
    if type(value) is ModuleType:
        return value.__name__
    return (
        getattr(value, "__module__", "") if inspect.isfunction(value) or type(value) is type else ""
    )


def _claim(item: Any) -> str:
    title = item.originalname.removeprefix("test").replace("_", " ").strip().capitalize() + "."
    return " ".join((inspect.getdoc(item.function) or title).partition("\n\n")[0].split())


def _left_out(item: Any) -> bool:
    """Whether an existing suite's own marks say that this test does not count."""
    flags = ("__unittest_skip__", "__unittest_expecting_failure__")
    owners = (getattr(item, "function", None), getattr(item, "cls", None))
    marked = any(getattr(owner, flag, False) for owner in owners for flag in flags)
    return marked or bool(evaluate_skip_marks(item) or item.get_closest_marker("xfail"))
