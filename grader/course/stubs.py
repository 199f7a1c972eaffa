"""Turn solutions into what students start from, refusing any marker that could leak an answer."""

import ast
import re
import textwrap
from collections.abc import Callable
from dataclasses import dataclass

from grader.course.model import Course, ProblemSet
from grader.errors import UserError

BEGIN, END = "### BEGIN SOLUTION", "### END SOLUTION"
CODE_STUB = ("# YOUR CODE HERE", "raise NotImplementedError()")
TEXT_STUB = "YOUR ANSWER HERE"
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


def definitions(text: str, file: str) -> dict[str, ast.FunctionDef | ast.ClassDef]:
    """The top-level functions and classes of one of the course's own modules."""
    try:
        body = ast.parse(text).body
    except SyntaxError as error:
        raise UserError(f"{file}, line {error.lineno}: {error.msg}.") from None
    return {node.name: node for node in body if isinstance(node, ast.FunctionDef | ast.ClassDef)}


def module_stub(text: str, file: str, problem_set: ProblemSet) -> str:
    """The solution module `text` without its answers, and with each exercise's rules."""
    marked = regions(text, file)
    lines = text.split("\n")
    rules: dict[range, list[str]] = {}
    for name, node in definitions(text, file).items():
        end = node.end_lineno or node.lineno
        inside = [region for region in marked if node.lineno <= region.start < end]
        if name not in problem_set.exercises:
            continue
        if not inside:
            raise UserError(
                f"{file}, line {node.lineno}: exercise `{name}` is unmarked, so students would get "
                f"its solution. Put `{BEGIN}` and `{END}` around the answer."
            )
        width = 86 - lines[inside[0].start].index("#")
        rules[inside[0]] = [
            f"# {line}"
            for rule in problem_set.exercises[name].rules
            for line in textwrap.wrap(f"Rule: {rule}", width)
        ]

    def filler(region: range) -> list[str]:
        # At the top level a marked region is a private helper: it leaves no trace.
        return [*rules.get(region, ()), *CODE_STUB] if lines[region.start] != BEGIN else []

    stub = re.sub(r"\n{4,}", "\n\n\n", _replace_regions(text, file, filler)).rstrip("\n") + "\n"
    definitions(stub, f"the stub of {file}")
    return stub


def written_questions(course: Course, problem_set: ProblemSet) -> dict[str, Written]:
    """Each written question's prompt and model answer, from `solutions/SET_written.md`."""
    if not problem_set.written:
        return {}
    file = f"solutions/{problem_set.written_file}"
    text = course.read(course.solutions_dir / problem_set.written_file)
    regions(text, file)
    names = "|".join(problem_set.written)
    parts = re.split(rf"^## ({names})[ \t]*$", text, flags=re.MULTILINE)
    sections = dict(zip(parts[1::2], parts[2::2], strict=True))
    found = {}
    for name in problem_set.written:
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
    """Each generated file of a set, by its name in `exercises/`."""
    files, defined = {}, set[str]()
    for module in problem_set.modules:
        text, file = course.read(course.solutions_dir / module), f"solutions/{module}"
        files[module] = module_stub(text, file, problem_set)
        defined.update(definitions(files[module], file))
    for name in problem_set.exercises:
        if name not in defined:
            raise UserError(
                f"course.toml lists exercise `{name}`, but {', '.join(problem_set.modules)} in "
                "solutions/ has no such function or class outside the markers. Add or rename it."
            )
    if written_questions(course, problem_set):
        name = problem_set.written_file
        text = course.read(course.solutions_dir / name)
        files[name] = _replace_regions(text, f"solutions/{name}", lambda _: [TEXT_STUB])
    return files


def stale(course: Course, problem_set: ProblemSet) -> dict[str, str]:
    """The generated files that differ from those in `exercises/`."""
    folder = course.exercises_dir
    return {
        name: text
        for name, text in generate(course, problem_set).items()
        if not (folder / name).is_file() or course.read(folder / name) != text
    }


def write(course: Course, problem_set: ProblemSet) -> list[str]:
    """Bring a set's stubs up to date, and return the names of those that changed."""
    changed = stale(course, problem_set)
    course.exercises_dir.mkdir(exist_ok=True)
    for name, text in changed.items():
        (course.exercises_dir / name).write_text(text, encoding="utf-8", newline="\n")
    return list(changed)
