"""The author's manual is run, and the reference is held against the code."""

import re
import shlex
import subprocess
import sys
import tomllib
from dataclasses import MISSING, fields

import pytest
from support import ROOT, grade

from grader.course import load_course, model

REFERENCE = (ROOT / "docs/course-toml.md").read_text(encoding="utf-8")
SECTIONS = {
    model.Course: "Top level",
    model.Limits: "`[limits]`",
    model.LatePolicy: "`[late]`",
    model.Submit: "`[submit]`",
    model.ProblemSet: "`[sets.SET]`",
    model.Exercise: "`[sets.SET.exercises.NAME]`",
    model.Question: "`[sets.SET.written.NAME]`",
    model.RubricItem: "`[sets.SET.written.NAME]`",
}


def blocks(text):
    return re.findall(r"(?ms)^```(\w*)\n(.*?)^```$", text)


def test_the_manuals_examples_make_a_sound_course(tmp_path):
    folder, said = tmp_path, ""
    for language, text in blocks((ROOT / "docs/author.md").read_text(encoding="utf-8")):
        if language != "sh":
            name, continued, body = re.fullmatch(r"(?s)# (\S+?)(, continued)?\n(.*)", text).groups()
            path = folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"{path.read_text()}\n\n{body}" if continued else body)
            continue
        for program, *arguments in map(shlex.split, text.splitlines()):
            if program == "cd":
                folder /= arguments[0]
            elif program == "grade":
                said += grade(*arguments, cwd=folder).stdout
            else:
                subprocess.run([sys.executable, "-m", program, *arguments], cwd=folder, check=True)
    assert said.count(": sound.") == 3
    assert re.findall("Warning: (.*)", said) == ["ps3 has no public checks for `grade check`."]


def test_every_table_of_the_model_has_a_section():
    assert {it for it in vars(model).values() if hasattr(it, "__dataclass_fields__")} == {*SECTIONS}


@pytest.mark.parametrize("kind", SECTIONS)
def test_the_reference_gives_every_key_with_its_default(kind):
    section = REFERENCE.partition(f"\n## {SECTIONS[kind]}\n")[2].partition("\n## ")[0]
    rows = re.findall(r"(?m)^\| (`.*?`) \| (.*?) \|", section)
    stated = {key: default for keys, default in rows for key in re.findall(r"\w+", keys)}
    for field in fields(kind):
        if field.name == ("root" if kind is model.Course else "name"):
            continue
        default = field.default if field.default_factory is MISSING else field.default_factory()
        if default is MISSING or field.name == "seed":
            assert stated[field.name] == "required"
        elif default is None:
            assert stated[field.name] == "none"
        elif type(default) in SECTIONS:
            assert stated[field.name] == "see below"
        else:
            value = tomllib.loads(f"value = {stated[field.name].strip('`')}")["value"]
            assert value == (list(default) if isinstance(default, tuple) else default)


def test_the_references_example_loads(tmp_path):
    (tmp_path / "course.toml").write_text(blocks(REFERENCE)[0][1])
    assert load_course(tmp_path).sets["ps1"].exercises["commonest"].points == 2.5
