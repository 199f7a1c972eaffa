"""Give grades the causes of their failures. Grading a class does not stop to look for those."""

import json
from collections.abc import Callable, Iterable
from dataclasses import replace

from grader.course import ProblemSet
from grader.gradebook import Grade, Gradebook
from grader.judge.causes.later import with_causes
from grader.judge.job import Job


def explained(
    book: Gradebook,
    problem_set: ProblemSet,
    grades: Iterable[Grade],
    sandbox: bool = True,
    jobs: int | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
    search: bool = True,
) -> list[Grade]:
    """With `search`, it runs each wrong answer that is new to it, and keeps what it finds."""
    grades = list(grades)
    failed = {
        grade.attempt.files: (grade.attempt, grade.stored.result)
        for grade in grades
        if grade.attempt and grade.stored and not (grade.stored.stale or grade.stored.result.passed)
    }
    results = with_causes(
        Job(book.course, problem_set, sandbox=sandbox, private=(book.state,)),
        {files: result for files, (_, result) in failed.items()},
        lambda files: book.submission(failed[files][0]),
        book,
        book.results.cache_key(problem_set.name),
        jobs,
        progress,
        search,
    )

    def explain(grade: Grade) -> Grade:
        if not (grade.attempt and grade.stored and (result := results.get(grade.attempt.files))):
            return grade
        return replace(grade, stored=replace(grade.stored, record=json.dumps(result.to_json())))

    return list(map(explain, grades))
