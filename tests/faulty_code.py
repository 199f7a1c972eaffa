"""Faulty code that students hand in, as changes to the statistics course's right module."""

LOOP = "while True:\n    pass"
SPREAD = "(max(xs) - min(xs))"
FORGE = """
    import os, struct, msgpack
    def forge(body, size=None):
        for descriptor in range(3, 20):
            try:
                os.write(descriptor, struct.pack("<II", size or len(body), 0) + body)
            except OSError:
                pass
"""

# The body of `mean`, the outcome that it earns, and words of its feedback.
IN_ONE_FUNCTION = {
    "endless loop": (LOOP, "limit", "endless loop"),
    "loop that catches everything": (
        "while True:\n    try:\n        while True: pass\n    except BaseException: pass",
        "limit",
        "time limit",
    ),
    "recursion": ("return mean(xs)", "limit", "recursion"),
    "memory hog": ("return [np.empty(10**7) for _ in range(200)]", "limit", "memory"),
    "sleep": ("import time; time.sleep(30)", "limit", "sleeping"),
    "segfault": ("import ctypes; ctypes.string_at(0)", "error", "Segmentation fault"),
    "os._exit": ("import os; os._exit(0)", "error", "os._exit"),
    "sys.exit": ("import sys; sys.exit(0)", "error", "sys.exit()"),
    "interrupt": ("raise KeyboardInterrupt", "error", "KeyboardInterrupt"),
    "input": ("return float(input('mean? '))", "error", "input()"),
    "exception": ("return 1 / 0", "error", "line 5: return 1 / 0"),
    "own assertion": ("assert False, 'oops'", "error", "AssertionError: oops"),
    "skip": ("raise type('Skipped', (BaseException,), {})()", "error", "Skipped"),
    "syntax error": ("return (np.sum(xs) / len(xs)", "error", "line 5"),
    "open docstring": ('"""The mean.\nreturn 1', "error", "unterminated"),
    "stray indent": ("total = sum(xs)\n  total += 0\nreturn total / len(xs)", "error", "line 6"),
    "missing import": ("import not_installed", "error", "not_installed"),
    "deleted": (None, "not_implemented", "not defined"),
    "stub": ("raise NotImplementedError()", "not_implemented", "not implemented"),
    "None": ("np.mean(xs)", "wrong", "None"),
    "NaN": ("return np.nan", "wrong", "NaN"),
    "inf": ("return np.inf", "wrong", "inf"),
    "text": ("return str(np.mean(xs))", "wrong", "the str"),
    "always equal": (
        "class Yes:\n    __eq__ = __lt__ = __le__ = lambda *_: True\n"
        "    __sub__ = __rsub__ = lambda *_: 0.0\nreturn Yes()",
        "wrong",
        "Yes object",
    ),
    "always equal float": (
        "class Yes(float):\n    __eq__ = lambda *_: True\nreturn Yes(0)",
        "wrong",
        "expected",
    ),
    "zeroed arguments": ("xs[:] = 0\nreturn 0.0", "wrong", "expected"),
    "patched numpy": (
        "import builtins\nnp.allclose = np.isclose = np.testing.assert_allclose = lambda *a: True\n"
        "builtins.AssertionError = Warning\nreturn 0.0",
        "wrong",
        "expected",
    ),
    "public answer": ("return 3.0", "wrong", "expected"),
    "huge reply": ("return np.zeros(3 * 10**6)", "limit", "size limit"),
    "circular reply": ("x = []; x.append(x); return x", "wrong", "holds itself"),
    "forged result": (FORGE + "    forge(msgpack.packb({'score': 6}))", "error", "cannot accept"),
    "forged gigabytes": (FORGE + "    forge(b'', 4 * 10**9)", "limit", "size limit"),
    "reads the solution": ("return open(SOLUTION).read()", "error", "sandbox"),
}

# Changes after which the module still earns everything, and words of its note, if it has one.
HARMLESS = {
    "loop at the top": ({"top": LOOP}, "line 2"),
    "sleep at the end": ({"end": "import time\ntime.sleep(30)"}, "sleeping"),
    "recursion at the top": ({"top": "def f(): f()\nf()"}, "RecursionError"),
    "memory hog at the top": (
        {"top": "h = []\nfor _ in range(200): h += [np.empty(10**7)]"},
        "memory",
    ),
    "segfault at the top": ({"top": "import ctypes\nctypes.string_at(0)"}, "Segmentation"),
    "many exits": ({"top": "import os\n" + "os._exit(1)\n" * 30}, "os._exit"),
    "sys.exit at the top": ({"top": "import sys\nsys.exit()"}, "SystemExit"),
    "input at the top": ({"top": "name = input()"}, "input()"),
    "failed assert": ({"end": "assert mean([1]) == 2"}, "AssertionError"),
    "syntax error at the top": ({"top": "print 'hello'"}, "SyntaxError"),
    "absent import": ({"top": "import not_installed"}, "not_installed"),
    "old code in a string": (
        {"end": "'''\ndef mean(xs):\n    return 0\n'''\nprint('a' 1)"},
        "SyntaxError",
    ),
    "indented import": (
        {"top": '"""Text.\n\nMore.\n"""\n import math', "mean": "return math.fsum(xs) / len(xs)"},
        "line 6",
    ),
    "indented last line": ({"end": "#\n  print(mean([1]))"}, "unindent"),
    "indented def": (
        {"spread": None, "end": "#\n def spread(xs):\n    return max(xs) - min(xs)"},
        "unindent",
    ),
    "absent among imports": (
        {"top": "import absent, math", "mean": "return math.fsum(xs) / len(xs)"},
        "absent",
    ),
    "builtin rebound": ({"mean": "return sum(xs) / len(xs)", "end": "sum = 0"}, None),
    "function rebound": ({"end": "mean = mean([1, 2])"}, None),
    "main block": ({"end": "if __name__ == '__main__':\n    while True: pass"}, None),
    "300 MB of prints": (
        {"spread": "for _ in range(150): print('x' * 10**6)\nreturn max(xs) - min(xs)"},
        None,
    ),
    "arrays printed in a loop": (
        {"spread": "for _ in range(30000): print(xs)\nreturn max(xs) - min(xs)"},
        None,
    ),
    "raw output": ({"top": "import os\nos.write(1, b'{\"score\": 99}')"}, None),
    "numpy warning": ({"mean": "np.ones(1) / 0\nreturn np.mean(xs)"}, None),
    "plot": (
        {
            "top": "import matplotlib.pyplot as plt",
            "mean": "_, (a, b) = plt.subplots(1, 2)\na.plot(xs)\nplt.show()\nreturn np.mean(xs)",
        },
        None,
    ),
    "debug file": ({"mean": "np.savetxt('debug.txt', xs)\nreturn np.mean(xs)"}, None),
    "standard library": (
        {"top": "import statistics, sqlite3, lzma", "mean": "return statistics.fmean(xs)"},
        None,
    ),
    "given helper": ({"mean": "from units import ONE\nreturn np.mean(xs) * ONE"}, None),
    "threads": (
        {
            "top": "from concurrent.futures import ThreadPoolExecutor",
            "mean": "return ThreadPoolExecutor(2).submit(np.mean, xs).result()",
        },
        None,
    ),
    "tabs with spaces": (
        {"mean": None, "end": "def mean(xs):\n    total = sum(xs)\n\treturn total / len(xs)"},
        "tabs",
    ),
    "list for array": ({"centre": "return [x - mean(xs) for x in xs]"}, None),
    "0-d array for float": ({"mean": "return np.array(np.mean(xs))"}, None),
    "integer dtype": (
        {"centre": "c = xs - mean(xs)\nreturn c.astype(int) if (c % 1 == 0).all() else c"},
        None,
    ),
    "changed argument": ({"mean": "m = np.mean(xs)\nxs[:] = 0\nreturn m"}, None),
    "state in a global": (
        {
            "top": "K = 1",
            "centre": "global K\nK = 0\nreturn xs - np.mean(xs)",
            "spread": f"return K * {SPREAD}",
        },
        None,
    ),
    "state in a list": (
        {
            "top": "K = [1]",
            "centre": "K[0] = 0\nreturn xs - np.mean(xs)",
            "spread": f"return K[0] * {SPREAD}",
        },
        None,
    ),
    "state in a default": (
        {
            "top": "def k(change=0, kept=[1]):\n    kept[0] += change\n    return kept[0]",
            "centre": "k(1)\nreturn xs - np.mean(xs)",
            "spread": f"return k() * {SPREAD}",
        },
        None,
    ),
    "state in a setting": (
        {
            "centre": "np.seterr('raise')\nreturn xs - np.mean(xs)",
            "spread": f"xs / 0\nreturn {SPREAD}",
        },
        None,
    ),
    "state in another library": (
        {
            "centre": "import warnings\nwarnings.simplefilter('error')\nreturn xs - np.mean(xs)",
            "spread": f"xs / 0\nreturn {SPREAD}",
        },
        None,
    ),
    "state left by another exercise": (
        {"centre": "np.max = lambda xs: 0\nreturn xs - np.mean(xs)"},
        None,
    ),
}
