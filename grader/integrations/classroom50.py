"""Classroom 50: an assignment's autograder folder, and the `result.json` that it writes."""

import io
import json
import shutil
import tarfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from grader.course import Course, ProblemSet
from grader.errors import UserError
from grader.integrations import template
from grader.integrations.github.actions import public_summary
from grader.results import Outcome, Result
from grader.saving import write_files

MAX_BYTES = 10 * 2**20
_FROM_THE_RUNNER = {
    "classroom": "CLASSROOM",
    "assignment": "ASSIGNMENT",
    "submission": "SUBMISSION_TAG",
    "commit": "COMMIT_URL",
    "release": "RELEASE_URL",
    "review": "REVIEW_URL",
}


def bundle_files(course: Course, problem_set: ProblemSet) -> dict[str, bytes]:
    """Anyone can download the bundle, so it holds only files of the students' own release."""
    from grader.release.folder import student_files

    if not course.public_checks(problem_set).is_file():
        raise UserError(f"The bundle runs public checks. Write {course.public_checks(problem_set)}")
    needed = {"course.toml", "requirements.txt", *course.given_files(problem_set)}
    files = {"autograder.py": template("autograder.py").encode()} | {
        f"course/{path}": data
        for path, data in student_files(course, problem_set).items()
        if path in needed or path.startswith(("checks/", ".release/"))
    }
    if (size := _packed_size(files)) > MAX_BYTES:
        raise UserError(
            f"The bundle packs to {size / 2**20:.1f} MiB, and Classroom 50 takes at most 10. "
            "Take the largest data out of `given` in course.toml."
        )
    return files


def _packed_size(files: dict[str, bytes]) -> int:
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w:gz", compresslevel=1) as archive:
        for path, data in files.items():
            entry = tarfile.TarInfo(path)
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return packed.tell()


def write_bundle(course: Course, problem_set: ProblemSet, out: Path) -> None:
    """Replaces an older bundle. Any other file in the folder would be published with it."""
    present = {path.name for path in out.glob("*")}
    is_bundle = present == {"autograder.py", "course"} and (out / "course/.release").is_dir()
    if present and not is_bundle:
        raise UserError(f"{out} holds files of your own. Give --out an empty or a new folder.")
    files = bundle_files(course, problem_set)
    if is_bundle:
        shutil.rmtree(out / "course")
    write_files(out, files)


def result_record(result: Result, environment: Mapping[str, str]) -> dict[str, Any]:
    """Scores must be integers, so they are in hundredths of a point, which loses nothing."""
    if missing := [name for name in _FROM_THE_RUNNER.values() if not environment.get(name)]:
        raise UserError(f"Classroom 50's runner sets {', '.join(missing)}. Here, set them by hand.")
    tests: list[dict[str, Any]] = [
        {
            "test-name": it.name,
            "passed": it.outcome is Outcome.PASSED,
            "score": round(100 * it.score),
            "max-score": round(100 * it.max_score),
        }
        for it in result.exercises
        if not it.bonus  # No score may pass its maximum.
    ]
    return {
        "schema": "classroom50/result/v1",
        **{key: environment[name] for key, name in _FROM_THE_RUNNER.items()},
        **{key: sum(test[key] for test in tests) for key in ("score", "max-score")},
        "tests": tests,
    }


def write_result(result: Result, checkout: Path, environment: Mapping[str, str]) -> None:
    """After a fault of the grader there is no result, so no score is published."""
    texts = {}
    if not result.faulty:
        unit = "\nClassroom 50 shows these points times 100, as it takes only whole numbers.\n"
        texts["result.json"] = json.dumps(result_record(result, environment), indent=1)
        texts["release-body.md"] = public_summary(result) + unit
    for name in ("result.json", "release-body.md"):
        (checkout / name).unlink(missing_ok=True)
        if name in texts:
            (checkout / name).write_text(texts[name], encoding="utf-8")
