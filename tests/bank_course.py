"""A course of objects, generators and frames, whose checks are written as for plain pytest."""

import re

BANK = """
from dataclasses import dataclass
from enum import Enum
from parts import Closed, Node

class Overdrawn(ValueError):
    def __init__(self, needed, balance):
        super().__init__(f"short by {needed - balance}")
        self.needed, self.balance = needed, balance

class Level(Enum):
    LOW = 1
    HIGH = 2

@dataclass(frozen=True, order=True)
class Money:
    cents: int
    def __add__(self, other):
        return Money(self.cents + other.cents)
    def __radd__(self, other):
        return self if other == 0 else NotImplemented
    @classmethod
    def parse(cls, text):
        return cls(round(float(text) * 100))

class Account:
    def __init__(self, balance=0):
        self._balance, self.open = balance, True
    @property
    def balance(self):
        return self._balance
    def withdraw(self, amount):
        if not self.open:
            raise Closed("closed")
        if amount > self._balance:
            raise Overdrawn(amount, self._balance)
        self._balance -= amount
    def interest(self):
        raise NotImplementedError
    def __enter__(self):
        self._saved = self._balance
        return self
    def __exit__(self, kind, error, trace):
        if kind is Overdrawn or kind is KeyError:
            self._balance, self.reason = self._saved, str(error)

class Savings(Account):
    def interest(self):
        return self.balance * 0.03

def split(cents, ways):
    return [Money(cents // ways + (i < cents % ways)) for i in range(ways)]

def level(balance):
    return Level.HIGH if balance > 100 else Level.LOW

def reverse(head):
    done = None
    while head is not None:
        head.next, done, head = done, head, head.next
    return done

def chain(values):
    return Node(values[0], chain(values[1:])) if values else None
"""
FLOWS = """
import json
import pandas as pd

def growth(start):
    while True:
        yield start
        start *= 2

def ledger():
    total = 0
    while (amount := (yield total)) is not None:
        total += amount
    return total

def clip(grid, most):
    for row in grid:
        row[:] = [min(cell, most) for cell in row]

def tally(counts, names):
    for name in names:
        counts[name] = counts.get(name, 0) + 1

def statement(amounts):
    for amount in amounts:
        print(f"{amount:>6.2f}")

def load(file):
    return json.loads(file.read())["balance"]

def monthly(frame):
    return frame.set_index("day")["amount"].resample("MS").sum()

def bands(frame):
    return frame.groupby(pd.cut(frame["amount"], [0, 10, 100]), observed=False)["amount"].mean()

def by_size(frame):
    return frame.sort_values("size")

def last_day(frame):
    return frame["day"].max()
"""
SUITE = """
import copy
import io
import json
from collections import Counter
from dataclasses import FrozenInstanceError
import pandas as pd
import pytest
from parts import Closed, Node
from grader.checks import exercise, expect

@exercise("Money")
class TestMoney:
    def test_order_and_hash(self, student):
        a, b = student.Money(5), student.Money.parse("0.03")
        assert [each.cents for each in sorted([a, b])] == [3, 5]
        assert len({a, b, student.Money(5)}) == 2
        assert sum([a, b]).cents == 8

    def test_frozen(self, student):
        with pytest.raises(FrozenInstanceError):
            student.Money(5).cents = 6
        with pytest.raises(FrozenInstanceError):
            del student.Money(5).cents

    def test_other_kinds(self, student):
        assert student.Money(5) != Node(5) and student.Money(5).cents == 5

@exercise("Account")
class TestAccount:
    @pytest.fixture
    def account(self, student):
        return student.Account(10)

    def test_withdraw(self, account):
        before = copy.deepcopy(account)
        account.withdraw(4)
        assert account.balance == 6
        assert before.balance == 10
        with pytest.raises(AttributeError):
            account.balance = 99

    def test_errors(self, student, account):
        with pytest.raises(student.Overdrawn, match="short by 5") as first:
            account.withdraw(15)
        with pytest.raises(ValueError) as second:
            account.withdraw(20)
        assert (first.value.needed, second.value.needed) == (15, 20)
        account.open = False
        with pytest.raises(Closed):
            account.withdraw(1)
        with pytest.raises(NotImplementedError):
            account.interest()

    def test_rolls_back(self, student, account):
        with pytest.raises(student.Overdrawn), account as same:
            same.withdraw(4)
            same.withdraw(40)
        assert same is account and (account.balance, account.reason) == (10, "short by 34")
        with pytest.raises(KeyError), account:
            account.withdraw(4)
            raise KeyError
        assert account.balance == 10

@exercise("Savings")
@pytest.mark.parametrize("balance", [10, 333])
def test_savings(student, balance):
    assert student.Savings(balance).interest() == pytest.approx(balance * 0.03)
    assert issubclass(student.Savings, student.Account)

@exercise("split")
def test_split(agree):
    agree([(10, 3), (7, 2)])

@exercise("level")
def test_level(agree):
    agree([5, 500])

@exercise("reverse")
def test_reverse(student):
    head = student.reverse(Node(1, Node(2, Node(3))))
    assert [head.value, head.next.value, head.next.next.value] == [3, 2, 1]
    assert head.next.next.next is None

@exercise("chain")
def test_chain(agree):
    agree([[1, 2], list(range(30))])

@exercise("growth")
def test_growth(agree):
    agree([1, 3], items=20)

@exercise("ledger")
def test_ledger(student):
    book = student.ledger()
    assert [next(book), book.send(5), book.send(2)] == [0, 5, 7]
    with pytest.raises(StopIteration) as end:
        next(book)
    assert end.value.value == 7

@exercise("clip")
def test_clip(student):
    grid = [[1, 9], [7, 2]]
    student.clip(grid, 5)
    expect(grid, [[1, 5], [5, 2]], what="the grid")

@exercise("tally")
def test_tally(student):
    counts = Counter(a=1)
    student.tally(counts, "aba")
    assert counts == {"a": 3, "b": 1}

@exercise("statement")
def test_statement(student, capsys):
    student.statement([1, 22.5])
    expect(capsys.readouterr().out, "  1.00\\n 22.50\\n", what="the output")

@exercise("load")
def test_load(student):
    assert student.load(io.StringIO('{"balance": 3}')) == 3
    with pytest.raises(json.JSONDecodeError):
        student.load(io.StringIO("{"))

@pytest.fixture
def frame():
    days = pd.to_datetime(["2027-01-05", "2027-01-20", "2027-03-02"])
    sizes = pd.Categorical(["big", "small", "big"], ["small", "medium", "big"], ordered=True)
    frame = pd.DataFrame({"day": days, "amount": [5.0, 50.0, 7.0], "size": sizes})
    return frame.assign(
        zoned=days.tz_localize("Europe/Paris"),
        month=days.to_period("M"),
        count=pd.array([1, None, 3], dtype="Int8"),
    )

@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=exercise(name)) for name in ("monthly", "bands", "by_size")]
)
def test_frames(student, solution, agree, frame, name):
    agree([frame])
    got, expected = getattr(student, name)(frame), getattr(solution, name)(frame)
    (pd.testing.assert_frame_equal if got.ndim == 2 else pd.testing.assert_series_equal)(
        got, expected
    )

@exercise("last_day")
def test_last_day(student, agree, frame):
    agree([frame, frame[:0]])
    assert student.last_day(frame).day_name() == "Tuesday"
"""
MISTAKES = '''
def clip__raises_small_cells(grid, most):
    """Large cells come down; small ones stay."""
    for row in grid:
        row[:] = [max(cell, most) for cell in row]

def statement__not_aligned(amounts):
    """Pad each amount to six characters."""
    for amount in amounts:
        print(f"{amount:.2f}")

def growth__skips_the_start(start):
    """Yield the start itself first."""
    while True:
        start *= 2
        yield start

def split__drops_the_rest(cents, ways):
    """The cents that are left over go to the first shares."""
    from bank import Money
    return [Money(cents // ways) for _ in range(ways)]

def monthly__mean(frame):
    """That is the mean."""
    return frame.set_index("day")["amount"].resample("MS").mean()
'''
PARTS = """
class Closed(Exception):
    pass

class Node:
    def __init__(self, value, next=None):
        self.value, self.next = value, next
"""
NAMES = re.findall(r"(?m)^(?:def|class) (?!Overdrawn|Level)(\w+)", BANK + FLOWS)


def marked(text):
    """The module with the body of each function and class between markers."""
    pattern = r"(?m)^((?:def|class) .*:\n)((?:    .*\n)+)"
    return re.sub(pattern, r"\1    ### BEGIN SOLUTION\n\2    ### END SOLUTION\n", text)


FILES = {
    "course.toml": 'format = 1\nname = "Bank"\nseed = "a seed for the tests only"\n[sets.one]\n'
    'modules = ["bank.py", "flows.py"]\ngiven = ["parts.py"]\npreload = ["pandas"]\n'
    + "".join(f"exercises.{name}.points = 3\n" for name in NAMES),
    "solutions/bank.py": marked(BANK),
    "solutions/flows.py": marked(FLOWS),
    "exercises/parts.py": PARTS,
    "grader/suites/one/test_all.py": SUITE,
    "grader/suites/one/mistakes.py": MISTAKES,
}
