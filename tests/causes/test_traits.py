"""Rows cover the traits, and invented calls keep what a suite's calls share."""

from itertools import combinations, product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grader.checks import Trait, vary
from grader.checks.agreement import comparison
from grader.checks.traits import Variety
from grader.judge.causes.features import invent


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.lists(st.tuples(st.integers(1, 3), st.integers(0, 2)), min_size=1, max_size=6))
def test_every_pair_of_levels_meets_and_each_extreme_has_a_row(counts):
    traits = {f"t{i}": Trait(range(n), extreme=range(more)) for i, (n, more) in enumerate(counts)}
    variety = Variety(traits)
    assert not any(variety.ordinary[0])
    for i, j in combinations(range(len(counts)), 2):
        met = {(row[i], row[j]) for row in variety.ordinary}
        assert met == set(product(range(counts[i][0]), range(counts[j][0])))
    assert len(set(variety.extreme)) == sum(more for _, more in counts)
    assert all(variety.is_extreme(row) and sum(map(bool, row)) == 1 for row in variety.extreme)


def test_six_traits_need_few_rows():
    assert len(Variety({name: Trait([0, 1]) for name in "abcdef"}).ordinary) <= 7


def test_extreme_levels_make_a_check_of_their_own():
    seen = []

    @vary(size=Trait([2, 3], extreme=[0]))
    def test_it(size):
        """It holds."""
        seen.append(size)

    test_it.test_ordinary()
    assert seen == [2, 3]
    test_it.test_extreme()
    assert seen == [2, 3, 0]
    assert test_it.test_extreme.__doc__ == "It holds, also in extreme cases."


@pytest.mark.parametrize(
    ("traits", "words"),
    [({"size": []}, "at least one"), ({"size": 3}, "list or a dict"), ({"sise": [1]}, "sise")],
)
def test_a_bad_trait_is_named(traits, words):
    with pytest.raises((TypeError, ValueError), match=words):
        vary(**traits)(lambda size: None)


def test_agree_tries_an_empty_input_last():
    asked = []

    class Both:
        def f(items):
            asked.append(items)

    comparison("f", Both, Both)([[], [1e12, 1], [3, 1]])
    assert asked[::2] == [[3, 1], [1e12, 1], []]


def test_invented_calls_keep_the_rules_that_the_suite_keeps():
    seen = [[3, [1, 5, 10]], [0, []], [12, [2, 4, 6, 8]], [5, [1, 5, 9]], [0, [3, 7]]]
    made = invent(seen, 40, "seed")
    assert len(made) == 40 and made == invent(seen, 40, "seed")
    for x, items in made:
        assert [x, items] not in seen and items == sorted(set(items)) and min([x, *items]) >= 0


def test_nothing_is_invented_from_probabilities():
    assert invent([[[0.5, 0.5]], [[0.1, 0.9]], [[0.2, 0.3, 0.5]]], 40, "seed") == []
