"""A learner with no class: from the first folder to a model answer, and on to the next set."""

import shutil

from support import grade, write_files

COURSE = {
    "course.toml": """
        format = 1
        name = "Geometry"
        seed = "a-seed-that-nobody-may-see"
        [sets.plane]
        modules = ["flat.py"]
        hours = 1.5
        needs = ["multiplication"]
        core = ["area"]
        exercises.area.points = 2
        exercises.edge.points = 1
        written.why.rubric = [{ points = 1, text = "Counts the rows." }]
        [sets.boxes]
        modules = ["boxes.py"]
        exercises.volume.points = 1
    """,
    "solutions/flat.py": """
        ### BEGIN SOLUTION
        def _rows(width, height):
            return [abs(width)] * abs(height)
        ### END SOLUTION


        def area(w, h):
            ### BEGIN SOLUTION
            return sum(_rows(w, h))
            ### END SOLUTION


        def edge(w, h):
            ### BEGIN SOLUTION
            return 2 * (abs(w) + abs(h))
            ### END SOLUTION
    """,
    "solutions/plane_written.md": "## why\n\nWhy?\n\n"
    "### BEGIN SOLUTION\nEach row holds as many squares as the first.\n### END SOLUTION\n",
    "solutions/boxes.py": """
        def volume(w, h, d):
            ### BEGIN SOLUTION
            return abs(w * h * d)
            ### END SOLUTION
    """,
    "exercises/checks/test_plane.py": """
        from grader.checks import exercise, expect

        @exercise("area")
        def test_area(student):
            expect(student.area(2, 3), 6)

        @exercise("edge")
        def test_edge(student):
            expect(student.edge(2, 3), 10)
    """,
    "grader/suites/plane/test_plane.py": """
        from grader.checks import exercise

        @exercise("area")
        def test_signs_do_not_matter(agree):
            agree([(-4, 5)])

        @exercise("edge")
        def test_any_edge(agree):
            agree([(4, 5)])
    """,
}
MINE = """\
import math
UNUSED = 1
def times(*factors):
    return math.prod(factors)
def area(w, h):
    return times(w, h)
def edge(w, h):
    raise NotImplementedError()
"""


def test_from_the_first_lesson_to_the_next(tmp_path):
    root = write_files(tmp_path / "course", COURSE)
    grade("stubs", cwd=root)
    plane, boxes = root / "my-work/plane", root / "my-work/boxes"
    assert f"Your lesson is {plane / 'plane.ipynb'}" in grade("learn", "--no-open", cwd=root).stdout
    assert "about 1.5 hours" in (plane / "README.md").read_text()
    assert "(2 points, core)" in (plane / "plane.ipynb").read_text()
    assert "not solved" in grade("reuse", "area", cwd=boxes, code=1).stderr

    write_files(plane, {"flat.py": MINE})
    rows = [line.split() for line in grade("progress", cwd=boxes).stdout.splitlines()]
    assert rows[1] == ["plane", "1.5", "1/1", "1/2", "0/1", "-"] and rows[-1] == ["Next:", "boxes"]
    assert "after the verdict" in grade("answer", "area", cwd=plane, code=1).stderr
    assert "plane: 0/3" in grade("verdict", cwd=plane).stdout
    answer = grade("answer", "area", cwd=plane).stdout
    assert "def _rows" in answer and "sum(_rows" in answer
    assert "edge" not in answer and "SOLUTION" not in answer
    assert "Counts the rows." in grade("answer", "why", cwd=plane).stdout

    code = grade("reuse", "area", cwd=boxes).stdout
    exec(code, names := {})
    assert names["area"](2, 3) == 6 and "UNUSED" not in code and "edge" not in code
    screen = grade("learn", "--no-open", cwd=plane).stdout
    assert "0/3" in screen and screen.endswith("boxes.ipynb\n")
    assert (plane / "flat.py").read_text() == MINE
    everything = b"".join(it.read_bytes() for it in plane.parent.rglob("*") if it.is_file())
    assert not [it for it in (b"nobody-may-see", b"sum(_rows", b"signs_do") if it in everything]

    shutil.rmtree(plane / ".grade")
    assert "the staff keep" in grade("verdict", cwd=plane, code=1).stderr
