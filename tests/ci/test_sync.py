"""The gradebook on its branch, shared by the workflow and by staff on their own machines."""

from contextlib import ExitStack
from dataclasses import replace
from datetime import UTC, datetime

import pytest
from ci.fake_github import COURSE, COURSE_TOKEN
from gradebook.term import RELEASED_TOTALS, Term, as_released
from support import from_contents, write_files
from support_student import git

from grader.course import load_course
from grader.errors import UserError
from grader.gradebook import Gradebook, Handin
from grader.gradebook.collect import collecting
from grader.gradebook.marking import KeptComments
from grader.gradebook.renames import rename
from grader.gradebook.terms import end_term
from grader.integrations.github import sync as syncing
from grader.integrations.github.client import GitHub

ON_TIME = datetime(2021, 2, 1, tzinfo=UTC)


class Machine:
    def __init__(self, book, hub):
        self.book, self.set = book, book.course.sets["one"]
        self.github = GitHub(hub.url, f"{hub.url}/api", COURSE_TOKEN)

    def sync(self):
        return syncing.sync(self.book.course, self.book.state, self.github)

    def collect(self, student, text="work", time=ON_TIME):
        files = from_contents({"stats.py": f"{student}'s {text}".encode()})
        handin = Handin(student, files, time, True, reference=text)
        return next(collecting(self.book, self.set, [handin])).attempt.id

    def attempts(self):
        return {
            student: [
                self.book.files(it).contents["stats.py"]
                for it in self.book.attempts(self.set, student)
            ]
            for student in self.book.submitters(self.set)
        }

    def dump(self):
        tables = self.book.db.run("SELECT name FROM sqlite_master WHERE type = 'table'")
        return {name: set(self.book.db.run(f"SELECT * FROM {name}")) for (name,) in tables}


@pytest.fixture
def machine(course, hub, tmp_path):
    hub.create(COURSE)
    git(course.root, "init", "-q")
    git(course.root, "remote", "add", "origin", f"{hub.url}/{COURSE}")
    with ExitStack() as stack:
        yield lambda name: Machine(stack.enter_context(Gradebook(course, tmp_path / name)), hub)


def test_a_gradebook_in_many_parts_comes_back_whole(machine, monkeypatch, hub):
    monkeypatch.setattr(syncing, "PART_BYTES", 10_000)
    first, second = machine("first"), machine("second")
    first.collect("ada")
    assert first.sync()
    assert len(git(hub.path(COURSE), "ls-tree", syncing.BRANCH).splitlines()) > 5
    assert not second.sync()
    assert second.dump() == first.dump()
    assert not first.sync()


def test_marks_and_decisions_stay_with_their_attempts_when_both_sides_have_added(machine):
    nightly, laptop = machine("nightly"), machine("laptop")
    nightly.collect("ada")
    nightly.sync()
    laptop.sync()
    assert nightly.collect("bo") == (emailed := laptop.collect("cy"))
    nightly.sync()
    laptop.book.record_change(laptop.set, "cy", "discard", str(emailed), 1)
    laptop.book.db.insert(
        "marks", None, emailed, "why", '""', "[]", "[]", 1, "Good", "ta", 0, None, None
    )
    laptop.sync()
    nightly.sync()
    assert nightly.dump() == laptop.dump()
    assert nightly.attempts() == {it: [f"{it}'s work".encode()] for it in ("ada", "bo", "cy")}
    assert [it.comment for it in nightly.book.marks(nightly.set, "cy")] == ["Good"]
    assert nightly.book.marks(nightly.set, "bo") == []
    assert nightly.book.grade(nightly.set, "cy").attempt is None
    assert nightly.book.grade(nightly.set, "bo").attempt


def test_one_push_collected_on_both_sides_is_one_attempt_with_its_time(machine):
    first, second = machine("first"), machine("second")
    first.collect("ada", time=None)
    second.collect("ada")
    second.collect("bo", time=None)
    first.collect("bo")
    first.sync()
    second.sync()
    for student in ("ada", "bo"):
        assert [it.time for it in second.book.attempts(second.set, student)] == [
            ON_TIME.timestamp()
        ]


def test_a_removal_is_carried_over(machine):
    first, second = machine("first"), machine("second")
    KeptComments(first.book, first.set, "why").add("A typo")
    first.sync()
    second.sync()
    KeptComments(first.book, first.set, "why").remove("A typo")
    KeptComments(second.book, first.set, "why").add("Good")
    for it in (first, second, first):
        it.sync()
    assert KeptComments(first.book, first.set, "why").all() == {"A typo": True, "Good": False}


def test_a_run_that_is_overtaken_while_saving_keeps_both(machine, hub):
    slow, quick, later = machine("slow"), machine("quick"), machine("later")
    slow.collect("ada")
    slow.book.record_change(slow.set, "ada", "excusal", value=1)
    quick.collect("bo")
    hub.before_push.append(quick.sync)
    assert slow.sync()
    later.sync()
    assert list(later.attempts()) == ["ada", "bo"]
    assert len(later.book.changes(later.set, "ada")) == 1


@pytest.mark.parametrize("accident", ["deleted", "wound back"])
def test_what_the_branch_has_lost_is_restored(machine, hub, accident):
    laptop, fresh = machine("laptop"), machine("fresh")
    for student in ("ada", "bo"):
        laptop.collect(student)
        laptop.sync()
    ref = f"refs/heads/{syncing.BRANCH}"
    git(
        hub.path(COURSE),
        "update-ref",
        *(["-d", ref] if accident == "deleted" else [ref, f"{ref}~"]),
    )
    assert laptop.sync()
    fresh.sync()
    assert list(fresh.attempts()) == ["ada", "bo"]


def test_a_refused_push_loses_nothing(machine, hub):
    laptop = machine("laptop")
    laptop.collect("ada")
    git(hub.path(COURSE), "config", "http.receivepack", "false")
    with pytest.raises(UserError, match="not synced"):
        laptop.sync()
    git(hub.path(COURSE), "config", "http.receivepack", "true")
    assert laptop.sync()
    assert list(laptop.attempts()) == ["ada"]


def test_a_branch_of_that_name_with_other_contents_is_left_alone(machine, hub):
    hub.push(COURSE, {"notes.md": "mine"}, None, branch=syncing.BRANCH)
    with pytest.raises(UserError, match="holds something else"):
        machine("laptop").sync()


@pytest.mark.parametrize("lock", ["refs/agreed.lock", "refs/heads/fetched.lock", "config.lock"])
def test_a_sync_that_was_killed_while_git_held_a_lock_can_be_run_again(machine, lock):
    laptop, other = machine("laptop"), machine("other")
    for it, student in ((laptop, "ada"), (other, "bo")):
        it.collect(student)
        it.sync()
    write_files(laptop.book.state, {f"gradebook.git/{lock}": "", "sync-left/base/half": ""})
    laptop.collect("cy")
    assert laptop.sync()
    assert list(laptop.attempts()) == ["ada", "bo", "cy"]
    assert not (laptop.book.state / "sync-left").exists()


def test_a_branch_of_format_1_is_merged_and_upgraded(machine, hub, tmp_path):
    term = Term(tmp_path / "term")
    git(term.root, "init", "-q")
    git(term.root, "remote", "add", "origin", f"{hub.url}/{COURSE}")
    old = as_released(term.state).read_bytes()
    hub.push(COURSE, {"gradebook.sqlite.0000": old}, None, branch=syncing.BRANCH)
    github = GitHub(hub.url, f"{hub.url}/api", COURSE_TOKEN)
    term.mark("bo", 0, 1)
    for state in (term.state, tmp_path / "fresh"):
        syncing.sync(load_course(term.root), state, github)
        term.options[-1] = str(state)
        assert term.totals() == RELEASED_TOTALS | {"bo": "8.1"}
    assert "format 2" in git(hub.path(COURSE), "show", f"{syncing.BRANCH}:README.md")


def test_a_rename_takes_in_what_others_did_under_the_old_name(machine, course, hub, tmp_path):
    nightly = machine("nightly")
    nightly.collect("ada")
    nightly.book.record_change(nightly.set, "ada", "excusal", value=1)
    nightly.sync()
    machine("laptop").sync()
    renamed = replace(course, sets={"uno": replace(nightly.set, name="uno")})
    with Gradebook(renamed, tmp_path / "laptop") as book:
        rename(book.db, renamed, "", "one", "uno")
        nightly.collect("bo")
        nightly.sync()
        assert syncing.sync(renamed, book.state, nightly.github)
        nightly.sync()
        for it in (book, nightly.book):
            assert it.db.run("SELECT sender FROM attempts WHERE assignment = 'uno'") == [
                ("ada",),
                ("bo",),
            ]
            assert it.db.run("SELECT assignment FROM changes") == [("uno",)]


def test_a_new_term_reaches_every_machine_and_is_never_mixed_with_the_old(machine, course):
    laptop, marker, nightly = machine("laptop"), machine("marker"), machine("nightly")
    laptop.collect("ada")
    laptop.sync()
    marker.sync()
    marker.collect("bo")
    end_term(laptop.book.db, course, "spring")
    laptop.collect("cy")
    for it in (laptop, marker, nightly, laptop):
        it.sync()
        assert list(it.attempts()) == ["cy"]
    assert list(machine("marker/terms/spring/.grade").attempts()) == ["ada", "bo"]
