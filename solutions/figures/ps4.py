"""Draw the pictures of lesson 4. Run with `solutions` and `exercises` on PYTHONPATH."""

from pathlib import Path

import numpy as np
from gridworld import GRID_2X2, GRID_5X5, grid_policy, grid_world
from matplotlib.figure import Figure
from optimality import (
    evaluate_policy,
    improve_policy,
    optimality_backup,
    stochastic_optimal_policy,
)
from plots import plot_grid

GAMMA = 0.9


def improvement() -> Figure:
    P, R = grid_world(GRID_2X2)
    before = grid_policy(["RD", "RS"])
    policies = {"before": before, "after one greedy step": improve_policy(P, R, before, GAMMA)}
    figure = Figure(figsize=(4.4, 2.2), layout="constrained")
    for place, (title, policy) in enumerate(policies.items(), 1):
        ax = figure.add_subplot(1, 2, place)
        plot_grid(GRID_2X2, evaluate_policy(P, R, policy, GAMMA), policy, ax).set_title(title)
    return figure


def convergence() -> Figure:
    P, R = grid_world(GRID_5X5)
    v_star = evaluate_policy(P, R, stochastic_optimal_policy(P, R, GAMMA), GAMMA)
    v, policy, errors = np.zeros(25), grid_policy(["SSSSS"] * 5), []
    for _ in range(31):
        errors.append([abs(x - v_star).max() for x in (v, evaluate_policy(P, R, policy, GAMMA))])
        v, policy = optimality_backup(P, R, v, GAMMA), improve_policy(P, R, policy, GAMMA)
    figure = Figure(figsize=(5.2, 3.2), layout="constrained")
    ax = figure.add_subplot()
    ax.plot(errors, ".-", label=["value iteration", "policy iteration"])
    ax.set(xlabel="sweeps, or greedy steps", ylabel="largest error in a value")
    ax.legend()
    return figure


def tied_actions() -> Figure:
    P, R = grid_world(GRID_5X5)
    policy = stochastic_optimal_policy(P, R, GAMMA)
    figure = Figure(figsize=(3.8, 3.8), layout="constrained")
    plot_grid(GRID_5X5, evaluate_policy(P, R, policy, GAMMA), policy, figure.add_subplot())
    return figure


def draw(folder: Path) -> None:
    for picture in (improvement, convergence, tied_actions):
        picture().savefig(folder / f"ps4_{picture.__name__}.png", dpi=90)


if __name__ == "__main__":
    draw(Path(__file__).parents[2] / "exercises/lessons/figures")
