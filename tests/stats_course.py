"""A small course, on a subject of its own, for tests of the engine."""

import textwrap

from support import write_files

from grader.course import load_course, stubs
from grader.judge.job import Job
from grader.submission import Submission

HEADER = "import numpy as np\n"
ANSWERS = {
    "mean": "return float(np.sum(xs) / len(xs))",
    "centre": "return np.asarray(xs) - mean(xs)",
    "spread": "return float(np.max(xs) - np.min(xs))",
}
FILES = {
    "course.toml": """
        format = 1
        name = "Statistics"
        seed = "a seed for the tests only"

        [limits]
        cpu_seconds = 0.6
        memory_mb = 128
        reply_mb = 4

        [sets.one]
        modules = ["stats.py"]
        given = ["units.py"]
        exercises.mean = { points = 2 }
        exercises.centre = { points = 3, builds_on = ["mean"] }
        exercises.spread = { points = 1, forbid = ["numpy.ptp"] }
        """,
    "solutions/stats.py": HEADER
    + "".join(
        f"\n\ndef {name}(xs):\n    ### BEGIN SOLUTION\n    {body}\n    ### END SOLUTION\n"
        for name, body in ANSWERS.items()
    ),
    "exercises/units.py": "ONE = 1\n",
    "exercises/checks/test_one.py": """
        from grader.checks import exercise, expect

        @exercise("mean")
        def test_mean(student):
            expect(student.mean([1, 2, 6]), 3.0)

        @exercise("centre")
        def test_centre(student):
            expect(student.centre([1, 2, 6]), [-2.0, -1.0, 3.0])

        @exercise("spread")
        def test_spread(student):
            expect(student.spread([1, 2, 6]), 5.0)
        """,
    "grader/suites/one/test_stats.py": '''
        import numpy as np
        from grader.checks import exercise

        @exercise("mean")
        def test_long_samples(agree, rng):
            """The mean of a long sample."""
            agree([rng.normal(size=60), rng.normal(size=100)])

        @exercise("mean")
        def test_short_samples(agree, rng):
            """The mean of a short sample."""
            agree([np.array([1.0, 4.0, 16.0]), rng.normal(size=5)])

        @exercise("centre")
        def test_centre(agree, rng):
            """Each value less the mean."""
            agree([np.array([1, 2, 9]), rng.normal(size=7)])

        @exercise("spread")
        def test_spread(agree, rng):
            """The largest less the smallest."""
            agree([np.array([-3.0, -7.0]), rng.normal(size=9)])
        ''',
    "grader/suites/one/mistakes.py": '''
        import numpy as np

        def mean__median(xs):
            """That is the median."""
            return np.median(xs)

        def spread__starts_at_zero(xs):
            """A running maximum must not start at 0."""
            return max(0, *xs) - min(xs)
        ''',
    "grader/suites/one/alternatives.py": """
        def mean__plain(xs):
            return sum(xs) / len(xs)
        """,
}


def make_job(folder, files=FILES, **options):
    course = load_course(write_files(folder, files))
    problem_set = course.problem_set(None)
    stubs.write(course, problem_set)
    return Job(course, problem_set, **options)


def module(top="", end="", **bodies):
    """The right module, but for the given bodies (None leaves a function out) and extra code."""
    functions = [
        f"\n\ndef {name}(xs):\n{textwrap.indent(textwrap.dedent(body).strip(), '    ')}\n"
        for name, body in (ANSWERS | bodies).items()
        if body is not None
    ]
    return HEADER + textwrap.dedent(top) + "".join(functions) + "\n" + textwrap.dedent(end) + "\n"


def submission(helpers=None, **parts):
    return Submission({"stats.py": module(**parts), **(helpers or {})})


def by_name(result):
    return {exercise.name: exercise for exercise in result.exercises}
