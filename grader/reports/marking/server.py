"""Serve the marking page to the person who started it, and to nobody else."""

import hmac
import logging
import secrets
import threading
from collections.abc import Callable
from typing import Any

from flask import Flask, Response, abort, g, redirect, request, url_for
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException
from werkzeug.serving import make_server

from grader.course.stubs import written_questions
from grader.errors import UserError
from grader.gradebook import Answer, MarkConflict
from grader.reports.marking.queue import MarkingQueue, Pile
from grader.reports.pages import policy, render
from grader.text import one_line, printable

MAX_COMMENT = 10_000
_NOTHING = type(None)
_LOOPBACK = "127.0.0.1"
_MAX_REQUEST = 2**18
_HEADERS = {
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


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
    return url_for(view, **{"names": request.args.get("names"), **values})


def _page(name: str, **values: object) -> ResponseReturnValue:
    headers = {"Content-Security-Policy": f"{policy(name)}; frame-ancestors 'none'"}
    return render(name, link=_link, **values), headers


def _holds(answer: Answer, items: list[int], points: float | None, comment: str) -> bool:
    mark = None if answer.outdated else answer.mark
    return bool(mark and (list(mark.items), mark.points, mark.comment) == (items, points, comment))


class _Views:
    def __init__(self, queue: MarkingQueue) -> None:
        self._queue, self._book, self._set = queue, queue.book, queue.problem_set
        self._written = written_questions(queue.book.course, queue.problem_set)

    def _pile(self, question: str) -> Pile:
        return self._queue.piles.get(question) or abort(404, "There is no such question.")

    def _student(self, question: str, ticket: str) -> str:
        students = self._pile(question).students
        return students.get(ticket) or abort(404, "This answer is no longer in the gradebook.")

    def home(self) -> ResponseReturnValue:
        return _page("questions", problem_set=self._set, piles=self._queue.piles)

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
        self._queue.review(student)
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
        self._queue.review(student)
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


def _check_request(token: str) -> None:
    """The token is in the path, because a cookie would go to every port of this machine."""
    if request.host.partition(":")[0] not in (_LOOPBACK, "localhost"):
        abort(403, "This page answers only at 127.0.0.1 or localhost.")
    if not hmac.compare_digest(request.path.split("/")[1].encode(), token.encode()):
        abort(403, "Open the address that `grade mark` printed. It is new at each start.")
    header, own = request.headers.get, f"http://{request.host}"
    followed_link = request.method == "GET" and header("Sec-Fetch-Dest") == "document"
    foreign = header("Sec-Fetch-Site", "none") not in ("none", "same-origin")
    if header("Origin", own) != own or (foreign and not followed_link):
        abort(403, "Requests from other sites are refused.")


def create_app(queue: MarkingQueue, token: str) -> Flask:
    app = Flask(__name__, static_folder=None)
    app.config["MAX_CONTENT_LENGTH"] = _MAX_REQUEST
    views = _Views(queue)
    app.get(f"/{token}/")(views.home)
    app.get(f"/{token}/<question>/go")(views.go)
    app.route(f"/{token}/<question>/comments", methods=["POST", "DELETE"])(views.comments)
    app.get(f"/{token}/<question>/answers/<ticket>")(views.show)
    app.post(f"/{token}/<question>/answers/<ticket>")(views.save)
    one_at_a_time = threading.Lock()

    @app.before_request
    def admit() -> None:
        _check_request(token)
        request.get_data()  # Before the lock, so that a stalled upload holds nobody up.
        g.admitted = one_at_a_time.acquire()
        queue.catch_up()

    @app.teardown_request
    def release(_: BaseException | None) -> None:
        if g.pop("admitted", False):
            one_at_a_time.release()

    @app.after_request
    def protect(response: Response) -> Response:
        response.headers.update(_HEADERS)
        response.headers.setdefault("Content-Security-Policy", "default-src 'none'")
        return response

    @app.errorhandler(HTTPException)
    def refused(error: HTTPException) -> Response:
        return Response(error.description, error.code, mimetype="text/plain")

    @app.errorhandler(UserError)
    def failed(error: UserError) -> Response:
        return Response(str(error), 422, mimetype="text/plain")

    return app


def serve(queue: MarkingQueue, port: int, announce: Callable[[str], None]) -> None:
    """Until Ctrl-C. Port 0 is any free one."""
    token = secrets.token_urlsafe(24)
    logging.getLogger("werkzeug").setLevel(logging.ERROR)  # Its log of requests has the token.
    server = make_server(_LOOPBACK, port, create_app(queue, token), threaded=True)
    announce(f"http://{_LOOPBACK}:{server.port}/{token}/")
    server.serve_forever()
