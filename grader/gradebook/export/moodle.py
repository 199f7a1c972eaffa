"""Moodle's grading worksheet, filled in. Its participant numbers cannot be made up."""

from collections import Counter
from collections.abc import Iterator

from grader.course import ProblemSet
from grader.errors import UserError
from grader.gradebook.export.ledger import Ledger
from grader.gradebook.matching import Matcher
from grader.gradebook.sheets import cell, inert, maximum_points
from grader.gradebook.worksheet import Participant, read_worksheet


def rows(ledger: Ledger) -> Iterator[list[object]]:
    path, heading = ledger.options.worksheet, ledger.options.column or "Grade"
    if path is None:
        raise UserError(
            'Moodle takes back only its own worksheet. In the assignment, choose "Download grading '
            'worksheet", and pass that file as --worksheet FILE.'
        )
    sheet, participants = read_worksheet(path, ledger.options.column)
    column = sheet.column(heading)
    if column is None:
        raise UserError(f"{path} has no column `{heading}`. Name the grades' column with --column.")
    maximum = sheet.column("Maximum Grade")
    problem_set = _problem_set(ledger, participants)
    students = _students(ledger, problem_set, participants)
    # Moodle would store a changed comment, and these are staff's own words.
    comments = sheet.column("Feedback comments")
    yield list(sheet.header)
    for participant in participants:
        row = [it if at == comments else inert(it) for at, it in enumerate(participant.row)]
        if student := students.get(participant.number):
            grade = ledger.book.grade(problem_set, student)
            if (points := ledger.points(grade)) is not None:
                most = cell(row, maximum)
                text = f"{ledger.scaled(grade, points, maximum_points(most, path)):.2f}"
                row[column] = text.replace(".", ",") if "," in most else text
            elif grade.excused:
                ledger.notices.add(
                    "Excused, which a worksheet cannot say; exclude in Moodle", student
                )
        else:
            name = participant.clues.get("name", participant.number)
            ledger.notices.add(f"In {path.name} with no work here; no grade given", name)
        yield list(row)
    if absent := set(ledger.book.submitters(problem_set)) - set(students.values()):
        ledger.notices.add(f"Not found in {path.name}, so left out", *sorted(absent))


def _problem_set(ledger: Ledger, participants: list[Participant]) -> ProblemSet:
    numbers = {participant.number for participant in participants}
    theirs = [it for it in ledger.begun if numbers & ledger.accounts("moodle", it).keys()]
    sets = theirs or ledger.begun
    if len(sets) > 1:
        raise UserError("A worksheet is for one problem set. Say which with --set.")
    return sets[0]


def _students(
    ledger: Ledger, problem_set: ProblemSet, participants: list[Participant]
) -> dict[str, str]:
    """By participant number."""
    owners = ledger.accounts("moodle", problem_set)
    found = {
        it.number: owner[0]
        for it in participants
        if (owner := owners.get(it.number)) and it.goes_by(owner[1])
    }
    taken, submitters = set(found.values()), set(ledger.book.submitters(problem_set))
    matcher = Matcher(it for it in ledger.students if it.enrolled or it.id in submitters)
    bearers = Counter(it.clues.get("name") for it in participants)
    for participant in participants:
        namesake = {"namesake": "yes"} if bearers[participant.clues.get("name")] > 1 else {}
        student = matcher.match("", participant.clues | namesake)
        if student and student not in taken:
            found.setdefault(participant.number, student)
    return found
