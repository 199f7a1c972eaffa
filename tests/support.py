"""What tests of every area share."""

import json
import os
import subprocess
import sys
import textwrap
from functools import partial
from io import BytesIO
from pathlib import Path

from grader.checks.plugin import import_modules
from grader.intake import from_entries
from grader.intake.files import Entry

ROOT = Path(__file__).parent.parent


def solution_module(name):
    return import_modules(ROOT / "solutions", ROOT / "exercises", (f"{name}.py",))[name]


def textbook_cases():
    text = (ROOT / "tests/course/textbook_values.json").read_text(encoding="utf-8")
    return {case["id"]: case for case in json.loads(text)["cases"]}


def write_files(folder, files):
    """Write `{relative path: text or bytes}`; text is dedented."""
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):
            content = textwrap.dedent(content).lstrip("\n").encode()
        path.write_bytes(content)
    return folder


def from_contents(contents):
    """What intake reads from a folder that holds `{relative path: bytes}`."""
    return from_entries(Entry(path, len(it), partial(BytesIO, it)) for path, it in contents.items())


def grade(*arguments, cwd=None, env=None, code=0):
    """Run the real command. It must exit with `code`, and never with a traceback."""
    done = subprocess.run(
        [sys.executable, "-P", "-m", "grader", *map(str, arguments)],
        cwd=cwd,
        env={**os.environ, **(env or {})},
        capture_output=True,
        encoding="utf-8",
        timeout=300,
    )
    assert "Traceback (most recent call last)" not in done.stderr, done.stderr
    assert done.returncode == code, done.stdout + done.stderr
    return done


def json_lines(done):
    return [json.loads(line) for line in done.stdout.splitlines()]
