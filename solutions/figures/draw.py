"""Draw the stored pictures. Run with `solutions` and `exercises` on PYTHONPATH."""

from pathlib import Path

import matplotlib.pyplot as plt
from gridworld import GRID_2X2, grid_policy
from harbour import HARBOUR, PRIZES, plan
from plots import panels, plot_grid
from slippery import slippery_rewards, slippery_transitions, value_iteration

ROOT = Path(__file__).parents[2]


def three_policies() -> None:
    around, through = grid_policy(["DD", "RS"]), grid_policy(["RD", "RS"])
    policies = around, through, (around + through) / 2
    for number, ax in enumerate(panels(3, 2, 2.1)):
        plot_grid(GRID_2X2, policy=policies[number], ax=ax, title=f"policy {number}")


def harbour() -> None:
    plot_grid(HARBOUR, title="The harbour, with its state numbers")


def three_floors() -> None:
    floors = {"No ice: along the edge": 0, "Some ice: inland": 0.2, "More ice: the kiosk": 0.4}
    for ax, (title, noise) in zip(panels(3, 3.9, 3.1), floors.items(), strict=True):
        P = slippery_transitions(HARBOUR, noise)
        v, policy = value_iteration(P, slippery_rewards(HARBOUR, P, PRIZES, -0.1), 0.9, 1e-8)
        plot_grid(HARBOUR, v, policy, ax, title=title, scale=10, paths=[plan(HARBOUR, policy)])


if __name__ == "__main__":
    for draw, file in [
        (three_policies, "exercises/lessons/figures/ps1_policies.png"),
        (harbour, "exercises/lessons/figures/ps6_harbour.png"),
        (three_floors, "docs/harbour.png"),
    ]:
        draw()
        plt.savefig(ROOT / file, dpi=100)
