"""What the marking page asks for, and what it gets."""

from typing import Any

from flask import Blueprint, abort, redirect, request, url_for
from flask.typing import ResponseReturnValue

from grader.course.stubs import written_questions
from grader.gradebook import Answer, MarkConflict
from grader.reports.marking.desk import Desk, Pile
from grader.reports.pages import policy, render
from grader.text import one_line, printable

MAX_COMMENT = 10_000
_NOTHING = type(None)


def _field(name: str, *kinds: type) -> Any:
    body = request.get_json()
    value = body.get(name) if isinstance(body, dict) else None
    if type(value) not in kinds:
        abort(400, f"`{name}` is missing, or of the wrong kind.")
    if isinstance(value, str) and len(value) > MAX_COMMENT:
        abort(400, f"A comment holds up to {MAX_COMMENT:,} characters. Shorten it.")
    return printable(value) if isinstance(value, str) else value


def _link(view: str, **values: Any) -> str:
    """Names stay shown from page to page, once asked for."""
    return url_for(f".{view}", **{"names": request.args.get("names"), **values})


def _page(name: str, **values: object) -> ResponseReturnValue:
    headers = {"Content-Security-Policy": f"{policy(name)}; frame-ancestors 'none'"}
    return render(name, link=_link, **values), headers


def _holds(answer: Answer, items: list[int], points: float | None, comment: str) -> bool:
    mark = None if answer.outdated else answer.mark
    return bool(mark and (list(mark.items), mark.points, mark.comment) == (items, points, comment))


class _Views:
    def __init__(self, desk: Desk) -> None:
        self._desk, self._book, self._set = desk, desk.book, desk.problem_set
        self._written = written_questions(desk.book.course, desk.problem_set)

    def _pile(self, question: str) -> Pile:
        return self._desk.piles.get(question) or abort(404, "There is no such question.")

    def _student(self, question: str, ticket: str) -> str:
        students = self._pile(question).students
        return students.get(ticket) or abort(404, "This answer is no longer in the gradebook.")

    def home(self) -> ResponseReturnValue:
        return _page("questions", problem_set=self._set, piles=self._desk.piles)

    def go(self, question: str) -> ResponseReturnValue:
        """To the answer with a given number, or else to the next that waits."""
        pile, number = self._pile(question), request.args.get("number", type=int)
        if number is not None and pile.order:
            ticket: str | None = pile.order[min(max(number, 1), len(pile.order)) - 1]
        else:
            ticket = pile.next_waiting(request.args.get("after", ""))
        return redirect(
            _link("show", question=question, ticket=ticket) if ticket else _link("home")
        )

    def show(self, question: str, ticket: str) -> ResponseReturnValue:
        student = self._student(question, ticket)
        self._desk.review(student)
        grade = self._book.grade(self._set, student, request.args.get("attempt", type=int))
        answer = grade.answers[question]
        rivals = [
            attempt
            for attempt in self._book.contenders(self._set, student)
            if self._book.grade(self._set, student, attempt.id).answers[question].text
            != answer.text
        ]
        return _page(
            "answer",
            grade=grade,
            answer=answer,
            rivals=rivals,
            question=question,
            ticket=ticket,
            pile=self._pile(question),
            written=self._written[question],
            comments=self._book.comments(self._set, question),
            names="names" in request.args,
            max_comment=MAX_COMMENT,
        )

    def save(self, question: str, ticket: str) -> ResponseReturnValue:
        """The reply is sent only once the mark is on the disk."""
        student, attempt = self._student(question, ticket), _field("attempt", int)
        items, seen = _field("items", list), _field("version", str)
        points, comment = _field("points", int, float, _NOTHING), _field("comment", str)
        if any(type(item) is not int for item in items):
            abort(400, "`items` are places in the rubric.")
        try:
            answer = self._book.save_mark(
                self._set, student, question, items, points, comment, seen=seen, held=attempt
            )
        except MarkConflict:
            grade = self._book.grade(self._set, student, attempt)
            answer = grade.answers[question]
            # If it holds already, this is a second try after a reply was lost.
            if not _holds(answer, items, points, comment):
                replaced = not grade.attempt or grade.attempt.id != attempt
                return _conflict(answer, replaced), 409
        self._desk.review(student)
        pile = self._pile(question)
        return {"version": answer.version, "points": answer.points, "done": pile.done}

    def comments(self, question: str) -> ResponseReturnValue:
        self._pile(question)
        change = self._book.add_comment if request.method == "POST" else self._book.remove_comment
        if text := _field("text", str).strip():
            change(self._set, question, text)
        return self._book.comments(self._set, question)


def _conflict(answer: Answer, replaced: bool) -> dict[str, str | None]:
    """With a version, the marker may choose to save over the other mark."""
    if replaced or answer.mark is None or answer.outdated:
        return {"message": "The answer has changed since this page was loaded.", "version": None}
    said = f" Their comment: {one_line(answer.mark.comment)}" if answer.mark.comment else ""
    message = f"{answer.mark.marker} has just marked this answer, and gave {answer.points}.{said}"
    return {"message": message, "version": answer.version}


def views(desk: Desk) -> Blueprint:
    routes, handlers = Blueprint("marking", __name__), _Views(desk)
    routes.get("/")(handlers.home)
    routes.get("/<question>/go")(handlers.go)
    routes.route("/<question>/comments", methods=["POST", "DELETE"])(handlers.comments)
    routes.get("/<question>/answers/<ticket>")(handlers.show)
    routes.post("/<question>/answers/<ticket>")(handlers.save)
    return routes
