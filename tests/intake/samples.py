"""A small course, and synthetic pieces of work for it."""

import io
import json
import zipfile

COURSE = """
format = 1
name = "Geometry"
seed = "0123456789abcdef"
[sets.hw1]
modules = ["shapes.py"]
given = ["units.py"]
preload = ["scipy.linalg"]
exercises.area.points = 1
exercises.perimeter.points = 1
written.scaling.rubric = [{points = 1, text = "Right"}]
written.why_square.rubric = [{points = 1, text = "Right"}]
[sets.hw2]
modules = ["solids.py", "mass.py"]
exercises.volume.points = 1
exercises.weight.points = 1
"""
RAISE = "# YOUR CODE HERE\n    raise NotImplementedError()"


def function(name, body=RAISE):
    return f'def {name}(\n    a: float, b: float\n) -> float:\n    """Return it."""\n    {body}\n'


def module(area=RAISE, perimeter=RAISE):
    return f"import math\n\n\n{function('area', area)}\n\n{function('perimeter', perimeter)}"


STUB = module()
HALF = module("return a * b")
SOLVED = module("return a * b", "return 2 * (a + b)")
OTHER = module("return b * a", "return 2 * a + 2 * b")
AREA, PERIMETER = function("area", "return a * b"), function("perimeter", "return 2 * (a + b)")
PROMPT = "Show that the area grows with the square\nof the scale of the figure.\n\n$$A' = k^2 A$$"
WRITTEN = (
    f"# Questions\n\n## scaling\n\n{PROMPT}\n\nYOUR ANSWER HERE\n\n"
    "## why_square\n\nWhy is the square best?\n\nYOUR ANSWER HERE\n"
)
STARTERS = {
    "shapes.py": STUB,
    "units.py": "INCH = 2.54\n",
    "hw1_written.md": WRITTEN,
    "solids.py": function("area", "return a * b") + function("volume"),
    "mass.py": function("weight", f"if a == 0:\n        return 0\n    {RAISE}"),
}


def cell(source, kind="code", grade_id=None, **extra):
    metadata = {"nbgrader": {"grade_id": grade_id}} if grade_id else {}
    return {"cell_type": kind, "metadata": metadata, "source": source.splitlines(True), **extra}


def markdown(source, grade_id=None):
    return cell(source, "markdown", grade_id)


def notebook(*cells):
    cells = [cell(it) if isinstance(it, str) else it for it in cells]
    return json.dumps({"cells": cells, "metadata": {}, "nbformat": 4}, indent=1)


def encoded(files):
    return {name: it.encode() if isinstance(it, str) else it for name, it in files.items()}


def zipped(files, method=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", method, compresslevel=1) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def answers(submission):
    """What our own sample answers return, once intake has made a module of them."""
    names = {}
    exec(submission.sources["shapes.py"], names)
    return names["area"](2, 3), names["perimeter"](2, 3)
