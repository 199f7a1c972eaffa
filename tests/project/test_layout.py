"""The shape of the engine: which way imports point, and what it may not know."""

import ast
import re

import pytest
from support import ROOT

from grader.course import load_course

# A part may import those on the lines below its own.
LAYERS = [
    "__main__",
    "cli",
    "authoring",
    "integrations",
    "reports",
    "student",
    "release gradebook",
    "judge exchange",
    "worker",
    "sandbox checks",
    "protocol intake",
    "course results submission git",
    "source",
    "errors text saving parallel __init__",
]
DEPTH = {part: depth for depth, layer in enumerate(LAYERS) for part in layer.split()}
ENGINE = [
    path
    for path in sorted((ROOT / "grader").rglob("*"))
    if path.is_file()
    and not {"suites", "__pycache__"} & set(path.relative_to(ROOT).parts[:2] + (path.parent.name,))
]


def imported_parts(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            names = ((prefix + alias.name).split(".") for alias in node.names)
            yield from (name[1] for name in names if name[0] == "grader" and len(name) > 1)


@pytest.mark.parametrize("part", DEPTH)
def test_imports_point_one_way(part):
    files = [
        p
        for p in ENGINE
        if p.suffix == ".py" and p.relative_to(ROOT).parts[1] in (part, f"{part}.py")
    ]
    assert files
    upward = {
        (path.name, other)
        for path in files
        for other in imported_parts(path)
        if other != part and DEPTH[other] <= DEPTH[part]
    }
    assert not upward


def test_each_public_class_has_its_own_name_and_says_what_it_is():
    classes = [
        node
        for path in ENGINE
        if path.suffix == ".py"
        for node in ast.parse(path.read_text(encoding="utf-8")).body
        if isinstance(node, ast.ClassDef) and not node.name.startswith("_")
    ]
    names = [node.name for node in classes]
    assert {name for name in names if names.count(name) > 1} == set()
    assert [node.name for node in classes if not ast.get_docstring(node)] == []


def test_the_engine_names_nothing_of_the_course():
    course = load_course(ROOT)
    names = {name for each in course.sets.values() for name in each.exercises if "_" in name}
    names |= {file for each in course.sets.values() for file in (*each.modules, *each.given)}
    words = [
        *map(re.escape, names),
        "bellman(?![-_]grader)",
        "mdps?",
        "gamma",
        "markov",
        "gridworld",
    ]
    pattern = re.compile(rf"\b({'|'.join(words)})\b", re.IGNORECASE)
    found = {
        p.name: pattern.findall(p.read_text(encoding="utf-8", errors="replace")) for p in ENGINE
    }
    assert {name: words for name, words in found.items() if words} == {}
