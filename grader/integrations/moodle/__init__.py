"""Moodle: its download of submissions, its grading worksheet both ways, and its feedback zip."""

import re
from collections import defaultdict
from collections.abc import Iterator

from grader.course import ProblemSet
from grader.errors import UserError
from grader.gradebook import Grade, Gradebook, Handin
from grader.gradebook.decisions import grant
from grader.gradebook.ledger import Ledger
from grader.gradebook.matching import Matcher, squashed
from grader.gradebook.people import identify, roster_matcher, senders_in
from grader.gradebook.records import Doubt
from grader.gradebook.teams import Authority, place
from grader.gradebook.times import zone
from grader.integrations import Service
from grader.integrations.moodle.worksheet import Participant, Worksheet, columns, is_worksheet
from grader.integrations.returning import Parcel
from grader.integrations.sheets import Columns, Sheet, inert, maximum_points
from grader.integrations.sources import Lms, SourceRequest, Upload, by_sender, uploaded
from grader.text import printable

# The number is a participant's or a group's. The default group has none.
UPLOAD = re.compile(
    r"(?P<name>.*?)(?:_(?P<id>\d+))?_assignsubmission_[a-z]+_?(?P<file>.*)", re.DOTALL
)
_MARK = r"_assign(submission|feedback)"
_DEFAULT_GROUP = "default"
_NO_GROUP = re.compile(r"(not a )?member of ", re.IGNORECASE)


def _handins(uploads: list[Upload], request: SourceRequest) -> Iterator[Handin]:
    book, problem_set, senders = request.book, request.problem_set, by_sender(uploads)
    sheet = request.worksheet and Worksheet(request.worksheet, zone(book.course))
    behind: dict[str, list[Participant]] = {}
    if sheet:
        behind = _behind(sheet, {sender: group[0].name for sender, group, _ in senders})
        if not behind:
            raise UserError(
                f"{request.worksheet} has none of this download's participants. Download the "
                "worksheet of the same assignment."
            )
        times = {it.number: sheet.submitted(it) for rows in behind.values() for it in rows}
        _learn(book, problem_set, sheet, {sender: clues["name"] for sender, _, clues in senders})
    if problem_set.due:
        request.tell(
            f"The worksheet's times were read in the course's zone, {book.course.timezone}."
            if sheet
            else "Moodle's download holds no times. Add them: grade collect --worksheet FILE"
        )
    for sender, group, clues in senders:
        rows, name = behind.get(sender, []), group[0].name
        doubt: Doubt = ""
        time = max(filter(None, (times[it.number] for it in rows)), default=None)
        if sheet and rows:
            clues |= rows[0].clues if _is_own(rows[0], name) else {}
            if not time and problem_set.due and sheet.columns["submitted"] is not None:
                doubt = "worksheet"
            elif sheet.is_draft(rows[0]):
                doubt = "draft"
        yield Handin(
            sender,
            uploaded(group),
            time,
            trusted=True,
            clues=clues | {"moodle": name["id"] or _DEFAULT_GROUP},
            timed_apart=True,
            doubt=doubt,
            reply_to=f"{sender}_assignsubmission_file" if name["id"] else "",
        )


def _is_own(participant: Participant, name: re.Match[str]) -> bool:
    return participant.number == name["id"] and participant.goes_by(name["name"])


def _behind(sheet: Worksheet, names: dict[str, re.Match[str]]) -> dict[str, list[Participant]]:
    """For each sender, its row, or the rows of its group's members."""
    numbered, groups = {it.number: it for it in sheet.participants}, defaultdict(list)
    for participant in sheet.participants:
        groups[squashed(sheet.text(participant, "group"))].append(participant)
    found = {}
    for sender, name in names.items():
        if (own := numbered.get(name["id"])) and _is_own(own, name):
            found[sender] = [own]
        elif members := squashed(name["name"]) and groups.get(squashed(name["name"])):
            found[sender] = members
    return found


def _learn(
    book: Gradebook, problem_set: ProblemSet, sheet: Worksheet, sent: dict[str, str]
) -> None:
    """Take the worksheet's extensions, and its groups if `sent` shows that groups hand in.

    `sent` gives each sender's name without its number.
    """
    untils = {it.number: until for it in sheet.participants if (until := sheet.extension(it))}
    groups = {it.number: printable(sheet.text(it, "group")) for it in sheet.participants}
    groups = {number: it for number, it in groups.items() if it and not _NO_GROUP.match(it)}
    # Before version 4.1, each member had a folder: `GROUP-Full name`.
    names = {squashed(part) for it in sent.values() for part in (it, it.rpartition("-")[0])}
    if names.isdisjoint(map(squashed, groups.values())):
        groups = {}
    fallback = {
        "defaultgroup",
        *(squashed(name) for sender, name in sent.items() if sender == name),
    }
    with book.db.transaction():
        matcher, students = roster_matcher(book), {}
        for it in sheet.participants:
            if it.number in groups or it.number in untils:
                clues = {field: printable(text) for field, text in it.clues.items()}
                sender = f"{clues.get('name', 'Participant')}_{it.number}"
                students[it.number] = identify(book, matcher, sender, clues | {"moodle": it.number})
        grant(
            book, problem_set, {students[k]: it.timestamp() for k, it in untils.items()}, "Moodle"
        )
        for number, group in groups.items():
            authority = Authority.FALLBACK if squashed(group) in fallback else Authority.DOWNLOAD
            place(book.db, problem_set.name, {students[number]: group}, authority)


def roster(sheet: Sheet) -> Columns | None:
    """A worksheet's `Identifier` holds for one assignment only."""
    if not is_worksheet(sheet):
        return None
    found = columns(sheet)
    return {"id": found["sis"], "team": found["group"]} | {
        it: found[it] for it in ("name", "email", "login")
    }


def rows(ledger: Ledger) -> Iterator[list[object]]:
    """Its participant numbers cannot be made up, so only a worksheet can be filled in."""
    book, path, heading = ledger.book, ledger.options.worksheet, ledger.options.column
    if path is None:
        raise UserError(
            'Moodle takes back only its own worksheet. In the assignment, choose "Download grading '
            'worksheet", and pass that file as --worksheet FILE.'
        )
    sheet = Worksheet(path, zone(book.course), heading)
    column = sheet.columns["grade"]
    if column is None or (heading and not sheet.sheet.has(heading)):
        raise UserError(
            f"{path} has no column `{heading or 'Grade'}`. Name the grades' column with --column."
        )
    if sheet.sheet.has("Scale"):
        raise UserError(f"{path} grades on a scale. In the assignment's settings, choose Point.")
    problem_set = _problem_set(ledger, sheet)
    senders = senders_in(book, "moodle", problem_set).items()
    sent = {name if id == _DEFAULT_GROUP else f"{name}_{id}": name for id, (_, name) in senders}
    names = filter(None, (UPLOAD.fullmatch(f"{it}_assignsubmission_file") for it in sent))
    if sent and not _behind(sheet, {it[0]: it for it in names}):
        raise UserError(
            f"{path} has none of the participants who handed in {problem_set.name}. Download the "
            "worksheet of the same assignment, or name the set with --set."
        )
    known = book.situation(problem_set)
    before = known.changes, known.teams.of
    _learn(book, problem_set, sheet, sent)
    if before != ((known := book.situation(problem_set)).changes, known.teams.of):
        ledger.notices.add(f"New extensions or group members in {path.name} were recorded.")
    students = _students(book, problem_set, sheet)
    yield list(sheet.sheet.header)
    for participant in sheet.participants:
        # Moodle would store a changed comment, and these are staff's own words.
        row = [
            it if at == sheet.columns["comments"] else inert(it)
            for at, it in enumerate(participant.row)
        ]
        if student := students.get(participant.number):
            row[column] = (
                _text(ledger, book.grade(problem_set, student), sheet, participant) or row[column]
            )
        else:
            name = participant.clues.get("name", participant.number)
            ledger.notices.add(f"In {path.name} with no work here; no grade given", name)
        yield list(row)
    absent = set(book.submitters(problem_set)) - set(students.values())
    ledger.notices.add_any(f"Not found in {path.name}, so left out", sorted(absent))


def _text(ledger: Ledger, grade: Grade, sheet: Worksheet, participant: Participant) -> str:
    """Empty if there is no grade to give."""
    student, name = grade.student.id, grade.problem_set.name
    if grade.excused:
        ledger.notices.add("Excused, which a worksheet cannot say; exclude in Moodle", student)
        return ""
    times = [it.time for it in ledger.book.attempts(grade.problem_set, student)]
    if not grade.total_is_set and None not in times and (newest := sheet.submitted(participant)):
        # The worksheet's times are to the minute.
        if all(newest.timestamp() > (it or 0) + 60 for it in times):
            mend = f"download the work again for `grade collect {name} ZIP --worksheet FILE`"
            ledger.notices.add(f"Moodle has newer work; no grade given ({mend})", student)
            return ""
    if (points := ledger.points(grade)) is None:
        return ""
    maximum = maximum_points(sheet.maximum, sheet.sheet.path)
    points = ledger.scaled(grade, points, maximum)
    if maximum and points > maximum:
        ledger.notices.add(
            "Moodle skips a grade above its maximum, so a bonus was cut off", student
        )
    text = f"{min(points, maximum or points):.2f}"
    return text.replace(".", ",") if "," in sheet.maximum else text


def _problem_set(ledger: Ledger, sheet: Worksheet) -> ProblemSet:
    numbers = {it.number: it for it in sheet.participants}

    def is_theirs(problem_set: ProblemSet) -> bool:
        senders = senders_in(ledger.book, "moodle", problem_set).items()
        return any(numbers[id].goes_by(name) for id, (_, name) in senders if id in numbers)

    sets = list(filter(is_theirs, ledger.begun)) or ledger.begun
    if len(sets) > 1:
        raise UserError("A worksheet is for one problem set. Say which with --set.")
    return sets[0]


def _students(book: Gradebook, problem_set: ProblemSet, sheet: Worksheet) -> dict[str, str]:
    """By participant number."""
    owners, submitters = senders_in(book, "moodle", problem_set), set(book.submitters(problem_set))
    matcher = Matcher(it for it in book.the_class() if it.enrolled or it.id in submitters)
    found = {}
    for it in sheet.participants:
        if (owner := owners.get(it.number)) and it.goes_by(owner[1]):
            found[it.number] = owner[0]
    taken = set(found.values())
    for it in sheet.participants:
        student = matcher.match(f"{it.clues.get('name')}_{it.number}", it.clues)
        if student and student not in taken:
            found.setdefault(it.number, student)
    return found


def feedback(parcel: Parcel) -> Iterator[tuple[str, bytes]]:
    """Moodle takes each new file in a folder that is named as in its download."""
    for reply_to, grade in parcel.replies(UPLOAD):
        yield f"{reply_to[0]}/{parcel.problem_set.name}-feedback.html", parcel.page(grade).encode()


_DOWNLOAD = Lms("Moodle", UPLOAD, _MARK, _handins, has_folders=True, takes_worksheet=True)
SERVICE = Service(_DOWNLOAD, roster, rows, feedback)
