"""What every import ends with: try the new set on its own solution, then add it to the course."""

import json
import math
import os
import secrets
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from importlib.util import find_spec
from itertools import count
from pathlib import Path
from typing import Any

import tomlkit

from grader.authoring.editing import undone_on_failure, vet_set_name, with_table, write_text
from grader.authoring.init import filled
from grader.authoring.splice import Splicer
from grader.authoring.verify import SHARE_OF_LIMIT, confined_if_possible, folder_of
from grader.course import Course, load_course, stubs
from grader.course.model import FORMAT, read_tree
from grader.errors import UserError
from grader.intake.names import is_junk
from grader.judge.job import Job
from grader.judge.pool import grade_one
from grader.release.manifest import MAX_BYTES, MAX_FILES
from grader.release.settings import outside_imports
from grader.results import Outcome
from grader.saving import write_atomically
from grader.text import counted, one_line, shorten

_TRIAL_SECONDS = 60
# What a release writes for itself.
_RESERVED = {"course.toml", "install.py", "pytest.ini", "requirements.txt"}
_OF_A_COURSE = {"course.toml", "solutions", "exercises", "grader", "dist"}
_INSTRUCTIONS = "INSTRUCTIONS.md"


@dataclass
class Draft:
    """A set that is not yet in a course. Its files are by path in their own folder."""

    name: str
    modules: list[str] = field(default_factory=list)
    solution: dict[str, bytes] = field(default_factory=dict)
    starter: dict[str, bytes] = field(default_factory=dict)
    """The hand-written starter, if there is one, and the given files."""
    hidden: dict[str, bytes] = field(default_factory=dict)
    public: dict[str, bytes] = field(default_factory=dict)
    exercises: dict[str, dict[str, Any]] = field(default_factory=dict)
    written: dict[str, dict[str, Any]] = field(default_factory=dict)
    preload: list[str] = field(default_factory=list)
    skip_tests: list[str] = field(default_factory=list)
    choices: list[str] = field(default_factory=list)
    """What the import decided, for the author to read."""
    losses: list[str] = field(default_factory=list)
    """What could not be carried over."""

    def give(self, path: str, data: bytes) -> None:
        if path.lower() in _RESERVED:
            self.losses.append(f"{path} is left out: a release has its own.")
        elif path.lower() == "readme.md":
            self.starter[_INSTRUCTIONS] = data
            self.choices.append(f"{path} is given as {_INSTRUCTIONS}: a release has its own.")
        else:
            self.starter[path] = data

    def leave_out(self, exercise: str, reason: str) -> None:
        """Stop grading an exercise that the solution cannot pass."""
        tests = self.exercises.pop(exercise)["tests"]
        self.skip_tests += tests
        self.losses.append(f"{', '.join(tests)} is not run, and earns nothing: {reason}")

    def files(self) -> dict[str, bytes]:
        parts = self.solution, self.starter, self.hidden, self.public
        return {
            f"{folder}/{path}": data
            for folder, part in zip(_folders(self.name), parts, strict=True)
            for path, data in part.items()
        }

    def table(self) -> dict[str, Any]:
        table = {
            "folder": self.name,
            "modules": self.modules,
            "own_starter": any(name in self.starter for name in self.modules),
            "given": _given(self.starter.keys() - self.modules, self.modules),
            "preload": self.preload,
            "skip_tests": tomlkit.item(self.skip_tests).multiline(True),
            "exercises": {name: _inline(it) for name, it in self.exercises.items()},
            "written": {name: _inline(it) for name, it in self.written.items()},
        }
        return {key: value for key, value in table.items() if value}


def read_folder(path: Path) -> dict[str, bytes]:
    """The files of a folder, without hidden ones and environments; or else the one file."""
    if path.is_file():
        return {path.name: path.read_bytes()}
    paths, size = [], 0
    for folder, inner, names in os.walk(path):
        if "course.toml" in names:  # The course may have been started in this very folder.
            inner[:], names = list({*inner} - _OF_A_COURSE), list({*names} - _OF_A_COURSE)
        inner[:] = sorted(
            it for it in inner if not (is_junk(it) or Path(folder, it, "pyvenv.cfg").exists())
        )
        for file in (Path(folder, name) for name in sorted(names) if not is_junk(name)):
            paths.append(file)
            size += file.stat().st_size
            if len(paths) > MAX_FILES or size > MAX_BYTES:
                raise UserError(
                    f"{path} holds over {MAX_FILES:,} files or {MAX_BYTES >> 20} MB. "
                    "Give a folder that holds only this assignment."
                )
    return read_tree(path, paths)


def _folders(name: str) -> list[str]:
    return [
        f"{it}/{name}" for it in ("solutions", "exercises", "grader/suites", "exercises/checks")
    ]


def _given(paths: set[str], modules: list[str]) -> list[str]:
    """A folder stands for its files, unless students work in it."""
    worked_in = {name.partition("/")[0] for name in modules}
    return sorted({it if (top := it.partition("/")[0]) in worked_in else top for it in paths})


def _inline(keys: dict[str, Any]) -> Any:
    table = tomlkit.inline_table()
    table.update(keys)
    return table


def import_set(root: Path, name: str, read: Callable[[], Draft], again: bool) -> Draft:
    """Add a set to the course in `root`, or start one there. `again` replaces an imported set."""
    root = root.resolve()
    settings = root / "course.toml"
    title = one_line(root.name) or "Course"
    fresh = Course(root, FORMAT, title, {}, secrets.token_hex(16))
    course = load_course(root) if settings.exists() else fresh
    _make_sure_of_room(course, name, again)
    draft = read()
    draft.preload = _preload(draft)
    files = _try_out(course, draft)
    text = course.read(settings) if settings.exists() else _heading(course)
    if course is fresh and not (root / ".gitignore").exists():
        files[".gitignore"] = filled("course", title="", name="", seed="")[".gitignore"].encode()
    table = draft.table()
    if name in course.sets:
        text, table = _without_the_old(text, name, table)
    earlier = (path for it in _folders(name) for path in (root / it).rglob("*") if path.is_file())
    with undone_on_failure({settings, *earlier, *(root / path for path in files)}):
        if name in course.sets:
            draft.choices.append(f"The earlier files are in {_set_aside(course, name)}.")
        for path, data in files.items():
            write_atomically(root / path, data)
        write_text(settings, with_table(text, ["sets", name], table))
        load_course(root)
    if course is fresh:
        draft.choices.append(f"{root} is now a course. It holds solutions: keep it private.")
    return draft


def _heading(course: Course) -> str:
    name = json.dumps(course.name, ensure_ascii=False)
    return f'format = {FORMAT}\nname = {name}\nseed = "{course.seed}"  # Keep it secret.\n'


def _make_sure_of_room(course: Course, name: str, again: bool) -> None:
    vet_set_name(course, name)
    if course.student_copy:
        raise UserError("This is a student's folder. Name the course with `grade --course DIR`.")
    if name.lower() in ("checks", "lessons"):
        raise UserError(f"exercises/{name} has another use. Give the set another name.")
    if name not in course.sets:
        for folder in filter(Path.exists, map(course.root.joinpath, _folders(name))):
            raise UserError(
                f"{folder} is in the way. Give the set another name, or keep the course in a "
                "folder of its own: grade --course DIR import ..."
            )
    elif course.sets[name].folder != name:
        raise UserError(f"The course already has {name}. Give the new set another name.")
    elif not again:
        raise UserError(f"The course already has {name}. Add --replace, or give another name.")


def _without_the_old(text: str, name: str, table: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """The settings without a set, and its new table with what the author had added or changed."""
    settings: Any = tomlkit.parse(text)
    old = settings["sets"].pop(name).unwrap()
    for part in ("exercises", "written"):
        for key, new in table.get(part, {}).items():
            own = old.get(part, {}).get(key, {})
            ours = {"tests", "starter_passes", "file", "cell", "kind"}
            ours |= {"points"} if "cell" in new else set()  # A notebook states its own points.
            new.update({it: value for it, value in own.items() if it not in ours})
    ours = {"modules", "given", "own_starter", "skip_tests", "exercises", "written"}
    return tomlkit.dumps(settings), {k: v for k, v in old.items() if k not in ours} | table


def _set_aside(course: Course, name: str) -> Path:
    places = (course.root / ".grade" / "replaced" / f"{name}-{number}" for number in count(1))
    kept = next(place for place in places if not place.exists())
    for folder in _folders(name):
        if (course.root / folder).exists():
            shutil.move(course.root / folder, kept / folder)
    shutil.copyfile(course.root / "course.toml", kept / "course.toml")
    return kept


def _preload(draft: Draft) -> list[str]:
    """The libraries that the answers import, which then cost no student any time."""
    found, absent = set[str](), set[str]()
    for name in outside_imports(draft.starter | draft.solution):
        if module := next(_modules_along(name), None):
            found.add(module)
        else:
            absent.add(name.partition(".")[0])
    if absent:
        draft.losses.append(
            f"The code imports {', '.join(sorted(absent))}, which is not installed here. If the "
            "answers need it, install it and import again with --replace."
        )
    return sorted(name for name in found if name.partition(".")[0] not in ("numpy", "pytest"))


def _modules_along(name: str) -> Iterator[str]:
    """Of `a.b.c`, `a.b` and `a`, those that are modules."""
    while name:
        with suppress(Exception):  # Finding a submodule runs its package.
            if find_spec(name):
                yield name
        name = name.rpartition(".")[0]


def _try_out(course: Course, draft: Draft) -> dict[str, bytes]:
    """Settle what only grading can show. Returns all the set's files."""
    with _staged(course, draft) as (job, files):
        if not draft.exercises:
            return files
        job = confined_if_possible(job)
        _try_the_solution(job, draft)
        if not (draft.exercises or draft.written):
            raise UserError("\n".join(["No test can be graded.", *draft.losses[:10]]))
    with _staged(course, draft) as (final, files):
        if draft.exercises:
            _try_the_starter(replace(final, sandbox=job.sandbox), draft)
    return files


@contextmanager
def _staged(course: Course, draft: Draft) -> Iterator[tuple[Job, dict[str, bytes]]]:
    """The set in a course of its own, and its files with those that are generated."""
    files, text = draft.files(), with_table(_heading(course), ["sets", draft.name], draft.table())
    with folder_of(files | {"course.toml": text.encode()}) as root:
        try:
            copy = replace(load_course(root), seed=course.seed, limits=course.limits)
            for path in stubs.write(copy, copy.sets[draft.name]):
                files[path] = (root / path).read_bytes()
            yield Job(copy, copy.sets[draft.name]), files
        except UserError as error:
            raise UserError(f"Nothing was imported. {error}".replace(f"{root}/", "")) from None


def _try_the_solution(job: Job, draft: Draft) -> None:
    limits = job.course.limits
    patient = replace(job.course, limits=replace(limits, cpu_seconds=_TRIAL_SECONDS))
    solution = Splicer(job.course, job.problem_set).submission()
    result = grade_one(replace(job, course=patient), solution)
    for it in result.exercises:
        if it.outcome is not Outcome.PASSED:
            own = [line.partition(": ")[2] for line in result.attention if f"`{it.name}`" in line]
            if it.outcome is Outcome.GRADER_FAULT and not own:
                raise UserError(" ".join(result.attention))
            draft.leave_out(it.name, shorten(one_line(" ".join(own) or it.feedback), 400))
        elif (wanted := 2 * it.seconds / SHARE_OF_LIMIT) > limits.cpu_seconds:
            draft.exercises[it.name]["cpu_seconds"] = math.ceil(wanted)
            draft.choices.append(
                f"`{it.name}` may take {math.ceil(wanted)} s, as the solution is slow."
            )


def _try_the_starter(job: Job, draft: Draft) -> None:
    result = grade_one(job, Splicer(job.course, job.problem_set).starter())
    free = [it for it in result.exercises if any(check.passed for check in it.checks)]
    for it in free:
        draft.exercises[it.name]["starter_passes"] = True
    if free:
        draft.choices.append(
            f"The untouched starter passes tests of {counted(len(free), 'exercise')}, and earns "
            f"{result.score:g} of {result.max_score:g}. course.toml marks each `starter_passes`."
        )
