"""Real crashes, a disk that takes no more, and two runs at once."""

import random
import resource
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress

import pytest
from gradebook.term import HALF, RIGHT
from support import json_lines

from grader.errors import UserError
from grader.gradebook.autograde import Autograder

MARKER = """
import sys, time
from pathlib import Path
from grader.course import load_course
from grader.gradebook import Gradebook
from grader.gradebook.marking import save_mark
course = load_course(Path(sys.argv[1]))
with Gradebook(course, Path(sys.argv[2])) as book:
    for turn in range(10**6):
        save_mark(book, course.sets["hw1"], "ada", "why", comment=f"{sys.argv[3]} {turn}")
        print(sys.argv[3], turn, flush=True)
        time.sleep(0.002)  # SQLite is not fair: a writer that never pauses starves the other.
"""


def class_of(term, size):
    codes = {f"s{n:04}": f"{HALF if n % 2 else RIGHT}# {n}\n" for n in range(size)}
    folder = term.write("class", {f"{name}.py": code for name, code in codes.items()})
    return folder, {name: 10 if "x * x" in code else 4 for name, code in codes.items()}


def start(term, *arguments, **options):
    command = [sys.executable, "-P", "-m", "grader", *term.options, *map(str, arguments)]
    return subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options
    )


def query(term, statement):
    with closing(sqlite3.connect(f"file:{term.state}/gradebook.sqlite?mode=rw", uri=True)) as db:
        return db.execute(statement).fetchone()[0]


def rows(term, name):
    with suppress(sqlite3.OperationalError):
        return query(term, f"SELECT count(*) FROM {name}")
    return 0


def assert_whole(term, **counts):
    assert query(term, "PRAGMA integrity_check") == "ok"
    assert {name: rows(term, name) for name in counts} == counts


def kill_while_writing(term, arguments, name, pause):
    """`kill -9`, a little after the table has grown. Returns its size then."""
    before = rows(term, name)
    with start(term, *arguments) as process:
        while rows(term, name) == before and process.poll() is None:
            time.sleep(0.002)
        seen = rows(term, name)
        time.sleep(pause)
        process.kill()
    assert rows(term, name) >= seen
    return rows(term, name)


def test_collect_is_killed_again_and_again(term):
    folder, expected = class_of(term, 1500)
    chance, command = random.Random(1), ("collect", "hw1", folder)
    sizes = [
        kill_while_writing(term, command, "attempts", chance.uniform(0, 0.02)) for _ in range(5)
    ]
    assert 0 < sizes[0] < len(expected)
    term.run(*command)
    assert_whole(term, attempts=1500, files=1500, blobs=1500, students=1500)


def test_autograde_is_killed_and_a_rerun_grades_only_the_rest(term):
    folder, expected = class_of(term, 250)
    chance, command = random.Random(2), ("autograde", "hw1", folder, "--jobs", 1)
    sizes = [kill_while_writing(term, command, "results", chance.uniform(0, 0.1)) for _ in range(2)]
    assert 0 < sizes[0] < len(expected)
    left = len(expected) - sizes[-1]
    assert (f"; {left} submission" if left else "nothing had changed") in term.run(*command).stdout
    assert {name: record["score"] for name, record in term.records().items()} == expected
    assert_whole(term, attempts=250, results=250)


def test_two_markers_are_killed_and_no_saved_mark_is_lost(term):
    term.hand_in("ada", proof="Proof.")
    command = [sys.executable, "-c", MARKER, term.root, term.state]
    markers = [
        subprocess.Popen([*command, name], stdout=subprocess.PIPE, text=True) for name in "ab"
    ]
    try:
        saved = [marker.stdout.readline().strip() for marker in markers for _ in range(5)]
    finally:
        for marker in markers:
            marker.kill()
    saved += [line for marker in markers for line in marker.communicate()[0].split("\n")[:-1]]
    with term.book() as book:
        comments = [mark.comment for mark in book.marks(term.hw1, "ada")]
    assert set(saved) <= set(comments)
    assert len(set(comments)) == len(comments) <= len(saved) + 2


def test_two_first_runs_at_once(term):
    folder, expected = class_of(term, 30)
    runs = [start(term, "autograde", "hw1", folder, "--json", "--jobs", 1) for _ in range(2)]
    for run in runs:
        done = subprocess.CompletedProcess([], 0, *run.communicate())
        assert run.returncode == 0, done.stderr
        assert {record["student"]: record["score"] for record in json_lines(done)} == expected
    assert_whole(term, attempts=30, results=30)


@pytest.mark.parametrize("room", [0, 40_000, 300_000])
def test_collect_when_the_disk_takes_no_more(term, room):
    folder, _ = class_of(term, 600)

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    run = start(term, "collect", "hw1", folder, preexec_fn=limit)
    said = run.communicate()[1]
    assert run.returncode == 1 and said.startswith("Error: "), said
    assert (rows(term, "attempts") > 0) == (room > 100_000)
    term.run("collect", "hw1", folder)
    assert_whole(term, attempts=600, files=600)


def test_autograde_when_the_disk_is_full(term):
    folder, expected = class_of(term, 30)
    term.run("collect", "hw1", folder)
    with term.book() as book, pytest.raises(UserError, match="disk is full.*stored before is safe"):
        book.db.run(f"PRAGMA max_page_count = {book.db.value('PRAGMA page_count')}")
        Autograder(book, term.hw1).grade()
    assert {name: record["score"] for name, record in term.records().items()} == expected
    assert_whole(term, attempts=30, results=30)
