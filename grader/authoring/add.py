"""Add an exercise's skeleton to a course, whole or not at all."""

import ast
import keyword
import sys
from dataclasses import dataclass
from importlib.metadata import packages_distributions
from pathlib import Path
from typing import Any

import tomlkit

from grader.authoring.editing import undone_on_failure, vet_set_name, with_table, write_text
from grader.authoring.init import filled
from grader.course import Course, load_course, stubs
from grader.errors import UserError
from grader.results import tidy
from grader.source.names import bound_names

_IMPORT = "from grader.checks import exercise, expect"


@dataclass(frozen=True)
class Gap:
    """Something for the author to fill in."""

    path: Path
    line: int
    what: str


def add(
    course: Course, set_name: str, name: str, points: float, module: str | None, as_class: bool
) -> list[Gap]:
    if not 0 <= points <= 10**6:
        raise UserError(f"--points takes a number from 0 to a million, not {points:g}.")
    module = _module(course, set_name, module)
    _vet_names(course, set_name, name, module)
    settings = course.root / "course.toml"
    texts = {settings: _with_exercise(course.read(settings), set_name, name, points, module)}
    places = {
        "solution": course.solutions_dir / module,
        "hidden": course.suites_dir / set_name / f"test_{module}",
        "public": course.checks_dir / f"test_{set_name}.py",
    }
    gaps = []
    for part, path in places.items():
        before = course.read(path).rstrip("\n") if path.exists() else ""
        if part != "solution":
            before = _with_import(before, path)
        test = _unused(f"test_{name.lower()}", _names(before, path))
        skeleton = filled("class" if as_class else "function", name=name, test=test)[part]
        texts[path] = f"{before}\n\n\n{skeleton}".lstrip("\n")
        line = texts[path].count("\n") - skeleton.count("\n") + 1
        gaps.append(Gap(path, line, "the solution" if part == "solution" else f"a {part} check"))
    with undone_on_failure(list(texts)):
        for path, text in texts.items():
            write_text(path, text)
        edited = load_course(course.root)
        stubs.write(edited, edited.sets[set_name])
    return gaps


def _module(course: Course, set_name: str, given: str | None) -> str:
    if given is not None:
        return f"{given.removesuffix('.py')}.py"
    if set_name not in course.sets:
        return f"{set_name.replace('-', '_')}.py"
    first, *others = course.sets[set_name].modules
    if others:
        raise UserError(f"{set_name} has {', '.join([first, *others])}. Choose with --module.")
    return first


def _is_name(text: str) -> bool:
    return text.isascii() and text.isidentifier() and not keyword.iskeyword(text)


def _vet_names(course: Course, set_name: str, name: str, module: str) -> None:
    vet_set_name(course, set_name)
    if not _is_name(name) or name.startswith("_") or "__" in name or name.endswith("_"):
        raise UserError(
            f"`{name}` cannot name an exercise. Give the name of its function or class, such as "
            "`word_count`: ASCII, no keyword, and `_` only singly and between words."
        )
    own = course.sets.get(set_name)
    if own and (name in own.exercises or name in own.written):
        raise UserError(f"{set_name} already has `{name}`. Choose another name.")
    if not own or module not in own.modules:
        _vet_new_module(course, module)
    for file in own.modules if own else ():
        path = course.solutions_dir / file
        if name in _names(course.read(path), path):
            raise UserError(
                f"solutions/{file} already defines `{name}`. Choose another name; or mark its "
                f"answer, and add [sets.{set_name}.exercises.{name}] to course.toml yourself."
            )


def _vet_new_module(course: Course, module: str) -> None:
    stem, mend = module.removesuffix(".py"), "Give another name with --module."
    if not _is_name(stem) or len(stem) > 60:
        raise UserError(f"Python cannot import `{module}`. {mend}")
    taken = {"grader", "checks", "install", "conftest", *packages_distributions()}
    if stem in sys.stdlib_module_names or stem in taken:
        raise UserError(f"`{module}` would hide another module called `{stem}`. {mend}")
    for path in (*course.solutions_dir.glob("*"), *course.exercises_dir.glob("*")):
        if path.name.lower() == module.lower():
            raise UserError(f"{path} exists, and is no module of this set. {mend}")


def _names(text: str, path: Path) -> set[str]:
    """The names that a module binds at its top level."""
    try:
        return set(bound_names(ast.parse(text)))
    except SyntaxError as error:
        raise UserError(f"{path}, line {error.lineno}: {error.msg}. Mend that first.") from None


def _unused(name: str, taken: set[str]) -> str:
    """A second test of the same name would silently replace the first."""
    return name if name not in taken else _unused(f"{name}_too", taken)


def _with_import(text: str, path: Path) -> str:
    if {"exercise", "expect"} <= _names(text, path):
        return text
    lines = text.split("\n") if text else []
    if "from grader.checks import exercise" in lines:
        lines[lines.index("from grader.checks import exercise")] = _IMPORT
    else:
        imports = [it for it in ast.parse(text).body if isinstance(it, ast.Import | ast.ImportFrom)]
        lines.insert((imports[-1].end_lineno or 0) if imports else len(lines), _IMPORT)
    return "\n".join(lines)


def _with_exercise(text: str, set_name: str, name: str, points: float, module: str) -> str:
    settings: Any = tomlkit.parse(text)
    exercise = {"points": tidy(points)}
    if set_name not in settings["sets"]:
        entry = {"modules": [module], "exercises": {name: exercise}}
        return with_table(text, ["sets", set_name], entry)
    if module not in settings["sets"][set_name].setdefault("modules", []):
        settings["sets"][set_name]["modules"].append(module)
    return with_table(tomlkit.dumps(settings), ["sets", set_name, "exercises", name], exercise)
