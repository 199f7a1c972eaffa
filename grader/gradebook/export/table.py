"""A plain table: a row a student, and a column a set."""

from collections.abc import Iterator

from grader.gradebook.export.ledger import Ledger
from grader.gradebook.grades import Grade, maximums
from grader.gradebook.sheets import inert


def rows(ledger: Ledger) -> Iterator[list[object]]:
    detailed = ledger.options.by_exercise
    header: list[object] = ["student_id", "name"]
    for problem_set in ledger.asked:
        parts = [*maximums(problem_set), "late_penalty"] if detailed else []
        header += [*(f"{problem_set.name}.{part}" for part in parts), problem_set.name]
    yield header
    for student in ledger.students:
        row: list[object] = [inert(student.id), inert(student.name)]
        for problem_set in ledger.asked:
            grade = ledger.book.grade(problem_set, student.id)
            total = ledger.cell(grade)
            row += [*(_parts(grade, total != "") if detailed else ()), total]
        yield row


def _parts(grade: Grade, has_total: bool) -> list[float | None]:
    scores = list(grade.scores.values())
    if grade.excused or (grade.stale and not has_total):
        return [None] * (len(scores) + 1)
    return [*scores, grade.penalty if has_total else None]
