"""Try edited versions of a student's definitions. The judge says which, and judges the answers.

A version is named by its path: the number of its first edit, then that of the next among the
edits of the result, and so on. `~n` takes the nth of them back. Nothing of the solution
is here, not even a right answer.
"""

import ast
import builtins
import os
import sys
import time
import warnings
from collections.abc import Callable, Sequence
from enum import EnumType
from types import CodeType, FrameType, FunctionType, ModuleType
from typing import Any

from grader.protocol.codec import PLAIN, CannotCross
from grader.protocol.messages import Returned, encode, threw
from grader.worker.edit_sites import Edit, edits
from grader.worker.edits import Scope

_MOST_BYTES = 20_000
_LASTING = ("os.", "shutil.", "subprocess.", "socket.")
_READING = ("os.listdir", "os.scandir")


class Exhausted(BaseException):
    """The code has run all the lines, or for all the time, that one try is given."""


def _harmless(event: str, args: tuple[Any, ...]) -> None:
    """On a student's own machine nothing confines us, and an edit could aim a write elsewhere."""
    writes = event == "open" and args[2] & (os.O_WRONLY | os.O_RDWR)
    if writes or (event.startswith(_LASTING) and event not in _READING):
        raise PermissionError("edited code may only compute")


class _Piece:
    """One top-level statement, and the globals in which it binds its name."""

    def __init__(self, file: str, name: str, tree: ast.Module, home: dict[str, Any]) -> None:
        self.file, self.name, self.tree, self.home = file, name, tree, home

    def define(self, code: CodeType) -> None:
        old = self.home[self.name]
        exec(code, self.home)
        if _transplant(old, self.home[self.name]):
            self.home[self.name] = old


def _transplant(old: Any, new: Any) -> bool:
    """Give a function or class new code in place: a suite or another module may hold it."""
    if type(old) is type(new) is FunctionType:
        if {old.__code__.co_freevars, new.__code__.co_freevars} not in ({()}, {("__class__",)}):
            return False
        old.__code__, old.__defaults__ = new.__code__, new.__defaults__
        return True
    if isinstance(old, type) and type(old) is type(new) and not isinstance(old, EnumType):
        for name, member in vars(new).items():
            if not _transplant(vars(old).get(name), member):
                if type(member) is FunctionType or not name.startswith("_"):
                    setattr(old, name, member)
        return True
    if type(old) is not type(new) or type(old) not in (staticmethod, classmethod, property):
        return False
    parts = [part for part in ("__func__", "fget", "fset") if getattr(old, part, None)]
    return all(_transplant(getattr(old, it), getattr(new, it)) for it in parts)


class Editor:
    """Answers the judge's `edit` requests, each of which names one of its other public methods."""

    def __init__(self, modules: list[ModuleType], lookup: Callable[[str], Any]) -> None:
        self._modules, self._lookup = modules, lookup
        self._pieces: list[_Piece] = []
        self._files: set[str] = set()
        self._path: tuple[int, ...] = ()
        self._undo: list[tuple[_Piece, Edit]] = []
        self._edits: dict[tuple[int, ...], list[tuple[_Piece, Edit]]] = {}
        self._stale: set[_Piece] = set()
        self._lines: set[int] = set()
        self._guarded = self._arrays = False
        self._fuel, self._deadline, self._cpu_deadline = 0, 0.0, 0.0

    def perform(self, method: str, *args: Any) -> Any:
        return getattr(self, method)(*args)

    def open(self, pieces: list[tuple[str, int, str, str]], arrays: bool) -> None:
        """Take these statements, each with its file, line and name, as the ones to edit."""
        warnings.simplefilter("ignore")
        self._arrays, self._files = arrays, {file for file, *_ in pieces}
        own = [vars(module) for module in self._modules]
        for file, line, name, text in pieces:
            homes = [
                it for it in own if str(it.get("__file__")).replace(os.sep, "/").endswith(file)
            ]
            try:
                tree = ast.parse("\n" * (line - 1) + text)
            except (SyntaxError, ValueError, RecursionError):
                continue
            if homes := [it for it in homes if name in it]:
                self._pieces.append(_Piece(file, name, tree, homes[-1]))

    def edits(self, path: Sequence[int]) -> list[tuple[str, str, int]]:
        """The slip, file and line of each edit of a version."""
        self._go(tuple(path))
        return [(edit.slip.name, piece.file, edit.line) for piece, edit in self._here()]

    def use(self, path: Sequence[int], fuel: int, seconds: float) -> bool:
        """Let a version answer the next requests, within these limits. False if it is no Python."""
        if not self._define(tuple(path)):
            return False
        self._limit(fuel, seconds)
        return True

    def screen(
        self, paths: list[Sequence[int]], calls: list[tuple[str, bytes]], fuel: int, seconds: float
    ) -> list[list[tuple[bytes, int]]]:
        """For each version and call: the reply, empty if none came, and how many lines it met."""
        table = []
        for path in paths:
            row: list[tuple[bytes, int]] = []
            if self._define(tuple(path)):
                for name, arguments in calls:
                    row.append((self._reply(name, arguments, fuel, seconds), len(self._lines)))
                    if path and not row[-1][0]:
                        break
            table.append(row)
        return table

    def _reply(self, name: str, arguments: bytes, fuel: int, seconds: float) -> bytes:
        args, kwargs = PLAIN.decode(arguments)
        try:
            function = self._lookup(name)
            self._limit(fuel, seconds)
            try:
                value = function(*args, **kwargs)
            finally:
                sys.settrace(None)
            reply = encode(Returned(value))
        except (Exhausted, MemoryError, RecursionError):
            return b""
        except CannotCross:
            return encode(Returned(None))
        except BaseException as error:
            return encode(threw(error))
        return reply if len(reply) < _MOST_BYTES and self._fuel > 0 else b""

    def _limit(self, fuel: int, seconds: float) -> None:
        self._lines = set()
        self._fuel, self._deadline = fuel, time.perf_counter() + seconds
        self._cpu_deadline = time.process_time() + seconds
        sys.settrace(self._on_call)

    def _on_call(self, frame: FrameType, event: str, argument: Any) -> Any:
        return self._on_line if frame.f_code.co_filename in self._files else None

    def _on_line(self, frame: FrameType, event: str, argument: Any) -> Any:
        self._fuel -= 1
        self._lines.add(frame.f_lineno or 0)
        # The clock stops a list that doubles at every line. The cheaper one is asked first.
        if time.perf_counter() > self._deadline and time.process_time() > self._cpu_deadline:
            self._fuel = 0
        if self._fuel <= 0:
            raise Exhausted
        return self._on_line

    def _here(self) -> list[tuple[_Piece, Edit]]:
        if self._path not in self._edits:
            found = self._edits[self._path] = []
            for piece in self._pieces:
                scope = Scope((), (), [*piece.home, *vars(builtins)], self._arrays)
                found += [(piece, edit) for edit in edits(piece.tree, scope)]
        return self._edits[self._path]

    def _go(self, path: tuple[int, ...]) -> None:
        sys.settrace(None)
        while self._path != path[: len(self._path)]:
            piece, undo = self._undo.pop()
            undo.make()
            self._stale.add(piece)
            self._path = self._path[:-1]
        for number in path[len(self._path) :]:
            piece, edit = self._here()[number] if number >= 0 else self._undo[~number]
            self._undo.append((piece, edit.make()))
            self._stale.add(piece)
            self._path += (number,)

    def _define(self, path: tuple[int, ...]) -> bool:
        self._go(path)
        if path and path[-1] < 0:
            piece, edit = self._undo[-1]
            if edit.node not in ast.walk(piece.tree):
                return False  # A later edit has copied what this one would take back.
        if path and not self._guarded:
            self._guarded = True
            sys.addaudithook(_harmless)
        try:
            for piece in filter(self._stale.__contains__, self._pieces):
                code = compile(piece.tree, piece.file, "exec", dont_inherit=True)
                self._limit(10_000, 0.05)
                piece.define(code)
                self._stale.remove(piece)
        except (Exception, Exhausted):
            return False
        finally:
            sys.settrace(None)
        return True
