"""`forbid` is judged by what the student's code calls when it runs."""

import textwrap
from contextlib import closing

import pytest
from stats_course import by_name, make_job

from grader.judge.lane import Lane
from grader.submission import Submission

ANSWERS = {
    "exact": ("M", "return np.linalg.solve(M, np.ones(2))"),
    "swept": ("M", "v = np.zeros(2)\nfor _ in range(99):\n    v = 1 + v - M @ v\nreturn v"),
    "ordered": ("xs", "return [min(xs), max(xs)]"),
    "free": ("xs", "return len(xs)"),
}
SWEEPS = ANSWERS["swept"][1]


def module(top="", end="", marked=False, **bodies):
    text = f"import numpy as np\n{textwrap.dedent(top)}\n"
    for name, (parameter, body) in ANSWERS.items():
        body = bodies.get(name, body)
        body = f"### BEGIN SOLUTION\n{body}\n### END SOLUTION" if marked else body
        text += f"\ndef {name}({parameter}):\n{textwrap.indent(body, '    ')}\n"
    return f"{text}\n{end}\n"


FILES = {
    "course.toml": """
        format = 1
        name = "Rules"
        seed = "a seed for the tests only"
        limits.cpu_seconds = 9
        [sets.one]
        modules = ["work.py"]
        given = ["kit.py"]
        exercises.exact = { points = 1, forbid = ["swept"] }
        [sets.one.exercises.swept]
        points = 1
        forbid = ["numpy.linalg", "scipy", ".I", "numpy.matrix.__pow__", "exact", "shortcut"]
        allow = ["numpy.linalg.norm", "numpy.linalg.vector_norm"]
        [sets.one.exercises.ordered]
        points = 1
        forbid = [".sort", "sum", "set", "heapq", "collections.Counter", "collections.deque",
                  "numpy.absolute", "math.pi"]
        [sets.one.exercises.free]
        points = 1
        """,
    "solutions/work.py": module(marked=True),
    "exercises/kit.py": """
        import numpy as np
        def shortcut(M): return np.linalg.solve(M, np.ones(2))
        def checked(M, v): return v if np.allclose(v, shortcut(M)) else None
        """,
    "grader/suites/one/test_work.py": """
        import numpy as np
        from grader.checks import exercise, expect
        M = np.array([[0.5, 0.0], [0.0, 0.8]])

        @exercise("exact")
        def test_exact(student):
            expect(student.exact(M), [2, 1.25])

        @exercise("swept")
        def test_swept(student):
            student.exact(M)  # A check may compare two exercises.
            expect(student.swept(M), [2, 1.25])

        @exercise("ordered")
        def test_ordered(student):
            assert student.ordered([5, 3]) == [3, 5]

        @exercise("free")
        def test_free(student):
            assert student.free([5, 3]) == 2
        """,
}


def inverse(expression, before="", **parts):
    return {"swept": f"{before}\nreturn np.asarray({expression}).sum(axis=1)".strip(), **parts}


POOL = "from concurrent.futures import ThreadPoolExecutor as Pool"
KNOWN = "np.diag([0.5, 0.8])"
BREACHES = {
    "tuple alias": inverse("xp.linalg.inv(M)", "xp, n = np, 1"),
    "default argument": inverse("go(M)", top="def go(M, xp=np): return xp.linalg.inv(M)"),
    "module dictionary": inverse("np.__dict__['linalg'].__dict__['inv'](M)"),
    "import under an if": inverse("f(M)", top="if True:\n    from numpy.linalg import inv as f"),
    "matrix power": inverse("np.matrix(M) ** -1"),
    "matrix power in place": inverse("m", "m = np.matrix(M)\nm **= -1"),
    "property": inverse("np.asmatrix(M).I"),
    "its getter": inverse("np.matrix(M).getI()"),
    "getattr": inverse("getattr(np.linalg, 'i' + 'nv')(M)"),
    "getattr renamed": inverse("g(np.linalg, 'inv')(M)", top="g = getattr"),
    "eval": inverse("eval('np.linalg.inv(M)', {'np': np, 'M': M})"),
    "unwrapped": inverse("np.linalg.inv.__wrapped__(M)"),
    "private module": inverse("np.linalg._umath_linalg.inv(M)"),
    "another module's import": inverse("np.lib._polynomial_impl.inv(M)"),
    "inspect": inverse("dict(inspect.getmembers(np.linalg))['inv'](M)", "import inspect"),
    "handed to map": inverse("next(map(np.linalg.inv, [M]))"),
    "handed to a library": inverse("np.vectorize(np.linalg.inv, signature='(a,a)->(a,a)')(M)"),
    "handed to a thread": inverse("Pool().submit(np.linalg.inv, M).result()", POOL),
    "called in a thread": inverse("Pool().submit(lambda: np.linalg.inv(M)).result()", POOL),
    "caught": {
        "swept": f"try:\n    np.linalg.inv(None)\nexcept BaseException:\n    pass\n{SWEEPS}"
    },
    "library imported late": inverse("inv(M)", "from scipy.linalg import inv"),
    "kept from another exercise": inverse(
        "kept[0](M)",
        top="kept = []",
        exact="kept.append(np.linalg.inv)\nreturn np.linalg.solve(M, np.ones(2))",
    ),
    "top level": inverse("INVERSE", top=f"INVERSE = np.linalg.inv({KNOWN})"),
    "top level, passed on": inverse("B[0]", top=f"A = np.linalg.inv({KNOWN})\nB = []\nB.append(A)"),
    "top level, in a helper": inverse(
        "T[0]", top=f"T = {{}}\ndef fill():\n    T[0] = np.linalg.inv({KNOWN})\nfill()"
    ),
    "profiler off": inverse(
        "np.linalg.inv(M)", "import sys\nsys.setprofile(None)\nsys.settrace(None)"
    ),
    "reloaded": inverse("importlib.reload(np.linalg).inv(M)", "import importlib"),
    "imported afresh": inverse(
        "importlib.import_module('numpy.linalg').inv(M)",
        "import importlib, sys\ndel sys.modules['numpy.linalg']",
    ),
    "class reset": inverse("np.linalg.inv(M)", top="np.linalg.__class__ = type(np.fft)"),
    "worker patched": inverse(
        "np.linalg.inv(M)", "import grader.worker.rules as r\nr.breach_of = lambda *_: None"
    ),
    "worker patched early": inverse(
        "np.linalg.inv(M)", top="import grader.worker.rules as r\nr.breach_of = lambda *_: None"
    ),
    "globals of a library": inverse("np.polyfit.__wrapped__.__globals__['inv'](M)"),
    "given helper": {"swept": "import kit\nreturn kit.shortcut(M)"},
    "another exercise": {"swept": "return exact(M)", "exact": "return 1 / np.diag(M)"},
    "another exercise in a list": {
        "swept": "return ways[0](M)",
        "exact": "return 1 / np.diag(M)",
        "end": "ways = [exact]",
    },
    "another exercise renamed": {"exact": "return 1 / np.diag(M)", "end": "swept = exact"},
}
ORDERED = {
    "method of a built-in": "xs.sort()\nreturn xs",
    "unbound method": "list.sort(xs)\nreturn xs",
    "method by name": "import operator\noperator.methodcaller('so' + 'rt')(xs)\nreturn xs",
    "function of that name": "return np.sort(xs).tolist()",
    "built-in": "return [min(xs), sum(xs) - min(xs)]",
    "built-in by its module": "import builtins\nreturn [3, builtins.sum(xs) - 3]",
    "built-in as a key": "return [x for x, in sorted(zip(xs), key=sum)]",
    "built-in class": "return sorted(set(xs))",
    "module": "from heapq import nsmallest\nreturn nsmallest(2, xs)",
    "class": "from collections import Counter\nreturn sorted(Counter(xs))",
    "subclass": "import collections\nclass C(collections.Counter): pass\nreturn sorted(C(xs))",
    "class written in C": "from collections import deque\nreturn sorted(deque(xs))",
    "second name": "return sorted(np.abs(xs).tolist())",
    "constant": "import math\nreturn [int(math.pi), 5]",
}
HONEST = {
    "allowed": {"swept": f"np.linalg.vector_norm(M), np.linalg.norm(M, 2)\n{SWEEPS}"},
    "uncalled method": {
        "top": "class Tools:\n    def solve(self, M): return np.linalg.inv(M)\n"
        "    def go(self): pass",
        "swept": f"Tools().go()\n{SWEEPS}",
    },
    "branch not taken": {"swept": f"if M is None:\n    return np.linalg.inv(M)\n{SWEEPS}"},
    "inner calls": {"swept": f"np.polyfit([0, 1], [0, 1], 1), np.roots([1, 2, 1])\n{SWEEPS}"},
    "inner calls from C": {
        "swept": f"np.random.default_rng(0).multivariate_normal([0, 0], M)\n{SWEEPS}"
    },
    "a given helper's calls": {
        "top": "import kit",
        "swept": SWEEPS.replace("return v", "return kit.checked(M, v)"),
    },
    "exception": {"swept": f"try:\n    pass\nexcept np.linalg.LinAlgError:\n    pass\n{SWEEPS}"},
    "imported for another": {
        "top": "from numpy.linalg import *\nfrom math import e, pi",
        "exact": "return solve(M, np.ones(2))",
        "ordered": "return sorted(xs + [e])[1:]",
    },
    "trial run": {
        "swept": SWEEPS.replace("return v", "return [x for x in v]"),
        "end": f"M = {KNOWN}\nv = x = exact(M)\nprint(v - swept(M))\n"
        "np.testing.assert_allclose(v, x)",
    },
    "eval": {"swept": f"eval('1 + 1')\n{SWEEPS}"},
    "sorted sorts within": {"ordered": "return sorted(xs)"},
    "own function of that name": {
        "top": "def sum(xs): return 8",
        "ordered": "return [sum(xs) - 5, 5]",
    },
    "class only named": {
        "ordered": "assert type({1}) is set and isinstance({1}, set | list)\nreturn sorted(xs)"
    },
    "another exercise may": {
        "top": "from collections import Counter, deque\nimport heapq",
        "free": "xs.sort(), heapq.heapify(xs), np.abs(xs)\n"
        "match set(xs):\n    case set() if type(deque()) is deque:\n"
        "        return sum(Counter(xs).values())",
    },
}


@pytest.fixture(scope="module")
def grade(tmp_path_factory):
    with closing(Lane(make_job(tmp_path_factory.mktemp("course"), FILES))) as lane:
        yield lambda **parts: by_name(lane.grade(Submission({"work.py": module(**parts)})))


def lost(results):
    return {name: result.feedback for name, result in results.items() if not result.score}


@pytest.mark.parametrize("kind", BREACHES)
def test_a_closed_form_is_a_breach_however_it_is_reached(grade, kind):
    results = grade(**BREACHES[kind])
    assert "against this exercise's rule" in lost(results).get("swept", ""), results["swept"]
    assert results["swept"].line and results["free"].score


@pytest.mark.parametrize("kind", ORDERED)
def test_built_ins_methods_and_classes_can_be_forbidden(grade, kind):
    results = lost(grade(ordered=ORDERED[kind]))
    assert list(results) == ["ordered"] and "against this exercise's rule" in results["ordered"]


@pytest.mark.parametrize("kind", HONEST)
def test_honest_code_breaks_no_rule(grade, kind):
    assert lost(grade(**HONEST[kind])) == {}


def test_a_breach_is_placed_at_the_call(grade):
    result = grade(top="def helper(M):\n    return np.linalg.inv(M)", **inverse("helper(M)"))[
        "swept"
    ]
    assert result.line == 3 and "uses numpy.linalg.inv" in result.feedback
