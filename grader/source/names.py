"""The names that a piece of Python binds and uses, and those by which it imports files."""

import ast
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath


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


def used_names(tree: ast.Module) -> set[str]:
    """The global names that `tree` reads."""
    used = set[str]()
    for statement in tree.body:
        read = {node.id for node in ast.walk(statement) if isinstance(node, ast.Name)}
        if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef):
            for part in (statement.args, *statement.body):
                read -= set(bound_names(part))
        used |= read
    return used


def module_name(file: str) -> str:
    return file.rpartition(".")[0].removesuffix("/__init__").replace("/", ".")


def packages_of(files: Iterable[str]) -> set[str]:
    folders = {parent for file in files for parent in PurePosixPath(file).parents[:-1]}
    return {".".join(folder.parts) for folder in folders}
