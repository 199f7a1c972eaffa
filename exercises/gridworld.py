"""The grid world of the course, ready to use.

A grid is a list of strings: `.` is a plain cell, `#` a forbidden one and `T` the target. States
are numbered row by row from 0. The grids are those of Shiyu Zhao's *Mathematical Foundations of
Reinforcement Learning*.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

ACTIONS = "URDLS"
"""Up, right, down, left, stay."""
MOVES = ((-1, 0), (0, 1), (1, 0), (0, -1), (0, 0))

GRID_2X2 = (".#", ".T")
GRID_3X3 = ("...", "..#", "#.T")
GRID_5X5 = (".....", ".##..", "..#..", ".#T#.", ".#...")


def grid_world(
    grid: Sequence[str],
    boundary: float = -1,
    forbidden: float = -1,
    target: float = 1,
    other: float = 0,
) -> tuple[Array, Array]:
    """Return `P` of shape (S, 5, S) and `R` of shape (S, 5).

    A move pays for the cell it ends in. Forbidden cells can be entered, the target does not end
    anything, and staying in either pays again. A move into a wall stays put and pays only
    `boundary`.
    """
    pay = {".": other, "#": forbidden, "T": target}
    if not grid or any(len(row) != len(grid[0]) or set(row) - set(pay) for row in grid):
        raise ValueError("A grid is a list of equally long strings of '.', '#' and 'T'.")
    rows, columns = len(grid), len(grid[0])
    P = np.zeros((rows * columns, len(MOVES), rows * columns))
    R = np.zeros((rows * columns, len(MOVES)))
    for state in range(rows * columns):
        for action, (down, right) in enumerate(MOVES):
            row, column = state // columns + down, state % columns + right
            inside = 0 <= row < rows and 0 <= column < columns
            P[state, action, row * columns + column if inside else state] = 1
            R[state, action] = pay[grid[row][column]] if inside else boundary
    return P, R


def grid_policy(rows: Sequence[str]) -> Array:
    """Return the deterministic (S, 5) policy written as letters, such as `["DD", "RS"]`."""
    letters = "".join(rows)
    if set(letters) - set(ACTIONS):
        raise ValueError(f"A policy is written with the letters {ACTIONS}.")
    return np.eye(len(ACTIONS))[[ACTIONS.index(letter) for letter in letters]]
