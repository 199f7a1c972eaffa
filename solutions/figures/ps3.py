"""Draw the pictures of lesson 3. Run with `solutions` and `exercises` on PYTHONPATH."""

import math
from collections.abc import Callable
from pathlib import Path

import numpy as np
from contraction import a_priori_bound
from matplotlib.figure import Figure
from plots import plot_cobweb, plot_errors

P_PI, R_PI, GAMMA = np.array([[0.9, 0.1], [0.8, 0.2]]), np.array([1.0, -2.0]), 0.9


def cobwebs() -> Figure:
    panels: list[tuple[str, Callable[[float], float], float, int]] = [
        (r"$\frac{1}{2}\sin x$: a contraction", lambda x: math.sin(x) / 2, 2, 8),
        ("$x^2 - 2x + 2$: two fixed points", lambda x: x * x - 2 * x + 2, 1.9, 8),
        ("$x + 1/x$: none", lambda x: x + 1 / x, 1, 9),
    ]
    figure = Figure(figsize=(9.6, 3.4), layout="constrained")
    for place, (title, f, x0, steps) in enumerate(panels, start=1):
        plot_cobweb(f, x0, steps, figure.add_subplot(1, 3, place)).set_title(title)
    return figure


def errors() -> Figure:
    limit = np.linalg.solve(np.eye(2) - GAMMA * P_PI, R_PI)
    iterates = [np.zeros(2)]
    for _ in range(80):
        iterates.append(R_PI + GAMMA * P_PI @ iterates[-1])
    figure = Figure(figsize=(5.6, 3.4), layout="constrained")
    ax = plot_errors(np.abs(iterates - limit).max(axis=1), GAMMA, figure.add_subplot())
    bounds = [a_priori_bound(iterates[0], iterates[1], GAMMA, n) for n in range(len(iterates))]
    ax.plot(bounds, color="0.3", label="a-priori bound")
    ax.axhline(0.01, color="0.7", lw=0.8)
    ax.legend()
    return figure


def unit_balls() -> Figure:
    turn = np.linspace(0, 2 * np.pi, 361)
    circle = np.array([np.cos(turn), np.sin(turn)])
    balls = {"max norm": circle / np.abs(circle).max(axis=0), "2-norm": circle}
    figure = Figure(figsize=(6.4, 3.6), layout="constrained")
    for place, (name, ball) in enumerate(balls.items(), start=1):
        ax = figure.add_subplot(1, 2, place)
        ax.fill(*ball, facecolor="#dbe8f6", edgecolor="#1f5fa8", label="$u - v$ of size at most 1")
        ax.fill(*(GAMMA * P_PI @ ball), color="#c2452d", label="$T(u) - T(v)$")
        ax.set(title=name, aspect="equal", xticks=[-1, 0, 1], yticks=[-1, 0, 1])
        ax.set(xlabel="state 0", ylabel="state 1")
    figure.legend(*ax.get_legend_handles_labels(), loc="outside lower center", ncols=2)
    return figure


def draw(folder: Path) -> None:
    for picture in (cobwebs, errors, unit_balls):
        picture().savefig(folder / f"ps3_{picture.__name__}.png", dpi=90)


if __name__ == "__main__":
    draw(Path(__file__).parents[2] / "exercises" / "lessons" / "figures")
