"""What compiled code does, with the functions and classes inside it."""

from collections.abc import Iterable
from dis import get_instructions, opmap, opname
from types import CodeType


def nested(code: CodeType) -> list[CodeType]:
    """The code, and all that is defined in it."""
    found = [code]
    for each in found:
        found += [inner for inner in each.co_consts if type(inner) is CodeType]
    return found


def operations(code: CodeType) -> set[str]:
    return {opname[number] for each in nested(code) for number in set(each.co_code[::2])}


def names_used(code: CodeType) -> set[str]:
    """Its globals, attributes and imports."""
    return {name for each in nested(code) for name in each.co_names}


def arguments_of(codes: Iterable[CodeType], *wanted: str) -> set[str]:
    """The names that these operations work on."""
    numbers = {opmap[name] for name in wanted}
    # Disassembling is slow, but only it knows how each Python encodes an argument.
    using = (each for each in codes if not numbers.isdisjoint(each.co_code[::2]))
    return {it.argval for each in using for it in get_instructions(each) if it.opcode in numbers}


def packages_imported(code: CodeType) -> set[str]:
    return {name.partition(".")[0] for name in arguments_of(nested(code), "IMPORT_NAME")}
