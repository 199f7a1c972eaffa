"""Pictures of values, policies and iterations, ready to use. They need matplotlib.

Each `plot_` function returns its axes or figure. A notebook shows the picture by itself; in a
script, finish with `matplotlib.pyplot.show()`. `slides` joins several pictures under one slider.
"""

from __future__ import annotations

import base64
import io
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from gridworld import ACTIONS, MOVES, Array
from numpy.typing import ArrayLike, NDArray

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Setting = TypeVar("Setting")

BLUE, RED, GREEN, ORANGE, GREY = "#1f5fa8", "#c2452d", "#1b7a3d", "#e08e0b", "#8a9099"
_INK, _MARKER = "#20262e", "#ffd23f"
# Each kind of cell has a colour when it is bare, and a frame that also shows over a value's shade.
_CELLS = {
    ".": ("white", ""),
    "#": ("#f9dca0", ORANGE),
    "T": ("#bfe1f5", BLUE),
    "S": ("white", GREY),
    "K": ("#f9dca0", ORANGE),
    "~": ("#74b0e0", ""),
}
_LOSS, _GAIN = np.array([0.93, 0.56, 0.66]), np.array([0.42, 0.78, 0.58])
_PANELS_IN_A_ROW = 4


def plot_grid(
    grid: Sequence[str],
    values: ArrayLike | None = None,
    policy: ArrayLike | None = None,
    ax: Axes | None = None,
    *,
    title: str = "",
    scale: float | None = None,
    paths: Iterable[Sequence[int]] = (),
) -> Axes:
    """Draw a grid, with `values` of shape (S,) and a `policy` of shape (S, 5).

    Positive values are green and negative ones pink, at full strength from the size `scale` on
    (by default, the largest). A move is an arrow and staying is a ring: the likelier, the larger.
    Each of `paths` is a list of states, drawn as a line with a dot at its end. A bare grid shows
    its state numbers.
    """
    from matplotlib.collections import PolyCollection

    cells = _checked_cells(grid)
    rows, columns = len(grid), len(grid[0])
    centres = np.array([(state % columns, state // columns) for state in range(len(cells))])
    lines = [centres[_checked_path(path, len(cells))] for path in paths]
    chances = None if policy is None else _checked_policy(policy, len(cells))
    bare = policy is None and not lines
    labels = [f"$s_{{{state}}}$" if bare else "" for state in range(len(cells))]
    colours: list[Any] = [_CELLS[cell][0] for cell in cells]
    # On a grid with a start, episodes end. There, actions and a value of 0 say nothing.
    ends = ["S" in cells and cell in "TK~" for cell in cells]
    if values is not None:
        numbers = _checked("values", values, (len(cells),))
        for state, value in enumerate(numbers):
            labels[state] = "" if ends[state] and abs(value) < 1e-9 else _label(value)
            if not ends[state]:
                colours[state] = _shade(value, scale or abs(numbers).max())

    ax = ax or _grid_axes(grid)
    square = np.array([(-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5)])
    floor = PolyCollection(list(centres[:, None] + square), fc=colours, ec="#c5cad1", lw=0.8)
    ax.add_collection(floor).set_clip_on(False)
    for state, (cell, (x, y)) in enumerate(zip(cells, centres.tolist(), strict=True)):
        if frame := _CELLS[cell][1]:
            ax.fill(*((x, y) + 0.94 * square).T, fill=False, ec=frame, lw=2)
        if cell != ".":
            ink = _INK if frame else "white"
            ax.text(x - 0.41, y - 0.4, cell.replace("~", "≈"), va="top", size=8.5, color=ink)
        below = 0.0 if chances is None and not lines else 0.33
        ax.text(x, y + below, labels[state], ha="center", va="center", size=9, color=_INK)
        if chances is not None and not ends[state]:
            _draw_actions(ax, x, y if values is None else y - 0.1, chances[state])
    _draw_paths(ax, lines, 0.0 if values is None else 0.1)
    ax.set(xlim=(-0.5, columns - 0.5), ylim=(rows - 0.5, -0.5), aspect="equal")
    ax.set_title(title, y=1)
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
    ax = ax or panel()
    ax.plot(steps, sizes, ".-", color=BLUE, lw=0.8, ms=4, label="error")
    ax.plot(steps, sizes[0] * gamma**steps, "--", color=RED, label=rf"bound, $\gamma = {gamma:g}$")
    if sizes.any():
        ax.set_yscale("log", nonpositive="mask")
    ax.locator_params(axis="x", integer=True)
    ax.set(xlabel="step $k$", ylabel="size of the error")
    ax.legend(loc="upper right")
    return ax


def plot_cobweb(
    f: Callable[[float], float],
    x0: float,
    steps: int,
    ax: Axes | None = None,
    *,
    window: tuple[float, float] | None = None,
) -> Axes:
    """Draw the path from `x0` that goes to the graph of `f`, across to y = x, and so on.

    Fixed points are where the graph meets the diagonal. `f` maps one number to one number.
    `window` gives the ends of both axes; by default they fit the path.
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
    low, high = window or (min(path) - margin, max(path) + margin)
    xs = np.linspace(low, high, 300)
    corners = np.repeat(path, 2)

    ax = ax or panel(4, 4)
    ax.plot(xs, [_height(f, x) for x in xs.tolist()], color=BLUE, label="$y = f(x)$")
    ax.plot(xs, xs, color="0.6", lw=1, label="$y = x$")
    ax.plot(corners[:-1], corners[1:], "o-", color=RED, lw=1, ms=5, markevery=[0], label="path")
    ax.set(xlim=(low, high), ylim=(low, high), xlabel="$x$", ylabel="$y$", aspect="equal")
    ax.legend(fontsize=8)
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
    figure = plt.figure(figsize=(width * columns, height * rows), layout="constrained")
    for place, (gamma, (values, policy)) in enumerate(answers, start=1):
        ax = figure.add_subplot(rows, columns, place)
        plot_grid(grid, values, policy, ax, title=rf"$\gamma = {gamma:g}$")
    return figure


def panel(width: float = 6, height: float = 3.3) -> Axes:
    """Return empty axes to draw on, in a new figure of this size in inches."""
    return panels(1, width, height)[0]


def panels(count: int, width: float = 3.8, height: float = 3.6) -> list[Axes]:
    """Return `count` empty axes side by side, each of this size in inches."""
    import matplotlib.pyplot as plt

    figure = plt.figure(figsize=(count * width, height))
    figure.set_layout_engine("constrained", w_pad=0.08, h_pad=0.08)
    for place in range(1, count + 1):
        ax = figure.add_subplot(1, count, place)
        ax.spines[["top", "right"]].set_visible(False)
        ax.set_prop_cycle(color=[BLUE, RED, GREEN, ORANGE, GREY])
    return figure.axes


@dataclass(frozen=True, repr=False)
class Slides:
    """PNG pictures under a slider. Where scripts cannot run, only the one at `start` shows."""

    frames: list[bytes]
    start: int

    def __repr__(self) -> str:
        return f"<{len(self.frames)} slides>"

    def _repr_png_(self) -> bytes:
        return self.frames[self.start]

    def _repr_html_(self) -> str:
        links = [f"data:image/png;base64,{base64.b64encode(it).decode()}" for it in self.frames]
        return _SLIDER.format(
            still=links[self.start], links=" ".join(links), start=self.start, last=len(links) - 1
        )


# Handlers in attributes need no ids and no widget library, so any page can show this. The controls
# stay hidden until a handler has run: a viewer that strips scripts shows no dead slider.
# `data-lm-suppress-shortcuts` makes JupyterLab leave the arrow keys to the slider.
_SLIDER = """<div><img src="{still}" alt="A picture that changes with the slider under it"
style="max-width:100%" onload="this.nextElementSibling.style.display='flex'">
<div style="display:none;gap:1em;align-items:center;max-width:26em;margin:0.3em 0">
<button type="button" style="width:5em" onclick="
const slider = this.nextElementSibling;
const stop = () => {{ clearInterval(this.timer); this.timer = 0; this.textContent = 'Play'; }};
if (this.timer) return stop();
const go = place => {{ slider.value = place; slider.oninput(); if (place == {last}) stop(); }};
this.textContent = 'Pause';
this.timer = setInterval(() => go(Math.min(+slider.value + 1, {last})), 700);
if (slider.value == {last}) go(0);">Play</button>
<input type="range" aria-label="Slide" min="0" max="{last}" value="{start}" style="flex:1"
data-lm-suppress-shortcuts="true" data-frames="{links}" oninput="
this.parentNode.previousElementSibling.src = this.dataset.frames.split(' ')[this.value]">
</div></div>"""


def slides(
    draw: Callable[[Setting], Axes], settings: Iterable[Setting], start: Setting | None = None
) -> Slides:
    """Call `draw(setting)` for each setting, and put the pictures under one slider.

    `draw` returns the axes that it drew on. The slider begins at the setting `start`, or else at
    the last one.
    """
    settings = list(settings)
    if not settings:
        raise ValueError("settings is empty. Give at least one, such as range(10).")
    if start is not None and start not in settings:
        raise ValueError(f"start is {start}; it should be one of the settings.")
    frames = [_png(draw(setting)) for setting in settings]
    return Slides(frames, len(frames) - 1 if start is None else settings.index(start))


def _png(ax: Axes) -> bytes:
    """The whole figure, closed so that it is not shown again."""
    import matplotlib.pyplot as plt
    from matplotlib.backends.backend_agg import FigureCanvasAgg
    from matplotlib.figure import Figure
    from PIL import Image

    if not isinstance(figure := getattr(ax, "figure", None), Figure):
        raise ValueError("draw(setting) should return the axes that it drew on.")
    plt.close(figure)
    pixels, size = FigureCanvasAgg(figure).print_to_buffer()  # type: ignore[no-untyped-call]
    file = io.BytesIO()
    # A palette makes the file, and so the saved notebook, about a third of the size.
    image = Image.frombytes("RGBA", size, pixels).convert("RGB")
    image.quantize(method=Image.Quantize.MAXCOVERAGE).save(file, "png")
    return file.getvalue()


def _grid_inches(grid: Sequence[str]) -> tuple[float, float]:
    return 0.7 * max(map(len, grid), default=0) + 0.6, 0.7 * len(grid) + 0.5


def _grid_axes(grid: Sequence[str]) -> Axes:
    """Placed by hand: automatic layout would draw every slide twice."""
    import matplotlib.pyplot as plt

    width, height = _grid_inches(grid)
    figure = plt.figure(figsize=(max(width, 4), height))
    return figure.add_axes((0, 0.1 / height, 1, 1 - 0.5 / height))


def _shade(value: float, scale: float) -> Array:
    strength = min(abs(value) / scale, 1) ** 0.7 if scale else 0
    return np.asarray(1 + strength * ((_GAIN if value > 0 else _LOSS) - 1), dtype=float)


def _draw_actions(ax: Axes, x: float, y: float, chances: Array) -> None:
    from matplotlib.patches import FancyArrow

    for (down, right), chance in zip(MOVES, chances, strict=True):
        if chance < 1e-9:
            continue
        if down or right:
            # Even an unlikely move stays large enough to see, and a certain one is centred.
            way, back = np.array([right, down]), 0.2 * (chance > 0.999)
            tail, head = (x, y) - back * way, 0.08 + 0.08 * chance
            shape = {"width": 0.012, "head_width": head, "head_length": head, "lw": 0.6}
            reach = (0.24 + 0.14 * chance) * way
            arrow = FancyArrow(*tail, *reach, length_includes_head=True, color=_INK, **shape)
            ax.add_artist(arrow).set_zorder(3)
        else:
            turn, radius = np.linspace(0, 2 * np.pi, 40), 0.05 + 0.07 * chance
            ax.plot(x + radius * np.cos(turn), y + radius * np.sin(turn), color=_INK, lw=1.2)


def _draw_paths(ax: Axes, lines: list[NDArray[np.int64]], lift: float) -> None:
    """Several paths are thin and a little apart, so that each can be followed."""
    several = sum(len(line) > 1 for line in lines) > 1
    shifts = several * np.random.default_rng(0).uniform(-0.22, 0.22, (len(lines), 2))
    for line, shift in zip(lines, shifts, strict=True):
        xs, ys = (line + shift - (0, lift)).T
        if several:
            ax.plot(xs, ys, "-o", color=RED, lw=1.2, alpha=0.5, ms=5, markevery=[-1])
        else:
            ax.plot(xs, ys, color=_MARKER, lw=9, solid_capstyle="round", zorder=1.5)
            ax.plot(xs[-1], ys[-1], "o", color=_MARKER, ms=21, mec=ORANGE, zorder=1.6)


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


def _checked_cells(grid: Sequence[str]) -> str:
    if isinstance(grid, str):
        raise ValueError('A grid is a list of strings, one for each row, such as [".#", ".T"].')
    cells = "".join(grid)
    if not cells or len(set(map(len, grid))) > 1 or set(cells) - set(_CELLS):
        raise ValueError(f"A grid is a list of equally long strings of {' '.join(_CELLS)}")
    return cells


def _checked_path(path: Sequence[int], states: int) -> list[int]:
    visited = _checked("A path", path, (None,))
    if not set(visited) <= set(range(states)):
        raise ValueError(f"A path should list states, which are the numbers 0 to {states - 1}.")
    return [int(state) for state in visited]
