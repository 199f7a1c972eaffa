import ast
import json

from hypothesis import given, settings
from hypothesis import strategies as st
from intake.samples import AREA, PERIMETER, SOLVED, STUB, cell, encoded, notebook, zipped
from support import from_contents

from grader.source.notebook import plain_python
from grader.source.scan import CELL_PATTERN, definitions, mask
from grader.text import printable

bounded = settings(derandomize=True, max_examples=100, deadline=None, database=None)

PIECES = [
    *"\n\n\n\r\t\f \"'\\#()[]:%!?=@\0é\u2028\ud800",
    *('"""', "'''", "    ", "def area", "class ", "return", "%%time", "%%bash", "import grader"),
    *("<<<<<<< a", "# %% cell 1", "## scaling", "# coding: utf-7", AREA, STUB),
]
soup = st.lists(st.sampled_from(PIECES), max_size=15).map("".join)
values = st.recursive(
    st.none() | st.integers() | soup,
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(st.sampled_from(["cells", "source", "cell_type", "metadata"]), inner)
    ),
    max_leaves=5,
)
STATEMENTS = [
    AREA,
    "x = (1\n% 2\n!= 3)",
    "x = 1 \\\n% 2",
    'x = """\ndef fake():\n!ls \\""" "\n"""',
    "x = '#' # it's \"\"\"",
    "x = r'\\'' + \"\\\\\"",
    "@decorator\nclass Shape:\n    def inner(self): ...",
    "def f(a=')', b=[\n1]): return {\n}",
]


def assert_sound(found):
    assert bool(found.sources) != bool(found.problem)
    for text in (*found.sources.values(), *found.written.values()):
        assert b"\r" not in text.encode()
    for message in (*found.notes, *found.attention):
        assert printable(message) == message


@settings(bounded, max_examples=300)
@given(st.lists(st.tuples(st.integers(0, 400), st.integers(0, 255)), max_size=6))
def test_damaged_zip_never_raises_or_alters_a_file(changes):
    data = bytearray(zipped({"a/shapes.py": SOLVED, "é.md": "text"}))
    for position, value in changes:
        data[-1 - position % len(data)] = value
    files = from_contents({"work.zip": bytes(data)})
    assert set(files.contents.values()) <= {SOLVED.encode(), b"text"}


@bounded
@given(st.lists(st.sampled_from([*"/\\. a\n", "..", ".py", ".zip", "shapes"])).map("".join))
def test_any_name_gives_a_relative_path(hand_in, name):
    for path in from_contents({name: b"x"}).contents:
        assert not {"", ".", ".."} & set(path.split("/"))
    assert_sound(hand_in({name: SOLVED}))


@bounded
@given(soup, st.binary(max_size=4))
def test_any_module_or_written_file(hand_in, text, tail):
    data = text.encode(errors="surrogatepass") + tail
    assert_sound(hand_in(dict.fromkeys(["shapes.py", "utils.py", "hw1_written.md"], data)))


@bounded
@given(values)
def test_any_json(hand_in, value):
    for document in (value, {"cells": [value, cell(AREA)]}):
        assert_sound(hand_in({"hw1.ipynb": json.dumps(document)}))


@bounded
@given(st.lists(st.tuples(soup, st.sampled_from(["code", "code", "markdown"])), max_size=4))
def test_no_cell_disturbs_an_answer_in_another(hand_in, cells):
    found = hand_in(encoded({"hw1.ipynb": notebook(PERIMETER, *(cell(*it) for it in cells))}))
    assert_sound(found)
    text = found.sources["shapes.py"]
    numbers = list(map(int, CELL_PATTERN.findall(text)))
    assert text.startswith(f"# %% cell 1\n{PERIMETER}") and numbers == sorted(set(numbers))


@bounded
@given(soup)
def test_line_numbers_are_kept(text):
    for changed in (mask(text), plain_python(text, ())):
        assert changed is None or changed.count("\n") == text.count("\n")


@bounded
@given(st.lists(st.sampled_from(STATEMENTS), max_size=6).map("\n".join))
def test_scans_agree_with_the_parser_on_valid_python(text):
    nodes = [node for node in ast.parse(text).body if hasattr(node, "name")]
    expected = [(node.name, range(node.lineno - 1, node.end_lineno)) for node in nodes]
    assert [(it.name, it.lines) for it in definitions(mask(text))] == expected
    assert plain_python(f"{text}\n%who", ()) == f"{text}\npass"
