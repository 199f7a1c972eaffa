"""Find, read and validate `course.toml`."""

import math
import re
import tomllib
from collections.abc import Iterator
from dataclasses import MISSING, fields, is_dataclass, replace
from datetime import date, datetime, time
from pathlib import Path, PurePosixPath
from types import UnionType
from typing import Any, Literal, get_args, get_origin

from grader.course.model import FORMAT, Course, Exercise, ProblemSet, Question, Signed
from grader.errors import UserError, did_you_mean

MAX_BYTES = 4 * 2**20
_EXPECTED: dict[Any, str] = {
    str: "text in quotes",
    bool: "true or false",
    int: "a whole number, 0 or more",
    float: "a number, 0 or more",
    datetime: "a date and time such as 2027-03-01T17:00:00",
}


def find_root(start: Path) -> Path | None:
    """`start` if it holds a course, or else the nearest folder above it that does."""
    return next((it for it in (start, *start.parents) if (it / "course.toml").is_file()), None)


def find_course(start: Path) -> Course:
    start = start.absolute()
    if root := find_root(start):
        return load_course(root)
    raise UserError(
        f"No course.toml in {start} or above it. Change to the course's folder, "
        "or name it: grade --course DIR ..."
    )


def load_course(root: Path) -> Course:
    path = root / "course.toml"
    if not path.is_file():
        raise UserError(f"No course.toml in {root}. Give --course the folder that holds it.")
    try:
        if path.stat().st_size > MAX_BYTES:
            raise UserError("the file is over 4 MB. Move long text into the lessons.")
        table = _parsed(path.read_text(encoding="utf-8-sig"))
        if type(table.get("format")) is int and table["format"] != FORMAT:
            raise UserError(
                f"`format` is {table['format']!r}, and this version reads format {FORMAT}. "
                "Upgrade `grade`, or correct the number."
            )
        course: Course = _build(Course, table, "", root=root.resolve())
        for fault in _faults(course):
            raise UserError(fault)
        return _with_zoned_deadlines(course)
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except RecursionError:
        raise UserError(f"{path}: brackets are nested too deeply.") from None
    except UserError as error:
        raise UserError(f"{path}: {error}") from None


def _parsed(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        # `repr` shows what an editor does not, such as a no-break space.
        place = re.search(r"at line (\d+)", str(error))
        line = place and text.split("\n")[int(place[1]) - 1]
        raise UserError(
            f"{error}: {line!r:.120}" if line and "seed" not in line else str(error)
        ) from None


def _build(kind: Any, table: Any, path: str, **given: Any) -> Any:
    """An instance of the dataclass `kind`. The fields in `given` are not keys of the table."""
    if not isinstance(table, dict):
        raise _mistyped(path, "a table", table)
    keys = {field.name: field for field in fields(kind) if field.name not in given}
    where = f"`{path}`" if path else "the top level"
    for key in table:
        if key not in keys:
            advice = did_you_mean(key.lower(), keys) or f" Its keys are {', '.join(keys)}."
            raise UserError(f"{where} has unknown key `{key}`.{advice}")
    for key, field in keys.items():
        if key in table:
            given[key] = _convert(field.type, table[key], f"{path}.{key}".lstrip("."))
        elif field.default is MISSING and field.default_factory is MISSING:
            raise UserError(f"{where} needs the key `{key}`.")
    return kind(**given)


def _convert(kind: Any, value: Any, path: str) -> Any:
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is UnionType:
        return _convert(arguments[0], value, path)
    if origin is Literal:
        if value not in arguments:
            raise _mistyped(path, " or ".join(f'"{choice}"' for choice in arguments), value)
        return value
    if origin is tuple:
        if not isinstance(value, list):
            raise _mistyped(path, "a list in square brackets", value)
        return tuple(_convert(arguments[0], item, f"{path}[{i}]") for i, item in enumerate(value))
    if origin is dict:
        if not isinstance(value, dict):
            raise _mistyped(path, "a table", value)
        return {key: _build(arguments[1], value[key], f"{path}.{key}", name=key) for key in value}
    if is_dataclass(kind):
        return _build(kind, value, path)
    if kind is datetime and type(value) is date:
        return datetime.combine(value, time(23, 59, 59))
    if kind is Signed:
        if type(value) not in (int, float) or not math.isfinite(value):
            raise _mistyped(path, "a number", value)
        return value
    numeric = kind in (int, float)
    if type(value) not in ((int, kind) if numeric else (kind,)):
        raise _mistyped(path, _EXPECTED[kind], value)
    if numeric and not 0 <= value < math.inf:
        raise _mistyped(path, _EXPECTED[kind], value)
    return value


def _mistyped(path: str, expected: str, value: Any) -> UserError:
    return UserError(f"`{path}` must be {expected}, not {value!r:.60}.")


def _with_zoned_deadlines(course: Course) -> Course:
    if course.timezone == "UTC" and not any(entry.due for entry in course.sets.values()):
        return course
    from zoneinfo import ZoneInfo, available_timezones

    try:
        zone = ZoneInfo(course.timezone)
    except (KeyError, ValueError, OSError):
        advice = did_you_mean(course.timezone, available_timezones())
        raise UserError(
            f"`timezone` must be a name such as Asia/Shanghai, not {course.timezone!r}.{advice}"
        ) from None
    zoned = {
        name: replace(entry, due=entry.due.replace(tzinfo=zone))
        for name, entry in course.sets.items()
        if entry.due and not entry.due.tzinfo
    }
    return replace(course, sets=course.sets | zoned)


def _faults(course: Course) -> Iterator[str]:
    if not course.student_copy and len(course.seed) < 16:
        yield "`seed` must be secret text of 16 characters or more: hidden inputs come from it."
    if not course.sets:
        yield "there is no problem set. Add a table such as [sets.ps1]."
    for key, value in vars(course.limits).items():
        if not 0 < value <= 10**6:
            yield f"`limits.{key}` must be more than 0, and at most a million."
    if course.late.percent_per_day > 100:
        yield "`late.percent_per_day` must be at most 100."
    if course.submit.route == "exchange" and not course.submit.exchange:
        yield 'the route "exchange" needs `submit.exchange`, the path of the shared folder.'
    for problem_set in course.sets.values():
        yield from _set_faults(problem_set)


def _set_faults(problem_set: ProblemSet) -> Iterator[str]:
    path = f"sets.{problem_set.name}"
    for name in (problem_set.name, *problem_set.written):
        if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]*", name):
            yield f"`{path}`: the name `{name}` may hold only letters, digits, `_` and `-`."
    if not problem_set.parts:
        yield f"`{path}` needs at least one exercise or written question."
    if problem_set.exercises and not problem_set.modules:
        yield f"`{path}` needs the key `modules`: the files that students complete."
    for module in problem_set.modules:
        if not (module.endswith((".py", ".ipynb")) and _stays_inside(module)):
            yield (
                f"`{path}.modules` takes file names such as `shapes.py`, `shop/cart.py` or "
                f"`lab.ipynb`, not `{module}`."
            )
    if not _stays_inside(problem_set.folder):
        yield f"`{path}.folder` takes a folder's name, not `{problem_set.folder}`."
    for given in problem_set.given:
        if not _stays_inside(given):
            yield f"`{path}.given` takes paths inside exercises/, with `/`, not `{given}`."
        if given in problem_set.modules:
            yield f"`{path}`: `{given}` is in both `modules` and `given`. Keep one."
    for name, question in problem_set.written.items():
        yield from _place_faults(f"{path}.written.{name}", question, problem_set.notebooks)
        if not question.points and any(item.points for item in question.rubric):
            yield f"`{path}.written.{name}` only deducts. Give its full marks, as in `start = 5`."
    for name in problem_set.core:
        if name not in (parts := problem_set.parts):
            yield f"`{path}.core` names `{name}`, which the set lacks.{did_you_mean(name, parts)}"
    earlier: list[str] = []
    owners: dict[str, str] = {}
    for name, exercise in problem_set.exercises.items():
        where = f"{path}.exercises.{name}"
        if not (re.fullmatch(r"[\w-]+", name) if exercise.tests else name.isidentifier()):
            yield f"`{where}`: an exercise is named after its function, class or variable."
        if exercise.kind != "script":
            yield from _place_faults(where, exercise, problem_set.notebooks)
        elif exercise.file not in problem_set.modules or not exercise.file.endswith(".py"):
            yield f"`{where}` is a script, so `file` must name one of the set's Python modules."
        for test in exercise.tests:
            if not _stays_inside(test.partition("::")[0] or "/"):
                yield f"`{where}.tests` takes ids such as `test_cart.py::test_total`, not `{test}`."
            if owners.setdefault(test, name) != name:
                yield f"`{path}`: `{test}` is in the `tests` of both `{owners[test]}` and `{name}`."
        if name in problem_set.written:
            yield f"`{path}`: `{name}` is both an exercise and a written question. Rename one."
        if exercise.cpu_seconds is not None and not 0 < exercise.cpu_seconds <= 10**6:
            yield f"`{where}.cpu_seconds` must be more than 0, and at most a million."
        for helper in exercise.builds_on:
            if helper not in earlier:
                advice = did_you_mean(helper, earlier)
                yield f"`{where}` builds on `{helper}`, which is no earlier exercise.{advice}"
        earlier.append(name)


def _place_faults(
    where: str, part: Exercise | Question, notebooks: tuple[str, ...]
) -> Iterator[str]:
    if (part.file or part.cell) and not (part.cell and part.file in notebooks):
        yield f"`{where}` needs both `file`, a notebook among the set's modules, and `cell`."


def _stays_inside(path: str) -> bool:
    return not re.search(r"^/|\\|:", path) and ".." not in PurePosixPath(path).parts
