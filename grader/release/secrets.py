"""What students must not get: pieces of a course that are distinctive enough to search for."""

import ast
import re
import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import get_args

from grader.course import Course, ProblemSet
from grader.course.model import read_tree
from grader.course.notebooks import Region, solved_cells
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
_IMPORT = re.compile(r"\s*(import|from) ")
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


@dataclass(frozen=True)
class _Source:
    """A solution's text, or one cell of it, and the lines that students do not get."""

    file: str
    text: str
    hidden: list[range]
    marked: bool = True
    """Otherwise the author drew no line round the answer, and only long passages tell."""

    @property
    def shown(self) -> str:
        hidden = {index for region in self.hidden for index in region}
        return "\n".join(it for at, it in enumerate(self.text.split("\n")) if at not in hidden)


def course_secrets(course: Course) -> Iterator[Secret]:
    """Those of every set: a release of one may not give away another."""
    published = set[Path]()
    for problem_set in course.sets.values():
        for source in _sources(course, problem_set):
            yield from _solutions(source)
        if _is_written(course, problem_set):
            for name, question in written_questions(course, problem_set).items():
                if (it := problem_set.written[name]).kind == "text" or not it.file:
                    yield from _model_answer(f"the model answer to `{name}`", question.answer)
        suite = course.suite(problem_set)
        published |= {suite / name for name in _published(course, problem_set)}
        if problem_set.notebooks:  # These are generated, from regions that count above.
            published |= {suite / name for name in problem_set.test_files}
    for path in sorted(set(course.suites_dir.rglob("[!.]*.py")) - published):
        yield from _suite_file(course, path)


def public_text(course: Course) -> str:
    """What the problems themselves say: all of the solutions' files that students get too."""
    kept = []
    for problem_set in course.sets.values():
        kept += [source.shown for source in _sources(course, problem_set)]
        kept += _published(course, problem_set).values()
        if (path := course.solution_dir(problem_set) / problem_set.written_file).is_file():
            kept.append(_marked(course, path).shown)
    return "\n".join(kept)


def _is_written(course: Course, problem_set: ProblemSet) -> bool:
    """A later set's files may not be there yet."""
    files = {it.file or problem_set.written_file for it in problem_set.written.values()}
    return all((course.solution_dir(problem_set) / name).is_file() for name in files)


def _published(course: Course, problem_set: ProblemSet) -> dict[str, str]:
    """The files of a suite with `tests` that its author has also put among the public checks."""
    public, suite = course.public_checks(problem_set), course.suite(problem_set)
    hidden = read_tree(suite, [suite]) if public.is_dir() else {}
    same = hidden.items() & read_tree(public, [public]).items()
    return {name: data.decode(errors="replace") for name, data in same}


def _marked(course: Course, path: Path) -> _Source:
    text, file = course.read(path), course.shown(path)
    return _Source(file, text, [range(it.start + 1, it.stop - 1) for it in regions(text, file)])


def _sources(course: Course, problem_set: ProblemSet) -> Iterator[_Source]:
    for module in problem_set.modules:
        path = course.solution_dir(problem_set) / module
        if not path.is_file():
            continue
        if module in problem_set.notebooks:
            for cell in solved_cells(course, problem_set, module):
                flags = [any(it) for it in zip(*map(cell.inside, get_args(Region)), strict=True)]
                file = f"{course.shown(path)}, cell {cell.number}"
                yield _Source(file, cell.source, _runs(flags), marked=False)
        elif problem_set.own_starter:
            text, starter = course.read(path), course.read(course.starter_dir(problem_set) / module)
            given = {line.strip() for line in starter.split("\n")}
            flags = [line.strip() not in given or not line.strip() for line in text.split("\n")]
            yield _Source(course.shown(path), text, _runs(flags), marked=False)
            yield _Source(module, starter, [])
        else:
            yield _marked(course, path)


def _runs(flags: Iterable[bool]) -> list[range]:
    runs = (list(run) for flag, run in groupby(enumerate(flags), lambda it: it[1]) if flag)
    return [range(run[0][0], run[-1][0] + 1) for run in runs]


def _solutions(source: _Source) -> Iterator[Secret]:
    file, lines = source.file, source.text.split("\n")
    defined = definitions(source.text, file) if source.marked and source.hidden else {}
    for region in source.hidden:
        owners = [
            n for n, it in defined.items() if it.lineno < region.start <= (it.end_lineno or 0)
        ]
        owner = owners[0] if owners else ""
        what = f"the solution{f' of `{owner}`' if owner else ''} ({file}, line {region.start + 1})"
        marked = lines[region.start : region.stop]
        code = [line for it in marked if (line := _COMMENT.sub("", it)).strip()]
        whole = "\n".join(code)
        if not source.marked:
            code = [line for line in code if not _IMPORT.match(line)]
        elif size(whole) >= WHOLE_ANSWER and not _PLAIN_RETURN.fullmatch(whole):
            # A short answer may well be given code elsewhere, but not above its own gap.
            above = "\n".join(lines[defined[owner].lineno : region.start - 1]) if owner else ""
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
    text, file = course.read(path), course.shown(path)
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
