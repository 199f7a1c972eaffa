"""Which of a student's other Python files may be imported by their answer."""

import sys
from collections.abc import Iterator

from grader.course import ProblemSet
from grader.intake.entries import Unreadable
from grader.intake.names import parse_name, shown
from grader.intake.python_text import decode

_LIBRARIES = sys.stdlib_module_names | {"numpy", "pytest", "sitecustomize", "usercustomize"}


def from_course(path: str, problem_set: ProblemSet) -> bool:
    """Whether the course's own copy of this file is the only one that counts."""
    *folders, name = path.split("/")
    return (
        name == "conftest.py"
        or name.startswith("test_")
        or "checks" in folders
        or any(f"/{path}/".find(f"/{given}/") >= 0 for given in problem_set.given)
    )


def find_helpers(
    contents: dict[str, bytes], folder: str, problem_set: ProblemSet
) -> tuple[dict[str, str], list[str]]:
    """The sources under `folder` by the path they are imported from, and notes for the student."""
    libraries = _LIBRARIES | {_top(name) for name in problem_set.preload}
    taken = {"grader", *map(_top, problem_set.modules + problem_set.given)}
    sources, notes = {}, {}
    for target, path in dict(importable(contents, folder)).items():
        top = _top(target)
        if top in taken or from_course(target, problem_set):
            continue
        if top in libraries:
            notes[top] = f"Left out {shown(path)}: it would hide the library `{top}`. Rename it."
            continue
        try:
            sources[target] = decode(contents[path])
        except Unreadable as cause:
            notes[top] = f"Left out {shown(path)}: {cause}"
    return sources, list(notes.values())


def _top(path: str) -> str:
    return path.partition("/")[0].partition(".")[0]


def importable(contents: dict[str, bytes], folder: str) -> Iterator[tuple[str, str]]:
    """Import paths with their files. `utils-1.py` serves as `utils.py`; a later copy comes last."""
    names = {path: parse_name(path) for path in contents if path.startswith(folder)}
    for path, name in sorted(names.items(), key=lambda item: item[1].copy):
        *packages, file = path[len(folder) :].split("/")
        stem = file[:-3] if file[:-3].isidentifier() else name.stem
        if name.kind == "py" and all(part.isidentifier() for part in (*packages, stem)):
            yield "/".join((*packages, f"{stem}.py")), path
