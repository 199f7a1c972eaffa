"""Which push counts, and what happens when GitHub does not say."""

import time
from dataclasses import replace
from datetime import timedelta

import pytest
from ci.fake_github import STUDENTS_TOKEN
from support_student import git

from grader.errors import UserError
from grader.gradebook import Gradebook
from grader.gradebook.lateness import UNKNOWN
from grader.integrations.github.client import GitHub, Unavailable
from grader.integrations.github.pushes import Findings
from grader.integrations.github.staff import collect_sets

ADA = "school/one-ada"
EARLY, JUST_IN_TIME = "2021-02-20T09:00:00Z", "2021-03-01T12:00:00Z"
DAY_LATE, TWO_DAYS_LATE = "2021-03-01T12:00:01Z", "2021-03-03T09:00:00Z"


@pytest.fixture
def book(course, tmp_path, monkeypatch):
    monkeypatch.setenv("GH_TOKEN", STUDENTS_TOKEN)
    (course.root / "roster.csv").write_text("student_id,github\ns1,ada\n")
    with Gradebook(course, tmp_path / "state") as book:
        yield book


@pytest.fixture
def waits(monkeypatch):
    """The API's waits, which take no time here."""
    waited = []
    clock = type("Clock", (), {"time": time.time, "sleep": waited.append})
    monkeypatch.setattr("grader.integrations.github.client.time", clock)
    return waited


def collect(book):
    findings = Findings()
    collect_sets(book, list(book.course.sets.values()), findings)
    return dict(findings.texts())


def counting(book):
    """The text of each attempt that could count, with its days late and any doubt."""
    problem_set = book.course.sets["one"]
    grades = book._ungraded(problem_set, book.student("s1"))
    return [
        (book.files(it.attempt).contents["stats.py"].decode(), it.lateness.days, it.lateness.doubt)
        for it in grades
        if it.attempt
    ]


def push(hub, text, at, **options):
    return hub.push(ADA, {"stats.py": text}, at, **options)


def test_the_last_push_on_time_and_on_each_late_day_are_taken_across_pages(hub, book):
    times = [EARLY, EARLY, JUST_IN_TIME, DAY_LATE, DAY_LATE, TWO_DAYS_LATE]
    for text, at in zip("abcdef", times, strict=True):
        push(hub, text, at)
    assert collect(book) == {"Failed": "", "To look at": ""}
    assert counting(book) == [("c", 0, ""), ("e", 1, ""), ("f", 2, "")]
    assert sum("/activity" in it for it in hub.requests) == 3


def test_a_commits_own_date_changes_nothing(hub, book):
    push(hub, "postdated", EARLY, dated="2031-01-01T00:00:00Z")
    push(hub, "backdated", TWO_DAYS_LATE, dated=EARLY)
    collect(book)
    assert counting(book) == [("postdated", 0, ""), ("backdated", 2, "")]


def test_a_force_push_neither_hides_lateness_nor_loses_what_was_on_time(hub, book):
    push(hub, "on time", EARLY)
    push(hub, "rewritten", DAY_LATE, force=True)
    collect(book)
    assert counting(book) == [("on time", 0, ""), ("rewritten", 1, "")]


def test_a_commit_that_github_no_longer_has_is_a_failure(hub, book):
    lost = push(hub, "on time", EARLY)
    push(hub, "rewritten", DAY_LATE, force=True)
    git(hub.path(ADA), "gc", "-q", "--prune=now")
    assert f"commit {lost} could count, and was not read" in collect(book)["Failed"]


def test_going_back_to_an_earlier_commit_hands_it_in_again(hub, book):
    first = push(hub, "first", EARLY)
    collect(book)
    push(hub, "second", "2021-02-21T09:00:00Z")
    collect(book)
    git(hub.path(ADA), "update-ref", "refs/heads/main", first)
    hub.record(ADA, first, JUST_IN_TIME, kind="force_push")
    collect(book)
    assert counting(book) == [("first", 0, "")]


def test_other_branches_do_not_count_but_a_renamed_one_keeps_its_past(hub, book):
    commit = push(hub, "work", EARLY, branch="master")
    push(hub, "experiment", JUST_IN_TIME, branch="idea")
    git(hub.path(ADA), "branch", "-m", "master", "main")
    git(hub.path(ADA), "symbolic-ref", "HEAD", "refs/heads/main")
    hub.record(ADA, commit, DAY_LATE)
    hub.record(ADA, "0" * 40, DAY_LATE, "master", "branch_deletion")
    collect(book)
    assert counting(book) == [("work", 0, "")]


def test_an_extension_brings_in_the_last_push_before_it(hub, book):
    push(hub, "within", "2021-03-01T13:00:00Z")
    push(hub, "beyond", "2021-03-01T20:00:00Z")
    collect(book)
    book.record_change(book.course.sets["one"], "s1", "extension", "days", 0.25)
    collect(book)
    assert counting(book) == [("within", 0, ""), ("beyond", 1, "")]


def test_what_is_stored_is_not_fetched_again(hub, book):
    push(hub, "work", EARLY)
    collect(book)
    first = len(hub.requests)
    collect(book)
    assert len(hub.requests) - first < first
    assert len(book.attempts(book.course.sets["one"], "s1")) == 1


def test_a_push_with_no_record_is_kept_and_flagged_but_not_late(hub, book):
    push(hub, "unrecorded", None, dated=TWO_DAYS_LATE)
    assert "no record" in collect(book)["To look at"]
    assert counting(book) == [("unrecorded", 0, UNKNOWN)]


@pytest.mark.parametrize(
    "refusal",
    [
        (500, {}),
        (403, {}),
        (404, {}),
        (200, {}),
        (403, {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": "9999999999"}),
    ],
    ids=["outage", "no permission", "not found", "nonsense", "rate limit"],
)
def test_when_the_api_fails_work_is_kept_and_gets_its_time_later(hub, book, waits, refusal):
    push(hub, "late", DAY_LATE)
    hub.refusals = [refusal] * 9
    assert "push times were not read" in collect(book)["Failed"]
    assert counting(book) == [("late", 0, UNKNOWN)]
    hub.refusals = []
    push(hub, "later that day", "2021-03-01T20:00:00Z")
    assert collect(book)["Failed"] == ""
    assert counting(book) == [("late", 1, ""), ("later that day", 1, "")]


@pytest.mark.parametrize("status", [403, 429])
@pytest.mark.parametrize("kind", ["primary", "secondary"])
def test_a_short_rate_limit_is_waited_out(hub, book, waits, status, kind):
    push(hub, "work", EARLY)
    primary = {"X-RateLimit-Remaining": "0", "X-RateLimit-Reset": str(int(time.time()) + 200)}
    hub.refusals = [(status, primary if kind == "primary" else {"Retry-After": "200"})]
    assert collect(book)["Failed"] == ""
    assert 100 < max(waits) <= 201
    assert counting(book) == [("work", 0, "")]


def test_a_renamed_repository_is_followed(hub, book):
    hub.push("school/renamed", {"stats.py": "work"}, EARLY)
    hub.renamed[ADA] = "school/renamed"
    collect(book)
    assert counting(book) == [("work", 0, "")]


def test_the_token_follows_no_redirect_out_of_the_api(hub):
    hub.create(ADA)
    hub.refusals = [(301, {"Location": f"{hub.url}/elsewhere"})]
    with pytest.raises(Unavailable, match="another host"):
        GitHub(hub.url, f"{hub.url}/api", STUDENTS_TOKEN).pushes(ADA)
    assert "/elsewhere" not in hub.requests


def test_reaching_no_repository_is_a_failure(book):
    assert "No repository was reached" in collect(book)["Failed"]


@pytest.mark.parametrize(("token", "cause"), [("", "STUDENT_REPOS_TOKEN"), ("old", "expired")])
def test_a_bad_token_is_named(book, monkeypatch, token, cause):
    monkeypatch.setenv("GH_TOKEN", token)
    with pytest.raises(UserError, match=cause):
        collect(book)


@pytest.mark.parametrize(
    ("address", "name"),
    [
        ("https://Hub.example/org/a.b-c", "org/a.b-c"),
        ("https://hub.example/org/one.git/", "org/one"),
        ("git@hub.example:org/one.git", "org/one"),
        ("ssh://git@hub.example:22/org/one", "org/one"),
        ("https://hub.example@other.example/org/one", None),
        ("https://hub.example/org/one?x=1", None),
        ("/srv/org/one", None),
    ],
)
def test_only_this_servers_repositories_are_recognised(address, name):
    assert GitHub("https://hub.example", "", "").repository_name(address) == name


def test_an_unchanged_or_missing_repository_costs_no_request_of_the_api(hub, book):
    (book.course.root / "roster.csv").write_text("student_id,github\ns1,ada\ns2,absent\n")
    push(hub, "work", EARLY)
    collect(book)
    hub.requests.clear()
    assert "no such repository" in collect(book)["To look at"]
    assert not [it for it in hub.requests if it.startswith("/api/")]
    push(hub, "more", DAY_LATE)
    collect(book)
    assert counting(book) == [("work", 0, ""), ("more", 1, "")]


@pytest.mark.parametrize("dated", [True, False])
def test_the_newest_set_is_collected_first(hub, book, dated):
    one = book.course.sets["one"]
    dues = [one.due + timedelta(weeks=it) if dated else None for it in range(3)]
    sets = {f"s{at}": replace(one, name=f"s{at}", due=due) for at, due in enumerate(dues)}
    with Gradebook(replace(book.course, sets=sets), book.state) as longer:
        collect(longer)
    assert list(dict.fromkeys(it.split("/")[2] for it in hub.requests)) == [
        f"s{it}-ada.git" for it in (2, 1, 0)
    ]
