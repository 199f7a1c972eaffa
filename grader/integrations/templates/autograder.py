"""Classroom 50 runs this in a student's checkout. Written by `grade ci classroom50`.

The checks and the grader come from this folder, and only the student's answers from the checkout.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

COURSE = Path(__file__).resolve().parent / "course"


def install(environment: str) -> str:
    """Returns a Python that has the grader. -I keeps the student's files off the import path."""
    python = str(Path(environment, "bin", "python"))
    subprocess.run([sys.executable, "-I", "-m", "venv", environment], cwd=COURSE, check=True)
    pip = [python, "-I", "-m", "pip", "install", "--quiet", "--disable-pip-version-check"]
    subprocess.run([*pip, "--no-compile", "-r", "requirements.txt"], cwd=COURSE, check=True)
    return python


def grade(python: str) -> int:
    return subprocess.call(
        [python, "-I", "-m", "grader", "--course", str(COURSE), "ci", "classroom50-run"]
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        sys.exit(grade(install(folder)))
