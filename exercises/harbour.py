"""The icy harbour of the project, ready to use.

A grid is a list of strings. `.` is ice, and so is the start `S`. An episode ends in the water `~`,
at the kiosk `K` or at the ship `T`. States and actions are numbered as in `gridworld.py`.
"""

from collections.abc import Sequence

import numpy as np
from gridworld import Array, grid_world
from numpy.typing import NDArray

Mask = NDArray[np.bool_]
Integers = NDArray[np.int64]

HARBOUR = ("K......", ".......", ".......", "S.....T", "~~~~~~~")
PRIZES = {"T": 10.0, "K": 3.0, "~": -10.0}
BEHAVIOURS = ("edge", "inland", "kiosk", "water", "wait")


def start_state(grid: Sequence[str]) -> int:
    """Return the number of the state marked S."""
    return "".join(grid).index("S")


def end_states(grid: Sequence[str]) -> Mask:
    """Return a boolean array, shape (S,), that is True where an episode ends."""
    return np.array([cell in PRIZES for cell in "".join(grid)])


def next_states(grid: Sequence[str]) -> Integers:
    """Return a table, shape (S, 5), of where each action leads if the robot does not slip.

    A move into the outer wall stays in place. The table treats every cell as ice.
    """
    P, _ = grid_world(["." * len(row) for row in grid])
    return np.asarray(P.argmax(axis=2))


def ship_distances(grid: Sequence[str]) -> Integers:
    """Return each state's distance from the ship, shape (S,): rows apart plus columns apart."""
    rows, columns = np.divmod(np.arange(len(grid) * len(grid[0])), len(grid[0]))
    ship = "".join(grid).index("T")
    return np.asarray(abs(rows - rows[ship]) + abs(columns - columns[ship]))


def plan(grid: Sequence[str], policy: Array) -> list[int]:
    """Return the states that the policy's likeliest actions visit from S, if nothing slips.

    The list stops at an end state, or when a state comes for the second time.
    """
    onward, ends, path = next_states(grid), end_states(grid), [start_state(grid)]
    while not ends[path[-1]] and path[-1] not in path[:-1]:
        path.append(int(onward[path[-1], np.argmax(policy[path[-1]])]))
    return path


def behaviours(grid: Sequence[str], allowed: Mask) -> list[str]:
    """Name the behaviour of every plan that takes only `allowed` actions, of shape (S, 5).

    "edge"     reaches the ship and never leaves the row of S
    "inland"   reaches the ship by a longer way, through another row
    "kiosk"    ends at the kiosk
    "water"    ends in the water
    "wait"     never ends
    """
    cells, width, start = "".join(grid), len(grid[0]), start_state(grid)
    onward, allowed = next_states(grid), np.asarray(allowed, dtype=bool)
    found, walking = set[str](), {(start, False)}
    # A plan that has not ended after S steps has visited some state twice.
    for _ in cells:
        before, walking = walking, set()
        for state, left_row in before:
            for there in onward[state, allowed[state]].tolist():
                inland = left_row or there // width != start // width
                names = {"T": "inland" if inland else "edge", "K": "kiosk", "~": "water"}
                if cells[there] in names:
                    found.add(names[cells[there]])
                else:
                    walking.add((there, inland))
    return sorted(found | {"wait"} if walking else found)


def progress_bonus(grid: Sequence[str], size: float) -> Array:
    """Return a table, shape (S, S), that pays `size` for a step from s to a t nearer the ship."""
    distance = ship_distances(grid)
    return np.where(distance[None, :] < distance[:, None], float(size), 0.0)


def with_bonus(grid: Sequence[str], P: Array, R: Array, bonus: Array) -> Array:
    """Return the rewards, shape (S, 5), when a step from s to t also pays `bonus[s, t]`.

    No bonus is paid after the episode has ended: the rows of the end states do not count.
    """
    mean_bonus = np.einsum("sat,st->sa", P, bonus)
    return np.asarray(R + np.where(end_states(grid)[:, None], 0, mean_bonus))
