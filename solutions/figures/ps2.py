"""Draw the pictures of lesson 2. Run with `solutions` and `exercises` on PYTHONPATH."""

from pathlib import Path

import numpy as np
from bellman import (
    Array,
    bellman_iterates,
    gershgorin_discs,
    policy_rewards,
    policy_transitions,
    solve_bellman,
)
from gridworld import GRID_5X5, grid_policy, grid_world
from matplotlib.figure import Figure
from matplotlib.patches import Circle
from plots import plot_errors, plot_grid

GAMMA = 0.9
GOOD = grid_policy(["RRRDD", "UURDD", "ULDRD", "URSLD", "URULL"])
BAD = grid_policy(["RRRRR"] * 5)


def chain(policy: Array) -> tuple[Array, Array, float]:
    P, R = grid_world(GRID_5X5)
    return policy_transitions(P, policy), policy_rewards(R, policy), GAMMA


def values() -> Figure:
    figure = Figure(figsize=(7.6, 3.9), layout="constrained")
    for place, (title, policy) in enumerate([("to the target", GOOD), ("always right", BAD)], 1):
        ax = figure.add_subplot(1, 2, place)
        plot_grid(GRID_5X5, solve_bellman(*chain(policy)), policy, ax).set_title(title)
    return figure


def discs() -> Figure:
    P_pi = np.array([[0, 1, 0], [0, 0.2, 0.8], [0.6, 0, 0.4]])
    eigenvalues = np.linalg.eigvals(np.eye(3) - GAMMA * P_pi)
    figure = Figure(figsize=(4.4, 3.7), layout="constrained")
    ax = figure.add_subplot()
    for centre, radius in zip(*gershgorin_discs(P_pi, GAMMA), strict=True):
        ax.add_patch(Circle((centre, 0), radius, alpha=0.18, edgecolor="black"))
    ax.plot(np.real(eigenvalues), np.imag(eigenvalues), "o", color="C3", label="eigenvalue")
    ax.plot(0, 0, "kx", label="zero")
    ax.set(xlabel="real part", ylabel="imaginary part", xlim=(-0.5, 2), aspect="equal")
    ax.legend(loc="upper left", fontsize=8)
    return figure


def errors() -> Figure:
    v0 = np.random.default_rng(0).uniform(-20, 20, len(GOOD))
    deltas = bellman_iterates(*chain(GOOD), v0, 40) - solve_bellman(*chain(GOOD))
    figure = Figure(figsize=(5, 3.2), layout="constrained")
    plot_errors(abs(deltas).max(axis=1), GAMMA, figure.add_subplot())
    return figure


def draw(folder: Path) -> None:
    for picture in (values, discs, errors):
        picture().savefig(folder / f"ps2_{picture.__name__}.png", dpi=90)


if __name__ == "__main__":
    draw(Path(__file__).parents[2] / "exercises/lessons/figures")
