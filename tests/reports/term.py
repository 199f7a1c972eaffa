"""A small term to make pages of. Its results are written here, so that no code is run."""

import re
import subprocess
import sys
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from html.parser import HTMLParser

import stats_course

from grader.gradebook import Gradebook, Handin, Student
from grader.gradebook.collect import collecting
from grader.gradebook.people import enrol
from grader.intake import Files
from grader.results import CheckResult, ExerciseResult, Outcome, Result

DUE = datetime(2020, 3, 1, 17, tzinfo=UTC)
MARKUP = "<script>window.ran=1</script><img src=x onerror='window.ran=1'>\x1b[2J=1+1{{7*7}}"
AS_TEXT = MARKUP.replace("\x1b", "\\x1b")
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

    def hand_in(self, student, proof="", days_late=0, graded=True, code=None, remarks=(), **wrong):
        """`wrong` gives, for each exercise that fails, the fields of its result."""
        files = {
            "stats.py": f"{code or stats_course.module()}# {student}\n".encode(),
            "one_written.md": f"## why\n\n{proof}\n".encode(),
        }
        handin = Handin(student, Files(files, (), None), DUE + timedelta(days_late), trusted=True)
        attempt = next(collecting(self.book, self.set, [handin])).attempt
        exercises = tuple(
            ExerciseResult(name, 0, it.points, Outcome.WRONG, **wrong[name])
            if name in wrong
            else ExerciseResult(
                name, it.points, it.points, Outcome.PASSED, checks=(CheckResult("It holds.", True),)
            )
            for name, it in self.set.exercises.items()
        )
        if graded:
            result = Result("one", exercises, **dict(remarks))
            self.book.store_result(attempt, self.book.submission(attempt).written, result, True)
        return attempt

    def grade(self, student):
        return self.book.grade(self.set, student)

    def answer(self, student):
        return self.grade(student).answers["why"]

    @contextmanager
    def marking(self):
        """The real command. Yields its process and its address."""
        command = [sys.executable, "-m", "grader", *self.options, "mark", "one"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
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
