"""Pictures of values, policies and iterations, ready to use. They need matplotlib.

Each function returns its axes or figure. A notebook shows the picture by itself; in a script,
finish with `matplotlib.pyplot.show()`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np
from gridworld import ACTIONS, MOVES, Array, grid_world
from numpy.typing import ArrayLike

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_CELL_COLOURS = {".": "white", "#": "#f6c667", "T": "#9bd7ee"}
_BLUE, _GREEN, _RED = "#1f5fa8", "#1b7a3d", "#c2452d"
_PANELS_IN_A_ROW = 4


def plot_grid(
    grid: Sequence[str],
    values: ArrayLike | None = None,
    policy: ArrayLike | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a grid world, with `values` of shape (S,) and a `policy` of shape (S, 5).

    Forbidden cells are orange and marked #; the target is blue and marked T. A move is an arrow
    and staying is a ring: the likelier, the larger. A bare grid shows its state numbers.
    """
    if isinstance(grid, str):
        raise ValueError('A grid is a list of strings, one for each row, such as [".#", ".T"].')
    states = len(grid_world(grid)[1])
    rows, columns = len(grid), len(grid[0])
    labels = [f"$s_{{{state}}}$" if policy is None else "" for state in range(states)]
    if values is not None:
        labels = [_label(value) for value in _checked("values", values, (states,))]
    chances = None if policy is None else _checked_policy(policy, states)

    ax = ax or _new_axes(_grid_inches(grid))
    for state, cell in enumerate("".join(grid)):
        y, x = divmod(state, columns)
        corners = x + np.array([-0.5, 0.5, 0.5, -0.5]), y + np.array([-0.5, -0.5, 0.5, 0.5])
        ax.fill(*corners, facecolor=_CELL_COLOURS[cell], edgecolor="0.45", lw=0.8, clip_on=False)
        if cell != ".":
            ax.text(x - 0.44, y - 0.44, cell, va="top", size=7, color="0.3")
        below = 0.0 if chances is None else 0.36
        ax.text(x, y + below, labels[state], ha="center", va="center", size=9)
        if chances is not None:
            _draw_actions(ax, x, y if values is None else y - 0.12, chances[state])
    ax.set(xlim=(-0.5, columns - 0.5), ylim=(rows - 0.5, -0.5), aspect="equal")
    ax.set_axis_off()
    return ax


def plot_errors(errors: ArrayLike, gamma: float, ax: Axes | None = None) -> Axes:
    """Draw `errors[k]`, the size of the error after k steps, and the bound gamma^k errors[0].

    The scale is logarithmic, so the bound is a straight line and an error of 0 is left out.
    """
    sizes = _checked("errors", errors, (None,))
    if sizes.min() < 0:
        raise ValueError("errors holds a negative number. Give the size (norm) of each error.")
    if not 0 <= gamma < 1:
        raise ValueError(f"gamma is {gamma}; it should be at least 0 and less than 1.")
    steps = np.arange(len(sizes))
    ax = ax or _new_axes((5, 3.4))
    ax.plot(steps, sizes, ".-", color=_BLUE, lw=0.8, ms=4, label="error")
    ax.plot(steps, sizes[0] * gamma**steps, "--", color=_RED, label=rf"bound, $\gamma = {gamma:g}$")
    if sizes.any():
        ax.set_yscale("log", nonpositive="mask")
    ax.locator_params(axis="x", integer=True)
    ax.set(xlabel="step $k$", ylabel="size of the error")
    ax.legend(loc="upper right")
    return ax


def plot_cobweb(f: Callable[[float], float], x0: float, steps: int, ax: Axes | None = None) -> Axes:
    """Draw the path from `x0` that goes to the graph of `f`, across to y = x, and so on.

    Fixed points are where the graph meets the diagonal. `f` maps one number to one number.
    """
    if steps < 0:
        raise ValueError(f"steps is {steps}; it should be 0 or more.")
    path = [float(_checked("x0", x0, ()))]
    for _ in range(steps):
        height = _height(f, path[-1])
        if not np.isfinite(height):
            raise ValueError(f"f({path[-1]:g}) is not finite. Take fewer steps, or another x0.")
        path.append(height)
    margin = 0.2 * (max(path) - min(path)) or 1.0
    low, high = min(path) - margin, max(path) + margin
    xs = np.linspace(low, high, 300)
    corners = np.repeat(path, 2)

    ax = ax or _new_axes((4, 4))
    ax.plot(xs, [_height(f, x) for x in xs.tolist()], color=_BLUE, label="$y = f(x)$")
    ax.plot(xs, xs, color="0.6", lw=1, label="$y = x$")
    ax.plot(corners[:-1], corners[1:], "o-", color=_RED, lw=1, ms=5, markevery=[0], label="path")
    ax.set(xlim=(low, high), ylim=(low, high), xlabel="$x$", ylabel="$y$", aspect="equal")
    ax.legend()
    return ax


def plot_gamma_sweep(
    grid: Sequence[str],
    gammas: Iterable[float],
    solve: Callable[[float], tuple[ArrayLike, ArrayLike]],
) -> Figure:
    """Draw the grid once for each discount, where `solve(gamma)` returns `(values, policy)`."""
    import matplotlib.pyplot as plt

    width, height = _grid_inches(grid)
    answers = [(gamma, solve(gamma)) for gamma in gammas]
    if not answers:
        raise ValueError("gammas is empty. Give at least one discount, such as [0.9, 0.5].")
    if not all(isinstance(answer, tuple | list) and len(answer) == 2 for _, answer in answers):
        raise ValueError("solve(gamma) should return the pair (values, policy).")
    columns = min(len(answers), _PANELS_IN_A_ROW)
    rows = -(-len(answers) // columns)
    figure = plt.figure(figsize=(width * columns, (height + 0.3) * rows), layout="constrained")
    for place, (gamma, (values, policy)) in enumerate(answers, start=1):
        ax = plot_grid(grid, values, policy, figure.add_subplot(rows, columns, place))
        ax.set_title(rf"$\gamma = {gamma:g}$")
    return figure


def _new_axes(inches: tuple[float, float]) -> Axes:
    import matplotlib.pyplot as plt

    return plt.figure(figsize=inches, layout="constrained").add_subplot()


def _grid_inches(grid: Sequence[str]) -> tuple[float, float]:
    return 0.7 * max(map(len, grid), default=0) + 0.3, 0.7 * len(grid) + 0.3


def _draw_actions(ax: Axes, x: float, y: float, chances: Array) -> None:
    for (down, right), chance in zip(MOVES, chances, strict=True):
        if chance < 1e-9:
            continue
        # Even an unlikely action stays large enough to see.
        size = 0.6 + 0.4 * chance
        if down or right:
            dx, dy, head = 0.33 * size * right, 0.33 * size * down, 0.03 + 0.1 * chance
            ax.arrow(x, y, dx, dy, head_width=head, length_includes_head=True, color=_GREEN)
        else:
            turn, radius = np.linspace(0, 2 * np.pi, 40), 0.05 + 0.07 * chance
            ax.plot(x + radius * np.cos(turn), y + radius * np.sin(turn), color=_GREEN, lw=1.2)


def _label(value: float) -> str:
    """The value in few enough characters to fit a cell."""
    if 1e-12 < abs(value) < 1:
        return f"{value:#.2g}".replace("e-0", "e-")
    if abs(value) < 1e5:
        return f"{value:z.{1 if abs(value) < 1000 else 0}f}"
    return f"{value:.1e}".replace("e+0", "e")


def _height(f: Callable[[float], float], x: float) -> float:
    """f(x), or NaN where f is undefined, which leaves a gap in its graph."""
    try:
        with np.errstate(all="ignore"):
            y = f(x)
    except (ArithmeticError, ValueError):
        return np.nan
    if y is None or np.ndim(y):
        raise ValueError(f"f({x:g}) is {y}; it should be a single number.")
    return np.nan if np.iscomplexobj(y) else float(y)


def _checked(name: str, given: ArrayLike, shape: tuple[int | None, ...]) -> Array:
    """`given` as a finite array of this shape, where None is any length from 1."""
    wanted = str(shape).replace("None", "n")
    try:
        array = np.asarray(given, dtype=float)
    except (TypeError, ValueError):
        raise ValueError(f"{name} should be an array of numbers of shape {wanted}.") from None
    sizes = zip(array.shape, shape, strict=False)
    if array.ndim != len(shape) or not array.size or any(b not in (a, None) for a, b in sizes):
        raise ValueError(f"{name} has shape {array.shape}; it should have shape {wanted}.")
    if not np.isfinite(array).all():
        raise ValueError(f"{name} holds NaN or an infinite value; it should be finite.")
    return array


def _checked_policy(policy: ArrayLike, states: int) -> Array:
    chances = _checked("policy", policy, (states, len(ACTIONS)))
    for state, row in enumerate(chances):
        if row.min() < -1e-9 or abs(row.sum() - 1) > 1e-6:
            raise ValueError(f"Row {state} of policy is {row}; it should be chances that sum to 1.")
    return chances
