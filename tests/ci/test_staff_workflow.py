"""The staff workflow's own steps, each run on a fresh clone of the course."""

import base64
import csv
import os
import shutil
import sys
from itertools import count

import pytest
from ci.answers import BROKEN_CHECK, HOSTILE, HOSTILE_TEXT, RIGHT, WRONG_SPREAD
from ci.fake_github import COURSE, COURSE_TOKEN, STUDENTS_TOKEN
from ci.runner import obeyed, run_workflow
from support import grade, write_files
from support_student import git

from grader.gradebook import Gradebook
from grader.integrations.github.pushes import Findings
from grader.integrations.github.scaffold import staff_files
from grader.integrations.github.staff import return_feedback
from grader.judge.causes import later
from grader.reports.causes import explained

ON_TIME, LATE = "2021-03-01T11:00:00Z", "2021-03-02T11:00:00Z"
ROSTER = "student_id,github\nada,ada\nbo,bo\ncy,cy\ndi,di\ned,ed\n"
UPLOAD = "actions/upload-artifact"


@pytest.fixture
def start(hub, course, tmp_path):
    """Starts a run. Every command line given to git is kept in `git-arguments`."""
    files = {it.relative_to(course.root): it.read_bytes() for it in course.root.rglob("*.*")}
    hub.push(COURSE, files | staff_files(True) | {"roster.csv": ROSTER}, None)
    spy = f'#!/bin/sh\necho "$@" >> {tmp_path}/git-arguments\nexec {shutil.which("git")} "$@"\n'
    write_files(tmp_path, {"bin/git": spy})
    (tmp_path / "bin/git").chmod(0o755)
    path = [str(tmp_path / "bin"), os.path.dirname(sys.executable), os.environ["PATH"]]
    numbers = count()

    def start(**inputs):
        folder = tmp_path / f"run-{next(numbers)}"
        git(tmp_path, "clone", "-q", "--single-branch", hub.path(COURSE), folder / "course")
        git(folder / "course", "remote", "set-url", "origin", f"{hub.url}/{COURSE}")
        values = {"github.token": COURSE_TOKEN, "secrets.STUDENT_REPOS_TOKEN": STUDENTS_TOKEN}
        values |= {f"inputs.{key}": value for key, value in inputs.items()}
        environment = hub.environment() | {"PATH": os.pathsep.join(path)}
        return run_workflow(folder / "course", "grade.yml", folder / "temp", environment, values)

    return start


def grades(run):
    with open(f"{run.actions[UPLOAD]['path']}/grades.csv", encoding="utf-8-sig") as file:
        return {row["student_id"]: row["one"] for row in csv.DictReader(file)}


def test_a_class_is_graded_kept_and_given_its_feedback(hub, start, tmp_path):
    hub.push("school/one-ada", {"stats.py": RIGHT}, ON_TIME)
    hub.push("school/one-bo", {"stats.py": WRONG_SPREAD}, ON_TIME)
    hub.push("school/one-bo", {"stats.py": RIGHT}, LATE, dated=ON_TIME, force=True)
    hostile_name = HOSTILE_TEXT[:60].replace("/", "") + "/stats.py"
    hub.push("school/one-cy", {hostile_name: HOSTILE}, ON_TIME)
    hub.create("school/one-di")
    first = start()
    assert not first.failed, first.log
    assert grades(first) == {"ada": "6", "bo": "5.4", "cy": "5", "di": "", "ed": ""}
    assert "the repository is empty: di" in first.summary
    assert "or the token cannot see it: ed" in first.summary
    assert "Late: bo (1 day)" in first.summary
    assert (first.temp / "grades/feedback/one/ada.html").is_file()
    assert obeyed(first.log) == []
    assert git(hub.path("school/one-ada"), "branch") == "* main"

    del hub.activity["school/one-ada"]
    hub.visibility["school/one-cy"] = "public"
    work = git(hub.path("school/one-bo"), "rev-parse", "main")
    second = start(set="one", return_feedback=True)
    assert grades(second) == grades(first)
    assert "one: 3 students, 0 run anew" in second.summary
    assert second.failed == ["Return feedback"]
    assert "the repository is not private: cy" in second.summary
    assert git(hub.path("school/one-cy"), "branch") == "* main"
    returned = git(hub.path("school/one-bo"), "show", "grade-feedback:one.md")
    assert returned.startswith("## one: 5.4/6")
    assert "Lateness cost 0.6 points" in returned
    assert "5.4 / 6" in git(hub.path("school/one-bo"), "show", "grade-feedback:one.html")
    assert git(hub.path("school/one-bo"), "rev-parse", "main") == work

    assert second.environments["Run the hidden suites"] == {"SET": "one"}
    kept = [it for it in tmp_path.glob("run-*/**/*") if it.is_file()]
    traces = b"".join(it.read_bytes() for it in [*kept, tmp_path / "git-arguments"])
    traces += (first.log + second.log).encode()
    assert b"ls-remote" in traces
    for token in (COURSE_TOKEN, STUDENTS_TOKEN):
        assert token.encode() not in traces
        assert base64.b64encode(f"x-access-token:{token}".encode()) not in traces


@pytest.mark.parametrize("visibility", ["public", "internal"])
def test_it_refuses_a_repository_that_is_not_private(hub, start, visibility):
    hub.visibility[COURSE] = visibility
    run = start(return_feedback=True)
    assert list(run.environments) == run.failed
    assert UPLOAD not in run.actions
    assert "is not private" in obeyed(run.log)[0][2]
    assert hub.requests == [f"/api/repos/{COURSE}"]


def test_a_fault_gives_no_grade_and_the_work_is_still_kept(hub, start, course):
    suite = "grader/suites/one/test_stats.py"
    hub.push(COURSE, {suite: (course.root / suite).read_text() + BROKEN_CHECK}, None)
    hub.push("school/one-ada", {"stats.py": RIGHT}, ON_TIME)
    run = start(return_feedback=True)
    assert run.failed == ["Run the hidden suites", "Return feedback"]
    assert grades(run)["ada"] == ""
    assert "a slip in the check" in run.summary
    assert git(hub.path("school/one-ada"), "branch") == "* main"
    assert "gradebook" in git(hub.path(COURSE), "branch")


def test_the_step_that_returns_feedback_runs_no_students_code(hub, course, monkeypatch):
    hub.push("school/one-ada", {"stats.py": WRONG_SPREAD}, ON_TIME)
    write_files(course.root, {"roster.csv": "student_id\nada\n"})
    monkeypatch.setenv("GH_TOKEN", STUDENTS_TOKEN)
    for command in (["ci", "collect"], ["autograde", "one"]):
        grade(*command, cwd=course.root)
    run = []
    monkeypatch.setattr(later, "grade_all", lambda job, work, *_: run.extend(work) or ())
    with Gradebook(course, course.root / ".grade") as book:
        return_feedback(book, course.sets["one"], findings := Findings(), early=False)
        assert "for 1 student" in findings.done[0] and not run
        explained(book, course.sets["one"], book.grades(course.sets["one"]))
        assert run


def test_feedback_waits_for_an_extended_deadline_and_is_sent_once(hub, course):
    def run(*arguments):
        return grade(*arguments, cwd=course.root, env=hub.environment(STUDENTS_TOKEN)).stdout

    hub.push("school/one-ada", {"stats.py": RIGHT}, ON_TIME)
    write_files(course.root, {"roster.csv": "student_id\nada\n"})
    run("ci", "collect")
    run("extend", "one", "ada", "--until", "2099-01-01")
    run("autograde", "one")
    assert "Held back" in run("ci", "return")
    assert "for 1 student," in run("ci", "return", "--early")
    assert "for 0 students," in run("ci", "return", "--early")
