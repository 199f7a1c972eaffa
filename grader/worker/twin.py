"""Two ways to learn of a call: a twin that is handed out, and a trap inside a function."""

from collections.abc import Callable
from functools import cache
from types import CodeType, FunctionType
from typing import Any

import numpy as np


class Twin:
    """Behaves as a function or class does, and reports each call of it or of its methods."""

    __slots__ = ("__parts",)

    def __init__(
        self, real: Any, report: Callable[[], None], call: Callable[..., Any] | None = None
    ) -> None:
        self.__parts = real, report, real if call is None else call

    @staticmethod
    def real(value: Any) -> Any:
        """What `value` is the twin of, or else itself."""
        return value.__parts[0] if type(value) is Twin else value

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        _, report, call = self.__parts
        report()
        return call(*args, **kwargs)

    def __getattr__(self, name: str) -> Any:
        real, report, _ = self.__parts
        if name == "dtype" and isinstance(real, type):
            return np.dtype(real)  # How numpy reads `dtype=int`.
        value = getattr(real, name)
        return Twin(value, report) if callable(value) and not isinstance(value, type) else value

    @property  # type: ignore[misc]
    def __class__(self) -> Any:
        return type(Twin.real(self))

    def __get__(self, instance: Any, owner: type | None = None) -> Any:
        real, report, _ = self.__parts
        return Twin(real.__get__(instance, owner), report) if type(real) is FunctionType else self

    def __mro_entries__(self, bases: Any) -> tuple[Any]:
        return (Twin.real(self),)

    def __instancecheck__(self, value: Any) -> bool:
        return isinstance(value, Twin.real(self))

    def __subclasscheck__(self, kind: Any) -> bool:
        return issubclass(Twin.real(kind), Twin.real(self))

    def __reduce_ex__(self, protocol: Any) -> str:
        return str(self.__name__)  # To `copy`, a name means that the thing is its own copy.


def _forward(name: str) -> Callable[..., Any]:
    def method(self: Twin, *others: Any) -> Any:
        real, arguments = Twin.real(self), map(Twin.real, others)
        if name == "__getitem__":
            return real[next(arguments)]
        return getattr(type(real), name)(real, *arguments)

    return method


for _name in ("__eq__", "__hash__", "__repr__", "__getitem__", "__or__", "__ror__"):
    setattr(Twin, _name, _forward(_name))


def trap(function: FunctionType, report: Callable[[], None]) -> Callable[[], None]:
    """Make a function report its calls, under every name that it has. Returns how to undo that."""
    code = function.__code__
    real = FunctionType(
        code, function.__globals__, None, function.__defaults__, function.__closure__
    )
    real.__kwdefaults__ = function.__kwdefaults__

    def call(args: Any, kwargs: Any) -> Any:
        report()
        return real(*args, **kwargs)

    template = _template(len(code.co_freevars))
    constants = tuple(call if each == "call" else each for each in template.co_consts)
    function.__code__ = template.replace(co_consts=constants)
    return lambda: setattr(function, "__code__", code)


@cache
def _template(cells: int) -> CodeType:
    """A function's code can be replaced only by code that has as many free variables."""
    names = "".join(f"cell{number}, " for number in range(cells))
    text = f"lambda {names}: lambda *args, **kwargs: [{names}'call'][-1](args, kwargs)"
    code: CodeType = eval(compile(text, __file__, "eval"))(*range(cells)).__code__
    return code


_template(0)  # Once, in the workers' parent.
