"""Tell when a submission has nowhere to keep anything from one exercise to the next.

Then a failure needs no second try in a fresh worker. In doubt the answer is no, which costs only
time; and a submission that forges a yes gives up its own second try.
"""

from collections.abc import Iterable
from types import BuiltinFunctionType, CodeType, FunctionType, GenericAlias, ModuleType
from typing import Any, TypeVar

from grader.source import bytecode

_LIBRARIES = frozenset(
    "__future__ collections copy fractions itertools math numpy operator typing".split()
)
# What those libraries, and Python, offer for changing a setting or reaching beyond a call.
_DOORS = frozenset(
    "random seterr seterrcall setbufsize errstate set_printoptions printoptions ctypeslib testing "
    "open load loadtxt genfromtxt fromfile memmap globals vars getattr setattr delattr attrgetter "
    "methodcaller eval exec".split()
)
_WRITES = {"STORE_GLOBAL", "STORE_ATTR", "DELETE_GLOBAL", "DELETE_ATTR"}
_CONSTANTS = (int, float, complex, bool, str, bytes, type(None))
_FIXED = (ModuleType, BuiltinFunctionType, GenericAlias, TypeVar)


def stateless(codes: Iterable[CodeType], modules: list[ModuleType]) -> bool:
    own = {module.__name__ for module in modules}
    allowed = _LIBRARIES | own
    values = (v for module in modules for name, v in vars(module).items() if name[:2] != "__")
    return all(_fixed(it, own) for it in values) and _contained(bytecode.nested(*codes), allowed)


def _contained(codes: list[CodeType], importable: frozenset[str]) -> bool:
    if bytecode.operations(codes) & _WRITES or not bytecode.packages_imported(codes) <= importable:
        return False
    names = bytecode.names_used(codes) - {"__doc__", "__name__", "__future__"}
    return all(name[:2] != "__" and _DOORS.isdisjoint(name.split(".")) for name in names)


def _fixed(value: Any, own: set[str]) -> bool:
    if type(value) is tuple:
        return all(_fixed(item, own) for item in value)
    if type(value) is FunctionType:
        defaults = (*(value.__defaults__ or ()), *(value.__kwdefaults__ or {}).values())
        return value.__module__ not in own or (not value.__closure__ and _fixed(defaults, own))
    if isinstance(value, type):
        return value.__module__ not in own
    kind = type(value)
    return kind in _CONSTANTS or isinstance(value, _FIXED) or kind.__module__ == "typing"
