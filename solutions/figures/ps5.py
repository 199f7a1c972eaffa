"""Draw the pictures of lesson 5. Run with `solutions` and `exercises` on PYTHONPATH."""

from pathlib import Path

import numpy as np
from gridworld import ACTIONS, GRID_5X5, Array, grid_world
from invariance import turning_discount
from matplotlib.figure import Figure
from mdp_solver import is_optimal, solve_mdp
from plots import plot_gamma_sweep, plot_grid


def optimum(gamma: float, forbidden: float = -1) -> tuple[Array, Array]:
    values, gaps = solve_mdp(*grid_world(GRID_5X5, forbidden=forbidden), gamma)
    return values, is_optimal(gaps) / is_optimal(gaps).sum(axis=1, keepdims=True)


def discounts() -> Figure:
    return plot_gamma_sweep(GRID_5X5, [0.9, 0.5, 0], optimum)


def turn() -> Figure:
    gammas = np.linspace(0.3, 0.7)
    crossing = turning_discount(*grid_world(GRID_5X5), 13, ACTIONS.index("R"), 0.3, 0.7, 1e-5)
    figure = Figure(figsize=(8.2, 3.9), layout="constrained")
    ax = figure.add_subplot(1, 2, 1)
    ax.plot(gammas, -1 + gammas / (1 - gammas), label="short cut")
    ax.plot(gammas, gammas**5 / (1 - gammas), label="safe route")
    ax.axvline(crossing, color="0.5", ls="--", label=rf"$\gamma = {crossing:.4f}$")
    ax.set(xlabel=r"$\gamma$", ylabel="return from $s_{13}$", title="forbidden = $-1$")
    ax.legend()
    ax = plot_grid(GRID_5X5, *optimum(0.9, forbidden=-10), figure.add_subplot(1, 2, 2))
    ax.set_title(r"forbidden = $-10$, $\gamma = 0.9$")
    return figure


def draw(folder: Path) -> None:
    for picture in (discounts, turn):
        picture().savefig(folder / f"ps5_{picture.__name__}.png", dpi=90)


if __name__ == "__main__":
    draw(Path(__file__).parents[2] / "exercises/lessons/figures")
