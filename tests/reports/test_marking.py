import json
import os
import random
import re
import threading
from contextlib import ExitStack
from http.client import HTTPException
from urllib.request import ProxyHandler, Request, build_opener

import pytest
from reports.term import Page
from support import grade

from grader.gradebook import Gradebook, Handin
from grader.gradebook.collect import collecting
from grader.gradebook.people import assign
from grader.intake import Files
from grader.reports.marking.queue import MarkingQueue
from grader.reports.marking.server import create_app


@pytest.fixture
def start(term):
    """Each call is another `grade mark`, with its own connection to the gradebook."""
    with ExitStack() as stack:

        def client(name="Ann", term=term):
            book = stack.enter_context(Gradebook(term.course, term.state))
            made = create_app(MarkingQueue(book, term.set), "token").test_client()
            made.post("/token/name", data={"name": name})
            return made

        yield client


def visit(client, query=""):
    return client.get(f"/token/why/go?{query}", follow_redirects=True)


def fields(html, **changes):
    page = Page(html)
    seen = {"version": page.value("data-version"), "attempt": int(page.value("data-attempt"))}
    return seen | {"items": [], "points": None, "comment": ""} | changes


def save(client, shown, **changes):
    return client.post(shown.request.path, json=fields(shown.text, **changes))


def listed(client, **query):
    """The text of each row of the class list."""
    html = client.get("/token/why/answers", query_string=query).text
    return sorted(Page(row).text.partition(". ")[2].strip() for row in html.split("<tr>")[2:])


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
    first, second = start("Ann"), start("Bob")
    ours, theirs = visit(first), visit(second, "number=1")
    assert save(first, ours, items=[1], comment="Close.").status_code == 200
    assert save(first, ours, items=[1], comment="Close.", again=True).status_code == 200
    assert save(second, theirs, items=[1], comment="Close.", again=True).status_code == 409
    assert len(term.book.marks(term.set, "ada")) == 1
    refused = save(second, theirs, items=[0])
    assert refused.status_code == 409 and "gave 3. Their comment: Close." in refused.json["message"]
    assert term.answer("ada").points == 3 and "Nothing is left" in visit(second).text
    assert save(second, theirs, items=[0], version=refused.json["version"]).json["points"] == 1
    assert [it.marker for it in term.book.marks(term.set, "ada")] == ["Ann", "Bob"]
    history = grade(*term.options, "history", "ada", "one").stdout
    assert "marked by Ann: rubric items 2" in history and "marked by Bob: rubric items 1" in history


@pytest.mark.parametrize("names", [("Ann", "Bob", "Cy"), ("Ann", "Ann", "Ann")])
def test_next_gives_markers_different_answers(term, start, names):
    for student in ("ada", "bo"):
        term.hand_in(student, "A proof.")
    first, second, third = map(start, names)
    ours, theirs = visit(first), visit(second)
    assert ours.request.path != theirs.request.path
    assert "Other markers have the last 2 open" in visit(third).text
    assert "<bdi>Ann</bdi> has this answer open too" in third.get(ours.request.path).text
    for path in (term.state / "marking").iterdir():
        os.utime(path, (0, 0))
    assert "A proof." in visit(third).text


def test_nothing_is_marked_under_no_name(term, start):
    term.hand_in("ada", "A proof.")
    client = start("李 雷")
    shown = visit(client)
    assert save(client, shown).status_code == 200 and term.answer("ada").mark.marker == "李 雷"
    client.delete_cookie("grade-marker")
    assert "Who is marking?" in visit(client).text
    assert save(client, shown, items=[0]).status_code == 400


def test_the_class_is_searched_and_filtered(term, start):
    term.enrol(jose="José Núñez", bo="Bo Li", cy="Cy Nun", di="")
    for student in ("jose", "bo", "cy"):
        term.hand_in(student, f"Proof {len(student)}{student[0]}")
    term.hand_in("di")
    term.kept.add("Say why.")
    term.mark("jose", [0, 1], marker="Ann")
    term.mark("bo", [1], comment="Close.\nSay why.", marker="Bob")
    client = start()
    jose, bo = "Proof 4j 4 1 2 Ann", "Proof 2b 3 2 Bob Close. Say why."
    assert listed(client, search="nunez JOSE") == ["jose ( José Núñez ) 4 1 2 Ann"]
    assert listed(client, search="f 2b") == listed(client, show="comment-Say why.") == [bo]
    assert listed(client, show="item-1") == listed(client, by="Ann") == [jose]
    assert listed(client, show="item-2") == listed(client, show="marked") == [bo, jose]
    assert listed(client, show="unmarked") == ["Proof 2c – Unmarked"]
    assert listed(client, show="blank") == ["(no answer) 0"]
    assert "Núñez" not in client.get("/token/why/answers").text

    path = re.search(
        r'href="(/token/why/answers/[^"]+)"', client.get("/token/why/answers?show=item-2").text
    )
    following = re.search(r'data-key="j" href="([^"]+)"', client.get(path[1]).text)
    last = client.get(following[1]).text
    assert "Marked by" in last and 'data-key="j"' not in last


def test_the_rubric_changes_while_the_server_runs(own_term, start):
    term = own_term
    for student, items in {"ada": [0], "bo": [1], "cy": []}.items():
        term.hand_in(student, f"By {student}.")
        term.mark(student, items, marker="Ann")
    client = start("Bob", term)
    before = visit(client, "number=1")
    term.edit_rubric(
        '{ rubric = [{ points = 2, text = "Cancels." }, { points = 5, text = "Divides by n." }] }'
    )
    assert "Divides by n." in visit(client, "number=1").text
    refused = save(client, before, items=[0])
    assert refused.status_code == 409 and refused.json["version"] is None
    assert listed(client, show="changed") == [
        "By ada. 0 Ann Look again: a ticked item was replaced",
        "By bo. 5 2 Ann Look again: the rubric has a new or reworded item",
        "By cy. 0 Ann Look again: the rubric has a new or reworded item",
    ]
    page = client.get("/token/why/answers?show=changed").text
    version = re.search(r'name="rubric" value="(\w+)"', page)[1]
    assert client.post("/token/why/confirm", data={"rubric": "older"}).status_code == 409
    client.post("/token/why/confirm", data={"rubric": version})
    assert listed(client, show="marked") == ["By bo. 5 2 Bob", "By cy. 0 Bob"]
    assert "now gone: Sums." in Page(visit(client).text).text

    term.edit_rubric("{ rubric = [")
    assert "course.toml" in client.get("/token/").text
    term.edit_rubric('{ rubric = [{ points = 5, text = "Divides by n." }] }')
    assert "2 of 3 done" in client.get("/token/").text


def test_a_kept_comment_is_edited_once_for_all_and_its_removal_undone(term, start):
    for text in ("Sya why.", "Good."):
        term.kept.add(text)
    for student in ("ada", "bo", "cy"):
        term.hand_in(student, "First.", days_late=-1)
    term.mark("ada", [1], comment="Close.\nSya why.")
    term.mark("bo", [0], comment="Sya why.")
    term.mark("cy", [0], comment="Do not Sya why.")
    term.hand_in("bo", "Second.")
    client = start()

    def post(**form):
        return Page(client.post("/token/why/comments", data=form, follow_redirects=True).text).text

    assert "2 answers" in post(old="Sya why.", text="Say why.", do="reword")
    answers = [term.answer(student) for student in ("ada", "bo", "cy")]
    assert [(it.mark.comment, it.points) for it in answers] == [
        ("Close.\nSay why.", 3),
        ("Say why.", None),
        ("Do not Sya why.", 1),
    ]
    assert "Undo the removal" in post(old="Say why.", do="remove")
    assert term.kept.all() == {"Say why.": True, "Good.": False}
    post(old="Say why.", do="restore")
    assert [*term.kept.all().items()] == [("Say why.", False), ("Good.", False)]


PNG = b"\x89PNG\r\n\x1a\n"


@pytest.mark.parametrize(
    "link",
    [
        "![my proof](ada.png)",
        '![my](<ada.png> "proof")',
        '<img src="ada.png" alt="my proof" width=300>',
        "![my proof][1]\n\n[1]: ada.png",
        "my proof",
    ],
)
def test_a_picture_is_shown_however_it_is_linked_and_its_name_is_hidden(term, start, link):
    term.hand_in("ada", link, beside={"ada.png": PNG})
    client = start()
    shown = visit(client)
    page = Page(shown.text)
    assert "my proof" in page.text and "ada" not in page.text + page.value("src")
    assert "ada" not in listed(client)[0]
    served = client.get(page.value("src"))
    assert (served.data, served.mimetype) == (PNG, "image/png")


def test_a_file_that_could_hold_a_script_cannot_run_it(term, start):
    svg = b'<svg xmlns="http://www.w3.org/2000/svg"><script>ran = 1</script></svg>'
    term.hand_in("ada", "![a](a.svg) ![b](b.png)", beside={"a.svg": svg, "b.png": b"<html>"})
    client = start()
    paths = dict.fromkeys(
        it for name, it in Page(visit(client).text).attributes if "/files/" in str(it)
    )
    drawing, other = map(client.get, paths)
    assert (
        drawing.mimetype == "image/svg+xml"
        and "sandbox" in drawing.headers["Content-Security-Policy"]
    )
    assert (
        other.mimetype == "application/octet-stream"
        and "attachment" in other.headers["Content-Disposition"]
    )


def test_marking_needs_nothing_that_windows_lacks(term, portable):
    term.hand_in("ada", "So $x$.")
    signed = {"Cookie": f"grade-marker={'0' * 16}.Ann"}
    with term.marking(portable) as (_, address):
        with build_opener(ProxyHandler({})).open(
            Request(f"{address}why/go", headers=signed)
        ) as page:
            assert 'aria-label="x"' in page.read().decode()


def test_a_team_is_marked_once(term, start, tmp_path):
    term.enrol(ada="Ada", bo="Bo", cy="Cy")
    term.hand_in("bo", "Ours.")
    client = start()
    term.team_up(tmp_path, "ada", "bo")
    term.book.record_change(term.set, "ada", "override", "why", 1)
    assert listed(client, search="red") == ["ada ( Ada ) , bo ( Bo ) – Unmarked"]
    assert save(client, visit(client), items=[1]).json["done"] == 1
    assert [term.grade(it).total for it in ("ada", "bo")] == [7, 9]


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
    signed = {"Content-Type": "application/json", "Cookie": f"grade-marker={'0' * 16}.Ann"}
    for run in range(2):
        with term.marking() as (process, address):
            assert address.startswith("http://127.0.0.1:")
            with fetch(Request(f"{address}why/go?number=1", headers=signed)) as shown:
                url, body = shown.url, fields(shown.read().decode())
            killer = threading.Timer(rng.uniform(0, 0.1), process.kill)
            with pytest.raises((OSError, HTTPException, json.JSONDecodeError)):
                for count in range(10**6):
                    body["comment"] = f"{run}.{count}"
                    data = json.dumps(body).encode()
                    with fetch(Request(url, data, signed)) as reply:
                        body["version"] = json.load(reply)["version"]
                    acknowledged.append(body["comment"])
                    if not count:
                        killer.start()
            assert process.wait(10) == -9
    stored = [mark.comment for mark in term.book.marks(term.set, "ada")]
    assert set(acknowledged) <= set(stored) and len(stored) == len(set(stored))
    assert len(acknowledged) >= 2


def test_no_file_name_gives_the_author_away(term, start):
    other = {"ada answers.md": b"## why\n\nOr so.", "ada [1].docx": b"PK"}
    term.hand_in("ada", "So.", beside=other, graded=False)
    with_note = Files({}, ("Left out `ada.pdf`, `ada.png`: it is over 10 MB.",))
    next(collecting(term.book, term.set, [Handin("ada", with_note)]))
    client = start()
    page = Page(visit(client).text)
    assert "Or so." in page.text and "over 10 MB" in page.text and "ada" not in page.text
    (link,) = {it for _, it in page.attributes if "/files/" in str(it)}
    assert client.get(link).headers["Content-Disposition"].endswith("=file.docx")
    assert "ada" in client.get(f"{link}&names=1").headers["Content-Disposition"]
