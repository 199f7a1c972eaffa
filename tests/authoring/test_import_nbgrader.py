"""`grade import --nbgrader`."""

import json
from pathlib import Path

import nbformat
import nbgrader
import pytest
from support import write_files

from grader.authoring.from_nbgrader import from_nbgrader
from grader.authoring.importing import import_set
from grader.authoring.verify import Verifier
from grader.course import load_course, stubs
from grader.errors import UserError
from grader.intake.selection import Intake
from grader.judge.job import Job
from grader.judge.pool import grade_all
from grader.release.folder import student_files

SAMPLE = Path(nbgrader.__file__).parent / "docs/source/user_guide"
FLAGS = {"answer": "solution", "test": "grade locked", "marked": "grade solution", "task": "task"}


def cell(role, name, source, points=None, kind="code"):
    tags = {it: it in FLAGS[role] for it in ("grade", "solution", "locked", "task")}
    tags |= {"grade_id": name, "schema_version": 3} | ({"points": points} if points else {})
    tags["locked"] |= role == "task"
    return getattr(nbformat.v4, f"new_{kind}_cell")(source, metadata={"nbgrader": tags})


def notebook(*cells):
    return nbformat.writes(nbformat.v4.new_notebook(cells=list(cells))).encode()


HIDDEN = "assert size == 3 and [size * n for n in range(4)] == [0, 3, 6, 9], 'Count again.'"
SOURCE = {
    "nbgrader_config.py": """
        c = get_config()
        c.ClearHiddenTests.begin_test_delimeter = "SECRET FROM HERE"
        c.ClearHiddenTests.end_test_delimeter = "SECRET TO HERE"
        """,
    "source/lab/words.txt": "one two three",
    "source/lab/tools.py": "def same(a, b):\n    assert a == b, 'They differ.'\n",
    "source/lab/a.ipynb": notebook(
        nbformat.v4.new_code_cell("from tools import same"),
        cell("answer", "first", "size = len(open('words.txt').read().split())"),
        cell("test", "q1", f"assert size > 0\n# SECRET FROM HERE\n{HIDDEN}\n# SECRET TO HERE", 2),
        cell("answer", "second", "### BEGIN SOLUTION\nsize = 10\n### END SOLUTION"),
        cell("test", "q2", "same(size, 10)", 1),
        cell("test", "broken", "import absent_library\nassert size", 4),
    ),
    "source/lab/b.ipynb": notebook(
        cell("answer", "third", "def twice(x):\n    return 2 * x"),
        cell("test", "q1", "assert twice(2) == 4", 1),
        cell("marked", "picture", "plt.plot([1])", 1),
        cell(
            "task",
            "why",
            "Why?\n=== BEGIN MARK SCHEME\nIt doubles.\n=== END MARK SCHEME",
            3,
            "markdown",
        ),
    ),
}


def imported(root, folder):
    draft = import_set(root, "lab", lambda: from_nbgrader("lab", folder), False)
    course = load_course(root)
    return Job(course, course.sets["lab"]), draft


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    source = write_files(tmp_path_factory.mktemp("nbgrader"), SOURCE)
    return imported(tmp_path_factory.mktemp("course"), source / "source/lab")


def test_nbgraders_sample_gives_nbgraders_scores_and_release(tmp_path):
    job, draft = imported(tmp_path, SAMPLE / "source/ps1")
    assert not draft.losses
    intake = Intake(job.course, job.problem_set)
    work = {it: intake.read(SAMPLE / "submitted" / it / "ps1") for it in ("bitdiddle", "hacker")}
    scores = {student: result.score for student, result in grade_all(job, work.items(), 1)}
    assert scores == {"bitdiddle": 1.5, "hacker": 3}
    assert "hypotenuse" in work["hacker"].written["sum_of_squares_application"]
    ours, theirs = (
        [
            (it["source"], it["metadata"]["nbgrader"]["checksum"])
            for it in json.loads(path.read_bytes())["cells"]
            if "nbgrader" in it["metadata"]
        ]
        for path in (
            tmp_path / "exercises/lab/problem1.ipynb",
            SAMPLE / "release/ps1/problem1.ipynb",
        )
    )
    assert ours == theirs


def test_every_point_is_kept_and_a_broken_cell_is_listed(lab):
    job, draft = lab
    assert {k: it.points for k, it in job.problem_set.exercises.items()} == {
        "a-q1": 2,
        "q2": 1,
        "b-q1": 1,
    }
    questions = {k: (it.kind, it.points) for k, it in job.problem_set.written.items()}
    assert questions == {"picture": ("plot", 1), "why": ("text", 3), "broken": ("code", 4)}
    assert any("a.ipynb, cell 6 (`broken`)" in it and "absent_library" in it for it in draft.losses)
    assert stubs.written_questions(job.course, job.problem_set)["why"].answer == "It doubles."


def test_a_variable_is_taken_where_its_test_stands(lab, tmp_path):
    job, _ = lab
    solved = (job.course.solutions_dir / "lab/a.ipynb").read_text()
    edits = {
        "right": ("", ""),
        "second": ("size = 10", "same = print"),
        "first": ("len(", "9 + len("),
    }
    intake = Intake(job.course, job.problem_set)
    work = [
        (name, intake.read(write_files(tmp_path / name, {"a.ipynb": solved.replace(*edit)})))
        for name, edit in edits.items()
    ]
    assert {k: it.score for k, it in grade_all(job, work, 1)} == {
        "right": 3,
        "second": 2,
        "first": 1,
    }


def test_it_verifies_and_its_release_holds_no_hidden_part(lab):
    job, _ = lab
    assert Verifier(job, 1).verify(0).problems == []
    files = student_files(job.course, job.problem_set)
    assert {"a.ipynb", "b.ipynb", "words.txt", "checks/lab/test_a.py"} <= files.keys()
    assert "lab.ipynb" not in files
    text = b"".join(data for path, data in files.items() if not path.endswith(".whl")).decode()
    assert not any(it in text for it in ("Count again", "size = 10", "It doubles", "2 * x"))


def test_a_graded_cell_added_later_is_never_dropped(lab):
    course, problem_set = lab[0].course, lab[0].problem_set
    path = course.solutions_dir / "lab/b.ipynb"
    before = path.read_text()
    path.write_text(before.replace('"q1"', '"q9"'))
    try:
        with pytest.raises(UserError, match="`q9`. is graded, but is not in course.toml"):
            stubs.stale(course, problem_set)
    finally:
        path.write_text(before)


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"a.ipynb": notebook(nbformat.v4.new_code_cell("1"))}, "has a graded cell"),
        ({"ps1/a.ipynb": SOURCE["source/lab/b.ipynb"]}, "one assignment's folder"),
        ({"a.ipynb": SOURCE["source/lab/b.ipynb"][:-9]}, "JSON is broken"),
        ({"a.ipynb": notebook(cell("marked", "a", "### BEGIN SOLUTION", 1))}, "no end solution"),
    ],
)
def test_bad_input_writes_nothing(tmp_path, files, words):
    with pytest.raises(UserError, match=words):
        imported(tmp_path / "course", write_files(tmp_path / "source/lab", files))
    assert not (tmp_path / "course").exists()
