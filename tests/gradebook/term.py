"""A tiny synthetic course, and a term that is run on it."""

import csv
import io
import sqlite3
import zipfile
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

from click.testing import CliRunner
from support import json_lines, write_files

from grader.cli.main import main
from grader.course import load_course
from grader.gradebook import Gradebook, Handin
from grader.gradebook.autograde import Autograder
from grader.gradebook.collect import collecting
from grader.gradebook.database import FILE
from grader.gradebook.marking import save_mark
from grader.intake import Files
from grader.results import ExerciseResult, Outcome, Result

DUE = datetime(2020, 3, 1, 17, tzinfo=UTC)
DAY = timedelta(days=1)
FORMAT_1 = Path(__file__).with_name("format1.sql")
RELEASED_TOTALS = {"ada": "15", "bo": "4.95", "cy": "8.1", "di": "EX", "ed": ""}
"""What the version that wrote `FORMAT_1` exported from it."""

COURSE = {
    "course.toml": """
        format = 1
        name = "Arithmetic"
        seed = "a synthetic course's seed"
        timezone = "UTC"

        [late]
        percent_per_day = 10

        [sets.hw1]
        modules = ["sums.py"]
        given = ["given.py"]
        due = 2020-03-01T17:00:00

        [sets.hw1.exercises.double]
        points = 4
        hints = ["Add."]

        [sets.hw1.exercises.square]
        points = 6

        [sets.hw1.written.why]
        rubric = [{ points = 2, text = "Base." }, { points = 3, text = "Step." }]

        [sets.hw2]
        modules = ["halves.py"]

        [sets.hw2.exercises.halve]
        points = 5
    """,
    "exercises/given.py": "ONE = 1\n",
    "exercises/sums.py": """
        def double(x):
            raise NotImplementedError

        def square(x):
            raise NotImplementedError
    """,
    "exercises/halves.py": "def halve(x):\n    raise NotImplementedError\n",
    "exercises/hw1_written.md": "## why\n\nProve it.\n\nYOUR ANSWER HERE\n",
    "solutions/sums.py": "def double(x):\n    return 2 * x\n\ndef square(x):\n    return x * x\n",
    "solutions/halves.py": "def halve(x):\n    return x / 2\n",
    "grader/suites/shared.py": "CASE = 3\n",
    "grader/suites/hw1/test_sums.py": """
        from shared import CASE

        from grader.checks import exercise, expect

        @exercise("double")
        def test_double(student):
            expect(student.double(5), 10)

        @exercise("square")
        def test_square(student):
            expect(student.square(CASE), CASE**2)
    """,
    "grader/suites/hw1/mistakes.py": '''
        def square__doubles(x):
            """That doubles."""
            return x + x
    ''',
    "grader/suites/hw2/test_halves.py": """
        from grader.checks import exercise, expect

        @exercise("halve")
        def test_halve(student):
            expect(student.halve(3), 1.5)
    """,
}

RIGHT = COURSE["solutions/sums.py"]
HALF = RIGHT.replace("x * x", "x + x")
"""Earns 4 of 10."""


def work(code=RIGHT, proof=None):
    files = {"sums.py": code.encode()}
    return files | ({"hw1_written.md": f"## why\n\n{proof}\n".encode()} if proof else {})


def by_text(job, submissions, jobs, double="2 * x"):
    """Stands in for the judge, where grading itself is not under test."""
    for key, submission in submissions:
        code = submission.sources.get("sums.py", "")
        marks = [("double", 4, double in code), ("square", 6, "x * x" in code)]
        exercises = tuple(
            ExerciseResult(name, points * right, points, Outcome.PASSED if right else Outcome.WRONG)
            for name, points, right in marks
        )
        yield key, Result(job.problem_set.name, exercises)


def zipped(path, files):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


def table(text):
    return list(csv.DictReader(io.StringIO(text)))


def as_released(state):
    state.mkdir()
    with closing(sqlite3.connect(state / FILE)) as db:
        db.executescript(FORMAT_1.read_text())
    return state / FILE


class Term:
    def __init__(self, folder):
        self.folder, self.state = folder, folder / "state"
        self.root = write_files(folder / "course", COURSE)
        self.options = ["--course", str(self.root), "--state", str(self.state)]

    def run(self, *arguments, code=0):
        done = CliRunner().invoke(
            main, [*self.options, *map(str, arguments)], catch_exceptions=False
        )
        assert done.exit_code == code, done.output
        return done

    def refusal(self, *arguments):
        return self.run(*arguments, code=1).stderr

    def records(self, *arguments, code=0):
        lines = json_lines(self.run("autograde", "hw1", "--json", *arguments, code=code))
        assert len({line["student"] for line in lines}) == len(lines)
        return {line["student"]: line for line in lines}

    def write(self, name, files):
        return write_files(self.folder / name, files)

    def file(self, name, content):
        (self.folder / name).write_bytes(
            content if isinstance(content, bytes) else content.encode()
        )
        return self.folder / name

    def roster(self, text, *options):
        return self.run("roster", self.file("roster.csv", text), *options)

    def edit(self, old, new, name="course.toml"):
        text = (self.root / name).read_text()
        assert old in text
        (self.root / name).write_text(text.replace(old, new))

    @property
    def hw1(self):
        return load_course(self.root).sets["hw1"]

    def book(self):
        return Gradebook(load_course(self.root), self.state)

    def hand_in(self, student, code=RIGHT, proof=None, time=DUE, trusted=True, **facts):
        with self.book() as book:
            handin = Handin(student, Files(work(code, proof)), time, trusted, **facts)
            (taken,) = collecting(book, self.hw1, [handin])
        return taken

    def autograde(self, **options):
        with self.book() as book:
            run = Autograder(book, self.hw1, **options)
            run.grade(engine=by_text)
        return run.graded

    def grade(self, student):
        """After bringing results up to date."""
        self.autograde()
        with self.book() as book:
            return book.grade(self.hw1, student)

    def mark(self, student, *items, **rest):
        with self.book() as book:
            return save_mark(book, self.hw1, student, "why", items, **rest)

    def submitters(self):
        with self.book() as book:
            return book.submitters(self.hw1)

    def collect(self, files, *options, name="hw1"):
        """From a zip that holds `files`."""
        return self.run("collect", name, zipped(self.folder / "download.zip", files), *options)

    def exported(self, *options):
        """After bringing results up to date."""
        self.autograde()
        return self.totals(*options)

    def said(self, *options):
        """What the export tells staff, on one line."""
        return " ".join(self.run("export", *options).stderr.split())

    def totals(self, *options):
        return {row["student_id"]: row["hw1"] for row in table(self.run("export", *options).stdout)}
