"""Put off what a submission draws at its top level, until something looks at the result.

Until then each call is only noted, which costs no time and needs no plotting library. Once a result
is looked at, or a check makes the code draw, the notes are played on the real library, and it does
all the rest.
"""

import math
import operator
import re
import sys
import traceback
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from datetime import date
from dis import opmap
from functools import cache
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from numbers import Number
from types import ModuleType
from typing import Any

import numpy as np

from grader.protocol.codec import CannotCross
from grader.protocol.handles import OPERATORS, HandleCodec
from grader.worker.reach import Program

_LIBRARIES = ("matplotlib.", "mpl_toolkits.", "seaborn.", "pandas.plotting._matplotlib.")
_DRAWING = re.compile(r"matplotlib|seaborn|\.(?:plot|hist|boxplot)\b")
_USING_FILES = ("savefig", "imsave", "save")
_UNCHANGING = (Number, str, bytes, range, slice, date, type(None), type(...), np.generic)
_MACHINERY = ("importlib", "_frozen_importlib", "grader.worker")
_MOST_NOTES = 20_000


@cache
def _installed() -> bool:
    return PathFinder.find_spec("matplotlib") is not None


def _imported() -> list[str]:
    return [name for name in sys.modules if f"{name}.".startswith(_LIBRARIES)]


class Plots:
    """A finder and loader, for `sys.meta_path`, that stands in for the plotting libraries."""

    def __init__(self, is_loading: Callable[[], bool], modules: list[ModuleType]) -> None:
        self._is_loading, self._modules, self.drawn = is_loading, modules, False
        self._notes: list[tuple[Deferred, Callable[..., Any], Any]] = []
        self.grids: list[Any] = []
        """Arrays of axes that have been handed out."""
        self._ready: dict[str, ModuleType] = {}
        self._set_aside()

    def _set_aside(self) -> None:
        self._ready |= {name: sys.modules.pop(name) for name in _imported()}

    def will_be_needed(self, sources: Mapping[str, str], exercises: Iterable[str]) -> bool:
        """Whether an exercise's own text draws, and the library is yet to be imported."""
        texts = sources.values()
        if self._ready or not any(w in it for it in texts for w in ("plot", "seaborn", ".hist")):
            return False
        program = Program(sources, sources)
        lines = {file: text.split("\n") for file, text in sources.items()}
        return _installed() and any(
            _DRAWING.search(line)
            for name in exercises
            for unit in program.reached(name)[0]
            for line in lines[unit.file][unit.lines.start - 1 : unit.lines.stop - 1]
        )

    def import_early(self) -> None:
        self.drawn = True
        with suppress(Exception):
            import_module("matplotlib.pyplot")
        self.drawn = False
        self._set_aside()

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if self.drawn or not f"{name}.".startswith(_LIBRARIES):
            return None
        return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> Any:
        return Deferred(self, spec.name, module=True)

    def exec_module(self, module: "Deferred") -> None:
        if self.may_wait() and not (_installed() and _imported_by_a_library()):
            self._notes.append((module, import_module, (module._name,)))
        else:
            self.draw()
            import_module(module._name)  # An import gives whatever it leaves in `sys.modules`.

    def may_wait(self) -> bool:
        if not _installed():
            return True
        return not self.drawn and self._is_loading() and len(self._notes) < _MOST_NOTES

    def do(self, action: Callable[..., Any], *args: Any, name: str = "", now: bool = False) -> Any:
        """What `action` gives, or something that stands for it."""
        if not _installed():
            return Deferred(self, name)
        if self.may_wait() and not now:
            with suppress(TypeError, RecursionError):
                self._notes.append((later := Deferred(self, name), action, _frozen(args)))
                return later
        self.draw()
        return action(*_settled(args))

    def draw(self) -> None:
        if not _installed():
            raise ModuleNotFoundError("No module named 'matplotlib'", name="matplotlib")
        if self.drawn:
            return
        self.drawn = True
        for name in _imported():
            del sys.modules[name]
        sys.modules.update(self._ready)
        for later, action, args in self._notes:
            try:
                vars(later)["_value"] = action(*_settled(args))
            except Exception as error:
                vars(later)["_error"] = error
        self._notes.clear()
        for grid in self.grids:
            with suppress(Exception):
                grid[...] = _settled(grid)
        for names in map(vars, self._modules):
            for name, value in list(names.items()):
                if type(value) is Deferred and not value._error:
                    names[name] = value._value


class Deferred:
    """A module, function or result of a plotting library's, which may not exist yet."""

    _plots: Plots
    _name: str
    _is_module: bool
    _value: Any = None
    _error: Exception | None = None

    def __init__(self, plots: Plots, name: str, module: bool = False) -> None:
        vars(self).update(_plots=plots, _name=name, _is_module=module)

    def _real(self) -> Any:
        self._plots.draw()
        if self._error:
            raise self._error
        return self._value

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        asking = sys._getframe(1).f_globals.get("__name__", "")
        if self._is_module or asking.startswith(_MACHINERY) or not _installed():
            return Deferred
        return type(self._real())

    def __getattr__(self, name: str) -> Any:
        if name == "__all__" and self._is_module:
            real = self._real() if _installed() else None
            return getattr(real, name, [it for it in dir(real) if it[0] != "_"])
        if name[:2] != "__":
            return self._plots.do(_attribute, self, name, name=name)
        if name in ("__version__", "__array__") or (self._plots.drawn and not self._is_module):
            return getattr(self._real(), name)
        raise AttributeError(name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name[:2] == "__" or (type(value) is Deferred and value._is_module):
            vars(self)[name] = value
        else:
            self._plots.do(setattr, self, name, value)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        result = self._plots.do(_call, self, args, kwargs, now=self._name in _USING_FILES)
        if self._name == "subplots" and type(result) is Deferred and self._gives_a_figure():
            return self._subplots(result, *args[:2], **kwargs)
        return result

    def _gives_a_figure(self) -> bool:
        """`pyplot.subplots` does, and a figure's method of that name does not."""
        owners = (args[0] for later, _, args in reversed(self._plots._notes) if later is self)
        owner = next(owners, None)
        return owner is None or owner._is_module or owner._name == "pyplot"

    def _subplots(
        self, pair: Any, nrows: int = 1, ncols: int = 1, squeeze: bool = True, **_: Any
    ) -> Any:
        """Notebooks index and walk these axes, which needs no drawing."""
        flat = self._plots.do(np.ravel, pair[1])
        grid = np.fromiter((flat[n] for n in range(nrows * ncols)), object).reshape(nrows, ncols)
        self._plots.grids.append(grid)
        return pair[0], grid.squeeze()[()] if squeeze else grid

    def __iter__(self) -> Any:
        frame = sys._getframe(1)
        operation, count = frame.f_code.co_code[frame.f_lasti : frame.f_lasti + 2]
        if operation == opmap["UNPACK_SEQUENCE"] and self._plots.may_wait():
            items = self._plots.do(list, self)
            return (items[number] for number in range(count))
        return iter(self._real())

    def __mro_entries__(self, bases: Any) -> tuple[Any]:
        return (self._real(),)


class DrawingCodec(HandleCodec):
    """Sends the real thing in place of one that was put off."""

    def _reduce(self, value: Any) -> Any:
        if type(value) is Deferred:
            try:
                value = value._real()
            except Exception as error:
                raise CannotCross(f"a plot that could not be drawn ({error})") from None
            if type(value) in (type(None), bool, int, float, str, bytes, list, dict):
                return value
        return super()._reduce(value)


def _put_off(action: Callable[..., Any]) -> Any:
    return lambda self, *args: self._plots.do(action, self, *args)


def _look(action: Callable[..., Any], reflected: bool = False) -> Any:
    def method(self: Deferred, *args: Any) -> Any:
        values = (self._real(), *_settled(args))
        return action(*(values[::-1] if reflected else values))

    return method


for _name in (*OPERATORS, *"eq ne lt le gt ge neg pos abs invert index contains".split()):
    setattr(Deferred, f"__{_name}__", _look(getattr(operator, f"__{_name}__")))
for _name in OPERATORS:
    setattr(Deferred, f"__r{_name}__", _look(getattr(operator, f"__{_name}__"), reflected=True))
for _action in (bool, len, hash, int, float, round, str, repr, format, reversed, dir, math.floor):
    setattr(Deferred, f"__{_action.__name__}__", _look(_action))
for _name, _method in {
    "instancecheck": _look(isinstance, reflected=True),
    "subclasscheck": _look(issubclass, reflected=True),
    "getitem": _put_off(operator.getitem),
    "setitem": _put_off(operator.setitem),
    "enter": _put_off(lambda manager: manager.__enter__()),
    "exit": lambda self, *_: self._plots.do(lambda it: it.__exit__(None, None, None), self) is True,
}.items():
    setattr(Deferred, f"__{_name}__", _method)


def _attribute(owner: Any, name: str) -> Any:
    if isinstance(owner, ModuleType) and not hasattr(owner, name):
        with suppress(ImportError):  # As in `from matplotlib import pyplot`.
            return import_module(f"{owner.__name__}.{name}")
    return getattr(owner, name)


def _call(function: Any, args: Any, kwargs: Any) -> Any:
    return function(*args, **kwargs)


def _imported_by_a_library() -> bool:
    """Another library builds on the real classes. pandas asks only for its way of drawing."""
    for frame, _ in traceback.walk_stack(sys._getframe()):
        name = frame.f_globals.get("__name__", "")
        if not name.startswith(_MACHINERY):
            return "-packages" in frame.f_code.co_filename and not name.startswith("pandas.")
    return False


def _frozen(value: Any) -> Any:
    """The value as it is now. Raises TypeError for one that the library might call or use up."""
    kind = type(value)
    if kind is Deferred or issubclass(kind, _UNCHANGING):
        return value
    if kind in (list, tuple):
        return kind(map(_frozen, value))
    if kind is dict:
        return {key: _frozen(item) for key, item in value.items()}
    if kind in (type({}.keys()), type({}.values())):
        return _frozen(list(value))
    if kind.__module__.partition(".")[0] in ("numpy", "pandas") and hasattr(value, "copy"):
        return value.copy()
    raise TypeError


def _settled(value: Any) -> Any:
    kind = type(value)
    if kind is Deferred:
        return value._real()
    if kind in (list, tuple):
        return kind(map(_settled, value))
    if kind is np.ndarray and value.dtype == object:
        return np.fromiter(map(_settled, value.flat), object).reshape(value.shape)
    return {key: _settled(item) for key, item in value.items()} if kind is dict else value
