"""The folder that a student works in, and which of its files are the work."""

import os
import re
import sys
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from grader.course import Course, ProblemSet
from grader.course.model import STARTER
from grader.errors import UserError
from grader.intake import Files, read_files
from grader.intake.candidates import named_for
from grader.intake.names import (
    DOCUMENTS,
    PICTURES,
    TEXTS,
    is_named,
    listed,
    parse_name,
    without_copy_number,
)
from grader.intake.selection import Intake
from grader.intake.starter import Starter
from grader.release.manifest import read_if_there
from grader.release.update import lost_update_warnings
from grader.source.notebook import BadNotebook, Cell, read_notebook
from grader.source.scan import CELL_PATTERN, as_text, imported, mask
from grader.submission import Submission

_WORD = re.compile(r"\w+")
_QUOTED = re.compile(r"""(?<=["'])[^"'\s]{1,200}(?=["'])|(?<=%run ).{1,200}""")
_ANY_NAME = re.compile(r"(?:^|[*?}]|%\w)(\.\w+)$")
_LISTS_THE_FOLDER = re.compile(
    r"""(?:listdir|scandir|iterdir|walk|glob)\((?:\)|["'][./*]+["']|os\.getcwd|os\.path\.dirname)"""
)
_SOUNDS_LIKE_AN_ANSWER = re.compile("written|answer|proof|solution")
_SETTINGS = (".json", ".toml", ".yaml", ".yml", ".ini", ".cfg")
# What a notebook imports for its own sake, and the installer of its first cell.
_NEVER_GRADED = {"grader", "IPython", "google", "install"}


def read_work(course: Course, problem_set: ProblemSet, unsaved: str = "") -> Files:
    """The work and the files that it uses: all that `grade submit` would send."""
    return _gather(course, problem_set, unsaved)[0]


def select_work(course: Course, problem_set: ProblemSet) -> Submission:
    return Intake(course, problem_set).select(read_work(course, problem_set))


def _gather(course: Course, problem_set: ProblemSet, unsaved: str = "") -> tuple[Files, list[str]]:
    """The work with every file that it may use, and the student's files that it does not.

    A hand-in is no place for a diary or a key that happens to lie beside the work. `unsaved` is
    code that is part of the work and in no file yet. A zip is an old hand-in or the release.
    """
    starter, folder = Starter(course, problem_set), course.starter_dir(problem_set).resolve()
    own: dict[str, None] = {}

    def read(wanted: Iterable[str] = ()) -> Files:
        def keep(path: str) -> bool:
            kind = parse_name(path).kind
            if kind == "zip" or starter.is_released(path):
                return False
            if path in starter.given:
                return kind == "py" or len(starter.given[path]) < 100_000
            own[path] = None
            is_document = problem_set.written and path.lower().endswith(DOCUMENTS + PICTURES)
            return kind != "other" or path in chosen or bool(is_document) or _is_answer(path)

        chosen = set(wanted)
        return read_files(folder, keep)

    files = read()
    work = {path for path, data in files.contents.items() if _is_work(path, data, starter)}
    mentions = _Mentions(unsaved)
    fresh = set(work)
    while fresh or unsaved:
        if any(parse_name(it).kind == "other" for it in fresh - files.contents.keys()):
            files = read(work)
        for path in fresh & files.contents.keys():
            mentions.add(path, files.contents[path])
        fresh, unsaved = {path for path in own if path not in work and mentions.cover(path)}, ""
        work |= fresh
    contents = {path: data for path, data in files.contents.items() if path in work}
    return replace(files, contents=contents), [path for path in own if path not in work]


def _is_answer(path: str) -> bool:
    name = path.rpartition("/")[2].lower()
    return bool(name.endswith(TEXTS) and _SOUNDS_LIKE_AN_ANSWER.search(name))


def _is_work(path: str, data: bytes, starter: Starter) -> bool:
    ours, kind = starter.set, parse_name(path).kind
    if path in starter.given:
        return data.split() != starter.given[path].split()  # So that grading can say it is unused.
    if kind == "py":
        names = "|".join(map(re.escape, starter.tracked)).encode()
        if not names:
            return bool(starter.modules)
        return named_for(path, ours) or bool(
            re.search(rb"(?m)^(?:\w+ +){0,2}(?:%b)\b" % names, data)
        )
    if any(is_named(path, other.written_file) for other in starter.others):
        return False
    is_document = path.lower().endswith(DOCUMENTS + PICTURES) or _is_answer(path)
    return kind == "ipynb" or path == ours.written_file or bool(ours.written and is_document)


class _Mentions:
    """What some files name. Any mention counts: a file that is left behind would cost points."""

    def __init__(self, code: str) -> None:
        self._text, self._lists_the_folder = "", False
        self._names, self._quoted, self._endings = set[str](), set[str](), set[str]()
        self._add_code(code)

    def add(self, path: str, data: bytes) -> None:
        kind = parse_name(path).kind
        if kind == "py":
            self._add_code(as_text(data))
        elif kind == "ipynb":
            with suppress(BadNotebook):
                for cell in read_notebook(data).cells:
                    self._text += cell.source
                    if cell.kind == "code":
                        self._add_code(cell.source)
        elif kind == "md" or path.endswith(_SETTINGS):
            self._text += as_text(data[:1_000_000])

    def _add_code(self, code: str) -> None:
        quoted = _QUOTED.findall(code)
        self._text += code
        self._names.update(_WORD.findall(mask(code)))
        self._quoted.update(_WORD.findall(" ".join(quoted)), quoted)
        self._endings.update(found[1] for it in quoted if (found := _ANY_NAME.search(it)))
        self._lists_the_folder |= bool(_LISTS_THE_FOLDER.search(code))

    def cover(self, path: str) -> bool:
        proper = without_copy_number(path)[0]
        name, ending = os.path.basename(path), os.path.splitext(path)[1]
        top = os.path.splitext(proper)[0].partition("/")[0]
        if name in self._text or os.path.basename(proper) in self._text or top in self._quoted:
            return True
        if proper.endswith(".py"):
            stem = os.path.basename(proper)[:-3]
            return bool({top, stem, name[:-3]} & self._names) or stem in self._quoted
        return ending in self._endings or self._lists_the_folder


def bundle(course: Course, problem_set: ProblemSet) -> tuple[Files, Submission]:
    """The files to hand in, and what is made of the whole folder. Rival copies stay behind."""
    files, others = _gather(course, problem_set)
    whole, unused = Intake(course, problem_set).examine(files)
    proper = {*problem_set.modules, problem_set.notebook_file, problem_set.written_file}
    for name in sorted(proper - files.contents.keys()):
        if files.notes and os.path.lexists(course.starter_dir(problem_set) / name):
            raise UserError(" ".join(files.notes))
    for module, origin in whole.origins.items():
        is_notebook = parse_name(origin).kind == "ipynb" and module not in problem_set.notebooks
        proper.discard(problem_set.notebook_file if is_notebook else module)
    sent = {it: data for it, data in files.contents.items() if it in proper or it not in unused}
    notes = [*whole.notes, *files.notes]
    if others := [it for it in others if not any(named_for(it, s) for s in course.sets.values())]:
        notes.append(
            f"Not sent, as your work does not name them: {listed(others)}. "
            "To send a file, write its name in your answer or in a comment."
        )
    return Files(sent), replace(whole, notes=tuple(dict.fromkeys(notes)))


def course_files(course: Course, problem_set: ProblemSet) -> list[bytes]:
    """What a judge reads once. If it changes, as in an update, that judge is out of date."""
    files = course.public_files(problem_set) | course.given_files(problem_set)
    return [(course.root / "course.toml").read_bytes(), *files.values()]


def released_cells(course: Course, problem_set: ProblemSet) -> list[Cell]:
    """The set's notebook as it was released. Empty if that copy is lost."""
    data = read_if_there(course.root / STARTER / problem_set.notebook_file)
    return read_notebook(data).cells if data else []


def code_cells(source: str) -> list[str]:
    """The cells of a notebook that intake made into a module, or else the whole module."""
    return CELL_PATTERN.split(source)[::2]


def allow_run_magic(names: dict[str, Any], folder: Path) -> None:
    """Let code from intake run in `names`: intake turns `%run FILE` into a call of `__run__`."""

    def run(path: str, shared: bool) -> None:
        exec(compile((folder / path).read_bytes(), path, "exec"), names)

    names["__run__"] = run


def folder_warnings(course: Course, problem_set: ProblemSet, work: Submission) -> list[str]:
    """What the checks cannot see: a library that grading lacks, and an update that was undone."""
    given = course.given_files(problem_set)
    scripts = (as_text(data) for it, data in given.items() if it.endswith(".py"))
    known = course.provided_libraries(problem_set).union(*(imported(mask(it)) for it in scripts))
    paths = (*work.sources, *given, *problem_set.modules)
    known |= {part.removesuffix(".py") for path in paths for part in path.split("/")}
    known |= sys.stdlib_module_names | _NEVER_GRADED | {""}
    return [
        f"{work.origins.get(path, path)} imports `{name}`, which this course does not provide. "
        "It may be missing when your work is graded. Do without it, or ask the staff."
        for path, text in work.sources.items()
        for name in sorted(imported(mask(text)) - known)
    ] + lost_update_warnings(course.root)
