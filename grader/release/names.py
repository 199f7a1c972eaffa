"""The names that a piece of Python binds and uses."""

import ast
from collections.abc import Iterator


def bound_names(tree: ast.AST, *, nested: bool = False) -> list[str]:
    """In order of appearance. With `nested`, also those bound inside functions and classes."""
    return list(dict.fromkeys(_bound(tree, nested)))


def _bound(tree: ast.AST, nested: bool) -> Iterator[str]:
    for node in ast.iter_child_nodes(tree):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            yield node.name
            if not nested:
                continue
        elif isinstance(node, ast.comprehension | ast.Lambda):
            continue
        elif isinstance(node, ast.alias):
            yield node.asname or node.name.partition(".")[0]
        elif isinstance(node, ast.arg):
            yield node.arg
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield node.id
        elif isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store) and nested:
            yield node.attr
        yield from _bound(node, nested)


def used_names(tree: ast.Module) -> set[str]:
    """The global names that `tree` reads."""
    used = set[str]()
    for statement in tree.body:
        read = {node.id for node in ast.walk(statement) if isinstance(node, ast.Name)}
        has_scope = isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef)
        used |= read - set(bound_names(statement) if has_scope else ())
    return used
