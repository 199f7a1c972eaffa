"""Turn solutions into what students start from, refusing any marker that could leak an answer."""

import ast
import re
import textwrap
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from grader.course import notebooks
from grader.course.cell_checks import check_files
from grader.course.model import Course, ProblemSet
from grader.errors import UserError
from grader.saving import write_atomically
from grader.source.names import IMPORTS, bound_names

BEGIN, END = "### BEGIN SOLUTION", "### END SOLUTION"
CODE_STUB = ("# YOUR CODE HERE", "raise NotImplementedError()")
TEXT_STUB = "YOUR ANSWER HERE"
_Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
# Loose on purpose: what looks like a marker, and is not exactly one, is a slip.
_MARKER_LIKE = re.compile(
    r"#\s*(beg\w*|start|end|ned|edn)[\s_-]*(s\w{0,3}[lt]\w*|hidden[\s_-]*tests?)\W*$"
    r"|^\s*###\s*\w+[\s_-]+solutions?\W*$|(?-i:(BEGIN|END)[\s_-]*SOLUTION)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Written:
    """One written question: the text under its `## name` heading."""

    prompt: str
    answer: str


def regions(text: str, file: str) -> list[range]:
    """The zero-based lines of each marked region, markers included."""
    found, opened = [], None
    for index, line in enumerate(text.split("\n")):
        where = f"{file}, line {index + 1}"
        if line.strip() == BEGIN:
            if opened is not None:
                raise UserError(f"{where}: the region from line {opened + 1} needs `{END}` first.")
            opened = index
        elif line.strip() == END:
            if opened is None:
                raise UserError(f"{where}: `{END}` has no `{BEGIN}` before it.")
            found.append(range(opened, index + 1))
            opened = None
        elif _MARKER_LIKE.search(line[:300]):
            raise UserError(
                f"{where}: `{line.strip()[:60]}` looks like a mistyped marker. "
                f"Write exactly `{BEGIN}` or `{END}`, on a line of its own."
            )
    if opened is not None:
        raise UserError(f"{file}, line {opened + 1}: `{BEGIN}` is never closed. Add `{END}`.")
    return found


def _replace_regions(text: str, file: str, filler: Callable[[range], list[str]]) -> str:
    lines = text.split("\n")
    for region in reversed(regions(text, file)):
        indent = lines[region.start].partition("#")[0]
        lines[region.start : region.stop] = [indent + line for line in filler(region)]
    return "\n".join(lines)


def parsed(text: str, file: str) -> ast.Module:
    """One of the course's own modules."""
    try:
        return ast.parse(text)
    except SyntaxError as error:
        raise UserError(f"{file}, line {error.lineno}: {error.msg}.") from None


def definitions(text: str, file: str) -> dict[str, _Definition]:
    """The top-level functions and classes of one of the course's own modules."""
    return {node.name: node for node in parsed(text, file).body if isinstance(node, _Definition)}


def module_stub(text: str, file: str, problem_set: ProblemSet, script: bool = False) -> str:
    """The solution module `text` without its answers, and with each exercise's rules."""
    marked, lines = regions(text, file), text.split("\n")
    body = parsed(text, file).body
    homes: dict[str, ast.stmt] = {
        name: node
        for node in body
        if not isinstance(node, IMPORTS)
        for name in bound_names(node)
        if name in problem_set.exercises and problem_set.exercises[name].kind == "variable"
    }
    homes |= {node.name: node for node in body if isinstance(node, _Definition)}
    notes: dict[range, list[str]] = {}
    for name, node in homes.items():
        exercise = problem_set.exercises.get(name)
        if not exercise or exercise.tests or script:
            continue
        around = [it for it in marked if node.lineno - 1 in it]
        inside = [it for it in marked if node.lineno <= it.start < (node.end_lineno or 0)]
        if not (around or inside):
            raise UserError(
                f"{file}, line {node.lineno}: exercise `{name}` is unmarked, so students would get "
                f"its solution. Put `{BEGIN}` and `{END}` around the answer."
            )
        region = (around or inside)[0]
        words = [f"Define `{name}` here."] if around else []
        words += [f"Rule: {rule}" for rule in exercise.rules]
        width = 86 - lines[region.start].index("#")
        notes.setdefault(region, []).extend(
            f"# {line}" for it in words for line in textwrap.wrap(it, width)
        )

    def filler(region: range) -> list[str]:
        if script or lines[region.start] != BEGIN:
            return [*notes.get(region, ()), *CODE_STUB]
        # At the top level, `raise` would stop the import, and a private helper leaves no trace.
        return [*notes[region], CODE_STUB[0]] if region in notes else []

    stub = re.sub(r"\n{4,}", "\n\n\n", _replace_regions(text, file, filler)).rstrip("\n") + "\n"
    parsed(stub, f"the stub of {file}")
    return stub


def written_questions(course: Course, problem_set: ProblemSet) -> dict[str, Written]:
    """Each question's prompt and model answer, from its notebook or `SET_written.md`."""
    found = _written_file(course, problem_set) if problem_set.has_written_file else {}
    return {
        name: found.get(name) or Written(*notebooks.question_texts(course, problem_set, question))
        for name, question in problem_set.written.items()
    }


def question_heading(names: Iterable[str]) -> re.Pattern[str]:
    return re.compile(rf"^## ({'|'.join(names)})[ \t]*$", re.MULTILINE)


def _written_file(course: Course, problem_set: ProblemSet) -> dict[str, Written]:
    path = course.solution_dir(problem_set) / problem_set.written_file
    file, text = course.shown(path), course.read(path)
    regions(text, file)
    names = [name for name, question in problem_set.written.items() if not question.file]
    parts = question_heading(names).split(text)
    sections = dict(zip(parts[1::2], parts[2::2], strict=True))
    found = {}
    for name in names:
        prompt, _, rest = sections.get(name, "").partition(BEGIN)
        answer, closed, after = rest.partition(END)
        if not closed or after.strip():
            raise UserError(
                f"{file}: question `{name}` needs the heading `## {name}`, its prompt, and then "
                f"the whole model answer between `{BEGIN}` and `{END}`."
            )
        found[name] = Written(prompt.strip(), answer.strip())
    return found


def generate(course: Course, problem_set: ProblemSet) -> dict[str, str]:
    """What students start from, by its path in their folder."""
    files, solutions = {}, course.solution_dir(problem_set)
    defined, assigned = set[str](), set[str]()
    for module in problem_set.modules:
        text, file = course.read(solutions / module), course.shown(solutions / module)
        if module in problem_set.notebooks:
            files[module] = notebooks.released(text, file)
            continue
        defined.update(definitions(text, file))
        assigned.update(bound_names(parsed(text, file)))
        if problem_set.own_starter:
            files[module] = course.read(course.starter_dir(problem_set) / module)
        elif not regions(text, file) and (module in problem_set.scripts or problem_set.test_files):
            raise UserError(
                f"{file} is unmarked, so students would get its solution. Put `{BEGIN}` and "
                f"`{END}` around the answer, or write a starter and set `own_starter = true`."
            )
        else:
            files[module] = module_stub(text, file, problem_set, module in problem_set.scripts)
    for name, exercise in problem_set.exercises.items():
        variable = exercise.kind == "variable"
        if name not in (assigned if variable else defined) and not (
            exercise.tests or exercise.file
        ):
            mend = 'Set its `kind = "variable"`.' if name in assigned else "Add or rename it."
            raise UserError(
                f"course.toml lists exercise `{name}`, but {', '.join(problem_set.modules)} in "
                f"solutions/ has no such {'variable' if variable else 'function or class'}. {mend}"
            )
    written_questions(course, problem_set)
    if problem_set.has_written_file:
        path = solutions / problem_set.written_file
        text = _replace_regions(course.read(path), course.shown(path), lambda _: [TEXT_STUB])
        files[problem_set.written_file] = text
    return files


def stale(course: Course, problem_set: ProblemSet) -> dict[str, str]:
    """The generated files that are out of date, by path in the course."""
    folder = course.starter_dir(problem_set)
    files = {folder / name: text for name, text in generate(course, problem_set).items()}
    if problem_set.notebooks:
        files |= check_files(course, problem_set)
    return {
        course.shown(path): text
        for path, text in files.items()
        if not path.is_file() or course.read(path) != text
    }


def write(course: Course, problem_set: ProblemSet) -> list[str]:
    """Bring a set's generated files up to date, and return the paths of those that changed."""
    changed = stale(course, problem_set)
    for name, text in changed.items():
        write_atomically(course.root / name, text.encode())
    return list(changed)
