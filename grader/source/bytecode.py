"""What compiled code does. `nested` makes the list that the other functions read."""

from collections.abc import Iterable
from dis import get_instructions, opmap, opname
from types import CodeType


def nested(*codes: CodeType) -> list[CodeType]:
    """These, and all the functions and classes that are defined in them."""
    found = list(codes)
    for each in found:
        found += [inner for inner in each.co_consts if type(inner) is CodeType]
    return found


def operations(codes: Iterable[CodeType]) -> set[str]:
    return {opname[it] for it in set(b"".join(each.co_code[::2] for each in codes))}


def names_used(codes: Iterable[CodeType]) -> set[str]:
    """Globals, attributes and imports."""
    return {name for each in codes for name in each.co_names}


def arguments_of(codes: Iterable[CodeType], *wanted: str) -> set[str]:
    """The names that these operations work on."""
    numbers = [opmap[name] for name in wanted]
    # Disassembling is slow, but only it knows how each Python encodes an argument.
    using = (each for each in codes if any(map(each.co_code[::2].__contains__, numbers)))
    return {it.argval for each in using for it in get_instructions(each) if it.opcode in numbers}


def packages_imported(codes: Iterable[CodeType]) -> set[str]:
    return {name.partition(".")[0] for name in arguments_of(codes, "IMPORT_NAME")}
