"""Bounded fuzzing of what reads a worker's bytes and a student's text."""

import struct
from contextlib import suppress
from fractions import Fraction

import msgpack
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from grader.checks import expect
from grader.checks.show import show
from grader.judge.answers import digest, heard
from grader.protocol.codec import PLAIN, TAGS, Malformed
from grader.worker import statements

seeded = settings(derandomize=True, deadline=None, max_examples=200)
atoms = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(-(10**40), 10**40),
    st.floats(allow_nan=False),
    st.complex_numbers(allow_nan=False),
    st.fractions(),
    st.text(st.characters(), max_size=5),
    st.binary(max_size=5),
    st.dates(),
    st.timedeltas(),
)
values = st.recursive(
    atoms,
    lambda inner: st.one_of(
        st.lists(inner, max_size=3),
        st.tuples(inner, inner),
        st.frozensets(atoms, max_size=3),
        st.dictionaries(atoms | st.tuples(atoms), inner, max_size=3),
    ),
    max_leaves=8,
)
fields = st.recursive(
    st.sampled_from([0, 1, -1, 2**62, "<f8", "O", "frame", "index", "x", b"", bytes(8), None, {}]),
    lambda inner: st.builds(
        lambda tag, rest: [*tag, *rest],
        st.lists(st.sampled_from(list(TAGS.values())), max_size=1),
        st.lists(inner, max_size=4),
    ),
    max_leaves=10,
)


@seeded
@given(values)
def test_plain_data_crosses_unchanged(value):
    crossed = PLAIN.decode(PLAIN.encode(value))
    assert (crossed, type(crossed)) == (value, type(value))


@seeded
@given(
    arrays.arrays(
        st.sampled_from(["?", "i1", "u8", "f4", "f8", "c16"]),
        arrays.array_shapes(min_dims=0, min_side=0, max_side=3),
    )
)
def test_arrays_cross_unchanged_and_writable(array):
    crossed = PLAIN.decode(PLAIN.encode(array.T))
    np.testing.assert_array_equal(crossed, array.T, strict=True)
    assert crossed.flags.writeable


def test_frames_cross_unchanged():
    frame = pd.DataFrame({"a": ["x", None], "b": pd.array([1, None]), "c": pd.Categorical([2, 3])})
    frame["d"] = pd.to_datetime(["2027-01-01", None])
    for table in (frame, frame.set_index(["c", "d"]), frame.iloc[:0, :2]):
        pd.testing.assert_frame_equal(PLAIN.decode(PLAIN.encode(table)), table)
    pd.testing.assert_series_equal(PLAIN.decode(PLAIN.encode(frame["b"])), frame["b"])


def test_a_random_generator_crosses_as_a_copy():
    rng = np.random.default_rng(1)
    assert PLAIN.decode(PLAIN.encode(rng)).random() == rng.random()


@seeded
@given(st.binary(max_size=40) | fields.map(msgpack.packb) | values.map(PLAIN.encode))
def test_any_reply_is_refused_or_can_be_compared_and_shown(data):
    with suppress(Malformed):
        value = PLAIN.decode(data)
        assert len(show(value)) <= 400
        for expected in (0.123, [0.123, 1.0], Fraction(1, 12345), "other text", {"k": 0.123}):
            with pytest.raises(AssertionError):
                expect(value, expected)
    assert len(digest([heard(b"\x94\xa8Returned" + data + b"\x80\x90")])) == 12


@pytest.mark.parametrize(
    "data",
    [
        b"\x91" * 5000 + b"\x00",
        (b"\xdd" + struct.pack(">I", 10**6)) * 1000 + bytes(10**6),
        msgpack.packb([TAGS["array"], "<f8", b"", 10**9, 0]),
        msgpack.packb([TAGS["array"], "|O", bytes(8), 1]),
        msgpack.packb([TAGS["integer"], bytes(10**6)]),
        msgpack.packb([TAGS["decimal"], "1e999999999"]),
        msgpack.packb([TAGS["fraction"], "1e999999999", None]),
    ],
    ids=["deep", "lengths", "empty", "pointers", "integer", "decimal", "fraction"],
)
def test_a_reply_that_would_cost_far_more_than_its_size_is_refused(data):
    with pytest.raises(Malformed):
        PLAIN.decode(data)


@seeded
@given(st.text("()[]'\"\\:#=@ \t\nxif\x00\x0c", max_size=20))
def test_no_text_inside_one_function_spoils_the_others(noise):
    middle = noise.replace("\n", "\n    ").replace("\x0c", " ")
    text = (
        f"def a():\n    return 1\n\ndef b():\n    {middle}\n\ndef c():\n    'Doc.'\n    return 3\n"
    )
    found, _ = statements.parse(text, "")
    lines = {statement.name: statement.line for statement in found}
    assert (lines["a"], lines["c"]) == (1, text.count("\n") - 2)


PIECES = [
    "x = [\n" + "1,\n" * 300 + "]",
    '"""Text.\ndef f(): pass\n"""',
    "@(lambda f:\nf)\ndef g(): return 2",
    "if x:\n    y = 1\n# Note\nelse:\n    y = 2",
    "y = 3; x = \\\n0",
    "def f():\n    return '''\ny = 4\n'''",
]


@settings(seeded, max_examples=40)
@given(st.lists(st.sampled_from(PIECES), max_size=4))
def test_valid_code_means_the_same_in_pieces_as_whole(pieces):
    text = "\n".join(["x = y = 1", "def f(): pass", *pieces])
    found, flaws = statements.parse(text, "")
    whole, parts = {}, {}
    exec(text, whole)
    for statement in found:
        exec(statement.code, parts)
    views = [(n["x"], n["y"], n["f"](), n["f"].__code__.co_firstlineno) for n in (whole, parts)]
    assert (views[0], flaws) == (views[1], [])
