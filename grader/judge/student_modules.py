"""How a suite reaches the student's code: by the `student` fixture, or by importing it."""

import dataclasses
import inspect
import os
import sys
from collections.abc import Iterator, Mapping
from functools import wraps
from importlib.machinery import ModuleSpec
from pkgutil import resolve_name
from traceback import walk_stack
from types import MethodType, ModuleType
from typing import Any

from grader.judge.channel import Channel
from grader.judge.job import Job
from grader.protocol.handles import Remote, probed_by_pytest
from grader.source.names import module_name, packages_of

COLLECTING = ""
"""The name of the conversation in which the suite's files are imported."""
# These read an object's insides, which a handle does not have. They run in the worker instead.
_LOOKING_INSIDE = {
    inspect: "getsource getsourcelines signature getfullargspec getdoc getmembers isabstract "
    "isgeneratorfunction iscoroutinefunction",
    dataclasses: "asdict astuple fields is_dataclass replace",
}


class StudentModule(ModuleType):
    """A module in the worker. Reading, setting and deleting a name all happen there."""

    def __init__(self, name: str, prefix: str, importer: "StudentImporter") -> None:
        super().__init__(name)
        self.__student__ = prefix, importer

    @property
    def __dict__(self) -> Any:  # type: ignore[override]
        """Those who patch a name look here for what to put back."""
        caller = sys._getframe(1)
        patching = caller.f_globals.get("__name__") in ("_pytest.monkeypatch", "unittest.mock")
        if patching or self.__student__[1].job.holds(caller.f_code.co_filename):
            return _Names(self)
        return vars(ModuleType)["__dict__"].__get__(self)

    def __getattr__(self, name: str) -> Any:
        __tracebackhide__ = True
        prefix, importer = self.__student__
        if (caller := sys._getframe(1)).f_globals.get("__model__"):
            # The solution imports its own other modules, never the student's.
            model = importer.solution[self.__name__]
            public = [it for it in vars(model) if it[0] != "_"]
            return getattr(model, name, public) if name == "__all__" else getattr(model, name)
        if name == "__all__":
            return importer.exports(prefix, caller.f_globals)
        if name == "__file__" and importer.job.holds(caller.f_code.co_filename):
            return importer.file(self.__name__)
        if name.startswith("__") or probed_by_pytest():
            raise AttributeError(name)
        return importer.value(prefix + name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name.startswith("__") or isinstance(value, StudentModule):
            super().__setattr__(name, value)
        else:
            _rebind(self, "bind", name, value)

    def __delattr__(self, name: str) -> None:
        _rebind(self, "unbind", name)

    def __dir__(self) -> Any:
        prefix, importer = self.__student__
        return importer.channel.ask("names", (prefix,), {})


class _Names(Mapping[str, Any]):
    def __init__(self, module: StudentModule) -> None:
        self._module = module

    def __getitem__(self, name: str) -> Any:
        try:
            return getattr(self._module, name)
        except AttributeError:
            raise KeyError(name) from None

    def __iter__(self) -> Iterator[str]:
        return iter(dir(self._module))

    def __len__(self) -> int:
        return len(dir(self._module))


def _rebind(module: StudentModule, operation: str, name: str, *value: Any) -> None:
    prefix, importer = module.__student__
    importer.channel.ask(operation, (prefix + name, *value), {})
    if conversation := importer.channel.conversation:
        conversation.rebound.add(prefix + name)


class StudentImporter:
    """A finder and loader, for `sys.meta_path`, of the set's modules as the student wrote them."""

    finds_the_students = True

    def __init__(self, job: Job, channel: Channel) -> None:
        self.job, self.channel = job, channel
        self.solution: dict[str, ModuleType] = {}
        self.fixture = StudentModule("student", "", self)
        self.imported_by_checks: list[str] = []
        self.absence: AttributeError | None = None
        """The last complaint that the student's code lacks a name."""
        self.learnt = False
        """The suite's files have just asked something that only the solution is asked."""
        self._exports: dict[str, dict[str, str]] = {}
        problem_set = job.problem_set
        files = [file for file in problem_set.modules if file.endswith(".py")]
        self._files = {module_name(file): file for file in files}
        self._packages = packages_of(files)
        self._only = len(files) == 1 and not problem_set.scripts and not self._packages
        self._functions = {
            name
            for name, it in problem_set.exercises.items()
            if it.kind == "definition" and not it.tests and name.islower()
        }
        self.builtins = _seeing_through(channel)
        """For a check's globals."""
        sys.meta_path.insert(0, self)
        for module, names in _LOOKING_INSIDE.items():
            for name in names.split():
                setattr(module, name, self._where_it_lives(getattr(module, name)))

    @property
    def names(self) -> set[str]:
        return self._packages | self._files.keys()

    def value(self, reference: str) -> Any:
        """What the student's code has under that name."""
        __tracebackhide__ = True
        channel, conversation = self.channel, self.channel.conversation
        function = channel.function(reference)
        rebound = conversation is not None and reference in conversation.rebound
        if reference in self._functions and not rebound:
            return function
        collecting = conversation is not None and conversation.verdict.check == COLLECTING
        try:
            operation, subject = ("current", reference) if rebound else ("get", function)
            value = channel.ask(operation, (subject,), {})
        except AttributeError as error:
            self.absence = error
            if collecting:
                return function  # A missing name costs only the checks that use it.
            raise
        if not isinstance(value, Remote):
            return value
        if value._kind == "function" and not (rebound or value._doubted):
            return function
        if collecting:
            channel.names[value._reference] = f"={reference.rpartition(':')[2]}"
        return value

    def exports(self, prefix: str, into: dict[str, Any]) -> list[str]:
        """The names that `import *` takes from the student: only those that the solution defines.

        Any other could replace a check's own `np` or `sorted`. What the solution has from a
        library is put `into` the importing file from the library itself.
        """
        if self.job.public or prefix not in self._exports:
            self._exports[prefix] = self.channel.ask("exports", (prefix,), {})
            self.learnt = not self.job.public
        origins = self._exports[prefix]
        if self.job.public:  # The student has answered, and may not choose what the judge imports.
            origins = {n: it * (it.partition(":")[0] in sys.modules) for n, it in origins.items()}
        into.update({name: resolve_name(path) for name, path in origins.items() if path})
        return [name for name, path in origins.items() if not path]

    def file(self, module: str) -> str:
        conversation = self.channel.conversation
        folder = conversation.ground.worker.folder if conversation else ""
        return os.path.join(folder, self._files.get(module, ""))

    def library(self, name: str) -> StudentModule:
        """The worker's copy of a library."""
        return StudentModule(name, f"{name}:", self)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name not in self._files and name not in self._packages:
            return None
        return ModuleSpec(name, self, is_package=name in self._packages)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return StudentModule(spec.name, "" if self._only else f"{spec.name}:", self)

    def exec_module(self, module: ModuleType) -> None:
        """A check that imports a module itself may be after what that prints or asks."""
        conversation = self.channel.conversation
        if not conversation or conversation.verdict.check == COLLECTING:
            return
        self.imported_by_checks.append(module.__name__)
        if not any(frame.f_globals.get("__model__") for frame, _ in walk_stack(sys._getframe())):
            self.channel.function("grader.worker.scripts:import_afresh")(module.__name__)

    def _where_it_lives(self, function: Any) -> Any:
        @wraps(function)
        def look(*args: Any, **kwargs: Any) -> Any:
            __tracebackhide__ = True
            subject = args[0] if args else None
            if type(subject) is MethodType and isinstance(subject.__self__, Remote):
                subject = self.channel.ask("getattr", (subject.__self__, subject.__name__), {})
            if not isinstance(subject, Remote | StudentModule) or probed_by_pytest():
                return function(*args, **kwargs)
            if type(subject) is StudentModule:
                subject = self.channel.function(f"{subject.__name__}:")
            there = self.channel.function(f"{function.__module__}:{function.__name__}")
            return there(subject, *args[1:], **kwargs)

        return look


def _seeing_through(channel: Channel) -> dict[str, Any]:
    """The built-in functions that would tell of a handle, and not of what it stands for."""

    class Meta(type):
        def __call__(cls, *args: Any, **kwargs: Any) -> Any:
            if len(args) != 1 or not isinstance(thing := args[0], Remote):
                return type(*args, **kwargs)
            if thing._like and thing._like.__name__ == thing._kind:
                return thing._like
            return channel.function("builtins:type")(thing)

        def __instancecheck__(cls, value: Any) -> bool:
            return isinstance(value, type)

        def __eq__(cls, other: object) -> bool:
            return other is type or other is cls

        __hash__ = type.__hash__

    def is_subclass(kind: Any, others: Any) -> Any:
        ask = channel.function("builtins:issubclass") if isinstance(kind, Remote) else issubclass
        return ask(kind, others)

    def has(thing: Any, name: str) -> Any:
        special = isinstance(thing, Remote) and name.startswith("__")
        return (channel.function("builtins:hasattr") if special else hasattr)(thing, name)

    def parent(*args: Any) -> Any:
        if not args:
            caller = sys._getframe(1)
            args = caller.f_locals["__class__"], caller.f_locals[caller.f_code.co_varnames[0]]
        return _Parent(channel, args) if isinstance(args[0], Remote) else super(*args)

    kind = type.__new__(Meta, "type", (), {})
    return {"type": kind, "issubclass": is_subclass, "hasattr": has, "super": parent}


class _Parent:
    """`super()` in a check's subclass of a student's class."""

    def __init__(self, channel: Channel, args: tuple[Any, ...]) -> None:
        self.__dict__.update(channel=channel, there=channel.function("builtins:super")(*args))

    def __getattribute__(self, name: str) -> Any:
        own = super().__getattribute__("__dict__")
        return (
            own if name == "__dict__" else own["channel"].ask("getattr", (own["there"], name), {})
        )
