"""The workflow that runs the public checks in a student's repository."""

from pathlib import Path

from grader.course import Course, ProblemSet

WORKFLOW = ".github/workflows/classroom.yml"


def workflow_files(course: Course, problem_set: ProblemSet) -> dict[str, bytes]:
    if not course.public_checks(problem_set).is_file():
        return {}
    return {WORKFLOW: course.read(Path(__file__).with_name("classroom.yml")).encode()}
