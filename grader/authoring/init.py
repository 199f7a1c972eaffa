"""Start a new course from the template.

Templates lie in `template/`, which is no package, so the engine that students get leaves it out.
Each name ends in `.in`, and `dot-` stands for a leading dot, so that no tool claims one.
"""

import json
import os
import secrets
from pathlib import Path
from string import Template

from grader.course import load_course, stubs
from grader.errors import UserError
from grader.integrations.github.scaffold import staff_files
from grader.saving import write_files
from grader.text import one_line

_FOLDER = Path(__file__).with_name("template")
# A repository that a host has just made may have these, and the course works with any.
_MAY_EXIST = ("README.md", ".gitignore")


def create(folder: Path) -> list[str]:
    """Write the course, and return the names of the author's own files that were kept instead."""
    title = one_line(folder.resolve().name) or "Course"
    name = json.dumps(title, ensure_ascii=False)
    texts = filled("course", title=title, name=name, seed=secrets.token_hex(16))
    files = {path: text.encode() for path, text in texts.items()} | staff_files()
    # The stubs are named after the solutions.
    generated = [p.replace("solutions", "exercises", 1) for p in files if p.startswith("solutions")]
    in_the_way = _in_the_way(folder, [*files, *generated])
    if clashes := [path for path in in_the_way if path not in _MAY_EXIST]:
        raise UserError(
            f"Nothing was written: {folder} already holds {', '.join(clashes[:3])}. "
            "Give a new or empty folder. To extend a course, use `grade add`."
        )
    write_files(folder, {path: data for path, data in files.items() if path not in in_the_way})
    course = load_course(folder)
    stubs.write(course, course.problem_set(None))
    return in_the_way


def filled(template: str, /, **values: str) -> dict[str, str]:
    """The files of one template by relative path, with `$key` replaced by each value."""
    folder = _FOLDER / template
    if not folder.is_dir():
        raise UserError(
            "This copy of `grade` came with a release, and has no templates. "
            "Install the grader from its own wheel or source, with the `staff` extra."
        )
    return {
        path.relative_to(folder).with_suffix("").as_posix().replace("dot-", "."): Template(
            path.read_text(encoding="utf-8")
        ).substitute(values)
        for path in sorted(folder.rglob("*.in"))
    }


def _in_the_way(folder: Path, paths: list[str]) -> list[str]:
    """The files that exist already, and whatever has the name of a folder that is needed."""
    parents = dict.fromkeys(parent.as_posix() for path in paths for parent in Path(path).parents)
    taken = [*paths, *(parent for parent in parents if not (folder / parent).is_dir())]
    return sorted((path for path in taken if os.path.lexists(folder / path)), key=len)
