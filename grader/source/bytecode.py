"""What compiled code does, with the functions and classes inside it."""

from collections.abc import Iterator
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


def arguments_of(code: CodeType, *wanted: str) -> Iterator[str]:
    """The names that these operations work on."""
    numbers = {opmap[name] for name in wanted}
    for each in nested(code):
        # Disassembling is slow, but only it knows how each Python encodes an argument.
        if not numbers.isdisjoint(each.co_code[::2]):
            yield from (it.argval for it in get_instructions(each) if it.opcode in numbers)


def packages_imported(code: CodeType) -> set[str]:
    return {name.partition(".")[0] for name in arguments_of(code, "IMPORT_NAME")}
