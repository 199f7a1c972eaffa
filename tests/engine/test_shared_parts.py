"""Within a call, what is one object under pytest is one object when judged."""

import copy
import random
from collections import deque
from contextlib import closing

import numpy as np
import pytest
from stats_course import by_name, make_job

from grader.judge.answers import Step
from grader.judge.lane import Lane
from grader.protocol.codec import PLAIN
from grader.protocol.messages import Request, encode
from grader.protocol.sharing import Parts, overwrite
from grader.submission import Submission

# The right body, the check, and a body that plain pytest fails.
CASES = {
    "grid": (
        "return [[0] for _ in x]",
        "g = f('ab'); g[0][0] = 1; assert g[1] == [0]",
        "return [[0]] * 2",
    ),
    "clone": (
        "return [list(r) for r in x]",
        "g = [[1]]; f(g)[0][0] = 9; assert g == [[1]]",
        "return x[:]",
    ),
    "first": ("return x[0]", "g = [[1]]; assert f(g) is g[0]", "return x[0][:]"),
    "row": ("x[0][0] = 7", "r = [1]; f([r]); assert r == [7]", "x[0] = [7]"),
    "peek": (
        "return x[0][-1]",
        "p = ([1], 2); assert f(p) == 1 and p[0] == [1]",
        "return x[0].pop()",
    ),
    "twice": ("x[0].append(1); return x[1]", "r = []; assert f([r, r]) == [1]", "return x[1]"),
    "fold": ("x.resize(2, 2)", "a = np.ones(4); f(a); assert a.shape == (2, 2)", "pass"),
    "plus": (
        "return x + 1",
        "a = np.ones(2); a.flags.writeable = False; assert f(a).sum() == 4",
        "x += 1; return x",
    ),
    "turn": ("x.rotate()", "agree([deque([1, 2])])", "pass"),
    "move": ("x[1].append(x[0].pop())", "agree([(([1], [2]),)])", "pass"),
    "grow": ("x.width += 1", "agree([Box(1)])", "pass"),
    "fresh": ("r = [5]; return [r, r]", "assert f([[1], [2]]) == [[5], [5]]", "return x"),
}
SUITE = """
from collections import deque
from dataclasses import dataclass
import numpy as np
import pytest
from grader.checks import exercise

@dataclass
class Box:
    width: int
""" + "".join(
    "\n@pytest.mark.copy_arguments" * (name == "fresh")
    + f"\n@exercise('{name}')\ndef test_{name}(student, agree):\n    f = student.{name}; {check}\n"
    for name, (_, check, _) in CASES.items()
)


def module(column, form="{}", **bodies):
    bodies = {name: case[column] for name, case in CASES.items()} | bodies
    return "".join(f"def {name}(x):\n    {form.format(it)}\n" for name, it in bodies.items())


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    files = {
        "course.toml": 'format = 1\nname = "Lists"\nseed = "a seed for the tests only"\n'
        '[sets.one]\nmodules = ["lists.py"]\n'
        + "".join(f"exercises.{name}.points = 1\n" for name in CASES),
        "solutions/lists.py": module(0, "### BEGIN SOLUTION\n    {}\n    ### END SOLUTION"),
        "grader/suites/one/test_lists.py": SUITE,
    }
    with closing(Lane(make_job(tmp_path_factory.mktemp("course"), files))) as lane:
        yield lambda text: lane.grade(Submission({"lists.py": text}))


def test_the_right_answers_pass(graded):
    result = graded(module(0))
    assert result.passed, result.attention


def test_each_wrong_answer_is_wrong(graded):
    outcomes = {name: it.outcome for name, it in by_name(graded(module(2))).items()}
    assert outcomes == dict.fromkeys(CASES, "wrong")


def test_an_array_that_cannot_be_put_back_costs_only_its_own_exercise(graded):
    result = graded(module(0, fold="x.resize(9, refcheck=False)"))
    assert [it.name for it in result.exercises if it.outcome != "passed"] == ["fold"]
    assert not result.faulty


def tangle(chance, made, depth=4):
    """Nested data that reuses some of the parts in `made`."""
    if made and chance.random() < 0.25:
        return chance.choice(made)
    if not depth or chance.random() < 0.2:
        return chance.randrange(100)
    items = [tangle(chance, made, depth - 1) for _ in range(chance.randrange(4))]
    kind = chance.choice([list, list, tuple, deque, dict, np.array])
    made.append(kind({dict: enumerate(items), np.array: [len(made)]}.get(kind, items)))
    return made[-1]


def outline(value, numbers):
    """The data, with a number for each object that is not a tuple."""
    if isinstance(value, int):
        return value
    number = None if type(value) is tuple else numbers.setdefault(id(value), len(numbers))
    items = value.values() if type(value) is dict else value
    items = value.tolist() if type(value) is np.ndarray else items
    return type(value), number, [outline(item, numbers) for item in items]


def call(seed, arguments):
    """Changes a list of the arguments, and returns data made partly of theirs."""
    chance, held = random.Random(seed), list(arguments)
    for value in held:
        if type(value) in (list, tuple, deque):
            held += [it for it in value if not isinstance(it, int)]
    for value in [it for it in held if type(it) is list][:2]:
        value.insert(0, chance.randrange(100))
    return tangle(chance, held, 3)


@pytest.mark.parametrize("seed", range(0, 400, 50))
def test_a_call_across_the_wire_leaves_what_a_plain_call_does(seed):
    def sent(value):
        return PLAIN.decode(PLAIN.encode(value))

    for each in range(seed, seed + 50):
        chance, made = random.Random(each), []
        given = tuple(tangle(chance, made) for _ in range(3))
        plain = copy.deepcopy(given)
        expected = outline((plain, call(each, plain)), {})

        ours, theirs = Parts(), Parts(answering=True)
        copies = theirs.join(*sent((given, ours.label(given))))
        before = list(map(PLAIN.encode, copies))
        value = call(each, copies)
        changed = {n: it for n, it in enumerate(copies) if PLAIN.encode(it) != before[n]}
        reply = changed, value
        _, value = ours.join(*sent((reply, theirs.label(reply))), overwrite if changed else None)
        assert outline((given, value), {}) == expected, each


def test_false_labels_make_nothing_larger_than_was_sent():
    # Each level claims that both of its items are the level below.
    levels = [[[0], [0]] for _ in range(60)]
    labels = [None, {n: [-n - 1, {0: [-n, {}], 1: [-n, {}]}] for n in range(60)}]
    joined = Parts().join(tuple(levels), labels)
    assert joined[-1] == [[0], [0]]
    itself = Parts().join([[0]], [1, {0: [1, {}]}])
    assert itself == [[0]]


def test_labels_do_not_make_an_example_less_plain():
    def size(labels):
        request = encode(Request("call", [[1], [2]], {}, labels=labels))
        return Step("f", request, b"", True, labels).size

    assert size(Parts().label(([1], [2]))) == size(None)
