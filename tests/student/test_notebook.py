"""Check cells, in a real kernel."""

import math

import nbformat
import pytest
from nbclient import NotebookClient
from support import write_files
from support_student import AREA, AREA_STUB, SOLVED, TINY_RELEASE, VOLUME

from grader.student.history import History

WRONG = "def area(w, h):\n    print('<b>\\x1b[2J', w)\n    return w + h"
SCRATCH = "w = open({log!r}, 'a').write('ran')"
CELLS = {
    "import": "from grader.student.notebook import check",
    "undefined": 'check("area")',
    "misspelt": 'check("aera")',
    "define wrong": WRONG,
    "wrong": 'check("area")',
    "hint": "%hint",
    "define volume": VOLUME,
    "builds on": 'check("volume")',
    "define right": f"%%time\n{AREA}{SCRATCH}",
    "right": 'check("area")',
    "syntax error": "def area(w, h:\n    return 0",
    "under a syntax error": 'check("area")',
    "built on a syntax error": 'check("volume")',
    "mended": f"K = 1\n{AREA.replace('w * h', 'w * h * K')}1 / 0",
    "never assigned": "\n\nassert False\nK = 2",
    "after a failed assignment": 'check("area")',
    "fails first": f"1 / 0\n{AREA_STUB}",
    "under a failure": 'check("area")',
    "mended again": AREA,
    "misspelt def": AREA.replace("def", "deff"),
    "under a misspelt def": 'check("area")',
    "foreign": "import yaml\ndef area(w, h):\n    return yaml.safe_load(str(w * h))",
    "with a foreign library": 'check("area")',
    "picture": "%%picture\narea, own = area(2, 3), 1\nprint(area)",
    "after a picture": "print(area(1, 2), 'own' in globals())",
    "define with state": "import tools\nT = {}\nT['k'] = 1\n"
    "def area(w, h):\n    return tools.times(w, h) * T['k']",
    "with state": 'check("volume")',
    "loop": 'def area(w, h):\n    while True: pass\ncheck("area")',
    "stub again": f'{AREA_STUB}check("area")',
    "from the module": 'from shapes import *\ncheck("volume")',
    "elsewhere": '%cd /\ncheck("area")',
}


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    files = {"shapes.py": SOLVED, "tools.py": "def times(a, b):\n    return a * b\n"}
    folder = write_files(tmp_path_factory.mktemp("kernel"), TINY_RELEASE | files)
    sources = [it.replace("{log!r}", repr(str(folder / "log"))) for it in CELLS.values()]
    book = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, sources)))
    NotebookClient(book, allow_errors=True, resources={"metadata": {"path": folder}}).execute()
    return folder, {name: cell.outputs for name, cell in zip(CELLS, book.cells, strict=True)}


def test_one_session(session):
    """One test, since each process that runs a test here would start a kernel of its own."""
    folder, outputs = session

    def printed(name):
        return "".join(it.text for it in outputs[name] if it.output_type == "stream")

    def raised(name):
        return [line for it in outputs[name] if it.output_type == "error" for line in it.traceback]

    assert raised("undefined") == ["`area` is not defined yet. Run its cell, then this one again."]
    assert "Did you mean `area`?" in raised("misspelt")[0]
    assert raised("wrong") == ["`area` does not pass yet. For a hint, run `%hint area` in a cell."]
    assert "gave 5" in printed("wrong") and "| <b>\\x1b[2J 2" in printed("wrong")
    assert "Count the squares." in printed("hint")
    assert "builds on `area`" in printed("builds on")
    assert "endless loop" in printed("loop") and "line 2: while True" in printed("loop")
    assert "not implemented" in printed("stub again")
    for name in ("under a syntax error", "built on a syntax error", "under a misspelt def"):
        assert "the cell that defines `area` stopped with SyntaxError" in raised(name)[0]
        assert not printed(name)
    number = list(CELLS).index("fails first") + 1
    assert f"ZeroDivisionError (the cell run as number {number})" in raised("under a failure")[0]
    assert f"number {list(CELLS).index('loop') + 1}, line 2" in printed("loop")
    assert "imports `yaml`, which this course does not" in printed("with a foreign library")
    assert (printed("picture"), printed("after a picture")) == ("6\n", "2 False\n")
    for name in (
        "right",
        "after a failed assignment",
        "with state",
        "from the module",
        "elsewhere",
    ):
        # nbgrader takes an error, standard error or a value as less than full marks.
        assert {(it.output_type, it.get("name")) for it in outputs[name]} == {("stream", "stdout")}
        assert "passes its 1 public check" in printed(name)
    assert (folder / "log").read_text() == "ran", "scratch work was run again"


@pytest.mark.parametrize(
    ("cells", "kept"),
    [
        (["def f(): return 1", "def f(): return 2"], [1]),
        (["v = slow()", "def f(v): return v"], [1]),
        (["g = 1", "def f(): return g", "g = 2"], [1, 2]),
        (["g = 1", "def f(x=g): return x", "g = 2"], [0, 1]),
        (["g = 1", "g += 1", "def f(): return [g for _ in 'a']", "print(f())"], [0, 1, 2]),
        (["g = []", "g.append(1)", "def f(): return g"], [0, 1, 2]),
        (["g = {}", "g.setdefault(1, []).append(2)", "del g[0]", "def f(): g"], [0, 1, 2, 3]),
        (["g = []", "fill(g)", "def f(): return g", "plot(f)"], [0, 1, 2]),
        (["import math", "math.cos(slow())", "def f(): return math.pi"], [0, 2]),
        (["def g(x): return x", "@g\ndef f(): return f()"], [0, 1]),
        (["from math import *", "!ls", "class f:\n    x = pi"], [0, 2]),
        (["g = int", "def f(x: g): return x"], [0, 1]),
        (["from __future__ import annotations", "def f(x: later): return x"], [0, 1]),
        (["gone = 1", "def f(): return gone", "del gone"], [1]),
        (["def f(): return 1", "return 3", "%%bash\ndef f(): pass"], [0]),
    ],
)
def test_only_what_an_answer_needs_is_kept(cells, kept):
    names = {"f": len, "g": None, "v": None, "math": math}
    assert History(cells, names).cells_behind(["f"]) == {index: cells[index] for index in kept}
