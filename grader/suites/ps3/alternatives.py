"""Right answers that differ from the solutions in method, and must earn full marks."""

import itertools
import math
from fractions import Fraction

import numpy as np
from contraction import a_priori_bound


def norm_distance__numpy_norm(x, y, p):
    return np.linalg.norm(x - y, ord=p)


def norm_distance__plain_python(x, y, p):
    gaps = [abs(a - b) for a, b in zip(x, y, strict=True)]
    return max(gaps) if math.isinf(p) else sum(gap**p for gap in gaps) ** (1 / p)


def discrete_distance__truth_value(x, y):
    return (x != y).any()


def discrete_distance__plain_loop(x, y):
    for a, b in zip(x, y, strict=True):
        if a != b:
            return 1
    return 0


def broken_axiom__triangle_first_without_a_table(d, points):
    for x, y, z in itertools.product(points[::-1], repeat=3):
        if d(x, z) > d(x, y) + d(y, z) + 1e-12:
            return "triangle", (x, y, z)
    for x, y in itertools.product(points[::-1], repeat=2):
        if not math.isclose(d(x, y), d(y, x)):
            return "symmetry", (x, y)
        if (abs(d(x, y)) < 1e-12) != (x == y):
            return "identity", (x, y)
    return None


def broken_axiom__arrays(d, points):
    D = np.array([[d(x, y) for y in points] for x in points])
    violations = {
        "identity": (D == 0) != np.eye(len(points), dtype=bool),
        "symmetry": D != D.T,
        "triangle": D[:, None, :] > D[:, :, None] + D[None, :, :],
    }
    for axiom, where in violations.items():
        if where.any():
            return [axiom, np.array(points)[np.argwhere(where)[-1]]]
    return None


def sqrt_tail__counting(eps, gap):
    n = next(n for n in itertools.count(1) if np.sqrt(n + 1) - np.sqrt(n) < eps)
    return [n, next(m for m in itertools.count(n) if np.sqrt(m) - np.sqrt(n) > gap)]


def sqrt_tail__closed_form(eps, gap):
    n = np.ceil((max(1 / eps - eps, 2) / 2) ** 2)
    return n, np.ceil((n**0.5 + gap) ** 2)


def heron_terms__recursion(x0, eps):
    if abs(x0 * x0 - 2) < eps * x0:
        return (x0,)
    return (x0, *heron_terms__recursion((x0 + 2 / x0) / 2, eps))


def heron_terms__integers(x0, eps):
    a, b = x0.numerator, x0.denominator
    terms = [x0]
    while Fraction(abs(a * a - 2 * b * b), a * b) >= eps:
        a, b = a * a + 2 * b * b, 2 * a * b
        terms.append(Fraction(a, b))
    return terms


def fixed_point__previous_iterate(f, x0, tol, max_steps):
    while np.max(np.abs(f(x0) - x0)) > tol:
        if max_steps == 0:
            return None
        x0, max_steps = f(x0), max_steps - 1
    return x0


def fixed_point__stricter_norm(f, x0, tol, max_steps):
    path = [np.asarray(x0, dtype=float)]
    while len(path) < max_steps:
        path.append(np.asarray(f(path[-1])))
        if np.abs(path[-1] - path[-2]).sum() < tol:
            return path[-1].tolist()
    return None


def fixed_point__in_place(f, x0, tol, max_steps):
    x = np.array(x0, dtype=float)
    for _ in range(max_steps):
        old = x.copy()
        x[...] = f(x)
        if np.allclose(x, old, rtol=0, atol=tol):
            return x
    return None


def estimate_modulus__plain_loops(f, points):
    best = [-1, 0, 0]
    for j in range(len(points)):
        for i in range(j):
            after = max(abs(np.atleast_1d(f(points[i]) - f(points[j]))))
            ratio = after / max(abs(np.atleast_1d(points[i] - points[j])))
            if ratio >= best[0]:
                best = [ratio, i, j]
    return best


def estimate_modulus__arrays(f, points):
    before = np.reshape(points, (len(points), -1))
    after = np.reshape([f(x) for x in points], before.shape)
    i, j = np.triu_indices(len(points), 1)
    ratios = np.abs(after[i] - after[j]).max(axis=1) / np.abs(before[i] - before[j]).max(axis=1)
    return ratios.max(), i[ratios.argmax()], j[ratios.argmax()]


def pair_with_ratio__close_together(ratio):
    middle = (1 - ratio) ** -0.5
    return np.array([middle * (1 + 1e-12), middle])


def pair_with_ratio__bisection(ratio):
    low, high = 1, 1e12
    for _ in range(100):
        y = (low + high) / 2
        low, high = (y, high) if (y + 1 / y - 2) / (y - 1) < ratio else (low, y)
    return 1, y


def a_priori_bound__numpy_norm(x0, x1, gamma, n):
    return np.linalg.norm(x0 - x1, np.inf) / (1 - gamma) * np.power(gamma, n)


def a_priori_bound__plain_loop(x0, x1, gamma, n):
    bound = max(abs(a - b) for a, b in zip(x0, x1, strict=True)) / (1 - gamma)
    for _ in range(n):
        bound *= gamma
    return bound


def steps_needed__logarithms(x0, x1, gamma, eps):
    start = a_priori_bound(x0, x1, gamma, 0)
    if start <= eps:
        return 0
    return np.ceil(np.log(eps / start) / np.log(gamma)) if gamma else 1


def steps_needed__tries_each_n(x0, x1, gamma, eps):
    return next(n for n in itertools.count() if a_priori_bound(x0, x1, gamma, n) < eps)


def bellman_certificate__small_step_down(P_pi, r_pi, gamma, v):
    row = max(P_pi.tolist(), key=lambda row: sum(map(abs, row)))
    u = [value - math.copysign(1e-6, weight) for value, weight in zip(v, row, strict=True)]
    return [gamma * sum(map(abs, row)), u]


def bellman_certificate__tries_every_corner(P_pi, r_pi, gamma, v):
    corners = map(np.array, itertools.product([-100, 100], repeat=len(v)))
    best = max(corners, key=lambda corner: np.abs(P_pi @ corner).max())
    return np.linalg.norm(gamma * P_pi, np.inf), v + best


def action_value_certificate__without_the_matrix(P, R, policy, gamma, q):
    sums = np.abs(P).sum(axis=2)
    s, a = np.unravel_index(sums.argmax(), sums.shape)
    return gamma * sums[s, a], q + np.where(P[s, a] < 0, -1, 1)[:, None]


def action_value_certificate__plain_loops(P, R, policy, gamma, q):
    pairs = list(np.ndindex(q.shape))
    rows = [[gamma * P[s, a, t] * policy[t, b] for t, b in pairs] for s, a in pairs]
    worst = max(rows, key=lambda row: sum(map(abs, row)))
    u = q.tolist()
    for (t, b), weight in zip(pairs, worst, strict=True):
        u[t][b] -= 0.5 if weight >= 0 else -0.5
    return sum(map(abs, worst)), u


def two_norm_counterexample__integer_lists(states, gamma):
    last = [0] * (states - 1) + [1]
    return [last] * states, [7] * states, [7 - 3 * entry for entry in last]


def two_norm_counterexample__singular_vector(states, gamma):
    P_pi = np.full((states, states), 0.001 / states)
    P_pi[:, 1] += 0.999
    direction = np.linalg.svd(P_pi)[2][0]
    return P_pi, direction, -direction
