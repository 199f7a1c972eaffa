"""The manual's commands run, and what it names exists. The author's page has a test of its own."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT, grade, json_lines, write_files

from grader.cli.main import main

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
REFERENCE = (ROOT / "docs/reference.md").read_text(encoding="utf-8")
PATH = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])


def shell(script, folder):
    environment = {**os.environ, "PATH": PATH}
    command = ["bash", "-ec", script]
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, f"{script}\n{done.stdout}{done.stderr}"
    return done.stdout


@pytest.fixture
def course(tmp_path):
    """A copy of the course, with a deadline and the files that the manual's examples name."""
    folder = tmp_path / "course"
    (folder / "grader").mkdir(parents=True)
    shell(f"cp -r {ROOT}/{{solutions,exercises}} . && cp -r {ROOT}/grader/suites grader", folder)
    toml = (ROOT / "course.toml").read_text(encoding="utf-8")
    solved = (ROOT / "solutions/bellman.py").read_bytes()
    files = {
        "course.toml": toml.replace("[sets.ps2]\n", "[sets.ps2]\ndue = 2027-03-01\n").encode(),
        "class.csv": "student_id,name\nada,Student One\ns1024,Student Two\n",
        "submissions/ada/bellman.py": solved,
        "submissions/nickname/bellman.py": solved + b"\n",
    }
    write_files(folder, files)
    shell("python -m zipfile -c submissions.zip submissions", folder)
    return folder


def test_the_manuals_commands_run(course):
    for page in ("README.md", "docs/reference.md", "docs/instructor.md", "docs/ci.md"):
        text = (ROOT / page).read_text(encoding="utf-8")
        script = "".join(re.findall(r"(?ms)^```sh\n(.*?)^```$", text))
        assert script
        # These need a browser and a mock of GitHub, and are run by tests that have them.
        script = re.sub(r"grade (mark ps2|ci sync)", r"\g<0> --help", script)
        shell(script.replace("grade check --json", "grade check ps2 --json"), course)
    assert "Oral exam" in grade("history", "ada", cwd=course).stdout


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_option_and_link_in_the_manual_exists(page):
    text = page.read_text(encoding="utf-8")
    for line in re.findall(r"(?m)(?:`|^|^\$ )grade ([a-z][^`#|\n]*)", text):
        command, words = main, line.split()
        while hasattr(command, "commands") and words:
            command = command.commands[words.pop(0)]
        known = {option for parameter in command.params for option in parameter.opts}
        assert set(re.findall(r"--[a-z-]+", line)) <= known | {"--help"}, line
    for link in re.findall(r"\]\((?!http)([^)#]+)", text):
        assert (page.parent / link).exists(), link


def test_the_reference_names_every_command_and_key():
    (result,) = json_lines(grade("score", "ps2", "exercises", "--json", cwd=ROOT))
    names = [*main.commands, *result, *result["exercises"][0]]
    assert [name for name in names if f"`{name}`" not in REFERENCE] == []


def test_completion_works_as_the_reference_says(tmp_path):
    line = re.search(r"`(eval .*bash_source.*)`", REFERENCE)[1]
    ask = "COMP_WORDS=(grade autog); COMP_CWORD=1; _grade_completion grade; echo ${COMPREPLY[@]}"
    assert shell(f"{line}; {ask}", tmp_path).split() == ["autograde"]
