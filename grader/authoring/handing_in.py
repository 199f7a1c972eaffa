"""The author's own files as a hand-in, so that they are graded exactly as a student's are."""

import json
from collections.abc import Mapping
from contextlib import closing
from dataclasses import replace

from grader.course import stubs
from grader.course.model import read_tree
from grader.errors import UserError
from grader.intake import Files
from grader.intake.selection import Intake
from grader.judge.job import Job
from grader.release.blocks import blocks
from grader.sandbox.launch import launcher
from grader.submission import Submission

SHARE_OF_LIMIT = 0.2
"""A right answer of the author's may use this much of its time."""


def confined_if_possible(job: Job) -> Job:
    """The sandbox can change a verdict, so it is used where there is one. But the code is safe."""
    if not job.sandbox:
        return job
    try:
        with closing(launcher(job.settings()._replace(preload=()))) as workers:
            workers.protections()
    except UserError:
        return replace(job, sandbox=False)
    return job


class HandIns:
    """Makes submissions of one set, each through intake."""

    def __init__(self, job: Job) -> None:
        self._course, self._set = job.course, job.problem_set
        self._intake = Intake(job.course, job.problem_set)

    def of(self, files: Mapping[str, str | bytes]) -> Submission:
        contents = {k: v if isinstance(v, bytes) else v.encode() for k, v in files.items()}
        return self._intake.select(Files(contents))

    def solution_files(self) -> dict[str, bytes]:
        paths = self._course.solution_paths(self._set)
        return read_tree(self._course.solution_dir(self._set), paths)

    def solution(self) -> Submission:
        return self.of(self.solution_files())

    def starter(self) -> Submission:
        return self.of(stubs.generate(self._course, self._set))

    def solved_notebook(self) -> Submission:
        """The code of the released notebook, with the solution in its answer cells."""
        cells = [
            {"cell_type": "code", "source": block.text, "metadata": {}, "outputs": []}
            for block in blocks(self._course, self._set)
            if block.kind != "about"
        ]
        notebook = {"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 4}
        return self.of({self._set.notebook_file: json.dumps(notebook)})
