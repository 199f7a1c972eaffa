"""Generated valid programs mean the same in the worker as under a plain `import`."""

import ast
import json
import random
import re
import subprocess
import symtable
import sys
from contextlib import closing

import pytest
from stats_course import make_job
from support import from_contents, write_files

from grader.intake.selection import Intake
from grader.judge.lane import Lane
from grader.source.names import bound_names
from grader.source.scan import mask, statements

# `A` and `B` become names, among them built-in ones and an exercise's. Each is bound at the top.
NAMES = ["x", "y", "table", "max", "sum", "np", "centre"]
STATEMENTS = [
    "A = 7",
    "A = [B]",
    "A, B = B, A",
    "def A(): return 3\nA = A()",
    "class A:\n    size = 2\nA = A().size",
    "A = lambda: 4\nA = A()",
    "def f():\n    # B(x)\n    return B\nA = f()",
    "def f():\n    global A\n    A = 'global'\nf()",
    "def f(a: 1 + 1, *, b: B = 0) -> 'c': pass\nA = f.__annotations__",
    "A: int = 5",
    "@(lambda f:\nf())\n# A note.\n\ndef A(): return 6",
    "async def f():\n    return 8\n"
    "try:\n    f().send(None)\nexcept StopIteration as stop:\n    A = stop.value",
    "A = '''\ndef fake():\n)\n# %% cell 3\n'''",
    'A = "it\'s # no comment"  # nor "a string',
    "A = [\n1,\nB,\n]",
    "A = (1\nif B\nelse 2)",
    "A = 1 + \\\n2",
    "A = 1; B = 2",
    "'A string that is no docstring.'",
    "if B:\n    A = 1\n# A note.\nelif A:\n    A = 2\nelse:\n    A = 3",
    "try:\n    import absent as A\nexcept ImportError:\n    A = None\nfinally:\n    B = 0",
    "for A in range(3):\n\tB = A",
    "match 1, 2:\n    case (1, A): pass",
    "A = [B for _ in range(2)] if (y := 1) else 0",
    "\x0cA = 9",
    "del A\nA = 'A' in globals()",
    "if __name__ == '__main__':\n    A = 'main'",
    "import dataclasses\n@dataclasses.dataclass\nclass P:\n    a: int = 1\nA = repr(P())",
    "import pickle\nclass Q: pass\nA = type(pickle.loads(pickle.dumps(Q()))).__module__",
    "import inspect\ndef g(): pass\nA = inspect.getsource(g), g.__code__.co_firstlineno",
    "import os\nA = os.path.basename(__file__), __name__, __package__",
    "from helper import *",
    "import helper\nhelper.count += 1\nA = helper.count",
    "from tools import deep\nA = deep.VALUE",
    "try:\n    import failing\nexcept ZeroDivisionError:\n    A = 'caught'",
    "import json\nA = json.load(open('data/own.json'))",
    "from units import ONE as A",
]
HEADS = ["", '"""Doc."""\n', "#!/bin/env python\n'Doc.'\nfrom __future__ import annotations\n"]
BESIDE = {
    "helper.py": "__all__ = ['x']\nx = y = 'helper'\ncount = 0\n",
    "failing.py": "a = 1\n1 / 0\n",
    "tools/__init__.py": "BASE = 1\n",
    "tools/deep.py": "from . import BASE\nVALUE = BASE + 1, __name__\n",
    "data/own.json": "[1, 2]",
}
VIEW = f"[{', '.join(NAMES)}, __doc__, globals().get('__annotations__') or None]"
PLAIN_IMPORT = """
import importlib, json, os, sys
views = []
for folder in sys.argv[1:]:
    os.chdir(folder)
    sys.path[0] = folder
    views.append(importlib.import_module("stats").view())
    for name in {"stats", "helper", "tools", "tools.deep", "units"} & sys.modules.keys():
        del sys.modules[name]
print(json.dumps(views))
"""


def program(seed):
    draw = random.Random(seed)
    parts = [draw.choice(HEADS) + " = ".join([*NAMES, "0"])]
    for statement in draw.choices(STATEMENTS, k=10):
        first, second = draw.sample(NAMES, 2)
        parts.append(re.sub(r"\bB\b", second, re.sub(r"\bA\b", first, statement)))
    return "\n".join([*parts, f"def view():\n    return repr({VIEW})\n"])


PROGRAMS = [program(seed) for seed in range(80)]


def test_programs_mean_the_same_in_the_worker(tmp_path):
    folders = [tmp_path / str(index) for index in range(len(PROGRAMS))]
    for folder, text in zip(folders, PROGRAMS, strict=True):
        write_files(folder, BESIDE | {"stats.py": text.encode(), "units.py": "ONE = 1\n"})
    command = [sys.executable, "-B", "-c", PLAIN_IMPORT, *map(str, folders)]
    expected = json.loads(subprocess.check_output(command))
    assert len(set(expected)) > 70

    job = make_job(tmp_path / "course")
    intake = Intake(job.course, job.problem_set)
    with closing(Lane(job)) as lane:
        for text, view in zip(PROGRAMS, expected, strict=True):
            # What a failed exercise printed comes back with its result.
            files = BESIDE | {"stats.py": f"{text}def mean(xs):\n    print(view())\n    1 / 0\n"}
            work = intake.select(from_contents({name: it.encode() for name, it in files.items()}))
            result = lane.grade(work, ["mean"])
            assert (result.exercises[0].output.split("\n")[0], result.notes) == (view, ()), text


@pytest.mark.parametrize("text", PROGRAMS[:20], ids=range(20))
def test_the_scanner_and_the_names_agree_with_python(text):
    text = text.replace("# %% cell 3", "").replace("\x0c", "")
    tree = ast.parse(text)
    tops = [
        (getattr(it, "decorator_list", None) or [it])[0] for it in tree.body if not it.col_offset
    ]
    assert [span.top for span in statements(mask(text))] == [it.lineno - 1 for it in tops]
    symbols = symtable.symtable(text, "", "exec").get_symbols()
    bound = {it.get_name() for it in symbols if it.is_assigned() or it.is_imported()}
    if sys.version_info >= (3, 12):
        bound.discard("_")  # A comprehension's variable, which is listed and never bound.
    assert set(bound_names(tree)) == bound - {"stop"}  # Python unbinds an exception's name again.
