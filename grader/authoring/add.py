"""Add the skeleton of an exercise or a question to a course, whole or not at all."""

import ast
import keyword
import sys
from dataclasses import dataclass
from importlib.metadata import packages_distributions
from pathlib import Path
from typing import Any, Literal

import tomlkit

from grader.authoring.editing import undone_on_failure, vet_set_name, with_table, write_text
from grader.authoring.init import filled
from grader.course import Course, ProblemSet, load_course, stubs
from grader.errors import UserError
from grader.results import tidy
from grader.source.names import IMPORTS, bound_names

Kind = Literal["function", "class", "variable", "script", "text", "code", "plot"]
_QUESTIONS = ("text", "code", "plot")
_IMPORT = "from grader.checks import exercise, expect"


@dataclass(frozen=True)
class Gap:
    """Something for the author to fill in."""

    path: Path
    line: int
    what: str


def add(
    course: Course, set_name: str, name: str, points: float, module: str | None, kind: Kind
) -> list[Gap]:
    if not 0 <= points <= 10**6:
        raise UserError(f"--points takes a number from 0 to a million, not {points:g}.")
    vet_set_name(course, set_name)
    problem_set = course.sets.get(set_name) or ProblemSet(set_name)
    if name in problem_set.parts:
        raise UserError(f"{set_name} already has `{name}`. Choose another name.")
    settings, solutions = course.root / "course.toml", course.solution_dir(problem_set)
    text, entry = course.read(settings), dict[str, Any]()
    if kind in _QUESTIONS:
        template: str = "question"
        places = {"solution": solutions / problem_set.written_file}
        entry = {"kind": kind} if kind != "text" else {}
        entry["rubric"] = tomlkit.array().multiline(True)
        entry["rubric"].append({"points": tidy(points), "text": "TODO: what earns this."})
        text = with_table(text, ["sets", set_name, "written", name], entry)
    else:
        module = f"{name}.py" if kind == "script" and not module else _module(problem_set, module)
        _vet_exercise(course, problem_set, name, module, kind)
        template = kind
        places = {
            "solution": solutions / module,
            "hidden": course.suite(problem_set) / f"test_{module.replace('/', '_')}",
            "public": course.public_checks(problem_set),
        }
        entry = {"points": tidy(points)}
        entry |= {"kind": kind} if kind in ("variable", "script") else {}
        entry |= {"file": module} if kind == "script" else {}
        text = _with_exercise(text, set_name, name, entry, module)
    texts, gaps = {settings: text}, []
    for part, path in places.items():
        before, test = course.read(path).rstrip("\n") if path.exists() else "", ""
        if part != "solution":
            before = _with_import(before, path)
            test = _unused(f"test_{name.lower()}", _names(before, path))
        skeleton = filled(template, name=name, test=test)[part]
        texts[path] = f"{before}\n\n\n{skeleton}".lstrip("\n")
        line = texts[path].count("\n") - skeleton.count("\n") + 1
        gaps.append(Gap(path, line, "the solution" if part == "solution" else f"a {part} check"))
    if kind in _QUESTIONS:
        gaps.append(Gap(settings, text[: text.rindex("TODO: what")].count("\n") + 1, "the rubric"))
    with undone_on_failure(set(texts)):
        for path, text in texts.items():
            write_text(path, text)
        edited = load_course(course.root)
        stubs.write(edited, edited.sets[set_name])
    return gaps


def _module(problem_set: ProblemSet, given: str | None) -> str:
    if given is not None:
        return f"{given.removesuffix('.py')}.py"
    modules = problem_set.loaded_modules
    if len(modules) > 1:
        raise UserError(f"{problem_set.name} has {', '.join(modules)}. Choose with --module.")
    return modules[0] if modules else f"{problem_set.name.replace('-', '_')}.py"


def _is_name(text: str) -> bool:
    return text.isascii() and text.isidentifier() and not keyword.iskeyword(text)


def _vet_exercise(course: Course, own: ProblemSet, name: str, module: str, kind: Kind) -> None:
    if own.test_files or own.own_starter or own.notebooks:
        raise UserError(
            f"{own.name} has files of your own making. Edit those, and list the new test under "
            f"[sets.{own.name}.exercises] in course.toml; or import it again with --replace."
        )
    if not _is_name(name) or name.startswith("_") or "__" in name or name.endswith("_"):
        raise UserError(
            f"`{name}` cannot name an exercise. Give the name of its function or variable, such as "
            "`word_count`: ASCII, no keyword, and `_` only singly and between words."
        )
    if module not in own.modules:
        _vet_new_module(course, own, module)
    elif kind == "script" or module in own.scripts:
        raise UserError(f"A script needs a file to itself, and {module} is taken. Use --module.")
    for path in (course.solution_dir(own) / file for file in own.modules):
        if name in _names(course.read(path), path):
            raise UserError(
                f"{course.shown(path)} already defines `{name}`. Choose another name; or mark its "
                f"answer, and add [sets.{own.name}.exercises.{name}] to course.toml yourself."
            )


def _vet_new_module(course: Course, own: ProblemSet, module: str) -> None:
    parts, mend = module.removesuffix(".py").split("/"), "Give another name with --module."
    if not all(_is_name(part) and len(part) <= 60 for part in parts):
        raise UserError(f"Python cannot import `{module}`. {mend}")
    taken = {"grader", "checks", "install", "conftest", *packages_distributions()}
    if parts[0] in sys.stdlib_module_names or parts[0] in taken:
        raise UserError(f"`{module}` would hide another module called `{parts[0]}`. {mend}")
    for wanted in (course.solution_dir(own) / module, course.starter_dir(own) / module):
        for path in wanted.parent.glob("*"):
            if path.name.lower() == wanted.name.lower():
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
        imports = [it for it in ast.parse(text).body if isinstance(it, IMPORTS)]
        lines.insert((imports[-1].end_lineno or 0) if imports else len(lines), _IMPORT)
    return "\n".join(lines)


def _with_exercise(text: str, set_name: str, name: str, exercise: Any, module: str) -> str:
    settings: Any = tomlkit.parse(text)
    if set_name not in settings["sets"]:
        entry = {"modules": [module], "exercises": {name: exercise}}
        return with_table(text, ["sets", set_name], entry)
    if module not in settings["sets"][set_name].setdefault("modules", []):
        settings["sets"][set_name]["modules"].append(module)
    return with_table(tomlkit.dumps(settings), ["sets", set_name, "exercises", name], exercise)
