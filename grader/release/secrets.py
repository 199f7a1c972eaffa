"""What students must not get: pieces of a course that are distinctive enough to search for."""

import ast
import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from grader.course import Course, ProblemSet
from grader.course.stubs import definitions, regions, written_questions

# Sizes are in tokens: `return v` has 2, `return a @ b` 4, and `for i in range(len(a)):` 11.
WHOLE_ANSWER = 4
BARE_EXPRESSION = 7
IDIOM = 16
"""Code shorter than this is often written twice by chance."""
PASSAGE = 30
SENTENCE_WORDS = 12

TOKEN = re.compile(r"\w+|[^\w\s]")
_COMMENT = re.compile(r"(^|\s)#.*")
_PLAIN_RETURN = re.compile(r"\s*return [\w.]+")
_ONLY_IN_CODE = re.compile(r"\w[(\[]|[A-Za-z)\]]\.[A-Za-z]|@")
_MATHS = re.compile(r"\$\$.*?\$\$|\$.*?\$", re.DOTALL)
_SENTENCE_END = re.compile(r"(?<=[.!?])\**\s+(?=[A-Z*$])|(?<=[。！？])|\n\s*\n")
_WORD = re.compile(r"[\u3400-\u9fff]|[^\W\d_]+")


@dataclass(frozen=True)
class Secret:
    """A piece of text that no release may hold."""

    what: str
    text: str
    owner: str = ""
    """The function or class that it comes from."""
    excusable: bool = False
    """It is no secret if the exercises' own docstrings or given code say the same."""


def size(text: str) -> int:
    return len(TOKEN.findall(text))


def course_secrets(course: Course) -> Iterator[Secret]:
    """Those of every set: a release of one may not give away another."""
    for problem_set in course.sets.values():
        for path in _modules(course, problem_set):
            yield from _solutions(course, path)
        if (course.solutions_dir / problem_set.written_file).is_file():
            for name, question in written_questions(course, problem_set).items():
                yield from _model_answer(f"the model answer to `{name}`", question.answer)
    for path in sorted(course.suites_dir.rglob("[!.]*.py")):
        yield from _suite_file(course, path)


def public_text(course: Course) -> str:
    """What the solutions' files say outside their markers."""
    kept = []
    for problem_set in course.sets.values():
        written = course.solutions_dir / problem_set.written_file
        for path in filter(Path.is_file, [*_modules(course, problem_set), written]):
            text = course.read(path)
            hidden = {index for region in regions(text, str(path)) for index in region}
            kept += [line for index, line in enumerate(text.split("\n")) if index not in hidden]
    return "\n".join(kept)


def _modules(course: Course, problem_set: ProblemSet) -> list[Path]:
    """A later set's may not be written yet."""
    paths = [course.solutions_dir / module for module in problem_set.modules]
    return [path for path in paths if path.is_file()]


def _solutions(course: Course, path: Path) -> Iterator[Secret]:
    text, file = course.read(path), f"solutions/{path.name}"
    lines, defined = text.split("\n"), definitions(text, file)
    for region in regions(text, file):
        owners = [
            n for n, it in defined.items() if it.lineno <= region.start < (it.end_lineno or 0)
        ]
        owner = owners[0] if owners else ""
        what = f"the solution{f' of `{owner}`' if owner else ''} ({file}, line {region.start + 2})"
        marked = lines[region.start + 1 : region.stop - 1]
        code = [line for it in marked if (line := _COMMENT.sub("", it)).strip()]
        whole = "\n".join(code)
        if size(whole) >= WHOLE_ANSWER and not _PLAIN_RETURN.fullmatch(whole):
            # A short answer may well be given code elsewhere, but not above its own gap.
            above = "\n".join(lines[defined[owner].lineno : region.start]) if owner else ""
            elsewhere = size(whole) < BARE_EXPRESSION and whole.strip() not in above
            yield Secret(what, whole, owner, excusable=elsewhere)
            yield Secret(what, "\n".join(marked), owner, excusable=True)
        for part in (*_expressions(whole), *_passages(code)):
            yield Secret(what, part, owner, excusable=True)


def _expressions(code: str) -> Iterator[str]:
    """For an answer that only returns: what it returns, and that without a conversion round it."""
    code = textwrap.dedent(code)
    try:
        body = ast.parse(code).body
    except SyntaxError:
        return
    node = body[0].value if len(body) == 1 and isinstance(body[0], ast.Return) else None
    inner = node.args[0] if isinstance(node, ast.Call) and node.args else None
    whole, core = (ast.get_source_segment(code, it) or "" if it else "" for it in (node, inner))
    for text in (whole, core):
        if size(text) >= max(BARE_EXPRESSION, size(whole) / 2) and _ONLY_IN_CODE.search(text):
            yield text


def _passages(lines: list[str]) -> Iterator[str]:
    """From each line on, the fewest lines that are half of the answer or long in themselves."""
    sizes = [size(line) for line in lines]
    enough = max(IDIOM, min(PASSAGE, sum(sizes) / 2))
    for start in range(len(lines)):
        total = 0
        for end in range(start, len(lines)):
            total += sizes[end]
            if total >= enough:
                yield "\n".join(lines[start : end + 1])
                break


def _model_answer(what: str, answer: str) -> Iterator[Secret]:
    if size(answer) >= BARE_EXPRESSION:
        yield Secret(what, answer, excusable=size(answer) < IDIOM)
    # A lesson may state the same formula as a proof, so only words count.
    for piece in (*_SENTENCE_END.split(answer), *answer.split("\n\n")):
        if len(_WORD.findall(_MATHS.sub("", piece))) >= SENTENCE_WORDS:
            yield Secret(what, piece, excusable=True)


def _suite_file(course: Course, path: Path) -> Iterator[Secret]:
    text, file = course.read(path), path.relative_to(course.root).as_posix()
    if size(text) >= PASSAGE:
        yield Secret(f"all of {file}", text)
    lines = text.split("\n")
    for name, node in definitions(text, file).items():
        if name.lower().startswith("test"):
            kind, enough = "hidden check", PASSAGE
        elif "__" in name and path.name.startswith(("mistakes", "alternatives")):
            kind = "known mistake" if path.name.startswith("mistakes") else "other solution"
            enough = IDIOM
        else:
            continue
        what = f"the {kind} `{name}` ({file}, line {node.lineno})"
        yield Secret(what, "\n".join(lines[node.lineno - 1 : node.end_lineno]), name)
        for first in node.body[bool(ast.get_docstring(node)) :][:1]:
            if size(body := "\n".join(lines[first.lineno - 1 : node.end_lineno])) >= enough:
                yield Secret(what, body, name, excusable=True)
