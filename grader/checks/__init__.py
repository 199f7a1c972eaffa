"""What a suite imports. The fixtures `student`, `solution`, `agree` and `rng` need no import."""

import pytest

from grader.checks.compare import expect, number, numbers, parts
from grader.checks.traits import Trait, vary

exercise = pytest.mark.exercise
"""`@exercise("name", weight=1)` ties a check, or a class of checks, to an exercise."""

__all__ = ["Trait", "exercise", "expect", "number", "numbers", "parts", "vary"]
