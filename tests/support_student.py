"""A small release, and a git repository to hand it in to."""

import json
import os
import subprocess

AREA = "def area(w, h):\n    return w * h\n"
VOLUME = "def volume(w, h, d):\n    return area(w, h) * d\n"
AREA_STUB = "def area(w, h):\n    raise NotImplementedError()\n"
VOLUME_STUB = "def volume(w, h, d):\n    raise NotImplementedError()\n"
SOLVED = AREA + VOLUME
WRITTEN = "## why\n\nWhy is area a product?\n\nYOUR ANSWER HERE\n"

TINY_RELEASE = {
    "course.toml": """
        format = 1
        name = "Geometry"
        student_copy = true
        limits.cpu_seconds = 1
        submit.exchange = "../exchange"

        [sets.geo]
        modules = ["shapes.py"]
        exercises.area = { points = 1, hints = ["Count the squares.", "Multiply."] }
        exercises.volume = { points = 2, hints = ["Stack layers."], builds_on = ["area"] }
        written.why.rubric = [{ points = 1, text = "Counts rows." }]
        """,
    "shapes.py": AREA_STUB + VOLUME_STUB,
    "geo_written.md": WRITTEN,
    "install.py": "print('installing')\n",
    "checks/test_geo.py": '''
        from grader.checks import exercise, expect

        @exercise("area")
        def test_area(student):
            """Two rows of three are six."""
            expect(student.area(2, 3), 6)

        @exercise("volume")
        def test_volume(student):
            """Four layers of six are 24."""
            expect(student.volume(2, 3, 4), 24)
        ''',
}

# The machine's own settings must not reach the tests.
GIT_ENV = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}


def notebook(*sources):
    cells = [{"cell_type": "code", "metadata": {}, "source": source} for source in sources]
    return json.dumps({"nbformat": 4, "cells": cells})


def git(folder, *arguments):
    command = ["git", *map(str, arguments)]
    return subprocess.check_output(command, cwd=folder, env=os.environ | GIT_ENV, text=True).strip()


def put_under_git(folder):
    """Commit the folder as it is, and push it to a new bare repository, which is returned."""
    remote = folder.parent / "remote.git"
    git(folder, "init", "-q", "--bare", "-b", "main", remote)
    git(folder, "init", "-q", "-b", "main")
    git(folder, "config", "user.name", "Test Student")
    git(folder, "config", "user.email", "student@example.org")
    git(folder, "remote", "add", "origin", remote)
    git(folder, "add", ".")
    git(folder, "commit", "-qm", "Start")
    git(folder, "push", "-qu", "origin", "main")
    return remote
