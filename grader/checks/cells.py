"""Run an nbgrader test cell in the judge, on the names of the student's notebook."""

import ast
import builtins
import io
import linecache
import sys
import traceback
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from functools import cache
from types import CodeType, ModuleType
from typing import Any

from grader.checks.asserts import explain
from grader.protocol.exceptions import in_words

_BUILTINS = vars(builtins) | {"display": print}
_PRINTED_CHARACTERS = 600


class _Globals(dict[str, Any]):
    """A test cell's globals. A name that is neither its own nor built in is the student's.

    What the cell binds stays here, where no answer can read or change it, unless it is `shared`.
    """

    def __init__(self, student: Any, theirs: Collection[str], shared: Collection[str]) -> None:
        super().__init__(__name__="__main__", __write_back__=self._write_back)
        self._student, self._theirs, self._shared = student, theirs, shared
        self._builtins = _BUILTINS | getattr(student, "__through__", {})
        self._last_read: dict[str, Any] = {}
        self.absent: dict[str, AttributeError] = {}

    def __missing__(self, name: str) -> Any:
        if name in _BUILTINS and name not in self._theirs and name not in self._shared:
            return self._builtins[name]
        try:
            value = getattr(self._student, name)
        except AttributeError as error:
            self.absent[name] = error
            return self._builtins[name]  # Python makes a NameError of the KeyError.
        (self._last_read if name in self._shared else self)[name] = value
        return value

    def __setitem__(self, name: str, value: Any) -> None:
        if name in self._shared:
            setattr(self._student, name, value)
        elif type(value) is ModuleType and hasattr(self._student, "__adopt__"):
            super().__setitem__(name, self._student.__adopt__(value))
        else:
            super().__setitem__(name, value)

    def __delitem__(self, name: str) -> None:
        if name in self._shared:
            delattr(self._student, name)
        else:
            super().__delitem__(name)

    def __contains__(self, name: object) -> bool:
        return super().__contains__(name) or hasattr(self._student, str(name))

    def get(self, name: str, default: Any = None) -> Any:
        return self[name] if name in self else default

    def keys(self) -> Any:
        return dict.fromkeys([*self, *dir(self._student)]).keys()

    def _write_back(self, name: str) -> None:
        if name in self._last_read:
            setattr(self._student, name, self._last_read.pop(name))


class _Main(ModuleType):
    """The notebook as `__main__`, which is how a cell names it to `mock.patch`."""

    def __init__(self, student: Any) -> None:
        vars(self).update(__name__="__main__", __spec__=None, _student=student)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._student, name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self._student, name, value)

    def __delattr__(self, name: str) -> None:
        delattr(self._student, name)


def run_cell(
    student: Any,
    source: str,
    *,
    points: float = 0,
    secret: bool = False,
    setup: str = "",
    theirs: Collection[str] = (),
    shared: Collection[str] = (),
) -> None:
    """Fail as the cell would in the student's notebook.

    `setup` is the author's code from earlier cells that this one needs. `theirs` are the answers
    that hide a name of Python's or of `setup`. `shared` are the globals of the student's
    functions, which the cell reads afresh each time, and sets and deletes in the notebook.
    The lines of a `secret` cell are never quoted.
    """
    __tracebackhide__ = True
    names, printed = _Globals(student, theirs, shared), io.StringIO()
    body, last = _compiled(source, tuple(shared))
    try:
        with redirect_stdout(printed), _as_main(student):
            exec(_compiled(setup + "\nNone", ())[0], names)
            for name in theirs:
                names.pop(name, None)
            exec(body, names)
            shown = eval(last, names)
    except Exception as error:
        if isinstance(error, NameError) and error.name in names.absent:
            raise names.absent[error.name] from None  # The judge knows why the notebook lacks it.
        if isinstance(error, MemoryError) or _came_from_the_engine(error):
            raise
        said = printed.getvalue().strip()[-_PRINTED_CHARACTERS:]
        raise AssertionError("\n".join(filter(None, [_words(error, secret), said]))) from None
    _refuse_part_marks(shown, points)


@contextmanager
def _as_main(student: Any) -> Iterator[None]:
    main, sys.modules["__main__"] = sys.modules["__main__"], _Main(student)
    try:
        yield
    finally:
        sys.modules["__main__"] = main


def _came_from_the_engine(error: Exception) -> bool:
    """So it is the student's own exception, which the judge describes."""
    *_, (frame, _) = traceback.walk_tb(error.__traceback__)
    return str(frame.f_globals.get("__name__")).startswith("grader.")


def _words(error: Exception, secret: bool) -> str:
    if not isinstance(error, AssertionError):
        return in_words(error)
    place = traceback.extract_tb(error.__traceback__)[-1]
    line = "" if secret or place.filename.endswith(".py") else f"This does not hold: {place.line}"
    return str(error).strip() or explain(error) or line


def _refuse_part_marks(shown: Any, points: float) -> None:
    """nbgrader takes a number at the end of a cell for the points earned."""
    with suppress(ValueError):
        earned = float(repr(shown)) if type(shown) in (int, float) else points
        if 0 <= earned < points:
            error = AssertionError(f"This earns {earned:g} of the cell's {points:g} points.")
            vars(error)["share"] = earned / points
            raise error


@cache
def _compiled(source: str, shared: tuple[str, ...]) -> tuple[CodeType, CodeType]:
    """The cell's statements, and apart from them the expression that it ends with."""
    file = f"test-cell-{zlib.crc32(source.encode()):08x}"
    linecache.cache[file] = len(source), None, source.splitlines(keepends=True), file
    tree = ast.parse(source, file)
    ending = tree.body[-1] if tree.body else None
    last = ast.parse("None", mode="eval")
    if isinstance(ending, ast.Expr):
        last.body = ending.value
        tree.body.pop()
    tree = ast.fix_missing_locations(_WriteBack(shared).visit(tree))
    return compile(tree, file, "exec"), compile(last, file, "eval")


class _WriteBack(ast.NodeTransformer):
    """Plain data arrives as a copy, so `stock["pen"] = 3` must be sent back to the notebook."""

    def __init__(self, shared: Collection[str]) -> None:
        self._shared = shared

    def visit(self, node: ast.AST) -> Any:
        match node:
            case ast.Expr(ast.Call(ast.Attribute() as target)) | ast.AugAssign(target):
                pass
            case ast.Assign([target, *_]) | ast.Delete([target, *_]):
                pass
            case _:
                return self.generic_visit(node)
        base: ast.expr = target
        while isinstance(base, ast.Attribute | ast.Subscript):
            base = base.value
        if base is target or not (isinstance(base, ast.Name) and base.id in self._shared):
            return node
        return [node, *ast.parse(f"__write_back__({base.id!r})").body]
