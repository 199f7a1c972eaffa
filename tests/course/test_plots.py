"""The students' plotting helper draws what it is given, and says what is wrong with it."""

import math
import subprocess
import sys

import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.patches import FancyArrow
from support import ROOT

from grader.checks.plugin import import_modules

EXERCISES = ROOT / "exercises"
plots = import_modules(EXERCISES, EXERCISES, ("plots.py",))["plots"]
GRID = ("..#", "..T")
STAY = np.eye(5)[[4] * 6]


@pytest.fixture(autouse=True)
def no_windows():
    plt.switch_backend("agg")
    yield
    plt.close("all")


def labels(ax):
    """The text at the centre of each cell, by (row, column)."""
    places = {text.get_position(): text.get_text() for text in ax.texts}
    return {(round(y), x): text for (x, y), text in places.items() if x == round(x)}


def arrows(ax):
    """Each arrow's (down, right) extent, from the middle of its tail to its tip."""
    outlines = [patch.get_xy() for patch in ax.patches if isinstance(patch, FancyArrow)]
    return np.array([(xy[0] - xy[3:5].mean(axis=0))[::-1] for xy in outlines])


def test_importing_needs_no_matplotlib():
    code = "import plots, sys; sys.exit('matplotlib' in sys.modules)"
    assert subprocess.run([sys.executable, "-B", "-c", code], cwd=EXERCISES).returncode == 0


def test_values_are_written_row_by_row_from_the_top():
    ax = plots.plot_grid(GRID, [1, -0.01, 2.26, -1234.6, 2.5e7, 6])
    assert labels(ax) == {
        (0, 0): "1.0",
        (0, 1): "-0.010",
        (0, 2): "2.3",
        (1, 0): "-1235",
        (1, 1): "2.5e7",
        (1, 2): "6.0",
    }
    assert ax.yaxis_inverted()


def test_a_bare_grid_numbers_its_states():
    assert labels(plots.plot_grid(GRID))[1, 0] == "$s_{3}$"


def test_moves_are_arrows_and_staying_is_a_ring():
    ax = plots.plot_grid(GRID, policy=np.eye(5)[[0, 1, 2, 3, 4, 4]])
    assert np.sign(arrows(ax).round(6)).tolist() == [[-1, 0], [0, 1], [1, 0], [0, -1]]
    centres = [ring.get_xydata().mean(axis=0).round().tolist() for ring in ax.lines]
    assert centres == [[1, 1], [2, 1]]


def test_the_likelier_action_has_the_longer_arrow():
    up, right = np.abs(arrows(plots.plot_grid(["T"], policy=[[0.1, 0.7, 0, 0, 0.2]]))).max(axis=1)
    assert 0 < up < right


def test_errors_are_drawn_under_the_bound_on_the_given_axes():
    ax = plt.figure().add_subplot()
    assert plots.plot_errors([8, 3, 0], 0.5, ax) is ax
    assert [line.get_ydata().tolist() for line in ax.lines] == [[8, 3, 0], [8, 4, 2]]
    assert ax.get_yscale() == "log"


@pytest.mark.filterwarnings("error::UserWarning")
def test_errors_that_are_all_zero_can_be_drawn():
    ax = plots.plot_errors([0, 0], 0)
    ax.figure.canvas.draw()
    assert ax.get_yscale() == "linear"


def test_a_cobweb_alternates_between_graph_and_diagonal():
    path = plots.plot_cobweb(lambda x: x / 2, 8, 2).lines[-1].get_xydata()
    assert path.tolist() == [[8, 8], [8, 4], [4, 4], [4, 2], [2, 2]]


@pytest.mark.parametrize("root", [math.sqrt, np.sqrt, lambda x: x**0.5])
def test_a_graph_has_a_gap_where_the_map_is_undefined(root):
    xs, ys = plots.plot_cobweb(root, 0.01, 5).lines[0].get_data()
    assert xs.min() < 0
    assert (np.isnan(ys) == (xs < 0)).all()


def test_a_sweep_has_a_panel_for_each_discount():
    gammas = [0.9, 0.7, 0.5, 0.3, 0]
    figure = plots.plot_gamma_sweep(GRID, iter(gammas), lambda gamma: ([gamma] * 6, STAY))
    assert [ax.get_title() for ax in figure.axes] == [rf"$\gamma = {gamma}$" for gamma in gammas]
    assert [float(labels(ax)[0, 0]) for ax in figure.axes] == gammas


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("plot_grid", (["..", "."],), "equally long strings"),
        ("plot_grid", ("..T",), "list of"),
        ("plot_grid", (GRID, np.zeros((2, 3))), r"shape \(2, 3\); it should have shape \(6,\)"),
        ("plot_grid", (GRID, [np.nan] * 6), "should be finite"),
        ("plot_grid", (GRID, None, [4] * 6), r"should have shape \(6, 5\)"),
        ("plot_grid", (GRID, None, ["RRD", "RRS"]), "array of numbers"),
        ("plot_grid", (GRID, None, 2 * STAY), "Row 0 of policy"),
        ("slides", (abs, []), "empty"),
        ("slides", (abs, [1], 2), "one of the settings"),
        ("slides", (abs, [1]), "return the axes"),
        ("plot_errors", (np.ones((4, 2)), 0.5), r"should have shape \(n,\)"),
        ("plot_errors", ([], 0.5), r"shape \(0,\)"),
        ("plot_errors", ([1, -1], 0.5), "negative"),
        ("plot_errors", ([1], 1), "less than 1"),
        ("plot_cobweb", (abs, [1, 2], 3), "x0 has shape"),
        ("plot_cobweb", (abs, 1, -1), "0 or more"),
        ("plot_cobweb", (lambda x: [x, x], 1, 3), "single number"),
        ("plot_cobweb", (lambda x: x**2, 3, 50), "not finite"),
        ("plot_gamma_sweep", (GRID, [], None), "empty"),
        ("plot_gamma_sweep", (GRID, [0.5], lambda gamma: np.zeros(6)), "the pair"),
    ],
)
def test_bad_input_is_explained_and_leaves_no_empty_figure(name, arguments, message):
    with pytest.raises(ValueError, match=message):
        getattr(plots, name)(*arguments)
    assert not plt.get_fignums()


def test_values_shade_their_cells_by_sign_and_size():
    colours = plots.plot_grid(["...."], [0, 1, 4, -4]).collections[0].get_facecolor()[:, :3]
    assert colours[0].tolist() == [1, 1, 1]
    assert colours[1].sum() > colours[2].sum()
    assert (colours[2].argmax(), colours[3].argmax()) == (1, 0)


def test_a_path_joins_its_cells_and_end_states_have_no_arrows():
    ax = plots.plot_grid(["S.", "~T"], policy=np.eye(5)[[1, 2, 0, 0]], paths=[[0, 1, 3]])
    assert len(arrows(ax)) == 2
    assert ax.lines[0].get_xydata().tolist() == [[0, 0], [1, 0], [1, 1]]


def test_slides_hold_each_frame_and_show_the_first_chosen_as_a_still():
    shown = plots.slides(lambda n: plots.plot_grid(["."], [n]), iter([1, 2, 3]), start=2)
    assert len(set(shown.frames)) == 3
    assert shown._repr_png_() == shown.frames[1]
    assert shown._repr_html_().count("data:image/png") == 4
    assert not plt.get_fignums()
