"""Known mistakes about distances and Cauchy sequences."""

import itertools
import math

import numpy as np
from contraction import broken_axiom, heron_terms, norm_distance, sqrt_tail


def norm_distance__missing_abs(x, y, p):
    """That is what you get with signed differences. Take each one's absolute value first, or
    those of opposite sign cancel."""
    return (x - y).max() if p == math.inf else ((x - y) ** p).sum() ** (1 / p)


def norm_distance__missing_abs__reversed(x, y, p):
    return norm_distance__missing_abs(y, x, p)


def norm_distance__abs_after_max(x, y, p):
    """You took the largest difference and then its absolute value. The other way round, a large
    negative difference counts too."""
    return abs((x - y).max()) if p == math.inf else norm_distance(x, y, p)


def norm_distance__missing_root(x, y, p):
    """That is the sum of the p-th powers. Its p-th root is still to be taken."""
    return norm_distance(x, y, p) ** (1 if p == math.inf else p)


def norm_distance__root_without_brackets(x, y, p):
    """That is the sum divided by p. A power binds more tightly than a division, so the exponent
    1/p needs brackets."""
    return norm_distance(x, y, p) if p == math.inf else norm_distance(x, y, p) ** p / p


def norm_distance__infinity_in_the_formula(x, y, p):
    """With p = inf the general formula raises to the power 0, which always gives 1. The max norm
    is its limit, and needs a case of its own."""
    return (np.abs(x - y) ** p).sum() ** (1 / p)


def norm_distance__always_euclidean(x, y, p):
    """That is the 2-norm distance, whatever p is. Pass p on: numpy's norm assumes 2 without it."""
    return np.linalg.norm(x - y)


def norm_distance__always_max_norm(x, y, p):
    """That is the max-norm distance, whatever p is. It is right only for p = inf."""
    return norm_distance(x, y, math.inf)


def discrete_distance__counts_entries(x, y):
    """You counted the entries that differ. The discrete distance is 1 however many do."""
    return int((x != y).sum())


def discrete_distance__all_must_differ(x, y):
    """You give 1 only when every entry differs. One differing entry is enough."""
    return int((x != y).all())


def discrete_distance__uses_tolerance(x, y):
    """You treat nearly equal vectors as equal. A metric is 0 only between identical points."""
    return int(not np.allclose(x, y))


def discrete_distance__inverted(x, y):
    """That says whether the vectors are equal. A distance is the reverse: 0 for equal ones."""
    return int((x == y).all())


def _identity(d, pairs):
    return (("identity", (x, y)) for x, y in pairs if (d(x, y) == 0) != (x == y))


def _symmetry(d, points):
    pairs = itertools.combinations(points, 2)
    return (("symmetry", (x, y)) for x, y in pairs if d(x, y) != d(y, x))


def _triangle(d, triples):
    return (("triangle", (x, y, z)) for x, y, z in triples if d(x, z) > d(x, y) + d(y, z))


def _first(*violations):
    return next(itertools.chain(*violations), None)


def broken_axiom__half_of_identity(d, points):
    """The identity axiom has two halves, and you seem to test one. A point must be 0 from itself,
    and different points must not be 0 apart."""
    same, triples = zip(points, points, strict=True), itertools.product(points, repeat=3)
    return _first(_identity(d, same), _symmetry(d, points), _triangle(d, triples))


def broken_axiom__half_of_identity__different_points(d, points):
    different, triples = itertools.permutations(points, 2), itertools.product(points, repeat=3)
    return _first(_identity(d, different), _symmetry(d, points), _triangle(d, triples))


def broken_axiom__triples_in_list_order(d, points):
    """The violation shows only when the points are taken in another order than the list's. Any
    of the three can be the detour, so try every order."""
    pairs, triples = itertools.product(points, repeat=2), itertools.combinations(points, 3)
    return _first(_identity(d, pairs), _symmetry(d, points), _triangle(d, triples))


def broken_axiom__strict_triangle(d, points):
    """You reported a detour that is exactly as long as the direct way. The axiom allows that: it
    is broken only when the detour is shorter."""
    pairs, triples = itertools.product(points, repeat=2), itertools.product(points, repeat=3)
    ties = (("triangle", (x, y, z)) for x, y, z in triples if d(x, z) >= d(x, y) + d(y, z))
    return _first(_identity(d, pairs), _symmetry(d, points), ties)


def broken_axiom__returns_indices(d, points):
    """Those are positions in the list. The witness should hold the points themselves."""
    return broken_axiom(lambda i, j: d(points[i], points[j]), range(len(points)))


def _first_past(n, gap):
    return math.floor((math.sqrt(n) + gap) ** 2) + 1


def sqrt_tail__step_before_n(eps, gap):
    """Your n is one too large. The step at n goes from sqrt(n) up to sqrt(n + 1)."""
    n = next(n for n in itertools.count(1) if math.sqrt(n) - math.sqrt(n - 1) < eps)
    return n, _first_past(n, gap)


def sqrt_tail__m_one_short(eps, gap):
    """Your m is the last index still within the gap. The next one is the first beyond it."""
    n, m = sqrt_tail(eps, gap)
    return n, m - 1


def sqrt_tail__counts_steps(eps, gap):
    """Your second number counts the steps taken after n. m is the index that they reach."""
    n, m = sqrt_tail(eps, gap)
    return n, m - n


def heron_terms__floats(x0, eps):
    """Your terms are floats, which hold only some 16 digits. Keep them Fractions: one float in a
    sum, even 0.5, makes the result a float."""
    return [float(term) for term in heron_terms(x0, eps)]


def heron_terms__floats__throughout(x0, eps):
    return heron_terms(float(x0), eps)


def heron_terms__start_left_out(x0, eps):
    """Your list begins at x_1. It should begin with x_0 itself."""
    return heron_terms(x0, eps)[1:]


def heron_terms__last_term_left_out(x0, eps):
    """Your list stops one term early. The term that passes the test belongs in it."""
    return heron_terms(x0, eps)[:-1]


def _terms_until(x0, done):
    terms = [x0]
    while not done(terms):
        terms.append(terms[-1] / 2 + 1 / terms[-1])
    return terms


def heron_terms__stops_on_the_step(x0, eps):
    """You stop when two successive terms are close. One small step does not bound a tail: compare
    the last term x with 2/x."""
    return _terms_until(x0, lambda terms: len(terms) > 1 and abs(terms[-1] - terms[-2]) < eps)


def heron_terms__start_not_tested(x0, eps):
    """You always take a step before you test. x_0 itself may pass the test: the list ends there."""
    return [x0, *heron_terms(x0 / 2 + 1 / x0, eps)]


def heron_terms__missing_abs(x0, eps):
    """Below sqrt(2), x - 2/x is negative and passes your test at once. Take its absolute value."""
    return _terms_until(x0, lambda terms: terms[-1] - 2 / terms[-1] < eps)


def heron_terms__stops_at_equality(x0, eps):
    """At your last term |x - 2/x| equals eps exactly. It has to be strictly less."""
    return _terms_until(x0, lambda terms: abs(terms[-1] - 2 / terms[-1]) <= eps)
