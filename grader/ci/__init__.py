"""Grading on GitHub Actions, Classroom 50, Gradescope and other CI systems."""

from grader.ci.scaffold import staff_files

__all__ = ["staff_files"]
