import json
import re

import pytest
from support import ROOT, write_files

from grader.course import load_course
from grader.errors import UserError
from grader.release.folder import publish
from grader.release.leaks import refuse_leaks
from grader.saving import zip_bytes

LESSON, HELPER = "exercises/lessons/till.md", "exercises/money.py"
ONE_LINER = "return net + net * rate"


@pytest.mark.parametrize(
    "path, old, new, message",
    [
        (
            LESSON,
            "",
            f"\nSo `{ONE_LINER}`.",
            "(?s)lesson.md holds the solution of `with_tax`.*ipynb",
        ),
        ("course.toml", "The tax comes on top.", "Try return net+net*rate", "course.toml holds"),
        (HELPER, "", f"def gross(net, rate):\n    {ONE_LINER}\n", "money.py holds the solution"),
        ("solutions/prices.py", "The price with tax.", ONE_LINER, "prices.py holds the solution"),
        ("solutions/prices.py", "    ### BEGIN", "    ## BEGIN", "mistyped marker"),
        ("solutions/stock.py", "    ### END SOLUTION", "", "never closed"),
        (
            "course.toml",
            "[sets.later]",
            "[sets.till.exercises.pairs]\npoints = 1\n[sets.later]",
            "unmarked",
        ),
        (LESSON, "", "\n### BEGIN SOLUTION\n42\n### END SOLUTION", "holds the marker"),
        (HELPER, "", "### BEGIN HIDDEN TESTS\n", "money.py holds the marker"),
    ],
)
def test_a_slip_in_the_course_releases_nothing(root, edit, tmp_path, path, old, new, message):
    edit(path, old, new)
    course = load_course(root)
    with pytest.raises(UserError, match=message):
        publish(course, course.sets["till"], tmp_path / "out")
    assert not (tmp_path / "out").exists()


PLANTED = {
    "the solution of `with_tax`": f"答案是{ONE_LINER}即可",
    "the solution of `reorder`": "Next week: `max(wanted - held, 0)`",
    "the solution of `cheapest`": "# ranked = sorted(pairs(prices),\n#     key=_by_price)\n"
    "# best = ranked[0][0] if ranked else None",
    "the solution of `Basket`": "return prices.cheapest(self.items)",
    r"the solution \(": "def _by_price(item):\n\treturn item[1], item[0].casefold()",
    "the hidden check `test_ties`": "def test_ties(agree):\n  agree([{'b': 1, 'A': 1}, {}])",
    "the known mistake": "return round(net * rate, 2) if net > 0 else max(net, 0)",
    "the model answer": "> Always rounding a half upwards would add a small\n"
    "> bias to every long column of sums.",
    "the course's seed": "seed: a-seed-that-nobody-may-see",
}
HIDING_PLACES = {
    "notes.txt": str.encode,
    "wide.txt": lambda text: text.encode("utf-16") if text.isascii() else text.encode(),
    "a.ipynb": lambda text: json.dumps({"cells": [{"source": text.splitlines(True)}]}).encode(),
    "a.toml": lambda text: f"hints = [{json.dumps(text)}]".encode(),
    "a.zip": lambda text: zip_bytes({"b.npz": zip_bytes({"c": text.encode()})}),
}


@pytest.mark.parametrize("place", HIDING_PLACES)
@pytest.mark.parametrize("what", PLANTED)
def test_each_kind_of_secret_is_found_in_each_kind_of_file(root, with_mistakes, what, place):
    with pytest.raises(UserError, match=f"{place} holds {what}"):
        refuse_leaks(load_course(root), {place: HIDING_PLACES[place](PLANTED[what])})


@pytest.mark.parametrize(
    "text",
    [
        "return best",
        "return net + net * rate2",
        "return net + net * rate / 100",
        "The price is net + net * rate.",
        "best = ranked[0][0] if ranked else None",
        "from grader.checks import exercise, expect",
        "### Sample solution",
    ],
)
def test_chance_likenesses_are_no_leak_unless_they_become_the_answer(root, edit, text):
    refuse_leaks(load_course(root), {"notes.md": text.encode()})
    edit("solutions/stock.py", "return max(wanted - held, 0)", "return held + 1")
    with pytest.raises(UserError, match="`reorder`"):
        refuse_leaks(load_course(root), {"notes.md": f"{text}\nreturn held + 1".encode()})


def test_the_engine_may_share_a_line_but_not_a_definition(root):
    def scan(code):
        refuse_leaks(load_course(root), {"e.whl": zip_bytes({"grader/a.py": code})}, "e.whl")

    scan(f"def other(net, rate):\n    {ONE_LINER}".encode())
    for copied in ("solutions/stock.py", "grader/suites/till/test_till.py"):
        with pytest.raises(UserError, match="grader/a.py in e.whl holds"):
            scan((root / copied).read_bytes())


def test_a_link_to_the_solutions_is_found(root, build):
    (root / "exercises/data/extra.txt").symlink_to(root / "solutions/stock.py")
    with pytest.raises(UserError, match="data/extra.txt holds the solution of `reorder`"):
        build()


def test_an_archive_that_cannot_be_searched_is_refused(root, build):
    write_files(root, {"exercises/data/more.zip": zip_bytes({"a": b"a" * 99})[:-30]})
    with pytest.raises(UserError, match="more.zip cannot be searched"):
        build()


@pytest.mark.parametrize("name", load_course(ROOT).sets)
def test_the_real_course_is_released(build, name):
    files = build(name, ROOT)
    assert json.loads(files[f"checks/{name}.mistakes"])["mistakes"]
    assert b".whl[plots]\n" in files["requirements.txt"]


def test_an_author_can_accept_one_finding_and_no_other(edit, build):
    edit(HELPER, "", f"def gross(net, rate):\n    {ONE_LINER}\n")
    with pytest.raises(UserError, match="not_secret") as caught:
        build()
    (name,) = re.findall(r"\[([0-9a-f]{8})\]", str(caught.value))
    edit("course.toml", "given =", f'not_secret = ["{name}"]\ngiven =')
    assert ONE_LINER.encode() in build()["money.py"]
    edit(HELPER, "", "# max(wanted - held, 0)\n")
    with pytest.raises(UserError, match="the solution of `reorder`"):
        build()
