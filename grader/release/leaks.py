"""Search a release for the course's secrets, inside its notebooks and archives too."""

import ast
import io
import json
import re
import string
import textwrap
import tomllib
import zipfile
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import Any, get_args

from grader.course import Course, ProblemSet
from grader.course.model import read_tree
from grader.course.notebooks import Region, solved_cells
from grader.course.stubs import definitions, regions, written_questions
from grader.errors import UserError
from grader.release.manifest import MAX_BYTES, sha256
from grader.source import scan
from grader.text import one_line, shorten

# Sizes are in tokens: `return v` has 2, `return a @ b` 4, and `for i in range(len(a)):` 11.
WHOLE_ANSWER = 4
BARE_EXPRESSION = 7
IDIOM = 16
"""Code shorter than this is often written twice by chance."""
PASSAGE = 30
SENTENCE_WORDS = 12
MAX_ZIP_DEPTH = 3
_SHOWN = 8
_MEND = """\
Take that out of the course's copy of the file, or word one of the two differently. If students
may see it, add the name in brackets to the set in course.toml: not_secret = ["NAME"]"""
_MARKER = re.compile(r"(BEGIN|END)[ _-]*(SOLUTION|HIDDEN[ _]TESTS)")
# Pasted text gets wrapped, indented, quoted, commented out or saved as UTF-16.
_IGNORED = string.whitespace + "#>`'\"\\\0"
_GAP = f"[{re.escape(_IGNORED)}]*"
_SQUEEZE = str.maketrans("", "", _IGNORED)
_NAME = re.compile(r"[A-Za-z_]{2,}")
# `return a + b` is not given away by `return a + b2`, or by `return a + b * c`.
_GOES_ON = r"(?![\w(\[]|\.\w|[ \t]*(?:\*\*|//|[-+*/%@])[ \t]*[\w(])"
_TOKEN = re.compile(r"\w+|[^\w\s]")
_COMMENT = re.compile(r"(^|\s)#.*")
_IMPORT = re.compile(r"\s*(import|from) ")
_PLAIN_RETURN = re.compile(r"\s*return [\w.]+")
_ONLY_IN_CODE = re.compile(r"\w[(\[]|[A-Za-z)\]]\.[A-Za-z]|@")
_MATHS = re.compile(r"\$\$.*?\$\$|\$.*?\$", re.DOTALL)
_SENTENCE_END = re.compile(r"(?<=[.!?])\**\s+(?=[A-Z*$])|(?<=[。！？])|\n\s*\n")
_WORD = re.compile(r"[\u3400-\u9fff]|[^\W\d_]+")


class _Secret:
    """A piece of text that no release may hold, and that is distinctive enough to search for.

    `owner` is the function or class that it comes from. One that is `excusable` is no secret if
    the exercises' own docstrings or given code say the same.
    """

    def __init__(self, what: str, text: str, owner: str = "", excusable: bool = False) -> None:
        self.what, self.text, self.owner, self.excusable = what, text, owner, excusable
        self.names = set(_NAME.findall(text))
        self.squeezed = text.translate(_SQUEEZE)
        self.short = _size(text) < PASSAGE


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


class _Text:
    def __init__(self, text: str) -> None:
        self.text = text.replace("\0", "")
        self.names = {found[0] for found in _NAME.finditer(self.text)}

    @cached_property
    def _squeezed(self) -> str:
        return self.text.translate(_SQUEEZE)

    def holds(self, secret: _Secret) -> bool:
        # Each test is slower than the one before, and few secrets get past the first.
        if not (secret.names <= self.names and secret.squeezed in self._squeezed):
            return False
        if not secret.short:
            return True
        pattern = _GAP.join(map(re.escape, secret.squeezed))
        return re.search(rf"(?<!\w){pattern}{_GOES_ON}", self.text, re.ASCII) is not None


def refuse_leaks(
    course: Course, files: Mapping[str, bytes], engine: str = "", accepted: Collection[str] = ()
) -> None:
    """Raise UserError if `files` give a secret away. `engine` is the path of the engine's wheel."""
    secrets, lines = _course_secrets(course), []
    for path, data in files.items():
        for where, content in _texts(path, data, 0):
            text, found = _Text(content), dict[str, list[str]]()
            if course.seed in text.text:
                lines.append(f"  {where} holds the course's seed")
            for secret in filter(text.holds, secrets):
                # Staff cannot reword the engine, and it may share a short line with any course.
                if path != engine or not secret.short or _defines(text.text, secret.owner):
                    found.setdefault(secret.what, []).append(one_line(secret.text))
            for what, quotes in found.items():
                # Named by its text, so that accepting it does not let more of the answer through.
                name = sha256("".join(quotes).translate(_SQUEEZE).encode())[:8]
                if name not in accepted:
                    lines.append(f"  {where} holds {what}: {shorten(quotes[0], 70)}  [{name}]")
            if path != engine and not lines:
                refuse_markers(where, text.text)
    if lines:
        more = [f"  and {len(lines) - _SHOWN} more"] if len(lines) > _SHOWN else []
        lines = ["Nothing was released, as students would see secrets:", *lines[:_SHOWN], *more]
        raise UserError("\n".join([*lines, _MEND]))


def refuse_markers(where: str, text: str) -> None:
    if marker := _MARKER.search(text):
        raise UserError(
            f"Nothing was released: {where} holds the marker `{marker[0]}`. Markers hide text only "
            "in solutions/, so students would see what it marks. Take that out."
        )


def _defines(text: str, name: str) -> bool:
    return any(it.name == name for it in scan.definitions(scan.mask(text)))


def _texts(path: str, data: bytes, depth: int) -> Iterator[tuple[str, str]]:
    """The text that a student could read in a file, with where it is."""
    if data.startswith(b"PK\x03\x04"):
        for name, member in _members(path, data, depth):
            yield from _texts(f"{name} in {path}", member, depth + 1)
        return
    text = data.decode("utf-8-sig", errors="replace")
    # These formats spell line ends and quotes with escapes.
    with suppress(ValueError, RecursionError):
        if re.search(r"\.toml($| in )", path):
            text += "".join(_strings(tomllib.loads(text)))
        elif text.startswith("{"):
            text += "".join(_strings(json.loads(text)))
    yield path, text


def _members(path: str, data: bytes, depth: int) -> Iterator[tuple[str, bytes]]:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if depth < MAX_ZIP_DEPTH and sum(it.file_size for it in archive.filelist) <= MAX_BYTES:
                yield from ((it.filename, archive.read(it)) for it in archive.filelist)
                return
    except Exception:  # Each kind of compression has errors of its own.
        pass
    raise UserError(
        f"{path} cannot be searched for secrets: it is damaged, encrypted, over "
        f"{MAX_BYTES >> 20} MB unpacked, or nested over {MAX_ZIP_DEPTH} deep. Give its files plain."
    )


def _strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield f"\n{value}"
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)


def _course_secrets(course: Course) -> list[_Secret]:
    """Those of every set: a release of one may not give away another."""
    secrets, published = list[_Secret](), set[Path]()
    shown = []  # What the problems themselves say: all of the solutions' files that students get.
    for problem_set in course.sets.values():
        for source in _sources(course, problem_set):
            secrets += _solutions(source)
            shown.append(source.shown)
        same = _published(course, problem_set)
        shown += same.values()
        if (path := course.solution_dir(problem_set) / problem_set.written_file).is_file():
            shown.append(_marked(course, path).shown)
        if _is_written(course, problem_set):
            for name, question in written_questions(course, problem_set).items():
                if (it := problem_set.written[name]).kind == "text" or not it.file:
                    secrets += _model_answer(f"the model answer to `{name}`", question.answer)
        # A notebook's test files are generated, from regions that count above.
        generated = problem_set.test_files if problem_set.notebooks else ()
        published |= {course.suite(problem_set) / name for name in (*same, *generated)}
    for path in sorted(set(course.suites_dir.rglob("[!.]*.py")) - published):
        secrets += _suite_file(course, path)
    public = _Text("\n".join(shown))
    return [it for it in secrets if not (it.excusable and public.holds(it))]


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


def _solutions(source: _Source) -> Iterator[_Secret]:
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
        elif _size(whole) >= WHOLE_ANSWER and not _PLAIN_RETURN.fullmatch(whole):
            # A short answer may well be given code elsewhere, but not above its own gap.
            above = "\n".join(lines[defined[owner].lineno : region.start - 1]) if owner else ""
            elsewhere = _size(whole) < BARE_EXPRESSION and whole.strip() not in above
            yield _Secret(what, whole, owner, excusable=elsewhere)
            yield _Secret(what, "\n".join(marked), owner, excusable=True)
        for part in (*_expressions(whole), *_passages(code)):
            yield _Secret(what, part, owner, excusable=True)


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
        if _size(text) >= max(BARE_EXPRESSION, _size(whole) / 2) and _ONLY_IN_CODE.search(text):
            yield text


def _passages(lines: list[str]) -> Iterator[str]:
    """From each line on, the fewest lines that are half of the answer or long in themselves."""
    sizes = [_size(line) for line in lines]
    enough = max(IDIOM, min(PASSAGE, sum(sizes) / 2))
    for start in range(len(lines)):
        total = 0
        for end in range(start, len(lines)):
            total += sizes[end]
            if total >= enough:
                yield "\n".join(lines[start : end + 1])
                break


def _model_answer(what: str, answer: str) -> Iterator[_Secret]:
    if _size(answer) >= BARE_EXPRESSION:
        yield _Secret(what, answer, excusable=_size(answer) < IDIOM)
    # A lesson may state the same formula as a proof, so only words count.
    for piece in (*_SENTENCE_END.split(answer), *answer.split("\n\n")):
        if len(_WORD.findall(_MATHS.sub("", piece))) >= SENTENCE_WORDS:
            yield _Secret(what, piece, excusable=True)


def _suite_file(course: Course, path: Path) -> Iterator[_Secret]:
    text, file = course.read(path), course.shown(path)
    if _size(text) >= PASSAGE:
        yield _Secret(f"all of {file}", text)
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
        yield _Secret(what, "\n".join(lines[node.lineno - 1 : node.end_lineno]), name)
        for first in node.body[bool(ast.get_docstring(node)) :][:1]:
            if _size(body := "\n".join(lines[first.lineno - 1 : node.end_lineno])) >= enough:
                yield _Secret(what, body, name, excusable=True)


def _size(text: str) -> int:
    return len(_TOKEN.findall(text))
