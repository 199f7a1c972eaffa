"""Cut a set's solution modules into the blocks of code that become a notebook's cells."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from grader.course import Course, ProblemSet
from grader.course.stubs import BEGIN, CODE_STUB, END, module_stub, parsed, regions
from grader.errors import UserError
from grader.source.names import IMPORTS, bound_names, used_names


@dataclass(frozen=True)
class Block:
    """The code of one cell."""

    kind: Literal["about", "given", "answer", "private"]
    """`about` is a module's docstring, and `private` a marked region at the top level."""
    name: str
    text: str

    @cached_property
    def tree(self) -> ast.Module:
        return ast.parse("" if self.kind == "about" else self.text)


def blocks(course: Course, problem_set: ProblemSet) -> list[Block]:
    """The blocks of all modules, in an order in which they run in one namespace."""
    stems = [module.removesuffix(".py") for module in problem_set.modules]
    texts = {stem: course.read(course.solution_dir(problem_set) / f"{stem}.py") for stem in stems}
    found = {stem: list(_module_blocks(stem, texts[stem], problem_set)) for stem in stems}
    ordered = [block for stem in _importers_last(texts) for block in found[stem]]
    _refuse_clashes(found, ordered, problem_set)
    return ordered


def needs(ordered: list[Block]) -> list[set[int]]:
    """For each block, the indices of those that have to run before it can be tried, and its own."""
    homes: dict[str, int] = {}
    for index, block in enumerate(ordered):
        homes = dict.fromkeys(bound_names(block.tree), index) | homes
    direct = [{homes[name] for name in used_names(it.tree) & homes.keys()} for it in ordered]
    found = []
    for index in range(len(ordered)):
        needed, fresh = set[int](), {index}
        while fresh:
            needed |= fresh
            fresh = {other for it in fresh for other in direct[it]} - needed
        found.append(needed)
    return found


def _importers_last(texts: dict[str, str]) -> list[str]:
    order: list[str] = []

    def visit(stem: str, trail: tuple[str, ...]) -> None:
        if stem in texts and stem not in (*order, *trail):
            for node in ast.walk(ast.parse(texts[stem])):
                for module in _imported_modules(node):
                    visit(module, (*trail, stem))
            order.append(stem)

    for stem in texts:
        visit(stem, ())
    return order


def _imported_modules(node: ast.AST) -> list[str]:
    if isinstance(node, ast.ImportFrom):
        return [node.module or ""]
    return [alias.name for alias in node.names] if isinstance(node, ast.Import) else []


def _module_blocks(stem: str, text: str, problem_set: ProblemSet) -> Iterator[Block]:
    text = _without_sibling_imports(text, f"solutions/{stem}.py", problem_set)
    tree, lines = ast.parse(text), text.split("\n")
    marked = regions(text, f"solutions/{stem}.py")
    private = [region for region in marked if lines[region.start] == BEGIN]
    start, start_of_given, given = 0, 0, list[str]()

    def flush() -> Iterator[Block]:
        if code := "\n".join(given).strip("\n"):
            # The first is named after the module, as its imports are the likeliest to change.
            first = start_of_given <= 1
            name = stem if first else next(iter(bound_names(ast.parse(code))), stem)
            yield Block("given", name, code)
        given.clear()

    for position, node in enumerate(tree.body):
        end = node.end_lineno or node.lineno
        if end <= start:
            continue
        # A closing marker is a comment, and so lies past the end of its statement.
        end = max([end, *(region.stop for region in marked if region.start < end)])
        code, start = "\n".join(lines[start:end]), end
        name = next(iter(bound_names(node)), stem)
        if position == 0 and (about := ast.get_docstring(tree)) and BEGIN not in code:
            yield Block("about", stem, about)
        elif isinstance(node, ast.If) and ast.unparse(node.test) == "__name__ == '__main__'":
            continue  # It would run in a kernel, before any exercise is answered.
        elif BEGIN in code:
            yield from flush()
            code, answered = code.strip("\n"), [name]
            if any(node.lineno - 1 in region for region in private):
                bound = bound_names(ast.parse(code))
                answered = [it for it in bound if it in problem_set.exercises]
            if not answered:
                yield Block("private", name, code)
                continue
            yield Block("answer", answered[0], _with_rules(code, problem_set))
            for other in answered[1:]:
                yield Block("answer", other, f"{BEGIN}\n# `{other}` is above.\n{END}")
        else:
            start_of_given = start_of_given if given else position
            given.append(code)
    yield from flush()


def _with_rules(code: str, problem_set: ProblemSet) -> str:
    """The stub up to its first gap, which states the rules, and the solution from there on."""
    stub = module_stub(code, "a solution", problem_set)
    return stub.partition(CODE_STUB[0])[0] + code[code.index(BEGIN) :]


def _without_sibling_imports(text: str, file: str, problem_set: ProblemSet) -> str:
    """In a notebook the set's modules are one namespace, and their files hold only stubs."""
    stems = {module.removesuffix(".py") for module in problem_set.modules}
    lines = text.split("\n")
    imports = [it for it in ast.walk(parsed(text, file)) if isinstance(it, IMPORTS)]
    for node in sorted(imports, key=lambda it: it.lineno, reverse=True):
        if stems.isdisjoint(_imported_modules(node)):
            continue
        if isinstance(node, ast.ImportFrom):
            instead = [f"{it.asname} = {it.name}" for it in node.names if it.asname]
        else:
            instead = [
                f"{it.asname or it.name} = __import__(__name__)  # This notebook."
                if it.name in stems
                else f"import {ast.unparse(it)}"
                for it in node.names
            ]
        indent = lines[node.lineno - 1][: node.col_offset]
        instead = instead or (["pass"] if indent else [])
        lines[node.lineno - 1 : node.end_lineno] = [indent + line for line in instead]
    return "\n".join(lines)


def _refuse_clashes(
    by_module: dict[str, list[Block]], ordered: list[Block], problem_set: ProblemSet
) -> None:
    if len(by_module) == 1:
        return
    pairs = zip(ordered, needs(ordered), strict=True)
    needed = {i for block, some in pairs if block.name in problem_set.exercises for i in some}
    used = {name for index in needed for name in used_names(ordered[index].tree)}
    seen: dict[str, tuple[str, str]] = {}
    for stem, found in by_module.items():
        for node in (it for block in found for it in block.tree.body):
            if _imported_modules(node):
                continue
            for name in used.intersection(bound_names(node)):
                other, code = seen.setdefault(name, (stem, ast.dump(node)))
                if other != stem and code != ast.dump(node):
                    raise UserError(
                        f"solutions/{other}.py and solutions/{stem}.py each have their own "
                        f"`{name}`, but in the notebook they share one namespace. Rename one."
                    )
