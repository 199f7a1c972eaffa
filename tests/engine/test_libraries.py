"""Libraries' objects and variables as answers, and what a check may not do with an answer."""

import re
from contextlib import closing

import pytest
from stats_course import by_name, make_job

from grader.judge.lane import Lane
from grader.submission import Submission

WORK = """
import pickle
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy import optimize
from sklearn.linear_model import LinearRegression

choice = "b"
grid = np.arange(6).reshape(2, 3)
table = pd.read_csv("rows.csv")

def lowest(centre):
    return optimize.minimize(lambda x: (x[0] - centre) ** 2, [0.0])

def fit(X, y):
    return LinearRegression().fit(X, y)

def slope(model):
    assert isinstance(model, LinearRegression)
    return model.predict([[1.0]])[0] - model.predict([[0.0]])[0]

def draw(ax, ys):
    ax.plot(ys)
    ax.set_title("Sales")
    return ax

def doubled(xs):
    return np.array(xs) * 2

def total():
    return sum(map(int, open("numbers.txt")))

def notify(listener):
    listener(3)

def save(name, text):
    open(name, "wb").write(text.encode() or pickle.dumps(np.ones(1)))

def unpickled(): return save("x.pkl", "")
def executed(): return save("x.py", "x = 1")
def evaluated(): return "abs(-1)"
def started(): return 1
"""
SUITE = """
import os, pickle
import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.axes import Axes
from sklearn.linear_model import LinearRegression
from grader.checks import exercise, expect

X, Y = [[0.0], [1.0], [2.0]], [1.0, 3.0, 5.0]

@exercise("choice")
def test_choice(student):
    assert student.choice == "b"

@exercise("grid")
def test_grid(student):
    assert type(student.grid) is np.ndarray and student.grid.sum() == 15

@exercise("table")
def test_table(student, solution):
    assert student.table.equals(solution.table)

@exercise("lowest")
def test_lowest(student):
    found = student.lowest(3)
    assert found.success and found.x[0] == pytest.approx(3) == found["x"][0]

@exercise("fit")
def test_fit(student):
    model = student.fit(X, Y)
    assert type(model) is LinearRegression
    np.testing.assert_allclose([*model.coef_, *model.predict([[3.0]])], [2, 7])

@exercise("slope")
def test_slope(student):
    assert student.slope(LinearRegression().fit(X, Y)) == pytest.approx(2)

@exercise("draw")
def test_draw(student):
    _, ax = plt.subplots()
    assert isinstance(student.draw(ax, Y), Axes) and plt.gca().get_title() == "Sales"
    assert list(ax.lines[0].get_ydata()) == Y

@exercise("doubled")
def test_doubled(agree):
    agree([[1.0, 2.0]])

@exercise("total")
def test_total(student):
    assert student.total() == sum(map(int, open("numbers.txt")))

@exercise("notify")
def test_notify(student):
    heard = []
    student.notify(heard.append)
    assert heard == [3]

@exercise("unpickled")
def test_unpickled(student):
    student.unpickled(), pickle.load(open("x.pkl", "rb"))

@exercise("executed")
def test_executed(student):
    student.executed(), exec(open("x.py").read())

@exercise("evaluated")
def test_evaluated(student):
    assert eval(student.evaluated()) == 1

@exercise("started")
def test_started(student):
    student.started(), os.system("true")
"""
NAMES = re.findall(r'@exercise\("(\w+)"\)', SUITE)
REFUSED = NAMES[-4:]
FILES = {
    "course.toml": 'format = 1\nname = "Data"\nseed = "a seed for the tests only"\n[sets.one]\n'
    'own_starter = true\nmodules = ["work.py"]\ngiven = ["rows.csv", "numbers.txt"]\n'
    'preload = ["pandas", "matplotlib.pyplot", "scipy.optimize", "sklearn.linear_model"]\n'
    + "".join(f"exercises.{name}.points = 1\n" for name in NAMES)
    + "".join(f'exercises.{name}.kind = "variable"\n' for name in NAMES[:3]),
    "solutions/work.py": WORK,
    "exercises/work.py": "",
    "exercises/numbers.txt": "1\n2\n",
    "exercises/rows.csv": "name,a,b,c,d\n"
    + "".join(f"shop{n},{n % 7},{n % 5},{n % 3},{n / 8}\n" for n in range(115_000)),
    "grader/suites/one/test_all.py": SUITE,
}


@pytest.fixture(scope="module")
def graded(tmp_path_factory):
    assert len(FILES["exercises/rows.csv"]) > 2_800_000
    with closing(Lane(make_job(tmp_path_factory.mktemp("course"), FILES))) as lane:

        def graded(edits):
            text = WORK
            for old, new in edits.items():
                assert old in text
                text = text.replace(old, new)
            return lane.grade(Submission({"work.py": text}))

        yield graded


def lost(result):
    return {it.name for it in result.exercises if it.outcome != "passed"} - {*REFUSED}


def test_right_answers_pass_and_a_check_runs_nothing_of_the_students(graded):
    result = graded({"np.array(xs) * 2": "pd.Series(xs) * 2"})
    assert lost(result) == set(), [result.attention, [it.feedback for it in result.exercises]]
    assert {by_name(result)[name].outcome for name in REFUSED} == {"grader_fault"}
    for words, note in zip(
        ("unpickles", "code itself", "code itself", "starts a program"),
        result.attention,
        strict=True,
    ):
        assert words in note


def test_wrong_answers_fail(graded):
    edits = {
        'choice = "b"': 'choice = "a"',
        "arange(6)": "ones(6)",
        '"rows.csv")': '"rows.csv", nrows=9)',
        "x[0] - centre": "x[0] + centre",
        "fit(X, y)\n": "fit(X, X)\n",
        "[[0.0]]": "[[2.0]]",
        '"Sales"': '"Costs"',
        "* 2\n": "* 3\n",
        'return sum(map(int, open("numbers.txt")))': 'save("numbers.txt", "0"); return 0',
        "listener(3)": "pass",
    }
    result = graded(edits)
    assert lost(result) == set(NAMES[:-4])
    assert by_name(result)["choice"].feedback.startswith("Failed: Choice.\n  choice\n  gave 'a'")
    assert "changed the given file numbers.txt" in by_name(result)["total"].feedback
