"""A small term to make pages of. Its results are written here, so that no code is run."""

import os
import re
import subprocess
import sys
import threading
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from html.parser import HTMLParser

import stats_course
from support import grade
from werkzeug.serving import make_server

from grader.gradebook import Gradebook, Handin, Student
from grader.gradebook.collect import collecting
from grader.gradebook.marking import KeptComments, save_mark
from grader.gradebook.people import enrol
from grader.intake import Files
from grader.reports.marking.queue import MarkingQueue
from grader.reports.marking.server import create_app
from grader.results import CheckResult, ExerciseResult, Outcome, Result

DUE = datetime(2020, 3, 1, 17, tzinfo=UTC)
MARKUP = "<script>window.ran=1</script><img src=x onerror='window.ran=1'>\x1b[2J=1+1{{7*7}}"
AS_TEXT = MARKUP.replace("\x1b", "\\x1b")
OWN_WAY = """
total, count = 0.0, 0
for x in xs:
    if x is None or x != x:
        continue
    count += 1
    total += (x - total) / count
assert count > 0 and abs(total) < 1e300
return round(total * 1e12) / 1e12
"""
FILES = stats_course.FILES | {
    "course.toml": stats_course.FILES["course.toml"]
    + """
        due = 2020-03-01T17:00:00
        written.why.rubric = [{ points = 1, text = "Sums." }, { points = 3, text = "Divides." }]
        """,
    "solutions/one_written.md": """
        ## why

        Show that centred values sum to $0$.

        ### BEGIN SOLUTION
        The model proof: $\\sum_i (x_i - \\bar x) = 0$.
        ### END SOLUTION
        """,
}


class Term:
    def __init__(self, course, state):
        self.course, self.set, self.state = course, course.sets["one"], state
        self.book = Gradebook(course, state)
        self.options = ["--course", course.root, "--state", state]

    def enrol(self, **names):
        enrol(self.book, [Student(id, name, True, {}) for id, name in names.items()])

    def hand_in(
        self, student, proof="", days_late=0, graded=True, code=None, remarks=(), beside=(), **wrong
    ):
        """`wrong` gives, for each exercise that fails, the fields of its result."""
        files = {
            "stats.py": f"{code or stats_course.module()}# {student}\n".encode(),
            "one_written.md": f"## why\n\n{proof}\n".encode(),
        } | dict(beside)
        handin = Handin(student, Files(files, (), None), DUE + timedelta(days_late), trusted=True)
        attempt = next(collecting(self.book, self.set, [handin])).attempt
        exercises = tuple(
            ExerciseResult(name, 0, it.points, **{"outcome": Outcome.WRONG} | wrong[name])
            if name in wrong
            else ExerciseResult(
                name, it.points, it.points, Outcome.PASSED, checks=(CheckResult("It holds.", True),)
            )
            for name, it in self.set.exercises.items()
        )
        if graded:
            result = Result("one", exercises, **dict(remarks))
            self.book.results.store(attempt, self.book.submission(attempt).written, result, True)
        return attempt

    def grade(self, student):
        return self.book.grade(self.set, student)

    def answer(self, student):
        return self.grade(student).answers["why"]

    def mark(self, student, *given, **named):
        return save_mark(self.book, self.set, student, "why", *given, **named)

    def team_up(self, folder, *students):
        (folder / "teams.csv").write_text("id,team\n" + "".join(f"{it},Red\n" for it in students))
        grade(*self.options, "teams", "one", folder / "teams.csv")

    @property
    def kept(self):
        return KeptComments(self.book, self.set, "why")

    def edit_rubric(self, rubric):
        """In course.toml, as staff would. The term must have its own copy of the course."""
        path = self.course.root / "course.toml"
        path.write_text(path.read_text().partition("written.why")[0] + f"written.why = {rubric}")

    @contextmanager
    def serving(self):
        """What `grade mark` serves, from a thread of this process. Yields its address."""
        with Gradebook(self.course, self.state) as book:
            app = create_app(MarkingQueue(book, self.set), "token")
            server = make_server("127.0.0.1", 0, app, threaded=True)
            threading.Thread(target=server.serve_forever, args=[0.02]).start()
            try:
                yield f"http://127.0.0.1:{server.port}/token/"
            finally:
                server.shutdown()

    @contextmanager
    def marking(self, env=()):
        """The real command. Yields its process and its address."""
        command = [sys.executable, "-m", "grader", *self.options, "mark", "one"]
        with subprocess.Popen(
            command, stdout=subprocess.PIPE, text=True, env=os.environ | dict(env)
        ) as process:
            try:
                yield process, process.stdout.readline().split()[1]
            finally:
                process.kill()


class Page(HTMLParser):
    """The tags, attributes and visible text of some HTML."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self._texts = [], [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes

    def handle_data(self, data):
        if self.lasttag not in ("style", "script"):
            self._texts.append(data)

    @property
    def text(self):
        return re.sub(r"\s+", " ", " ".join(self._texts))

    def value(self, attribute):
        return dict(self.attributes)[attribute]
