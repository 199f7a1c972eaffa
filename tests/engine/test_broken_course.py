"""A fault of the course is reported as one, and is never a student's zero."""

import importlib.util
import py_compile
import subprocess
import sys
import textwrap
from contextlib import suppress

import psutil
import pytest
from stats_course import FILES, make_job, submission
from support import grade, json_lines, write_files

from grader.authoring.verify import Verifier
from grader.judge.pool import grade_all, grade_one

SUITE, MISTAKES = "grader/suites/one/test_stats.py", "grader/suites/one/mistakes.py"
ALTERNATIVES = "grader/suites/one/alternatives.py"
SPREAD = "agree([np.array([-3.0, -7.0]), rng.normal(size=9)])"


def edited(file, old, new):
    text = textwrap.dedent(FILES[file])
    assert old in text
    return FILES | {file: text.replace(old, new)}


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("test_spread(agree, rng)", "test_spread(agree, rng, absent)", "FixtureLookupError"),
        (SPREAD, "import pytest; pytest.skip()", "skipped"),
        (SPREAD, "pass", "never calls"),
        (SPREAD, f"{SPREAD}; assert False", "solution does not pass"),
        (SPREAD, "agree([np.random.default_rng().normal(size=3)])", "differ from run to run"),
        ("def test_spread", "def spread", "no checks"),
        ('@exercise("spread")', "", "needs the mark"),
        ('@exercise("spread")', '@exercise("spreed")', "Did you mean `spread`?"),
        ("import numpy as np", "import numpy as", "cannot be collected"),
        ("import numpy as np", "import pytest; pytest.skip(allow_module_level=True)", "collected"),
    ],
)
def test_a_broken_suite_is_a_grader_fault(tmp_path, old, new, words):
    job = make_job(tmp_path, edited(SUITE, old, new))
    result = grade_one(job, submission(spread="return max(xs) - min(xs) + 1"))
    assert result.exercises[2].outcome == "grader_fault"
    assert words in " ".join(result.attention)


@pytest.mark.parametrize("file", [SUITE, "solutions/stats.py"])
def test_stale_bytecode_is_never_graded_with(tmp_path, file):
    job = make_job(tmp_path)
    (tmp_path / "old.py").write_text("raise RuntimeError")
    unchecked = py_compile.PycInvalidationMode.UNCHECKED_HASH
    cached = importlib.util.cache_from_source(tmp_path / file)
    py_compile.compile(tmp_path / "old.py", cached, invalidation_mode=unchecked)
    assert grade_one(job, submission()).passed


def test_a_fault_makes_the_command_fail(tmp_path):
    fixture = "import pytest\n@pytest.fixture\ndef rng(): raise OSError('broken')\n"
    make_job(tmp_path, FILES | {"grader/suites/conftest.py": fixture})
    (result,) = json_lines(grade("score", "one", "solutions", "--json", cwd=tmp_path, code=1))
    assert {exercise["outcome"] for exercise in result["exercises"]} == {"grader_fault"}


def test_a_check_may_not_rest_on_an_objects_own_word(tmp_path):
    box = "class Box:\n    def __eq__(self, other): return True\n"
    check = "@exercise('mean')\ndef test_box(student): assert student.Box() == student.Box()\n"
    files = edited(SUITE, '@exercise("spread")', f'{check}@exercise("spread")')
    job = make_job(tmp_path, files | {"solutions/stats.py": FILES["solutions/stats.py"] + box})
    assert "is no evidence" in grade_one(job, job.solution()).attention[0]


def test_verify_accepts_a_sound_course_and_lists_surviving_mutants(tmp_path):
    files = edited("solutions/stats.py", "- np.min(xs))", "- np.min(xs)) if len(xs) > 0 else 0")
    make_job(tmp_path, files)
    output = grade("verify", "--mutate", "--seeds", 0, cwd=tmp_path).stdout
    assert "one: sound" in output
    assert "`len(xs) > 0` -> `len(xs) >= 0` survives" in output
    assert "`len(xs) > 0` -> `len(xs) <= 0` survives" not in output


def test_verify_fails_on_a_stale_stub(tmp_path):
    make_job(tmp_path)
    write_files(tmp_path, {"exercises/stats.py": "import numpy"})
    assert "out of date" in grade("verify", "--seeds", 0, cwd=tmp_path, code=1).stdout


@pytest.mark.parametrize(
    ("file", "old", "new", "words"),
    [
        (
            "solutions/stats.py",
            "/ len(xs)",
            "/ len(xs) + 1",
            "on the public checks: `mean` does not",
        ),
        (SUITE, SPREAD, f"{SPREAD}; assert 0", "solution does not pass"),
        (
            "solutions/stats.py",
            "def spread(xs):\n",
            "def spread(xs):\n    return max(xs) - min(xs)\n",
            "The stub: `spread` passes",
        ),
        (SUITE, SPREAD, "agree([np.array([3.0, 7.0])])", "starts_at_zero`: it is not caught"),
        (
            MISTAKES,
            "def spread__",
            "def mean__middle(xs):\n    'The middle.'\n    return np.median(xs)\ndef spread__",
            "is named `median`",
        ),
        ("course.toml", "numpy.ptp", "numpy.pttp", "Did you mean `ptp`?"),
        (ALTERNATIVES, "/ len(xs)", "// len(xs)", "`mean__plain`: `mean` does not pass"),
        (
            ALTERNATIVES,
            "    return",
            "    import time\n    end = time.process_time() + 0.04\n"
            "    while time.process_time() < end: pass\n    return",
            "over a fifth",
        ),
    ],
)
def test_verify_fails_on_an_unsound_course(tmp_path, file, old, new, words):
    report = Verifier(make_job(tmp_path, edited(file, old, new)), 1).verify(0)
    assert words in "\n".join(report.problems)


def test_verify_fails_on_a_suite_that_holds_for_one_seed_only(tmp_path):
    lucky = f"{SPREAD}; assert request.config.stash[plugin.COURSE].seed.endswith('only')"
    files = edited(SUITE, SPREAD, f"from grader.checks import plugin; {lucky}")
    files[SUITE] = files[SUITE].replace("test_spread(agree,", "test_spread(request, agree,")
    assert "with other seed 1" in Verifier(make_job(tmp_path, files), 1).verify(1).problems[0]


def test_verify_warns_of_a_check_that_a_constant_passes(tmp_path):
    job = make_job(tmp_path, edited(SUITE, "rng.normal(size=60), rng.normal(size=100)", "[0.0]"))
    assert "`return 0.0`: `mean` passes" in " ".join(Verifier(job, 1).verify(0).warnings)


@pytest.mark.parametrize("generation", [1, 2, 3], ids=["judge", "its child", "its grandchild"])
def test_a_process_of_the_graders_that_is_killed_costs_no_grade(job, generation):
    before = set(psutil.Process().children())
    work = [(n, submission(top="import time\ntime.sleep(0.02)")) for n in range(30)]
    scores = []
    for _, result in grade_all(job, work, 2):
        scores.append(result.score)
        if len(scores) == 5:
            victims = set(psutil.Process().children()) - before
            for _ in range(generation - 1):
                victims = [child for each in victims for child in each.children()]
            for victim in victims:
                with suppress(psutil.NoSuchProcess):
                    victim.kill()
    assert scores == [6] * 30


def test_no_folder_above_the_checks_is_listed(tmp_path):
    """One that others change meanwhile, such as the temporary folder, would fail the listing."""
    make_job(tmp_path / "course")
    script = """if True:
        import sys
        from pathlib import Path
        from grader.course import load_course
        from grader.judge.job import Job
        from grader.judge.suite import Suite
        course, listed = load_course(Path.cwd()), []
        sys.addaudithook(lambda event, args: event == "os.scandir" and listed.append(args[0]))
        suite = Suite(Job(course, course.problem_set(None), public=True))
        above = [it for it in listed if Path(it).resolve() in course.root.resolve().parents]
        print(len(suite.checks["mean"]), above)
    """
    command = [sys.executable, "-c", script]
    done = subprocess.run(command, cwd=tmp_path / "course", capture_output=True, text=True)
    assert done.stdout == "1 []\n", done.stderr
