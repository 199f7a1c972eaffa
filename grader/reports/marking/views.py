"""What the marking pages ask for, and what they get."""

import re
import secrets
from functools import partial
from io import BytesIO
from itertools import pairwise
from typing import Any
from urllib.parse import quote, unquote

from flask import Blueprint, Response, abort, g, redirect, request, send_file, url_for
from flask.typing import ResponseReturnValue

from grader.gradebook import Answer, Grade, Mark, MarkConflict
from grader.gradebook.marking import KeptComments, confirm_marks, save_mark
from grader.gradebook.marks import Doubt
from grader.gradebook.times import show_time
from grader.intake.answers import without_file_names
from grader.reports.markdown import OTHER, PDF, AnswerFiles, markdown, media_type
from grader.reports.marking.queue import MarkingQueue, Pile, Presence, QueuedAnswer, Sieve
from grader.reports.pages import assets, attached, render
from grader.text import one_line, printable

MAX_COMMENT, MAX_NAME = 10_000, 60
_LISTED = 200
_NOTHING = type(None)
# Two browsers are two markers, even under one name. The cookie is no secret, and admits nobody.
_COOKIE, _A_YEAR = "grade-marker", 365 * 24 * 3600
_SIGNATURE = re.compile(r"([0-9a-f]{16})\.(.+)")


def routes(queue: MarkingQueue) -> Blueprint:
    paths, views = Blueprint("marking", __name__), _Views(queue)
    paths.before_request(views.identify)
    paths.get("/")(views.home)
    paths.route("/name", methods=["GET", "POST"])(views.name)
    paths.post("/preview")(views.preview)
    paths.get("/<question>/go")(views.go)
    paths.get("/<question>/answers")(views.answers)
    paths.post("/<question>/confirm")(views.confirm)
    paths.get("/<question>/comments")(views.comments)
    paths.post("/<question>/comments")(views.change_comment)
    paths.post("/<question>/keep")(views.keep)
    paths.get("/<question>/answers/<ticket>")(views.show)
    paths.post("/<question>/answers/<ticket>")(views.save)
    paths.post("/<question>/answers/<ticket>/here")(views.here)
    paths.get("/<question>/answers/<ticket>/files/<int:number>")(views.file)
    return paths


class _Views:
    def __init__(self, queue: MarkingQueue) -> None:
        self._queue, self._presence = queue, Presence(queue.book.state)
        for written in queue.written.values():  # So that the first page is as quick as the rest.
            markdown(written.prompt), markdown(written.answer)

    def _page(self, name: str, **values: object) -> Response:
        policy = f"{assets(name, served=True)['policy']}; frame-ancestors 'none'"
        common = {"problem_set": self._queue.problem_set, "names": "names" in request.args}
        page = render(name, served=True, link=_link, marker=g.marker, **common, **values)
        return Response(page, headers={"Content-Security-Policy": policy})

    def _pile(self, question: str) -> Pile:
        return self._queue.piles.get(question) or abort(404, "There is no such question.")

    def _queued(self, question: str, ticket: str) -> QueuedAnswer:
        answers = self._pile(question).answers
        return answers.get(ticket) or abort(404, "This answer is no longer in the gradebook.")

    def _grade(self, student: str, attempt: int | None) -> Grade:
        return self._queue.book.grade(self._queue.problem_set, student, attempt)

    def _kept(self, question: str) -> KeptComments:
        self._pile(question)
        return KeptComments(self._queue.book, self._queue.problem_set, question)

    def identify(self) -> ResponseReturnValue | None:
        """Before each request: nothing is marked under no name."""
        signed = _SIGNATURE.fullmatch(request.cookies.get(_COOKIE, ""))
        g.browser = signed[1] if signed else secrets.token_hex(8)
        g.marker = one_line(unquote(signed[2]))[:MAX_NAME] if signed else ""
        if g.marker or request.endpoint == "marking.name":
            return None
        if request.method != "GET":
            abort(400, "This browser has forgotten your name. Reload the page: your draft is kept.")
        return self.name()

    def name(self) -> ResponseReturnValue:
        if not (name := one_line(request.form.get("name", ""))[:MAX_NAME]):
            return self._page("name", max_name=MAX_NAME)
        reply = redirect(_link("home"), 303)
        signature = f"{g.browser}.{quote(name, safe='')}"
        reply.set_cookie(_COOKIE, signature, _A_YEAR, httponly=True, samesite="Lax")
        return reply

    def home(self) -> ResponseReturnValue:
        self._presence.note(g.browser, "", g.marker)
        return self._page("questions", piles=self._queue.piles, others=self._others())

    def _others(self) -> dict[str, str]:
        return self._presence.others(g.browser)

    def go(self, question: str) -> ResponseReturnValue:
        """To the answer with a given number, or else to the next that waits and nobody has open."""
        pile, number = self._pile(question), request.args.get("number", type=int)
        if number is not None and pile.order:
            ticket: str | None = pile.order[min(max(number, 1), len(pile.order)) - 1]
        else:
            # Each name has its own start, which keeps apart even markers who share no disk.
            after = request.args.get("after") or self._queue.ticket(question, f"/{g.marker}")
            while ticket := pile.next_waiting(after, self._others()):
                self._queue.review(pile.answers[ticket].student)  # A sync may have marked it.
                if ticket in pile.waiting:
                    break
        if not ticket:
            return redirect(_link("home"))
        self._presence.note(g.browser, ticket, g.marker)
        return redirect(_link("show", question=question, ticket=ticket))

    def answers(self, question: str) -> ResponseReturnValue:
        pile, sieve = self._pile(question), _sieve()
        marks = (it.answer.mark for it in pile.answers.values())
        tickets = pile.sifted(sieve)
        return self._page(
            "answers",
            question=question,
            pile=pile,
            sieve=sieve,
            found=len(tickets),
            blind=without_file_names,
            tickets=tickets if "all" in request.args else tickets[:_LISTED],
            comments=self._kept(question).all(),
            markers=sorted({mark.marker for mark in marks if mark}),
            confirmable=sum(it.answer.doubt is Doubt.NEW_RUBRIC for it in pile.changed),
            rubric_version=self._rubric_version(question),
        )

    def _rubric_version(self, question: str) -> str:
        return self._queue.ticket(question, repr(self._queue.problem_set.written[question]))

    def confirm(self, question: str) -> ResponseReturnValue:
        students = [it.student for it in self._pile(question).changed]
        if request.form.get("rubric") != self._rubric_version(question):
            abort(409, "The rubric has changed again. Go back, reload the list, and look at it.")
        confirm_marks(self._queue.book, self._queue.problem_set, question, students, g.marker)
        for student in students:
            self._queue.review(student)
        return redirect(_link("answers", question=question, show="changed"), 303)

    def show(self, question: str, ticket: str) -> ResponseReturnValue:
        book, pile, sieve = self._queue.book, self._pile(question), _sieve()
        self._queue.review(self._queued(question, ticket).student)
        queued = self._queued(question, ticket)
        grade = self._grade(queued.student, request.args.get("attempt", type=int))
        answer, listed = grade.answers[question], pile.sifted(sieve)
        rivals = [
            attempt
            for attempt in book.contenders(self._queue.problem_set, queued.student)
            if self._grade(queued.student, attempt.id).answers[question].text != answer.text
        ]
        targets, steps = attached(book, grade), _steps(answer)
        numbers = {_disguised(target): number for number, target in enumerate(targets)}
        files = {_disguised(target): content for target, content in targets.items()}
        here = {
            "question": question,
            "ticket": ticket,
            "attempt": grade.attempt and grade.attempt.id,
        }
        self._presence.note(g.browser, ticket, g.marker)
        page = self._page(
            "answer",
            **here,
            grade=grade,
            answer=answer,
            text=_disguised(answer.text),
            authors=queued.authors,
            files=AnswerFiles(files, lambda it: _link("file", **here, number=numbers[it])),
            rivals=rivals,
            pile=pile,
            sieve=sieve,
            before=max((it for it in listed if it < ticket), default=None),
            after=next((it for it in listed if it > ticket), None),
            written=self._queue.written[question],
            comments=self._kept(question).all(),
            steps=steps,
            states=[_state(it) for it in (None, *(steps or filter(None, [answer.latest])))],
            company=self._others().get(ticket),
            when=partial(show_time, course=book.course),
            max_comment=MAX_COMMENT,
        )
        if coming := pile.next_waiting(ticket, self._others()):
            # Typesetting is most of a page's cost, and can be done while the marker reads this one.
            page.call_on_close(partial(markdown, pile.answers[coming].answer.text))
        return page

    def file(self, question: str, ticket: str, number: int) -> Response:
        """By number, as a file's name may give its author away."""
        student = self._queued(question, ticket).student
        grade = self._grade(student, request.args.get("attempt", type=int))
        files = attached(self._queue.book, grade)
        if number >= len(files):
            abort(404, "This answer has no such file.")
        target, content = [*files.items()][number]
        kind, name = media_type(content), one_line(_disguised(target).rpartition("/")[2])
        reply = send_file(BytesIO(content), kind, kind == OTHER, name if kind == OTHER else None)
        # An SVG picture may hold a script. A browser's own PDF viewer does not run in a sandbox.
        rules = "default-src 'none'; style-src 'unsafe-inline'; img-src 'self' data:; sandbox"
        reply.headers["Content-Security-Policy"] = (
            "frame-ancestors 'self'" if kind == PDF else rules
        )
        return reply

    def here(self, question: str, ticket: str) -> ResponseReturnValue:
        """An open page reports now and then, and learns who else has it open."""
        self._queued(question, ticket)
        self._presence.note(g.browser, ticket, g.marker)
        return {"company": self._others().get(ticket)}

    def save(self, question: str, ticket: str) -> ResponseReturnValue:
        """The reply is sent only once the mark is on the disk."""
        student, attempt = self._queued(question, ticket).student, _field("attempt", int)
        seen, items = _field("version", str), _field("items", list, _NOTHING)
        points, comment = _field("points", int, float, _NOTHING), _field("comment", str)
        if any(type(item) is not int for item in items or ()):
            abort(400, "`items` are places in the rubric.")
        given = {"items": items, "points": points, "comment": comment}
        which = self._queue.book, self._queue.problem_set, student, question
        try:
            answer = save_mark(*which, **given, marker=g.marker, seen=seen, held=attempt)
        except MarkConflict:
            grade = self._grade(student, attempt)
            answer, last = grade.answers[question], grade.answers[question].latest
            conflict = _conflict(answer, seen, not grade.attempt or grade.attempt.id != attempt)
            # After a reply was lost, the mark that is in the way may be this very one.
            ours = _field("again", bool, _NOTHING) and last and last.marker == g.marker
            if not (ours and conflict["version"] and _state(last) == given):
                return conflict, 409
        self._queue.review(student)
        points = answer.points if answer.mark or not answer.text else None
        return {"version": answer.version, "points": points, "done": self._pile(question).done}

    def preview(self) -> ResponseReturnValue:
        return {"html": markdown(_field("text", str), breaks=True)}

    def keep(self, question: str) -> ResponseReturnValue:
        kept = self._kept(question)
        if text := _field("text", str).strip():
            kept.add(text)
        return [*kept.all().items()]

    def comments(self, question: str) -> ResponseReturnValue:
        pile = self._pile(question)
        comments = [
            (text, removed, len(pile.sifted(Sieve(show=f"comment-{text}"))))
            for text, removed in self._kept(question).all().items()
        ]
        return self._page("comments", question=question, comments=comments, max_comment=MAX_COMMENT)

    def change_comment(self, question: str) -> ResponseReturnValue:
        kept, old = self._kept(question), request.form.get("old", "")
        new = one_line(request.form.get("text", ""))[:MAX_COMMENT]
        match request.form.get("do"):
            case "remove":
                kept.remove(old)
            case "restore":
                kept.add(old)
            case _ if new and new != old:
                kept.reword(old, new, g.marker)
                pile = self._pile(question)
                for ticket in pile.sifted(Sieve(show=f"comment-{old}")):
                    self._queue.review(pile.answers[ticket].student)
        return redirect(_link("comments", question=question), 303)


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
    given = {"names": request.args.get("names"), **values}
    return url_for(f".{view}", **{key: value for key, value in given.items() if value != ""})


def _disguised(text: str) -> str:
    return text if "names" in request.args else without_file_names(text)


def _sieve() -> Sieve:
    return Sieve(*(request.args.get(name, "").strip() for name in Sieve._fields))


def _state(mark: Mark | None) -> dict[str, Any]:
    """A mark, as the page's script holds it."""
    if not mark:
        return {"items": None, "points": None, "comment": ""}
    items = list(mark.items) if mark.given else None
    return {"items": items, "points": mark.points, "comment": mark.comment}


def _steps(answer: Answer) -> list[Mark]:
    """Its history, without the saves that were made while a comment was being typed."""
    marks = [mark.under(answer.question) for mark in answer.history]
    keys = [(it.marker, it.items, it.points, it.given) for it in marks]
    pairs = zip(marks, pairwise([*keys, None]), strict=True)
    return [mark for mark, (key, following) in pairs if key != following]


def _conflict(answer: Answer, seen: str, replaced: bool) -> dict[str, str | None]:
    """With a version, the marker may choose to save over the other mark."""
    other = answer.latest
    if replaced or not other or seen.partition("-")[2] != answer.version.partition("-")[2]:
        message = "The answer or the rubric has changed since this page was loaded."
        return {"message": message, "version": None}
    did = "left this answer unmarked"
    if other.given:
        did = f"marked this answer, and gave {other.worth(answer.question)}"
    said = f" Their comment: {one_line(other.comment)}" if other.comment else ""
    return {"message": f"{other.marker} has just {did}.{said}", "version": answer.version}
