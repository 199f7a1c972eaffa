import json
import random
import threading
from contextlib import ExitStack
from http.client import HTTPException
from urllib.request import ProxyHandler, Request, build_opener

import pytest
from reports.term import Page

from grader.gradebook import Gradebook
from grader.gradebook.people import assign
from grader.reports.marking.queue import MarkingQueue
from grader.reports.marking.server import create_app


@pytest.fixture
def start(term):
    """Each call is another `grade mark`, with its own connection to the gradebook."""
    with ExitStack() as stack:

        def client():
            book = stack.enter_context(Gradebook(term.course, term.state))
            return create_app(MarkingQueue(book, term.set), "token").test_client()

        yield client


def visit(client, query=""):
    return client.get(f"/token/why/go?{query}", follow_redirects=True)


def fields(html, **changes):
    page = Page(html)
    seen = {"version": page.value("data-version"), "attempt": int(page.value("data-attempt"))}
    return seen | {"items": [], "points": None, "comment": ""} | changes


def save(client, shown, **changes):
    return client.post(shown.request.path, json=fields(shown.text, **changes))


def test_next_unmarked_goes_through_the_class_unnamed_and_shuffled(term, start):
    names = [f"student{number:02}" for number in range(12)]
    term.enrol(**dict.fromkeys([*names, "blank", "absent"], "Full Name"))
    for number, name in enumerate(names):
        term.hand_in(name, f"Proof {number:02}.", remarks={"attention": (f"{name}.zip",)})
    term.hand_in("blank")
    client, order = start(), []
    while "Nothing is left" not in (shown := visit(client)).text:
        assert not any(name in shown.text + shown.request.url for name in (*names, "Full Name"))
        order.append(Page(shown.text).text.partition("Proof ")[2][:2])
        assert save(client, shown, items=[1]).json["done"] == len(order) + 1
    assert len(order) == len(set(order)) == 12 and order != sorted(order)
    assert {term.grade(name).total for name in names} == {9}
    assert "Full Name" in visit(client, "number=99&names=1").text


@pytest.mark.parametrize(
    ("path", "headers"),
    [
        ("/", {}),
        ("/wrong/", {}),
        ("/tokén/", {}),
        ("/token/", {"Host": "other.test"}),
        ("/token/", {"Host": "localhost.other.test"}),
        ("/token/", {"Origin": "http://localhost:1"}),
        ("/token/", {"Origin": "null"}),
        ("/token/", {"Sec-Fetch-Site": "same-site"}),
        ("/token/", {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "iframe"}),
    ],
)
def test_other_requests_are_refused(term, start, path, headers):
    term.hand_in("ada", "A proof.")
    client = start()
    shown = visit(client)
    assert "default-src 'none'" in shown.headers["Content-Security-Policy"]
    refused = client.get(path, headers=headers)
    assert refused.status_code == 403 and "token" not in refused.text
    target = shown.request.path.replace("/token/", path)
    assert client.post(target, json=fields(shown.text), headers=headers).status_code == 403
    assert term.answer("ada").mark is None


@pytest.mark.parametrize(
    "bad",
    [
        {"items": [2]},
        {"items": [[0]]},
        {"points": 5},
        {"points": float("nan")},
        {"points": True},
        {"version": None},
        {"comment": "x" * 10_001},
        {"comment": "x" * 2**19},
    ],
    ids=range(8),
)
def test_a_bad_mark_is_refused(term, start, bad):
    term.hand_in("ada", "A proof.")
    client = start()
    assert save(client, visit(client), **bad).status_code in (400, 413, 422)
    assert term.answer("ada").mark is None
    assert save(client, visit(client), points=2.5).json["points"] == 2.5


def test_two_markers_do_not_overwrite_each_other_unawares(term, start):
    term.hand_in("ada", "A proof.")
    first, second = start(), start()
    ours, theirs = visit(first), visit(second)
    assert save(first, ours, items=[1], comment="Close.").status_code == 200
    assert save(first, ours, items=[1], comment="Close.").status_code == 200
    assert len(term.book.marks(term.set, "ada")) == 1
    refused = save(second, theirs, items=[0])
    assert refused.status_code == 409 and "gave 3. Their comment: Close." in refused.json["message"]
    assert term.answer("ada").points == 3 and "Nothing is left" in visit(second).text
    assert save(second, theirs, items=[0], version=refused.json["version"]).json["points"] == 1


def test_work_collected_or_reassigned_meanwhile_is_noticed(term, start):
    term.enrol(ada="", bo="")
    term.hand_in("ada", "First.", days_late=-1)
    client = start()
    shown = visit(client)
    term.hand_in("ada", "Second.")
    refused = save(client, shown, items=[0])
    assert refused.status_code == 409 and refused.json["version"] is None
    attempt = term.hand_in("stranger", "Another.")
    assert "0 of 2 done" in client.get("/token/").text
    assign(term.book, "stranger", "bo")
    assert "0 of 2 done" in client.get("/token/").text
    term.book.record_change(term.set, "bo", "discard", str(attempt.id), 1)
    assert "0 of 1 done" in client.get("/token/").text


def test_a_mark_can_be_finished_after_its_first_tick_puts_another_attempt_ahead(term, start):
    term.hand_in("ada", "On time.")
    term.hand_in("ada", "Late.", days_late=1)
    client = start()
    shown = visit(client)
    assert "On time." in shown.text and "Another attempt" in shown.text
    version = save(client, shown, items=[0]).json["version"]
    assert term.answer("ada").text == "Late."
    assert save(client, shown, items=[0, 1], version=version).json["done"] == 1
    assert term.grade("ada").total == 10


def test_killing_the_server_loses_no_acknowledged_mark(term):
    term.hand_in("ada", "A proof.")
    fetch, rng, acknowledged = build_opener(ProxyHandler({})).open, random.Random(0), []
    for run in range(4):
        with term.marking() as (process, address):
            assert address.startswith("http://127.0.0.1:")
            with fetch(f"{address}why/go?number=1") as shown:
                url, body = shown.url, fields(shown.read().decode())
            killer = threading.Timer(rng.uniform(0, 0.1), process.kill)
            with pytest.raises((OSError, HTTPException, json.JSONDecodeError)):
                for count in range(10**6):
                    body["comment"] = f"{run}.{count}"
                    data = json.dumps(body).encode()
                    with fetch(Request(url, data, {"Content-Type": "application/json"})) as reply:
                        body["version"] = json.load(reply)["version"]
                    acknowledged.append(body["comment"])
                    if not count:
                        killer.start()
            assert process.wait(10) == -9
    stored = [mark.comment for mark in term.book.marks(term.set, "ada")]
    assert set(acknowledged) <= set(stored) and len(stored) == len(set(stored))
    assert len(acknowledged) >= 4
