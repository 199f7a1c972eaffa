"""Hand the student's code a watched twin of each forbidden thing, and libraries the real one.

A twin reports when it is called, whoever holds it by then. Code that asks for nothing forbidden
runs at full speed.
"""

import builtins
import ctypes
import gc
import sys
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dis import opmap
from importlib import _bootstrap
from inspect import getattr_static
from types import FrameType, FunctionType, ModuleType
from typing import Any

from grader.worker.twin import Twin

_IMMUTABLE = 1 << 8  # Py_TPFLAGS_IMMUTABLETYPE
_CALLS = {opmap.get(name) for name in ("PRECALL", "CALL", "CALL_KW", "CALL_FUNCTION_EX")}
_LOOKING_UP = frozenset("getattr vars attrgetter methodcaller __getattribute__".split())
_GO_BETWEENS = ("inspect", "pkgutil", "pydoc")
OWN_PACKAGES = ("grader.worker", "grader.protocol")
"""Reaching into these is reported, since it could take the guards away."""


def prefixes(name: str) -> Iterator[str]:
    """`a.b.c`, `a.b` and `a`."""
    while name:
        yield name
        name = name.rpartition(".")[0]


class Guards:
    """Stands between the student's code and the named functions, classes, modules and methods."""

    def __init__(
        self, names: Collection[str], report: Callable[[str], None], is_own: Callable[[str], bool]
    ) -> None:
        self._names, self._report, self._is_own = names, report, is_own
        self._methods = {name[1:] for name in names if name.startswith(".")}
        self._twins: dict[tuple[str, int], Twin] = {}
        self._guarded: dict[tuple[type, str], _Guard] = {}
        self._switched: list[tuple[str, Callable[[Any], None], Any, Any]] = []
        self._in_force: Callable[[str], bool] = lambda name: True
        self._known: dict[int, tuple[str, Any]] = {}

    def install(self) -> None:
        """Guard all that is imported now, and whatever is imported later."""
        self._guard_modules(dict(sys.modules))
        classes: list[type] = [object]
        for kind in classes if self._methods else ():
            below: list[type] = type.__subclasses__(kind)
            classes += [it for it in below if it.__base__ is kind]
            self._guard_methods(kind)
        # Unlike a finder on `sys.meta_path`, this leaves every module its real loader.
        load = vars(_bootstrap)["_load_unlocked"]

        def load_and_guard(spec: Any) -> Any:
            module = load(spec)
            if isinstance(module, ModuleType) and not self._is_own(spec.origin or "/"):
                self._guard_modules({spec.name: module})
                for value in list(vars(module).values()) if self._methods else ():
                    if issubclass(type(value), type):
                        self._guard_methods(value)
            return module

        vars(_bootstrap)["_load_unlocked"] = load_and_guard

    def guard_builtins(self) -> dict[str, Any]:
        """Give the student's code built-in names of its own, if any of them is forbidden."""
        real = vars(builtins)
        if not (forbidden := real.keys() & self._names):
            return real
        own = dict(real)
        own.update({name: self.twin(name, real[name]) for name in forbidden})
        if classes := {real[name]: name for name in forbidden if isinstance(real[name], type)}:

            def type_of(*args: Any, **options: Any) -> Any:
                kind = type(*args, **options)
                return own[classes[kind]] if kind in classes else kind

            if "type" not in forbidden:  # So that `type(x) is set` stays true.
                own["type"] = Twin(type, lambda: None, type_of)
        self.switch_classes_in(own)

        def assign(module: ModuleType, name: str, value: Any) -> None:
            real[name] = value
            own[name] = self.twin(name, value) if name in forbidden else value

        self._own_class(builtins).__setattr__ = assign
        for name in forbidden:
            self._guard_name(builtins, name, name)
        return own

    def switch_classes_in(self, names: dict[str, Any]) -> None:
        """The twin of a class is not quite a class, so only its own exercise should meet it."""
        for (name, _), twin in self._twins.items():
            if isinstance(real := Twin.real(twin), type):
                for key in [key for key, value in names.items() if value is twin]:
                    self._switched.append((name, _setter(names, key, twin, real), twin, real))

    def enforce(self, in_force: Callable[[str], bool]) -> None:
        """Take away the guards that cost something, where the running exercise needs none."""
        self._in_force = in_force
        for name, put, watched, real in self._switched:
            put(watched if in_force(name) else real)

    def twin(self, name: str, real: Any) -> Any:
        if (name, id(real)) not in self._twins:
            self._twins[name, id(real)] = Twin(real, lambda: self._report(name))
        return self._twins[name, id(real)]

    def _student_asks(self, frame: FrameType | None, certain: bool = False) -> bool:
        if frame and frame.f_code.co_code[frame.f_lasti] in _CALLS:
            while frame and frame.f_globals.get("__name__") in _GO_BETWEENS:
                frame, certain = frame.f_back, True
        if not frame or not self._is_own((code := frame.f_code).co_filename):
            return False
        # In the middle of a call it is C code that asks, as `sorted` asks a list for `sort`.
        return (
            certain
            or code.co_code[frame.f_lasti] not in _CALLS
            or any(n in _LOOKING_UP or frame.f_globals.get(n) is getattr for n in code.co_names)
        )

    def _hand_out(self, name: str, value: Any, reading_counts: bool = True) -> Any:
        if isinstance(value, type):
            if issubclass(value, BaseException) or self._guard_constructor(name, value):
                return value
            return self.twin(name, value) if self._in_force(name) else value
        if callable(value):
            return self.twin(name, value)
        if reading_counts and not isinstance(value, ModuleType):
            self._report(name)
        return value

    def _guard_modules(self, modules: dict[str, Any]) -> None:
        modules = {name: it for name, it in modules.items() if isinstance(it, ModuleType)}
        for path, module in modules.items():
            whole = any(name in self._names for name in prefixes(path))
            if whole:
                self._guard_whole(path, module)
            for key, value in list(vars(module).items()):
                name = f"{path}.{key}"
                if name in self._names or (key in self._methods and callable(value)):
                    name = name if name in self._names else f".{key}"
                    self._guard_name(module, key, name)
                elif not (whole and key[0] != "_" and _belongs(value, path)):
                    continue
                if callable(value) and name[0] != ".":
                    self._known.setdefault(id(value), (name, value))
        # The same thing under another name, as `numpy.absolute` is `numpy.abs`.
        for path, module in modules.items():
            if not any(name in self._names for name in prefixes(path)):
                for key, value in list(vars(module).items()):
                    if id(value) in self._known and key not in vars(type(module)):
                        self._guard_name(module, key, self._known[id(value)][0])
        for name in self._names:
            owner, _, key = name.rpartition(".")
            path, _, last = owner.rpartition(".")
            if path in modules or (not path and "builtins" in modules):
                if isinstance(kind := vars(modules[path or "builtins"]).get(last), type):
                    self._guard_attribute(kind, key, name)
                    if key[:2] == "__":  # `x **= n` is a use of `**` too.
                        self._guard_attribute(kind, f"__i{key[2:]}", name)

    def _guard_whole(self, path: str, module: ModuleType) -> None:
        plain = type(module).__getattribute__

        def get(module: ModuleType, key: str) -> Any:
            value = plain(module, key)
            if (key[:2] == "__" and key != "__dict__") or not self._student_asks(sys._getframe(1)):
                return value
            if path.startswith(OWN_PACKAGES):
                self._report(path)
            if key != "__dict__":
                return self._hand_out(f"{path}.{key}", value)
            return {k: self._hand_out(f"{path}.{k}", v, False) for k, v in list(value.items())}

        def put(module: ModuleType, key: str, value: Any) -> None:
            if self._student_asks(sys._getframe(1), certain=True):
                self._report(path)
            ModuleType.__setattr__(module, key, value)

        kind = self._own_class(module)
        if not path.startswith(OWN_PACKAGES[1]):  # Every message reads names of the protocol's.
            kind.__getattribute__ = get
        if path.startswith(OWN_PACKAGES):
            kind.__setattr__ = put

    def _guard_name(self, module: ModuleType, key: str, name: str) -> None:
        kind, names = self._own_class(module), vars(module)

        def get(_: ModuleType) -> Any:
            if key not in names:
                raise AttributeError(key)
            asks = self._student_asks(sys._getframe(1))
            return self._hand_out(name, names[key]) if asks else names[key]

        def put(_: ModuleType, value: Any) -> None:
            names[key] = value

        setattr(kind, key, property(get, put, lambda _: names.__delitem__(key)))
        kind._guarded_names[key] = name

    def _own_class(self, module: ModuleType) -> Any:
        if hasattr(type(module), "_guarded_names"):
            return type(module)
        names, guarded = vars(module), dict[str, str]()

        def contents(_: ModuleType) -> dict[str, Any]:
            if not guarded or not self._student_asks(sys._getframe(1)):
                return names
            return names | {k: self._hand_out(n, names.get(k), False) for k, n in guarded.items()}

        def change_class(_: ModuleType, kind: type) -> None:
            if self._student_asks(sys._getframe(1), certain=True):
                self._report(OWN_PACKAGES[0])
            vars(object)["__class__"].__set__(module, kind)

        members = {"__dict__": property(contents), "__class__": property(type, change_class)}
        return _subclass(module, _guarded_names=guarded, **members)

    def _guard_methods(self, kind: type) -> None:
        for key in self._methods & vars(kind).keys():
            getter = getattr(vars(kind)[key], "fget", None)
            for each in [key, *(k for k, it in vars(kind).items() if getter and it is getter)]:
                self._guard_attribute(kind, each, f".{key}")

    def _guard_constructor(self, name: str, kind: type) -> bool:
        """Whether the class is written in Python, and so can be guarded in place."""
        for key in ("__init__", "__new__"):
            found = getattr_static(kind, key)
            if isinstance(found, FunctionType | staticmethod | _Guard):
                self._guard_attribute(kind, key, name)
                return True
        return False

    def _guard_attribute(self, kind: type, key: str, name: str) -> None:
        if guard := self._guarded.get((kind, key)):
            guard.names.add(name)
            return
        if not hasattr(type(real := getattr_static(kind, key, None)), "__get__"):
            return
        made = _DataGuard if hasattr(type(real), "__set__") else _Guard
        self._guarded[kind, key] = guard = made(real, {name}, self._student_asks, self._report)
        if not kind.__flags__ & _IMMUTABLE:
            return type.__setattr__(kind, key, guard)

        def put(value: Any) -> None:
            # Python refuses to change a type that is written in C, such as `list`.
            gc.get_referents(vars(kind))[0][key] = value
            ctypes.pythonapi.PyType_Modified(ctypes.py_object(kind))

        put(guard)
        self._switched.append((name, put, guard, real))


class _Guard:
    """Takes the place of a method in its class."""

    def __init__(
        self, real: Any, names: set[str], asks: Callable[..., bool], report: Callable[[str], None]
    ) -> None:
        self._real, self.names, self._asks, self._report = real, names, asks, report

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        frame = sys._getframe(1)
        value = self._real.__get__(instance, owner)
        if not self._asks(frame, getattr(value, "__name__", "")[:2] == "__"):
            return value
        if callable(value):
            return Twin(value, self._called)
        self._called()
        return value

    def _called(self) -> None:
        for name in sorted(self.names):
            self._report(name)


class _DataGuard(_Guard):
    """Takes the place of a property."""

    def __set__(self, instance: Any, value: Any) -> None:
        self._real.__set__(instance, value)


def _subclass(module: ModuleType, **members: Any) -> Any:
    kind = type("module", (type(module),), members)
    vars(object)["__class__"].__set__(module, kind)
    return kind


def _belongs(value: Any, path: str) -> bool:
    """Whether a module made this, and did not only import it."""
    with suppress(Exception):
        return callable(value) and path in prefixes(value.__module__.lstrip("_"))
    return False


def _setter(names: dict[str, Any], key: str, *expected: Any) -> Callable[[Any], None]:
    def put(value: Any) -> None:
        if any(names.get(key) is each for each in expected):
            names[key] = value

    return put
