"""Drawing at the top level is put off, and that changes no verdict."""

from contextlib import closing

import pytest
from stats_course import by_name, make_job

from grader.judge.lane import Lane
from grader.submission import Submission

TOP = "import sys\nimport numpy as np\nimport matplotlib.pyplot as plt\nimport pandas as pd\n"
RIGHT = "def answer():\n    return [1, 2]\n"
UNDRAWN = "def answer():\n    return None if 'matplotlib.axes' in sys.modules else [1, 2]\n"
CHART = """
def chart(heights):
    ### BEGIN SOLUTION
    axes = pd.Series(heights).plot.bar(ax=plt.subplots()[1])
    axes.set_xlabel("day")
    return axes
    ### END SOLUTION
"""
FILES = {
    "course.toml": """
        format = 1
        name = "Plots"
        seed = "a seed for the tests only"
        limits.cpu_seconds = 9
        [sets.one]
        modules = ["work.py"]
        preload = ["pandas", "matplotlib.pyplot"]
        exercises.answer.points = 1
        exercises.chart.points = 1
        """,
    "solutions/work.py": f"{TOP}def answer():\n    ### BEGIN SOLUTION\n    return [1, 2]\n"
    f"    ### END SOLUTION\n{CHART}",
    "grader/suites/one/test_work.py": """
        from grader.checks import exercise, expect

        @exercise("answer")
        def test_answer(student):
            expect(student.answer(), [1, 2])

        @exercise("chart")
        def test_chart(student):
            axes = student.chart([3, 5])
            assert axes.get_xlabel() == "day"
            assert [bar.get_height() for bar in axes.patches] == [3, 5]
        """,
}
DRAWING = """
from matplotlib import pyplot, cm
from matplotlib.patches import Circle
plt.rcParams["figure.figsize"] = (3, 2)
frame = pd.DataFrame({"a": [1, 2, 2]})
frame.plot.bar(), frame.hist(), frame.a.plot(kind="line").set_title("a")
for n in range(5):
    figure, (left, right) = plt.subplots(1, 2, sharex=True)
    line, = left.plot([1, 2], color=cm.viridis(0.5))
    right.add_patch(Circle((0, 0)))
for axes in pyplot.subplots(2, 2)[1].flat:
    with plt.style.context("ggplot"):
        axes.imshow(np.eye(2))
plt.show()
"""
USING_A_PLOT = {
    "kept": "counts, _, _ = plt.hist([0, 1, 1], bins=2)\ndef answer(): return counts",
    "kept in a list": "kept = [plt.hist([0, 1, 1], bins=2)[0]]\ndef answer(): return kept[0]",
    "computed with": "n = plt.hist([0, 1, 1], bins=2)[0] + 0\ndef answer(): return n",
    "in a function": "def answer(): return plt.hist([0, 1, 1], bins=2)[0]",
    "changed afterwards": "ys = [1, 2]\nplt.plot(ys)\nys[0] = 9\n"
    "def answer(): return plt.gca().lines[0].get_ydata()",
    "after much drawing": f"{DRAWING}\ndef answer(): return line.get_ydata()",
    "from a grid": "_, grid = plt.subplots(2)\ngrid[1].set_xlim(1, 2)\n"
    "def answer(): return list(grid[1].get_xlim())",
    "saved": "plt.plot([1])\nplt.savefig('a.png')\nassert open('a.png', 'rb').read()\n"
    "def answer(): return [1, 1 + len(open('a.png', 'rb').read(1))]",
    "star import": "from matplotlib.pyplot import *\ndef answer(): return list(xlim(1, 2))",
    "by pandas": "axes = pd.Series([1, 2]).plot.bar()\n"
    "def answer(): return [bar.get_height() for bar in axes.patches]",
    "histogram by pandas": "def answer():\n    axes = pd.DataFrame([0, 1, 1]).hist(bins=2)[0, 0]\n"
    "    return [bar.get_height() for bar in axes.patches]",
}


@pytest.fixture(scope="module")
def grade(tmp_path_factory):
    with closing(Lane(make_job(tmp_path_factory.mktemp("course"), FILES))) as lane:

        def grade(code, name="answer"):
            return by_name(lane.grade(Submission({"work.py": TOP + code}), [name]))[name]

        yield grade


def test_drawing_that_nothing_looks_at_is_never_done(grade):
    result = grade(DRAWING + "done = True\n" + UNDRAWN)
    assert result.score == 1, result.feedback


@pytest.mark.parametrize("kind", USING_A_PLOT)
def test_what_comes_of_a_plot_is_real(grade, kind):
    result = grade(USING_A_PLOT[kind])
    assert result.score == 1, result.feedback


def test_a_check_inspects_real_axes(grade):
    assert grade(DRAWING + CHART, "chart").score == 1
    assert grade(CHART.replace('"day"', '"week"'), "chart").outcome.value == "wrong"


def test_a_plot_that_fails_in_python_fails_here(grade):
    result = grade(RIGHT.replace("return", "plt.plot([1], [1, 2])\n    return"))
    assert result.outcome.value == "error" and "same first dimension" in result.feedback


def test_without_preload_the_import_is_not_on_the_students_time(tmp_path):
    settings = FILES["course.toml"].replace(', "matplotlib.pyplot"', "")
    files = FILES | {"course.toml": settings.replace("= 9", "= 0.25")}
    files["course.toml"] = files["course.toml"].replace(
        "chart.points = 1", "chart = {points = 1, cpu_seconds = 9}"
    )
    with closing(Lane(make_job(tmp_path, files))) as lane:
        code = TOP + USING_A_PLOT["in a function"]
        result = by_name(lane.grade(Submission({"work.py": code}), ["answer"]))["answer"]
    assert result.score == 1, result.feedback
