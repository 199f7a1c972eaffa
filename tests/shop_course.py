"""A course whose tests were written for plain pytest, and know nothing of the grader."""

import re

CART = '''
from .prices import tax

class Empty(Exception):
    pass

class Cart:
    """Things to buy."""
    def __init__(self, *prices):
        self.prices = list(prices)
    def total(self):
        if not self.prices:
            raise Empty("nothing in it")
        return sum(self.prices) + tax(sum(self.prices))
    def __add__(self, other):
        return Cart(*self.prices, *other.prices)
    def __eq__(self, other):
        return self.prices == other.prices
'''
PRICES = """
def tax(amount):
    return amount // 10
"""
TOOLS = """
import asyncio, logging, os, random, sys, time, warnings
from collections import defaultdict, deque, namedtuple
from dataclasses import dataclass
import numpy as np

SMALL, LARGE = 1, 2
SEEN = []

@dataclass
class Point:
    x: int
    y: int = 0

def size(n):
    return SMALL if n < 10 else LARGE

def root(n):
    if n < 0:
        raise ValueError("negative", n)
    return n ** 0.5

def forever(n):
    return forever(n + 1)

def roll():
    return random.randint(1, 6)

def noise():
    return np.random.normal()

def first_line(path):
    with open(path) as file:
        return file.readline().strip()

def save(path, text="saved"):
    with open(path, "w") as file:
        file.write(text)
    return path

def argument():
    return sys.argv[1]

def setting():
    return os.environ["SHOP"]

def stamp():
    return time.time()

def fetch(client):
    return client.get("/price").json()["price"]

def shout(word):
    print(word.upper())

def old():
    warnings.warn("old", DeprecationWarning)
    logging.getLogger("shop").warning("used %s", "old")

async def later(n):
    await asyncio.sleep(0)
    return n + 1

def evens(n):
    return [k for k in range(n) if k % 2 == 0]

def colour():
    return "red"

def pair():
    return [1, 2]

def is_even(n):
    return n % 2 == 0

def in_place(xs):
    xs.sort()
    return xs

def remember(x):
    SEEN.append(x)
    return len(SEEN)

class Shelf:
    def __len__(self):
        return 0
    def __iter__(self):
        return iter(())

class Span:
    def __init__(self, low, high):
        self.low, self.high = low, high
    def width(self):
        return self.high - self.low

def corner():
    return namedtuple("Corner", "x y")(1, 2)

def count(items):
    return len(items) if hasattr(items, "__len__") else len(list(items))

def labeller():
    return lambda: "new"

def stock():
    return defaultdict(int)

def tools():
    return "a function named like its module"
"""
SCRIPT = """
import sys
name = input("Name? ")
print("Hello,", name, *sys.argv[1:])
with open("greeted.txt", "w") as file:
    file.write(name)
sys.exit(0 if name else 3)
"""
TESTS = """
import asyncio, contextlib, dataclasses, inspect, io, random, runpy, subprocess, sys, tempfile
import threading, unittest
from collections.abc import Iterable, Sized
from pathlib import Path
from unittest import mock
import numpy as np
import pytest
from tools import *
import tools
from shop.cart import Cart, Empty
from tools import LARGE, SMALL, root, size

class TestCart(unittest.TestCase):
    def setUp(self):
        self.cart = Cart(10, 20)

    def test_total(self):
        self.assertEqual(self.cart.total(), 33)

    def test_equal(self):
        self.assertEqual(Cart(1) + Cart(2), Cart(1, 2))

    def test_own_error(self):
        with self.assertRaises(Empty) as caught:
            Cart().total()
        self.assertIs(type(caught.exception), Empty)
        self.assertEqual(caught.exception.args, ("nothing in it",))

    def test_built_in_error(self):
        with self.assertRaises(ValueError) as caught:
            root(-1)
        self.assertIs(type(caught.exception), ValueError)
        self.assertEqual(caught.exception.args, ("negative", -1))

    def test_sub_tests(self):
        for n, expected in ((1, SMALL), (50, LARGE), (9, SMALL)):
            with self.subTest(n=n):
                self.assertEqual(size(n), expected)

    def test_recursion(self):
        with self.assertRaises(RecursionError):
            tools.forever(0)

    def test_is_true(self):
        self.assertIs(tools.is_even(2), True)

    @mock.patch("tools.open", mock.mock_open(read_data="one\\\\ntwo"), create=True)
    def test_open_in_the_module(self):
        self.assertEqual(tools.first_line("absent"), "one")

    def test_is_iterable(self):
        self.assertIsInstance(tools.Shelf(), Iterable)

    @unittest.skip("extra")
    def test_skipped(self):
        self.fail()

class TestShared(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.cart = Cart(10)

    def test_shared_first(self):
        self.cart.prices = [20]
        self.assertEqual(self.cart.total(), 22)

    def test_shared_second(self):
        self.assertEqual(self.cart.total(), 22)

@pytest.mark.parametrize(("n", "expected"), [(3, SMALL), (30, LARGE)])
def test_constants(n, expected):
    assert size(n) == expected

def test_seed():
    for _ in range(2):
        random.seed(500)
        assert [tools.roll(), tools.roll()] == [random.Random(500).randint(1, 6), 5]

def test_numpy_seed():
    np.random.seed(1)
    assert tools.noise() == np.random.RandomState(1).normal()

def test_patched_library():
    with mock.patch("random.randint", return_value=9) as randint:
        assert tools.roll() == 9
    randint.assert_called_once_with(1, 6)
    assert tools.roll() < 7

def test_patched_open():
    with mock.patch("builtins.open", mock.mock_open(read_data="first\\\\nsecond")):
        assert tools.first_line("absent") == "first"

def test_patched_helper(monkeypatch):
    monkeypatch.setattr("shop.cart.tax", lambda amount: 0)
    assert Cart(10).total() == 10

def test_mocked_helper():
    with mock.patch("shop.cart.tax", return_value=5) as tax:
        assert Cart(10).total() == 15
    tax.assert_called_once_with(10)

def test_told_apart():
    assert tools.count(n for n in "ab") == tools.count("ab") == 2

def test_helper_is_back():
    assert Cart(10).total() == 11

def test_surroundings(monkeypatch):
    monkeypatch.setattr(sys, "argv", ["shop", "milk"])
    monkeypatch.setenv("SHOP", "open")
    monkeypatch.setattr("time.time", lambda: 7)
    assert (tools.argument(), tools.setting(), tools.stamp()) == ("milk", "open", 7)

def test_mock_argument():
    client = mock.Mock()
    client.get.return_value.json.return_value = {"price": 4}
    assert tools.fetch(client) == 4

def test_redirected():
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        tools.shout("hi")
    assert printed.getvalue() == "HI\\\\n"

def test_warns_and_logs(caplog):
    with pytest.warns(DeprecationWarning, match="old"):
        tools.old()
    assert caplog.messages == ["used old"]

def test_tmp_path(tmp_path):
    (tmp_path / "in.txt").write_text("given\\\\n")
    assert tools.first_line(tmp_path / "in.txt") == "given"
    assert tools.save(tmp_path / "out.txt").read_text() == "saved"

def test_own_file():
    tools.save("out.txt")
    assert Path("out.txt").read_text() == "saved"

def test_temporary_file():
    with tempfile.NamedTemporaryFile("w") as file:
        file.write("kept")
        file.flush()
        assert tools.first_line(file.name) == "kept"

def test_async():
    assert asyncio.run(tools.later(1)) == 2

def test_iterable():
    assert list(tools.evens(5)) == [0, 2, 4]

def test_text():
    assert tools.colour() == "red" and tools.colour().upper() == "RED"

def test_list():
    assert tools.pair() == [1, 2]

def test_same_list():
    xs = [2, 1]
    assert tools.in_place(xs) is xs and xs == [1, 2]

def test_state_first():
    assert tools.remember("a") == 1

def test_state_second():
    assert tools.remember("b") == 2

def test_threads():
    found = []
    threads = [threading.Thread(target=lambda: found.append(root(4))) for _ in range(8)]
    [thread.start() for thread in threads], [thread.join() for thread in threads]
    assert found == [2] * 8

def test_insides():
    assert list(inspect.signature(tools.save).parameters) == ["path", "text"]
    assert dataclasses.asdict(tools.Point(1)) == {"x": 1, "y": 0}
    assert Cart.__doc__ == "Things to buy." and isinstance(Cart(), Cart)

def test_named_like_its_module():
    assert "named like" in tools.tools()

class Sale(Cart):
    off = 2

    def total(self):
        return super().total() - self.off

def test_subclass():
    class Empty(Cart):
        def __init__(self):
            super().__init__(50)

    assert Sale(10).total() == 9 and isinstance(Sale(), Cart) and Empty().total() == 55

def test_has_a_length():
    assert hasattr(tools.Shelf, "__len__") and not hasattr(tools.Shelf(), "__add__")

def test_is_sized():
    assert isinstance(tools.Shelf(), int | Sized) and not isinstance(Cart(), (int, Sized))

def test_callable():
    assert callable(tools.labeller()) and not callable(Cart())

def test_span():
    assert tools.Span(1, 4).width() == 3 and tools.Span(1, 4).low == 1

def test_corner():
    assert tools.corner()._replace(y=5) == (1, 5) and tools.corner().x == 1
    with pytest.raises(AttributeError):
        tools.corner().x = 2

def test_default():
    assert tools.stock()["pen"] == 0

def test_distinct():
    assert len({size(1), size(50)}) == 2

def test_star():
    assert np.allclose(sorted(pair()), [1, 2])

def test_script():
    script = Path(__file__).with_name("hello.py")
    command = [sys.executable, script, "Jr"]
    done = subprocess.run(command, input="Ada\\\\n", capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "Name? Hello, Ada Jr\\\\n")
    assert Path("greeted.txt").read_text() == "Ada"
    assert subprocess.run(command, input=b"\\\\n", capture_output=True).returncode == 3

def test_runpy(monkeypatch, capsys):
    monkeypatch.setattr("builtins.input", lambda prompt: "Bo")
    monkeypatch.setattr(sys, "argv", ["hello.py"])
    with pytest.raises(SystemExit):
        runpy.run_path("hello.py", run_name="__main__")
    assert capsys.readouterr().out == "Hello, Bo\\\\n"
""".replace("\\\\n", "\\n")
SOURCES = {
    "shop/__init__.py": "",
    "shop/cart.py": CART,
    "shop/prices.py": PRICES,
    "tools.py": TOOLS,
    "hello.py": SCRIPT,
}


def _exercises():
    owner = ""
    for kind, indent, name in re.findall(r"(?m)^(class )?( *)(?:def )?([Tt]est\w+)", TESTS):
        if kind:
            owner = f"{name}::"
        elif name != "test_skipped":
            test = f"test_shop.py::{owner * bool(indent)}{name}"
            script = ', kind = "script", file = "hello.py"' * (name == "test_script")
            yield f'exercises.{name[5:]} = {{ points = 1, tests = ["{test}"]{script} }}\n'


FILES = {
    "course.toml": 'format = 1\nname = "Shop"\nseed = "a seed for the tests only"\n'
    f"limits.cpu_seconds = 1\n[sets.shop]\nown_starter = true\nmodules = {list(SOURCES)}\n"
    'skip_tests = ["test_shop.py::TestCart::test_skipped"]\n' + "".join(_exercises()),
    **{f"solutions/{name}": text for name, text in SOURCES.items()},
    **{f"exercises/{name}": "" for name in SOURCES},
    "grader/suites/shop/test_shop.py": TESTS,
}
