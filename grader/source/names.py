"""The names that a piece of Python binds and uses, and those by which it imports files."""

import ast
import warnings
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath
from typing import Any

from grader.source import bytecode

FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
IMPORTS = (ast.Import, ast.ImportFrom)
_LOADS = ("LOAD_GLOBAL", "LOAD_NAME")


def bound_names(node: ast.AST, *, nested: bool = False) -> list[str]:
    """What a statement or module binds, in order. With `nested`, inside its definitions too."""
    return list(dict.fromkeys(_bound(node, nested)))


def _bound(node: ast.AST, nested: bool) -> Iterator[str]:
    match node:
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            yield node.name
            if not nested:
                return
        case ast.comprehension() | ast.Lambda():
            return
        case ast.alias(name, asname) if name != "*":
            yield asname or name.partition(".")[0]
        case ast.arg(name) | ast.Name(name, ast.Store()):
            yield name
        case ast.MatchAs(name=str(name)) | ast.MatchStar(str(name)):
            yield name
        case ast.Attribute(attr=name, ctx=ast.Store()) if nested:
            yield name
    for child in ast.iter_child_nodes(node):
        yield from _bound(child, nested)


def altered_names(node: ast.AST, *, nested: bool = False) -> Iterator[str]:
    """The names in `name[key] = value`, `del name.key` and `name.method()`."""
    match node:
        case _ if isinstance(node, DEFINITIONS) and not nested:
            return
        case (
            ast.Subscript(owner, ctx=ast.Store() | ast.Del())
            | ast.Attribute(owner, ctx=ast.Store() | ast.Del())
            | ast.Expr(ast.Call(ast.Attribute(owner)))
        ):
            yield from _holder(owner)
    for child in ast.iter_child_nodes(node):
        yield from altered_names(child, nested=nested)


def _holder(part: ast.expr) -> Iterator[str]:
    """The name of the whole that this is a part of, as in `name.setdefault(key, [])`."""
    match part:
        case ast.Name(name):
            yield name
        case ast.Subscript(whole) | ast.Attribute(whole):
            yield from _holder(whole)
        case ast.Call(ast.Attribute(whole, "setdefault" | "get")):
            yield from _holder(whole)


def used_names(node: ast.Module | ast.stmt) -> set[str]:
    """The global names that it reads, at once or later. None, if Python would not run it."""
    try:
        return set[str]().union(*global_reads(node))
    except (SyntaxError, ValueError, RecursionError):
        return set()


def global_reads(node: ast.Module | ast.stmt) -> tuple[set[str], set[str]]:
    """Those of its own code, and those of the functions and classes in it.

    Only the compiler knows every rule of scope, so they are read from the bytecode.
    """
    code = compile_quietly(node if isinstance(node, ast.Module) else ast.Module([node], []))
    own, *inner = bytecode.nested(code)
    return bytecode.arguments_of([own], *_LOADS), bytecode.arguments_of(inner, *_LOADS)


def compile_quietly(source: str | ast.Module, flags: int = 0) -> Any:
    """As a notebook's cell, and without the warnings that running it gives."""
    flags |= ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
    with warnings.catch_warnings(action="ignore"):
        return compile(source, "<cell>", "exec", flags, dont_inherit=True, optimize=0)


def line_range(node: ast.stmt) -> range:
    """A statement's lines, with its decorators. They count from zero."""
    first = (getattr(node, "decorator_list", None) or [node])[0].lineno
    return range(first - 1, node.end_lineno or first)


def module_name(file: str) -> str:
    return file.rpartition(".")[0].removesuffix("/__init__").replace("/", ".")


def packages_of(files: Iterable[str]) -> set[str]:
    folders = {parent for file in files for parent in PurePosixPath(file).parents[:-1]}
    return {".".join(folder.parts) for folder in folders}
