"""What a forgiving load mends, for code that has failed as written."""

import ast
import builtins
import re
from collections.abc import Collection
from typing import Any, NamedTuple

from grader.source.names import bound_names
from grader.source.scan import mask
from grader.worker.statements import Statement

_BUILTIN_FUNCTIONS = {
    name for name, value in vars(builtins).items() if callable(value) and name[0] != "_"
}
_RELATIVE = re.compile(r"\n([ \t]*)from +\.+ *(?:(import)\b|(?=\w))")
_INNER_SIGNATURE = re.compile(r"\n[ \t]+(?:async )?def ([^\n]*)")
_ANNOTATION = re.compile(r"(?::|->|\[|\|) *([A-Za-z_]\w*)")


class StarterImport(NamedTuple):
    """An import that a module was handed out with, and the names that it gives."""

    statement: Statement
    names: list[str]

    def is_lost(self, statements: list[Statement], names: dict[str, Any]) -> bool:
        if self.names and all(name in names for name in self.names):
            return False
        return all(it.code.co_names != self.statement.code.co_names for it in statements)


def starter_imports(
    starter: Collection[Statement], modules: Collection[str]
) -> list[StarterImport]:
    """All but those of the set's other modules, whose order is the student's to choose."""
    return [
        StarterImport(it, bound_names(ast.parse(it.text)))
        for it in starter
        if it.text.startswith(("import ", "from "))
        and not it.text.startswith("from .")
        and not any(name in modules for name in it.code.co_names)
    ]


def absolute_imports(text: str) -> str:
    """For a module that is in no package: `from .utils import f` without its dot."""
    if "from ." not in text:
        return text
    return _RELATIVE.sub(lambda it: f"\n{it[1]}{it[2] or 'from '}", f"\n{text}")[1:]


def overwritten(
    statements: list[Statement],
    names: dict[str, Any],
    defined: dict[str, Any],
    exercises: Collection[str],
) -> list[str]:
    """The functions that are still needed after a line such as `area = area(3)` or `sum = 0`."""
    functions = defined.keys() | (names.keys() & _BUILTIN_FUNCTIONS)
    lost = [name for name in functions if not callable(names.get(name))]
    if not lost:
        return []
    bodies = mask("".join(it.text for it in statements if it.name))
    called = set(re.findall(r"(?<![\w.])(?<!def )(\w+) *\(", bodies))
    return [name for name in lost if name in called or name in exercises]


def has_unknown_annotation(statements: list[Statement], names: dict[str, Any]) -> bool:
    """Whether an inner function's annotation may fail, which shows only when it is reached."""
    return any(
        word not in names and not hasattr(builtins, word)
        for statement in statements
        for signature in _INNER_SIGNATURE.findall(statement.text)
        for word in _ANNOTATION.findall(signature)
    )
