"""Inputs for the suites of ps3."""

import numpy as np
from mdps import WHOLE

from grader.checks import Trait

VECTORS = {
    "size": Trait(
        {"the vectors have 2 entries": 2, "the vectors have 4 entries": 4},
        extreme={"the vectors have one entry": 1},
    ),
    "sign": {"the largest difference is a rise": -1, "the largest difference is a fall": 1},
    "whole": WHOLE,
}


def named(text, function):
    """The function, with the text that feedback shows in its place."""
    function.__doc__ = text
    return function


def differing_vectors(rng, size, sign=-1, whole=False):
    """Vectors whose differences x - y are unequal in size, the largest of this sign.

    The next largest has the other sign, so that a missing `abs` shows in a sum and in a maximum.
    """
    sizes = np.sort(rng.choice(np.arange(2, size + 8), size, replace=False))[::-1]
    gaps = rng.permutation(sizes * sign * (-1) ** np.arange(size))
    y = rng.integers(1, 10, size)
    return (y + gaps, y) if whole else ((y + gaps) / 2, y / 2)


def affine(A, b):
    return named(f"{A.tolist()} @ x + {b.tolist()}", lambda x: A @ x + b)


def heron():
    return named("x/2 + 1/x", lambda x: x / 2 + 1 / x)


def parabola():
    return named("x**2 - 2*x + 2", lambda x: x**2 - 2 * x + 2)


def half_sine():
    return named("sin(x)/2", lambda x: np.sin(x) / 2)
