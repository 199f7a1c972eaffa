"""Which of the files in a student's folder are handed in."""

import os
import re

from grader.course import Course, ProblemSet
from grader.errors import UserError
from grader.intake import Files, Intake
from grader.intake.names import parse_name
from grader.intake.selection import importable
from grader.source.scan import mask
from grader.student.folder import read_work
from grader.submission import Submission


def bundle(course: Course, problem_set: ProblemSet) -> tuple[Files, Submission]:
    """The files to hand in, and what is made of the whole folder. Rival copies stay behind."""
    intake, files = Intake(course, problem_set), read_work(course, problem_set)
    contents, whole = files.contents, intake.select(files)
    proper = {*problem_set.modules, problem_set.notebook_file, problem_set.written_file}
    for name in sorted(proper - contents.keys()):
        if files.notes and os.path.lexists(course.exercises_dir / name):
            raise UserError(" ".join(files.notes))
    paths = proper & contents.keys()
    for module, origin in whole.origins.items():
        paths.discard(problem_set.notebook_file if parse_name(origin).kind == "ipynb" else module)
        paths.add(origin)
    paths |= _helpers(contents, whole)

    def only(chosen: set[str]) -> Files:
        return Files({path: contents[path] for path in sorted(chosen)})

    # Written answers may be in a file of another name, or in a notebook that is not graded.
    others = (it for it in sorted(contents.keys() - paths) if parse_name(it).kind != "py")
    answered = intake.select(only(paths)).written.keys()
    for path in others:
        if answered >= whole.written.keys():
            break
        if (more := intake.select(only(paths | {path})).written.keys()) > answered:
            paths, answered = paths | {path}, more
    return only(paths), whole


def _helpers(contents: dict[str, bytes], submission: Submission) -> set[str]:
    """The student's own modules that the answers name, or that those modules do."""
    sources, origins = submission.sources, submission.origins
    if not origins:
        return set()
    first = next(iter(origins.values()))
    homes = dict(importable(contents, first[: first.rfind("/") + 1]))
    unused = sources.keys() - origins.keys()
    pending = list(origins)
    while pending:
        text = sources[pending.pop()]
        # Any mention counts, in code or as a quoted name: a helper left behind would cost points.
        words = {*re.findall(r"\w+", mask(text)), *re.findall(r"""["'](\w+)[.'"]""", text)}
        named = {it for it in unused if it.partition("/")[0].removesuffix(".py") in words}
        unused -= named
        pending += named
    return {homes[it] for it in sources.keys() - origins.keys() - unused}
