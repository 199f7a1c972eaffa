"""Gradescope: the autograder zip, and the `results.json` that it writes."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

from grader.course import Course, ProblemSet
from grader.intake.selection import Intake
from grader.integrations import template
from grader.integrations.github.actions import with_output
from grader.judge.job import Job
from grader.judge.pool import grade_one
from grader.release.wheel import engine_wheel
from grader.results import ExerciseResult, Outcome, Result
from grader.saving import zip_bytes

CONTAINER_MB = 768
GRADER_MB = 256
"""Room for all but the student's own allocations."""
_PRIVATE = ("source", "results", "submission", "submission_metadata.json")


def autograder_zip(course: Course, problem_set: ProblemSet, visibility: str) -> bytes:
    """It holds the solutions and the hidden suites, so it is for staff alone."""
    from grader.release.settings import requirements

    files = course.grading_files(problem_set) | course.public_files(problem_set)
    files["course.toml"] = (course.root / "course.toml").read_bytes()
    files = {f"course/{path}": data for path, data in files.items()}
    name, wheel = engine_wheel()
    script = template("run_autograder").replace("@SET@", problem_set.name)
    files |= {
        name: wheel,
        "requirements.txt": requirements(course, problem_set, name, files).encode(),
        "setup.sh": template("setup.sh").encode(),
        "run_autograder": script.replace("@VISIBILITY@", visibility).encode(),
    }
    return zip_bytes(files, executable=("setup.sh", "run_autograder"))


def run(course: Course, problem_set: ProblemSet, root: Path, visibility: str) -> Result:
    """Grade in Gradescope's layout. A fault writes nothing, which it shows as its own failure."""
    out = root / "results" / "results.json"
    out.parent.mkdir(exist_ok=True)
    out.unlink(missing_ok=True)
    job = Job(course, problem_set, private=tuple(root / name for name in _PRIVATE))
    work = Intake(course, problem_set).read(root / "submission")
    hidden = grade_one(job, work)
    if not hidden.faulty:
        public = Result(problem_set.name, (), work.notes)
        if visibility != "visible" and course.public_checks(problem_set).is_file():
            public = grade_one(replace(job, public=True), work)
        out.write_text(json.dumps(results_record(hidden, public, visibility)), encoding="utf-8")
    return hidden


def results_record(hidden: Result, public: Result, visibility: str) -> dict[str, Any]:
    """The public checks show at once, and earn nothing. Nothing of `hidden` shows before its time.

    Every format is `text`, since the default for the top output would render a student's HTML.
    """
    checks = [it for it in public.exercises if it.outcome is not Outcome.GRADER_FAULT]
    notes = hidden.notes if visibility == "visible" else public.notes
    if hidden.missing_libraries and not hidden.passed:
        names = ", ".join(hidden.missing_libraries)
        notes += (f"Your code imports {names}, which the grader lacks. Tell the staff.",)
    lead = ["The public checks earn no points. Your grade comes from the hidden ones."]
    tests = [_test(it, f"Public checks: {it.name}", "visible") for it in checks] + [
        _test(it, it.name, visibility)
        | {"score": it.score, "max_score": 0 if it.bonus else it.max_score}
        for it in hidden.exercises
    ]
    return {
        "score": hidden.score,
        "output": "\n".join([*(lead if checks else ()), *notes]),
        "output_format": "text",
        "test_output_format": "text",
        "test_name_format": "text",
        "visibility": "visible",
        "stdout_visibility": "hidden",
        "extra_data": {
            "protections": hidden.protections,
            "missing_libraries": hidden.missing_libraries,
        },
        "tests": tests,
    }


def _test(exercise: ExerciseResult, name: str, visibility: str) -> dict[str, Any]:
    return {
        "name": name,
        "status": "passed" if exercise.outcome is Outcome.PASSED else "failed",
        "output": with_output(exercise.feedback, exercise.output),
        "visibility": visibility,
    }
