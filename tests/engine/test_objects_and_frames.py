"""Objects, exceptions, generators and frames: right under plain pytest means right when judged."""

import io
import json
import subprocess
import sys
from contextlib import closing

import pandas as pd
import pytest
from bank_course import BANK, FILES, FLOWS
from stats_course import by_name, make_job

from grader.checks import expect
from grader.judge.lane import Lane
from grader.protocol import tables
from grader.protocol.codec import Codec
from grader.protocol.exceptions import Raised, mirror
from grader.protocol.failures import SandboxFault, Stopped
from grader.protocol.handles import PLAIN_OPERATIONS, HandleCodec
from grader.submission import Submission

RELINK = "head.next, done, head = done, head, head.next"
EQUAL_TO_ALL = "type('Any', (), {'__eq__': lambda *_: True})()"


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    return make_job(tmp_path_factory.mktemp("course"), FILES)


@pytest.fixture(scope="module")
def graded(job):
    with closing(Lane(job)) as lane:

        def graded(old="", new=""):
            assert old in BANK + FLOWS
            sources = {"bank.py": BANK.replace(old, new), "flows.py": FLOWS.replace(old, new)}
            return lane.grade(Submission(sources))

        yield graded


def test_the_suite_passes_under_plain_pytest(job):
    command = [sys.executable, "-m", "pytest", "-p", "grader.checks.plugin", "grader/suites"]
    done = subprocess.run(command, cwd=job.course.root, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("", ""),
        ("Overdrawn(ValueError)", "Overdrawn(Closed, ValueError)"),
        ("kind is Overdrawn or kind is KeyError", "isinstance(error, (Overdrawn, KeyError))"),
        (RELINK, "done, head = Node(head.value, done), head.next"),
        (RELINK, f"assert isinstance(head, Node); {RELINK}"),
        ("json.loads(file.read())", "json.load(file)"),
    ],
)
def test_a_valid_answer_loses_nothing(graded, old, new):
    result = graded(old, new)
    assert result.passed, [*result.attention, *(each.feedback for each in result.exercises)]


@pytest.mark.parametrize(
    ("name", "old", "new", "words"),
    [
        ("Money", "frozen=True", "unsafe_hash=True", "money.cents = 6\nDID NOT RAISE Frozen"),
        ("Money", ", order=True", "", "money2 < money\n  raised TypeError"),
        ("Account", "-= amount", "+= amount", "account.balance gave 14\nExpected 6."),
        ("Account", "= needed, balance\n", "= balance, needed\n", "error.needed gave 10"),
        ("Account", "Overdrawn(ValueError)", "Overdrawn(Exception)", "raised Overdrawn"),
        ("Account", "raise Closed(", "raise Exception(", "raised Exception: closed"),
        ("Account", "raise NotImplementedError", "return 0", "DID NOT RAISE"),
        ("Account", "str(error)", "str(error); return True", "account.__exit__(Overdrawn, ...)"),
        ("Savings", "0.03", "0.3", "savings.interest() gave 3.0\nExpected 0.3"),
        ("Savings", "return self.balance * 0.03", "raise NotImplementedError", "not implemented"),
        ("Savings", "self.balance * 0.03", EQUAL_TO_ALL, "expected plain data"),
        ("split", " + (i < cents % ways)", "", "is 3; expected 4.\nThe cents that are left over"),
        ("level", "> 100", "> 1000", "is 'LOW'; expected 'HIGH'"),
        ("reverse", RELINK, "return head", "Expected [3, 2, 1]"),
        ("reverse", RELINK, f"done, head = Node({EQUAL_TO_ALL}, done), head.next", "plain data"),
        ("chain", "values[1:]", "values[2:]", "`.next` of the result is None"),
        ("chain", "Node(values[0]", f"Node({EQUAL_TO_ALL}", "Any object; expected a single"),
        ("growth", "yield start\n", "yield 2 * start\n", "expected 1.\nYield the start itself"),
        ("growth", "while True", "for _ in range(15)", "stops after 15 items"),
        ("ledger", "total += amount", "total = amount", "generator.send(2) gave 2"),
        ("ledger", "    return total", "    return", "raised StopIteration\nExpected 7."),
        ("clip", "min(cell", "max(cell", "left grid as [[5, 9], [7, 5]]"),
        ("clip", "min(cell", "max(cell", "small ones stay"),
        ("tally", "0) + 1", "0) + 2", "Got {'a': 5, 'b': 2}; expected {'a': 3, 'b': 1}."),
        ("statement", ":>6.2f", ":.2f", "expected '  1.00\\n'.\nPad each amount"),
        ("monthly", '"MS").sum', '"MS").mean', "row 2027-01-01 of the result is 27.5"),
        ("monthly", '"MS").sum()', '"MS").sum().to_frame()', "is a DataFrame; expected a Series"),
        ("by_size", 'sort_values("size")', 'sort_values("amount")', "the index of the result"),
    ],
)
def test_a_wrong_answer_loses_only_its_own_points(graded, name, old, new, words):
    results = by_name(graded(old, new))
    assert [each for each in results if results[each].outcome != "passed"] == [name]
    assert words in results[name].feedback


def test_feedback_names_the_objects_of_a_check(graded):
    assert by_name(graded("total += amount", "total = amount"))["ledger"].feedback == (
        "Failed: Ledger.\n"
        "  generator = ledger()\n"
        "  next(generator) gave 0\n"
        "  generator.send(5) gave 5\n"
        "  generator.send(2) gave 2\n"
        "Expected [0, 5, 7]."
    )


@pytest.mark.parametrize("kind", [Stopped, SandboxFault, pytest.exit.Exception, KeyboardInterrupt])
def test_a_reply_cannot_pose_as_an_exception_that_steers_the_judge(kind):
    names = [f"{it.__module__}.{it.__name__}".removeprefix("builtins.") for it in kind.__mro__[:2]]
    assert not issubclass(mirror(*names), kind)
    assert not issubclass(mirror(names[0]), kind)


def test_the_judge_makes_only_an_imitation_of_a_class_that_a_reply_names():
    judges = HandleCodec(None, None, trusting=False)
    named = judges.decode(HandleCodec(None, None).encode(json.JSONDecodeError))
    assert issubclass(named, Raised) and issubclass(named, json.JSONDecodeError)
    assert "raised" not in PLAIN_OPERATIONS


def test_a_time_zone_cannot_name_a_file():
    with pytest.raises(ValueError, match="not a pandas value"):
        tables.build("time", "2027-01-01T00:00:00+00:00", "dateutil/UTC")


FRAME = pd.read_csv(
    io.StringIO("shop,day,sales,open\na,2027-01-01,1,True\nb,2027-01-02,,False\na,2027-01-03,4,"),
    parse_dates=["day"],
)


@pytest.mark.parametrize(
    "table",
    [
        FRAME,
        FRAME[:0],
        FRAME[[]],
        FRAME.convert_dtypes(),
        FRAME.set_index("shop"),
        FRAME.groupby(["shop", "day"]).agg({"sales": ["sum", "max"]}),
        FRAME.pivot_table("sales", "day", "shop"),
        FRAME.assign(age=FRAME.day - FRAME.day[0], date=FRAME.day.dt.date),
        FRAME.set_index(FRAME.day.dt.to_period("D")),
        FRAME.set_index("day").tz_localize("Asia/Shanghai").asfreq("D"),
        FRAME.assign(band=pd.cut(FRAME.sales, [0, 2, 5, 9])),
        FRAME.describe(),
    ],
)
def test_a_frame_crosses_unchanged(table):
    codec = Codec()
    crossed = codec.decode(codec.encode(table))
    pd.testing.assert_frame_equal(crossed, table)
    expect(crossed, table)


def test_pandas_labels_are_compared_by_their_items():
    expect(["shop", "day", "sales", "open"], FRAME.columns)
    with pytest.raises(AssertionError, match="Item 0"):
        expect(FRAME.columns[::-1], FRAME.columns)


class Ring:
    def __init__(self, value):
        self._value, self.next = value, self

    @property
    def value(self):
        return self._value


def test_objects_in_a_circle_are_compared_once_each():
    expect(Ring(1), Ring(1))
    with pytest.raises(AssertionError, match="`.value` of the result is 2; expected 1"):
        expect(Ring(2), Ring(1))
