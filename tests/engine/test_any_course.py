"""What other courses assign works through `student` as it would locally."""

import re
import subprocess
import sys
from contextlib import closing

import pytest
from bank_course import marked
from stats_course import by_name, make_job

from grader.judge.lane import Lane
from grader.submission import Submission

SHAPES = """
class Empty(IndexError):
    pass

class Stack:
    def __init__(self, items=()):
        self.items = list(items)
    def push(self, item):
        self.items.append(item)
    def pop(self):
        if not self.items:
            raise Empty("nothing to pop")
        return self.items.pop()
    def __len__(self):
        return len(self.items)
    def __iter__(self):
        return iter(self.items)
    def __add__(self, other):
        return Stack(self.items + other.items)
    def __eq__(self, other):
        return self.items == other.items
    def __repr__(self):
        return f"Stack({self.items})"
"""
TOOLS = """
import pandas as pd
from shapes import Stack

def evens(limit):
    yield from range(0, limit, 2)

def greet():
    print("Hello,", input("Name? "))

def sort(xs):
    xs.sort()

def largest(xs):
    return sorted(xs)[-1]

def count_words(path):
    return len(open(path).read().split())

def twice_the_words(path):
    return 2 * count_words(path)

def totals(frame):
    return frame.groupby("shop", as_index=False)["sales"].sum()

def compose(f, g):
    return lambda x: f(g(x))

def area(box):
    return box.width * box.height
"""
SUITE = """
import io
from dataclasses import dataclass
import pandas as pd
import pytest
from grader.checks import exercise

@pytest.fixture
def stack(student):
    return student.Stack([1, 2])

@exercise("Stack")
class TestStack:
    def test_methods(self, stack):
        stack.push(3)
        assert (stack.pop(), stack.items, len(stack), list(stack)) == (3, [1, 2], 2, [1, 2])
        stack.items = [7]
        assert repr(stack) == "Stack([7])" and 7 in stack

    def test_operators(self, student, stack):
        assert isinstance(stack + stack, student.Stack)
        assert stack + stack == student.Stack([1, 2, 1, 2])
        assert stack != student.Stack([2, 1])

    @pytest.mark.parametrize("kind", ["own", "built in"])
    def test_errors(self, student, kind):
        with pytest.raises(student.Empty if kind == "own" else IndexError, match="nothing"):
            student.Stack().pop()

@exercise("evens")
def test_evens(student, agree):
    assert next(student.evens(10**12)) == 0
    agree([7, 10])

@exercise("greet")
def test_greet(student, capsys, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.StringIO("Ada\\n"))
    student.greet()
    assert capsys.readouterr().out == "Name? Hello, Ada\\n"
    monkeypatch.setattr("builtins.input", lambda prompt: "Bo")
    student.greet()
    assert capsys.readouterr().out == "Hello, Bo\\n"

@pytest.fixture(scope="session")
def numbers():
    return [3, 1, 2]

@exercise("sort")
def test_sort(student):
    xs = [3, 1, 2]
    student.sort(xs)
    assert xs == [1, 2, 3]

@exercise("sort")
def test_sort_agrees(agree):
    agree([[2, 1]])

@exercise("largest")
def test_largest(student, numbers):
    assert student.largest(numbers) == max(numbers)
    assert numbers == [3, 1, 2]

@exercise("count_words")
def test_count_words(agree):
    agree(["data/poem.txt"])

@exercise("twice_the_words")
def test_twice_the_words(agree):
    agree(["data/poem.txt"])

@exercise("totals")
def test_totals(student, solution, agree):
    frame = pd.DataFrame({"shop": ["b", "a", "b"], "sales": [1.5, None, 4.0]})
    frame["day"] = pd.to_datetime(["2027-01-01"] * 3)
    agree([frame])
    pd.testing.assert_frame_equal(student.totals(frame), solution.totals(frame))

@exercise("compose")
def test_compose(student):
    assert student.tools.compose(lambda x: x + 1, abs)(-4) == 5

@dataclass
class Box:
    width: int
    height: int

@exercise("area")
def test_area(student):
    assert student.area(Box(2, 3)) == 6
"""
NAMES = dict.fromkeys(re.findall(r'@exercise\("(\w+)"\)', SUITE))


FILES = {
    "course.toml": 'format = 1\nname = "Python"\nseed = "a seed for the tests only"\n[sets.one]\n'
    'modules = ["shapes.py", "tools.py"]\ngiven = ["data"]\npreload = ["pandas"]\n'
    + "".join(f"exercises.{name}.points = 3\n" for name in NAMES)
    + 'exercises.twice_the_words.builds_on = ["count_words"]\n',
    "solutions/shapes.py": marked(SHAPES),
    "solutions/tools.py": marked(TOOLS),
    "exercises/data/poem.txt": "three short words",
    "grader/suites/one/test_all.py": SUITE,
    "grader/suites/one/mistakes.py": '''
        import shapes

        class Stack__queue(shapes.Stack):
            """A stack gives back the newest item."""
            def pop(self):
                if not self.items:
                    raise shapes.Empty("nothing to pop")
                return self.items.pop(0)

        def evens__includes_limit(limit):
            """The limit itself is left out."""
            yield from range(0, limit + 1, 2)
        ''',
}


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    return make_job(tmp_path_factory.mktemp("course"), FILES)


@pytest.fixture(scope="module")
def graded(job):
    with closing(Lane(job)) as lane:

        def graded(old="", new=""):
            assert old in SHAPES + TOOLS
            sources = {"shapes.py": SHAPES.replace(old, new), "tools.py": TOOLS.replace(old, new)}
            return lane.grade(Submission(sources))

        yield graded


def test_the_right_answers_pass(graded):
    result = graded()
    assert result.passed, result.attention


def test_the_same_suite_passes_under_plain_pytest(job):
    command = [sys.executable, "-m", "pytest", "-p", "grader.checks.plugin", "grader/suites"]
    done = subprocess.run(command, cwd=job.course.root, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize(
    ("name", "old", "new", "words"),
    [
        ("Stack", "items.pop()", "items.pop(0)", "newest item"),
        ("Stack", "raise Empty", "raise KeyError", "raised KeyError"),
        ("Stack", 'raise Empty("nothing to pop")', "return None", "DID NOT RAISE"),
        ("Stack", "self.items == other.items", "True", "Operators"),
        ("evens", "range(0, limit, 2)", "range(0, limit + 1, 2)", "limit itself"),
        (
            "evens",
            "range(0, limit, 2)",
            "range(0, 10**18, 2)",
            "gave 0, 2, 4, 6, 8\nIt should stop",
        ),
        ("greet", "Hello,", "Hi,", "greet()"),
        ("sort", "xs.sort()", "return sorted(xs)", "sort(xs=[2, 1])"),
        ("largest", "return sorted(xs)[-1]", "xs.sort(); return xs[-1]", "changed an argument"),
        ("totals", '["sales"].sum()', '["sales"].max()', "column 'sales'"),
        ("totals", ", as_index=False", "", "expected a DataFrame"),
        ("area", "box.width *", "box.__class__.__init__.x *", "AttributeError"),
        ("area", "box.width *", "box._ask('getattr', (box, '__init__'), {}) *", "out of the"),
        ("area", "box.width * box.height", "__import__('sys')._getframe()", "cannot cross"),
    ],
)
def test_a_wrong_answer_loses_only_its_own_points(graded, name, old, new, words):
    results = by_name(graded(old, new))
    assert [each for each in results if results[each].outcome != "passed"] == [name]
    assert words in results[name].feedback


def test_agree_compares_the_arguments_of_a_function_that_works_in_place(graded):
    assert by_name(graded("xs.sort()", "pass"))["sort"].score == 0


def test_changed_arguments_never_reach_the_next_student(graded):
    assert not graded("return sorted(xs)[-1]", "xs.sort(); xs.append(0); return 3").passed
    assert graded("return sorted(xs)[-1]", "return 3.0").passed


@pytest.mark.parametrize(
    ("path", "outcome"), [("data/poem.txt", "passed"), ("../solutions/tools.py", "error")]
)
def test_a_stand_in_reads_only_given_files(graded, path, outcome):
    old = "len(open(path).read().split())\n\ndef twice_the_words(path):\n"
    new = f"0\n\ndef twice_the_words(path):\n    count_words({path!r})\n"
    assert by_name(graded(old, new))["twice_the_words"].outcome == outcome
