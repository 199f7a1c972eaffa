"""Draw the pictures of lesson 1. Run with `solutions` and `exercises` on PYTHONPATH."""

from pathlib import Path

import numpy as np
from gridworld import GRID_2X2, grid_policy, grid_world
from matplotlib.figure import Figure
from plots import plot_grid
from returns import return_distribution, return_moments, sample_episodes, values_by_arrival

GAMMA, HORIZON = 0.9, 4


def policies() -> Figure:
    around, through = grid_policy(["DD", "RS"]), grid_policy(["RD", "RS"])
    figure = Figure(figsize=(6, 2.1), layout="constrained")
    for number, policy in enumerate([around, through, (around + through) / 2]):
        ax = plot_grid(GRID_2X2, policy=policy, ax=figure.add_subplot(1, 3, number + 1))
        ax.set_title(f"policy {number}")
    return figure


def arrival() -> Figure:
    model = *grid_world(GRID_2X2), np.full((4, 5), 0.2)
    distribution = return_distribution(*model, GAMMA, 0, HORIZON)
    value, _ = return_moments(*model, GAMMA, 0, HORIZON)
    states, rewards = sample_episodes(*model, start=0, steps=16, count=4000)

    figure = Figure(figsize=(8, 3), layout="constrained")
    left, right = figure.add_subplot(1, 2, 1), figure.add_subplot(1, 2, 2)
    left.vlines(list(distribution), 0, list(distribution.values()))
    left.axvline(value, color="C3", ls="--", label=f"four-step value, {value:.2f}")
    left.set(xlabel="return", ylabel="chance", ylim=0)
    right.plot(values_by_arrival(states, rewards, GAMMA, 0, HORIZON), "o", label="estimate")
    right.axhline(value, color="C3", ls="--", label="four-step value")
    right.set(xlabel="time of the visit", ylabel="mean return", ylim=(-3, 0))
    left.legend()
    right.legend()
    return figure


def draw(folder: Path) -> None:
    for picture in (policies, arrival):
        picture().savefig(folder / f"ps1_{picture.__name__}.png", dpi=90)


if __name__ == "__main__":
    draw(Path(__file__).parents[2] / "exercises/lessons/figures")
