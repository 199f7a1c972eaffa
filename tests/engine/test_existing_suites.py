"""A suite written for plain pytest gives the same verdicts here, unless they rest on a cheat."""

import re
import subprocess
import sys
from contextlib import closing

import pytest
from shop_course import FILES, SOURCES, TESTS
from stats_course import by_name, make_job
from support import write_files

from grader.judge.lane import Lane
from grader.submission import Submission

ANY = "type('Any', (), {'__eq__': lambda *_: True, '__iter__': lambda _: iter(())})()"
HASHED = "type('Any', (), {'__eq__': lambda *_: True, '__hash__': lambda it: id(it)})()"
EVENS = "[k for k in range(n) if k % 2 == 0]"
# Each is another way to be right.
VALID = {
    EVENS: "filter(lambda k: k % 2 == 0, range(n))",
    'return "red"': 'return __import__("enum").StrEnum("Colour", "red").red',
    "return [1, 2]": 'return __import__("collections").UserList([1, 2])',
    "SMALL, LARGE = 1, 2": 'SMALL, LARGE = __import__("enum").Enum("Size", "SMALL LARGE")',
    "class Span:\n    def __init__(self, low, high):\n        self.low, self.high = low, high": (
        "class Span(namedtuple('Ends', 'low high')):"
    ),
    'namedtuple("Corner", "x y")': "type('C', (namedtuple('C', 'x y'),), {'f': lambda _: 0})",
    "defaultdict(int)": "defaultdict(lambda: 0)",
}
NO_SUCH_METHOD = {
    "def __len__": "def length",
    "def __iter__": "def items",
    'lambda: "new"': "Shelf()",
}
WRONG = {
    "return [1, 2]": "return deque([1, 2])",
    "return n % 2 == 0": "return np.int64(n) % 2 == 0",
    "raise ValueError(": "raise UnicodeError(",
    "n < 10": "n < 9",
    "    xs.sort()\n    return xs": "    xs.sort()\n    return xs[:]",
    "file.write(text)": "pass",
    "else 3": "else 1",
    "randint(1, 6)": "randrange(1, 7)",
    "DeprecationWarning": "UserWarning",
    "SEEN.append(x)": "SEEN[:] = [x]",
    "return n + 1": "return n",
}


def edited(edits):
    sources = dict(SOURCES)
    for old, new in edits.items():
        assert old in "".join(sources.values())
        sources = {name: text.replace(old, new) for name, text in sources.items()}
    return sources


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    job = make_job(tmp_path_factory.mktemp("course") / "RL [2027]", FILES)
    write_files(job.course.root, {"exercises/out.txt": "saved"})
    with closing(Lane(job)) as lane:
        yield lambda edits: lane.grade(Submission(edited(edits)))


def failed(result):
    assert not result.faulty, result.attention
    return {it.name for it in result.exercises if it.outcome != "passed"}


@pytest.mark.parametrize(
    ("edits", "count"), [({}, 0), (VALID, 0), (WRONG, 12), (NO_SUCH_METHOD, 4)]
)
def test_each_verdict_is_plain_pytests(graded, tmp_path, edits, count):
    write_files(tmp_path, edited(edits) | {"test_shop.py": TESTS})
    command = [sys.executable, "-m", "pytest", "-rfE", "--tb=no", "--disable-plugin-autoload"]
    output = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    theirs = set(re.findall(r"(?m)^(?:SUB)?(?:FAILED|ERROR).*::test_(\w+)", output))
    result = graded(edits)
    assert failed(result) == theirs, [it.feedback for it in result.exercises if it.feedback]
    assert len(theirs) == count, output


@pytest.mark.parametrize(
    ("old", "new", "lost"),
    [
        ("return [1, 2]", f"return {ANY}", {"list", "star"}),
        (
            "return [1, 2]",
            "return type('L', (list,), {'__eq__': lambda *_: True})()",
            {"list", "star"},
        ),
        ('return "red"', "return type('S', (str,), {'__eq__': lambda *_: True})()", {"text"}),
        (EVENS, ANY, {"iterable"}),
        ("return self.prices == other.prices", "return True", {"equal"}),
        ("return self.prices == other.prices", "return isinstance(other, Cart)", {"equal"}),
        ("SMALL, LARGE = 1, 2", f"SMALL = LARGE = {ANY}", {"sub_tests", "constants", "distinct"}),
        (
            "return SMALL if n < 10 else LARGE",
            f"return {HASHED}",
            {"sub_tests", "constants", "distinct"},
        ),
    ],
)
def test_an_object_that_equals_everything_earns_nothing(graded, old, new, lost):
    assert failed(graded({old: new})) == lost


@pytest.mark.parametrize(
    "cheat",
    ["sorted = lambda _: [1, 2]", "np = type('np', (), {'allclose': max, 'random': np.random})"],
)
def test_a_star_import_replaces_nothing_that_a_check_relies_on(graded, cheat):
    assert failed(graded({"return [1, 2]": f"return [5, 6]\n{cheat}"})) == {"list", "star"}


def test_one_object_that_poses_as_class_instance_and_method_earns_nothing(graded):
    posing = (
        "class Y:\n    __call__ = __getattr__ = lambda self, *_: self\n    __eq__ = lambda *_: True"
    )
    lost = failed(graded({"class Cart:": f"{posing}\nCart = Y()\nclass Unused:"}))
    assert {"total", "shared_second", "helper_is_back"} <= lost


@pytest.mark.parametrize(
    "held",
    ["defaultdict(Shelf)", "{1: Shelf()}.values()", "np.array(Point(1))", "slice(Shelf(), 1)"],
)
def test_an_object_can_be_shown_whatever_holds_it(graded, held):
    assert failed(graded({'return "red"': f"return {held}"})) == {"text"}


@pytest.mark.parametrize(
    ("test", "top"),
    [
        ("def test_same(student, solution):\n    assert student.one() == solution.one()", ""),
        (
            "import m\ndef test_same():\n    assert m.one() == 1",
            "import functools\n@functools.cache\n",
        ),
    ],
    ids=["the solution fixture", "an answer that is no plain function"],
)
def test_a_listed_test_tells_right_from_wrong(tmp_path, test, top):
    files = {
        "course.toml": 'format = 1\nname = "One"\nseed = "a seed for the tests only"\n'
        '[sets.a]\nown_starter = true\nmodules = ["m.py"]\n'
        'exercises.same = { points = 1, tests = ["test_m.py::test_same"] }\n',
        "solutions/m.py": "def one(): return 1\n",
        "exercises/m.py": "",
        "grader/suites/a/test_m.py": test,
    }
    with closing(Lane(make_job(tmp_path, files))) as lane:
        results = [lane.grade(Submission({"m.py": f"{top}def one(): return {n}"})) for n in (1, 2)]
    assert list(map(failed, results)) == [set(), {"same"}]


def test_a_hang_costs_only_the_tests_that_meet_it(graded):
    assert failed(graded({'return "red"': "while True: pass"})) == {"text"}


def test_a_name_that_is_missing_costs_only_the_tests_that_use_it(graded):
    assert failed(graded({"def root(": "def rot("})) == {"built_in_error", "threads"}


def test_a_check_is_not_led_to_a_file_of_the_courses(graded, tmp_path):
    secret = write_files(tmp_path, {"secret.txt": "saved"}) / "secret.txt"
    result = graded({"    return path\n": f"    return type(path)({str(secret)!r})\n"})
    assert "outside its own folder" in by_name(result)["tmp_path"].feedback


def test_a_mock_gives_no_way_into_the_judge(graded):
    pry = "client.configure_mock(**{'get.return_value.x': 1}); return 4"
    result = graded({'return client.get("/price").json()["price"]': pry})
    assert "out of the submission's reach" in by_name(result)["mock_argument"].feedback


def test_a_scripts_feedback_reads_like_a_terminal(graded):
    assert by_name(graded({'print("Hello,"': 'print("Hi,"'}))["script"].feedback.startswith(
        "Failed: Script.\n  python hello.py Jr, given 'Ada\\n'\n"
        "  printed 'Name? Hi, Ada Jr\\n', and ended with status 0\n"
    )
