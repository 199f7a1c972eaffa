"""A loop is ended early only on proof, and the proof is the feedback."""

import ast
import os
import random
import sys
import textwrap
from contextlib import closing, suppress
from dataclasses import replace

import pytest
from stats_course import by_name, make_job, submission

from grader.judge.lane import Lane
from grader.worker.loops.proof import may_be_endless, prove

RIGHT = "\nreturn np.mean(xs)"
# The body of `mean`, which starts on line 5, and what its feedback must say.
ENDLESS = {
    "nothing": ("while True:\n    pass", "line 5 comes round again, and nothing"),
    "one line": ("while True: pass", "line 5 comes round again"),
    "stuck counter": ("i = 0\nwhile i < 3:\n    i += i", "line 6 comes round again with i = 0,"),
    "continue": ("i = 0\nwhile i < 3:\n    if i == 1:\n        continue\n    i += 1", "i = 1"),
    "cycle": ("i, n = 0, 9\nwhile i < n:\n    i = (i + 1) % 7", "again with n = 9, and"),
    "rotation": ("a = [1, 2]\nwhile a:\n    a.append(a.pop(0))", "line 6"),
    "outer loop": ("i = 0\nwhile i < 3:\n    j = 0\n    while j < 4:\n        j += 1", "line 6"),
    "inner loop": ("for x in xs:\n    j = 0\n    while j < 4:\n        x = j", "line 7"),
    "growing list": (
        "a, i = [], 0\nwhile i < 3:\n    a.append(xs[i])",
        "i = 0, and the change in a",
    ),
    "growing text": ("s, n = '', 5\nwhile n:\n    s = str(n % 2) + s", "the change in s"),
    "wrong way": ("i = 0\nwhile i < 3:\n    i -= 1", "the change in i can never end it"),
    "overshoot": ("i = 9\nwhile i != 0:\n    i -= 2", "the change in i"),
    "float overshoot": ("x = 0.0\nwhile x != 1:\n    x += 0.1", "the change in x"),
    "doubling": ("n = 1\nwhile n > 0:\n    n *= 2", "the change in n"),
    "length": ("a = [1]\nwhile len(a) > 0:\n    a += [1]", "the change in a"),
    "walking a growing list": ("a = [1, 2]\nfor x in a:\n    a.append(x)", "the change in a"),
    "counting": ("import itertools\nfor k in itertools.count():\n    x = 1", "the change in k"),
    "printing": ("k = 0\nwhile True:\n    k += 1\n    print(f'round {k:3d}', xs[0])", "line 6"),
    "arrays": (
        "v, k = np.ones(3, np.float32), 0\nwhile np.max(np.abs(v - 2.1)) > 1e-12:\n"
        "    v = 1 + 0.5 * v\n    k += 1",
        "line 6",
    ),
    "not a number": ("v = np.ones(2)\nwhile not v.max() < 0:\n    v = v * 9 - v[::-1]", "line 6"),
    "helper": ("def far(x): return abs(x) > 1\nwhile far(5):\n    pass", "line 6"),
    "seen": ("seen, x = set(), 1\nwhile x:\n    if x not in seen:\n        seen.add(x)", "x = 1"),
    "linked list": (
        "class Node:\n    def __init__(self, rest): self.rest = rest\n"
        "node, n = Node(Node(None)), 0\nwhile node.rest is not None:\n    n += 1",
        "line 8",
    ),
    "unused randomness": ("import random\nwhile True:\n    if not len(xs): random.random()", "6"),
}
# Each looks stuck for many ticks of the timer, and then ends.
SLOW = {
    "counter": "k = 0\nwhile True:\n    k += 1\n    if k == 600_000:\n        break",
    "length": "a = []\nwhile len(a) < 500_000:\n    a.append(0)",
    "alias": "a = b = []\nwhile len(b) < 500_000:\n    a.append(0)",
    "random": "import random\nr = random.Random(1)\nwhile r.random() > 2e-6:\n    pass",
    "numpy random": "r = np.random.default_rng(3)\nwhile r.random() > 1e-5:\n    pass",
    "clock": "import time\nend = time.process_time() + 0.03\n"
    "while time.process_time() < end:\n    pass",
    "iterator": "it = iter([0] * 500_000 + [1])\nwhile not next(it):\n    pass",
    "file": "open('f', 'w').write('0' * 200_000)\nf = open('f')\nwhile f.read(1):\n    pass",
    "thread": "import threading\ndone = []\nthreading.Timer(0.03, done.append, [1]).start()\n"
    "while not done:\n    pass",
    "alarm": "import signal\ndone = []\nsignal.signal(signal.SIGALRM, lambda *_: done.append(1))\n"
    "signal.setitimer(signal.ITIMER_REAL, 0.03)\nwhile not done:\n    pass",
    "closure": "k = 0\ndef step():\n    nonlocal k\n    k += 1\nwhile k < 300_000:\n    step()",
    "default": "def step(k=[0]):\n    k[0] += 1\n    return k[0]\n"
    "while step() < 200_000:\n    pass",
    "class": "class C:\n    k = 0\nwhile C.k < 200_000:\n    C.k += 1",
    "view": "a = np.zeros(2)\nb = a[1:]\nwhile a[1] < 30_000:\n    b += 1",
    "memory": "a = []\ntry:\n    while True:\n        a += [0] * 50\n"
    "except MemoryError:\n    del a",
    "unflushed file": "f = open('g', 'w')\nf.write('x')\nk = 0\nwhile k < 600_000:\n    k += 1\n"
    "f = open('g')\nassert f.read() == 'x'",
}


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    return make_job(tmp_path_factory.mktemp("course"))


@pytest.fixture(scope="module")
def lane(job):
    course = replace(job.course, limits=replace(job.course.limits, cpu_seconds=3))
    with closing(Lane(replace(job, course=course))) as lane:
        yield lane


def mean(lane, body):
    return by_name(lane.grade(submission(mean=body), ["mean"]))["mean"]


@pytest.mark.parametrize("kind", ENDLESS)
def test_an_endless_loop_is_proved(lane, kind):
    body, words = ENDLESS[kind]
    result = mean(lane, body + RIGHT)
    assert (result.outcome.value, result.score) == ("limit", 0)
    if kind == "walking a growing list" and sys.version_info >= (3, 15):
        pytest.skip("This Python does not show where in a list a loop is.")
    assert "comes round again" in result.feedback and words in result.feedback
    assert f"line {result.line} comes round" in result.feedback


@pytest.mark.parametrize("kind", SLOW)
def test_a_loop_that_ends_keeps_its_time(lane, kind):
    result = mean(lane, SLOW[kind] + RIGHT)
    assert result.score == 2, result.feedback


def test_an_endless_loop_at_the_top_level_is_skipped(lane):
    result = lane.grade(submission(top="n = 1\nwhile n:\n    n = 2\n"))
    assert result.passed and "comes round again with n = 2" in result.notes[0]


def test_a_time_out_without_proof_is_placed_in_its_loop(job):
    body = "import random\nwhile True:\n    for x in xs:\n"
    body += "        if random.random() > 1:\n            x = 0"
    course = replace(job.course, limits=replace(job.course.limits, cpu_seconds=0.05))
    with closing(Lane(replace(job, course=course))) as lane:
        results = [mean(lane, f"{body}  # {n}") for n in range(5)]
    assert all("time limit of 0.05 s" in it.feedback and 6 <= it.line <= 9 for it in results)


def generated_loop(rng):
    """A loop over two integers, a float, a string and three names for two lists."""
    pick = rng.choice

    def number():
        return pick(["i", "j", "i", "j", "x", "len(a)", "len(b)", "len(s)", "-i", "i + j", "j % 5"])

    def test():
        plain = f"{number()} {pick(['<', '<=', '>', '>=', '==', '!='])} "
        plain += pick([str(rng.randint(-40, 40)), str(rng.randint(-3, 3)), number(), "2.5"])
        return pick([plain] * 6 + ["a", "not c", "i", "s", "j in b", "[i] != [j]", "True"])

    def statement(depth):
        n, v, m = rng.randint(-3, 3), pick("ijx"), pick("abc")
        simple = [
            *[f"{v} += {n}", f"{v} -= {n}", f"{v} = {v} + {number()}", f"{v} = {n} - {v}"] * 2,
            *(
                f"{v} *= {n}",
                f"{v} = {n}",
                f"{v} = {number()}",
                "x += 0.5",
                "x *= 1e30",
                "i, j = j, i",
            ),
            *(f"{m}.append({n})", f"{m} += [j]", f"{m} = {m} + [1]", f"{m}.pop()", f"{m} = []"),
            *(
                f"{m}.insert(0, 1)",
                f"{m} += {pick('abc')}[:1]",
                "a, b = b, a",
                "s += 'x'",
                "s = s[1:]",
            ),
            *("j = bump(j)", f"j = a[{n}]", "print(f'{j}', x)", "i = 12 // j", "c.clear()"),
        ]
        if depth and rng.random() < 0.3:
            inner = pick([statement(depth - 1), "break", "continue", "return"])
            return f"if {test()}:\n{textwrap.indent(inner, '    ')}"
        return pick(simple)

    body = "\n".join(["pass", *(statement(2) for _ in range(rng.randint(1, 4)))])
    header = pick([f"while {test()}:"] * 6 + ["for j in a:"])
    start = f"i, j, x, s = {rng.randint(-9, 9)}, {rng.randint(-3, 3)}, 0.5, 'ab'\n"
    start += f"a, b = [1, 2], [0]\nc = {pick(['a', 'b', '[3]'])}\n"
    loop = f"{start}{header}\n{textwrap.indent(body, '    ')}"
    bump = (
        "calls = 0\ndef bump(n):\n    global calls\n    calls += 1\n    return n + (calls == 30)\n"
    )
    return f"{bump}def run():\n{textwrap.indent(loop, '    ')}"


class Enough(BaseException):
    pass


def follow(text):
    """Whether the loop ends within 300 rounds, and whether it was called endless before that."""
    loop = ast.parse(text).body[-1].body[-1]
    rounds, proved = 0, False

    def trace(frame, event, _):
        nonlocal rounds, proved
        if event == "line" and frame.f_lineno == loop.body[0].lineno:
            rounds += 1
            if rounds in (1, 4, 20) and not proved and may_be_endless(loop):
                proved = bool(prove(loop, frame, dict(frame.f_locals), 0.001))
            if rounds > 300:
                raise Enough
        return trace

    names = {}
    exec(text, names)
    sys.settrace(trace)
    try:
        with suppress(Exception):
            names["run"]()
    except Enough:
        return False, proved
    finally:
        sys.settrace(None)
    return True, proved


def test_no_generated_loop_that_ends_is_called_endless():
    rng = random.Random(0)
    fates = {text: follow(text) for text in (generated_loop(rng) for _ in range(1500))}
    assert [text for text, fate in fates.items() if fate == (True, True)] == []
    endless = [proved for ended, proved in fates.values() if not ended]
    assert len(fates) - len(endless) > 500 and sum(endless) > len(endless) / 3


def test_workers_that_are_spawned_prove_it_too(job, tmp_path, monkeypatch):
    like_windows = "import os, signal\ndel os.fork, signal.setitimer, signal.getitimer\n"
    like_windows += "del signal.SIGVTALRM"
    (tmp_path / "sitecustomize.py").write_text(like_windows)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    course = replace(job.course, limits=replace(job.course.limits, cpu_seconds=9))
    with closing(Lane(replace(job, course=course, public=True, sandbox=False))) as lane:
        assert (
            "line 6 comes round again with i = 0"
            in mean(lane, ENDLESS["stuck counter"][0]).feedback
        )
        assert mean(lane, SLOW["thread"] + RIGHT).score == 2
