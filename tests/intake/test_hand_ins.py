"""Valid work earns its points however it is laid out: from the handed-in files to the score."""

import zipfile
from contextlib import closing
from io import BytesIO

import pytest
from intake.samples import encoded, notebook
from stats_course import FILES, HEADER, make_job, module
from support import from_contents, grade, json_lines, write_files

from grader.intake.selection import Intake
from grader.judge.lane import Lane

RIGHT = module()
STUB = "raise NotImplementedError()"
TOTAL = "def total(xs):\n    return float(sum(xs))\n"
USES_TOTAL = "return total(xs) / len(xs)"
USES_ONE = "return one * np.mean(xs)"
MAIN = "if __name__ == '__main__':\n    print(total([1]))\n"


def helped(top, mean=USES_TOTAL):
    return module(top=top, mean=mean)


def in_cells(*cells):
    return notebook(*cells, module(mean=USES_TOTAL))


def only(*names):
    return module(**{name: STUB for name in ("mean", "centre", "spread") if name not in names})


def slip_below_mean(slip):
    return RIGHT.replace("\n\ndef centre", f"{slip}\n\ndef centre")


VALID = {
    "table = table()": helped("def one(): return 1\none = one()", USES_ONE),
    "an instance named as its class": helped("class one:\n    x = 1\none = one().x", USES_ONE),
    "a lambda's name reused": helped("one = lambda: 1\none = [one()][0]", USES_ONE),
    "max = 100": helped("max = 100", "# not max(xs)\nreturn np.mean(xs) * max / 100"),
    "min in a docstring": helped("min = 1", "'No min(xs).'\nreturn np.mean(xs) * min"),
    "annotations are evaluated": helped(
        "def f(x: 1): pass\none = f.__annotations__['x']", USES_ONE
    ),
    "the stub's name is the student's to use": RIGHT.replace(HEADER, "import numpy\nnp = numpy\n"),
    "a fallback for a helper that fails": {
        "stats.py": helped(
            "try:\n    from fast import total\nexcept ImportError:\n    total = sum"
        ),
        "fast.py": "import not_installed\ndef total(xs):\n    return not_installed.total(xs)\n",
    },
    "a helper with a library's name": {
        "stats.py": helped("from queue import total"),
        "queue.py": TOTAL,
    },
    "a helper with a test's name": {
        "stats.py": helped("from test_tools import total"),
        "test_tools.py": TOTAL,
    },
    "%run": {"one.ipynb": in_cells("%run utils.py"), "utils.py": TOTAL + MAIN},
    "%run -i": {
        "one.ipynb": in_cells("one = 1", '%run -i "./my lib/tools"'),
        "my lib/tools.py": "def total(xs):\n    return one * sum(xs)\n",
    },
    "%run of a notebook": {"one.ipynb": in_cells("%run a.ipynb"), "a.ipynb": notebook(TOTAL)},
    "%run of the module": {"one.ipynb": notebook("%run stats.py"), "stats.py": RIGHT},
    "%%writefile": {"one.ipynb": in_cells(f"%%writefile utils.py\n{TOTAL}", "from utils import *")},
    "%%writefile -a": {
        "one.ipynb": in_cells(
            "%%writefile lib/a.py\nimport math",
            "%%writefile -a lib/a.py\ntotal = math.fsum",
            "from lib.a import total",
        )
    },
    "%%writefile of data": {
        "one.ipynb": notebook("%%file 1.txt\n1", helped("one = np.loadtxt('1.txt')", USES_ONE))
    },
    "display and await": {
        "one.ipynb": notebook(
            "async def f(): return 1\none = await f()", helped("", f"display(xs)\n{USES_ONE}")
        )
    },
    "a relative import in a package": {
        "stats.py": helped("from tools import total"),
        "tools/__init__.py": "from .sums import total\n",
        "tools/sums.py": TOTAL,
    },
    "sys.path.append": {
        "stats.py": helped("import sys\nsys.path.append('lib')\nfrom utils import total"),
        "lib/utils.py": TOTAL,
    },
    "sys.path by __file__": {
        "hw/stats.py": helped(
            "import pathlib, sys\n"
            "sys.path.insert(0, str(pathlib.Path(__file__).parent / 'my-lib'))",
            f"from utils import total\n{USES_TOTAL}",
        ),
        "hw/my-lib/utils.py": TOTAL,
    },
    "exec of a file": {"stats.py": helped("exec(open('utils.py').read())"), "utils.py": TOTAL},
    "config.json": {
        "stats.py": helped("import json\none = json.load(open('config.json'))", USES_ONE),
        "config.json": "1",
    },
    "data by a pattern": {
        "stats.py": helped("import glob\none = len(glob.glob('runs/*.csv')) / 2", USES_ONE),
        "runs/test_1.csv": "",
        "runs/run-2.csv": "",
    },
    "data read in the function": {
        "stats.py": helped("", f"one = np.loadtxt(f'table_{{1}}.dat')\n{USES_ONE}"),
        "table_1.dat": "1",
    },
    "cp1252": f"# José’s\n{RIGHT}".encode("cp1252"),
    "GBK": f"{RIGHT}# 导入\n".encode("gbk"),
    "Shift JIS in a helper": {
        "stats.py": helped("from utils import total"),
        "utils.py": f"# 合計表\n{TOTAL}".encode("shift_jis"),
    },
    "a coding line": ("# coding: latin-1\n" + helped("one = ord('é') - 232", USES_ONE)).encode(
        "latin-1"
    ),
    "split with the notebook": {
        "stats.py": only("mean", "spread"),
        "one.ipynb": notebook(only("centre")),
    },
    "split with the module": {
        "stats.py": only("mean"),
        "one.ipynb": notebook(only("centre", "spread")),
    },
    "split three ways": {
        "stats.py": only("centre"),
        "one.ipynb": notebook(only("mean")),
        "Untitled.ipynb": notebook(only("spread")),
    },
    "a helper of one name in both": {
        "stats.py": module(
            "def f(xs): return np.mean(xs)", mean="return f(xs)", centre=STUB, spread=STUB
        ),
        "one.ipynb": notebook(
            module("def f(xs): return max(xs) - min(xs)", mean=STUB, spread="return f(xs)")
        ),
    },
    "the notebook imports a helper from the module": {
        "stats.py": only() + TOTAL,
        "one.ipynb": in_cells("from stats import total"),
    },
    "slow statements": module(top="import time\ntime.sleep(0.4)\ntime.sleep(0.4); import math"),
}
FORGIVEN = {
    "a lone )": slip_below_mean(")"),
    "an indented ]": slip_below_mean("    ]"),
    ")class": slip_below_mean(")class A:\n    pass"),
    ") def": slip_below_mean(") def f():\n    pass"),
    "else": slip_below_mean("else:\n    pass"),
    "1,000 open brackets": RIGHT + "print(1,\n" * 1000,
    "1,000 open brackets above": "x = [\n" * 1000 + RIGHT,
    "1,000 closing brackets": slip_below_mean(")\n" * 1000),
    "two open docstrings": f'def a():\n """A.\n\ndef b():\n """B."""\n{RIGHT}def c():\n """',
    "a relative import": {"stats.py": helped("from .utils import total"), "utils.py": TOTAL},
    "from . import": {
        "stats.py": helped("", "from . import utils\nreturn utils.total(xs) / len(xs)"),
        "utils.py": TOTAL,
    },
    "a relative import in a helper": {
        "stats.py": helped("from a import total"),
        "a.py": "from .b import total\n",
        "b.py": TOTAL,
    },
    "a slip in a helper that a function imports": {
        "stats.py": helped("", f"from utils import total\n{USES_TOTAL}"),
        "utils.py": f"{TOTAL}print(total([1]) 2)\n",
    },
    "an unknown annotation": RIGHT.replace("mean(xs):", "mean(xs: Vector):"),
    "an unknown annotation inside": helped("", "def f(a: Vector): return a\nreturn np.mean(f(xs))"),
    "a file that hides a library": {
        "stats.py": helped("import statistics", "return statistics.fmean(xs)"),
        "statistics.py": "print('my notes')\n",
    },
    "valid and forgiven at once": module(
        "def one(): return 1\none = one()",
        "spread = spread([1])",
        spread="return one * (max(xs) - min(xs))",
    ),
    "the slowest of many is skipped": module(
        "import time\ntime.sleep(0.5)\n" + "time.sleep(0.3)\n" * 2 + "time.sleep(0.2); one = 1",
        mean=USES_ONE,
    ),
}


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    return make_job(tmp_path_factory.mktemp("course"))


@pytest.fixture(scope="module")
def result_of(job):
    intake = Intake(job.course, job.problem_set)
    with closing(Lane(job)) as lane:
        yield lambda files: lane.grade(intake.select(from_contents(as_files(files))))


def as_files(work):
    return encoded(work if isinstance(work, dict) else {"stats.py": work})


@pytest.mark.parametrize("case", VALID)
def test_valid_work_runs_as_written(result_of, case):
    result = result_of(VALID[case])
    assert result.score == 6, result
    assert "Not run as written" not in " ".join(result.notes)


@pytest.mark.parametrize("case", FORGIVEN)
def test_a_slip_outside_the_answers_costs_nothing(result_of, case):
    assert (result := result_of(FORGIVEN[case])).score == 6, result


@pytest.mark.parametrize(
    ("name", "body"),
    [
        ("stats_old.py", "return 0"),
        ("backup/draft.py", "return np.zeros(len(xs))"),
        ("one.ipynb", "return 0.0"),
    ],
)
def test_placeholders_do_not_displace_the_work(result_of, name, body):
    text = module(mean=body, centre=body, spread=body)
    rival = notebook(text) if name.endswith(".ipynb") else text
    assert result_of({"stats.py": only("mean", "centre"), name: rival}).score == 5


@pytest.mark.parametrize("name", ["test_stats.py", "conftest.py", "checks_done/test_a.py"])
def test_a_module_may_be_named_like_a_test(tmp_path, name):
    files = {key.replace("s/stats.py", f"s/{name}"): it for key, it in FILES.items()}
    files["course.toml"] = files["course.toml"].replace("stats.py", name)
    job = make_job(tmp_path, files)
    work = Intake(job.course, job.problem_set).read(job.course.solutions_dir)
    assert (work.origins, work.problem, work.notes) == ({name: name}, None, ())


@pytest.fixture(scope="module")
def release(job, tmp_path_factory):
    out = tmp_path_factory.mktemp("release") / "one"
    grade("--course", job.course.root, "release", "one", "--out", out)
    return {
        it.relative_to(out).as_posix(): it.read_bytes() for it in out.rglob("*") if it.is_file()
    }


def checked_and_handed_in(release, files, folder, result_of):
    """What `grade check` says, what `grade submit` sends, and the result of grading that."""
    write_files(folder, release | encoded(files))
    passes = "units.py" not in files
    (checked,) = json_lines(grade("check", "--json", cwd=folder, code=0 if passes else 1))
    screen = grade("submit", cwd=folder).stdout
    (path,) = folder.parent.glob("*.zip")
    archive = zipfile.ZipFile(BytesIO(path.read_bytes()))
    sent = {name: archive.read(name) for name in archive.namelist()}
    return checked, screen, sent, result_of(sent)


def test_check_submit_and_grading_see_one_folder(release, result_of, tmp_path):
    cells = "%run utils.py", "import sys\nsys.path.append('lib')\nfrom scale import one"
    files = {
        "one.ipynb": notebook(*cells, module(mean=f"{USES_TOTAL} * one")),
        "utils.py": TOTAL,
        "lib/scale.py": "import json\none = int(open(json.load(open('config.json'))).read())\n",
        "config.json": '"weights.dat"',
        "weights.dat": "1",
    }
    private = {"diary.txt": "Dear diary", "key.json": "{}"}
    checked, screen, sent, result = checked_and_handed_in(
        release, files | private, tmp_path / "work", result_of
    )
    assert checked["score"] == result.score == 6
    assert sent.keys() == {*files, "stats.py"}
    assert "Not sent, as your work does not name them: `diary.txt`, `key.json`" in screen


@pytest.mark.parametrize(
    ("units", "top", "advice"),
    [
        (f"ONE = 1\n{TOTAL}", "from units import total", "Move `total` into"),
        ("ONE = sum\n", "from units import ONE as total", "the course's own copy"),
    ],
    ids=["a helper added", "a value changed"],
)
def test_an_edit_to_a_given_file_counts_nowhere(release, result_of, tmp_path, units, top, advice):
    files = {"units.py": units, "stats.py": module(top, spread="return total([max(xs), -min(xs)])")}
    checked, _, _, result = checked_and_handed_in(release, files, tmp_path / "work", result_of)
    assert checked["score"] == result.score == 5
    assert advice in checked["notes"][0] and advice in result.notes[0]
