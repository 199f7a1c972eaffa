"""A lesson with marks: its notebook, in a real kernel, and its page of pictures."""

import json
import subprocess
import sys

import nbclient
import nbformat
import pytest
from support import from_contents, grade, write_files

from grader.course import load_course, stubs
from grader.errors import UserError
from grader.intake.selection import Intake
from grader.release.notebook import notebook_bytes, source_notebook
from grader.release.update import update
from grader.saving import zip_bytes

LESSON = """
    # The till

    Tax comes on top.

    <!-- exercise: with_tax -->

    ```python picture
    import matplotlib.pyplot as plt
    rate = 0.5
    print("taxed", with_tax(100, rate))
    plt.plot([with_tax(net, rate) for net in range(3)])[0].axes
    ```

    Cents are whole.

    <!-- question: rounding -->

    ## Baskets

    <!-- exercise: Basket -->

    ```python picture
    Basket({"a": 2}).total(1)
    ```
"""
OWN_CELL = """%run tools.py
open('scratch', 'w')
for _ in [0]: K = seven()
def own(): return K"""
TAX = "  return net * (1 + rate)"


@pytest.fixture
def woven(root):
    def notebook(lesson=LESSON):
        course = load_course(write_files(root, {"exercises/lessons/till.md": lesson}))
        return source_notebook(course, course.sets["till"])

    return notebook


@pytest.fixture
def folder(woven, build, tmp_path):
    woven()
    return write_files(tmp_path / "till", build())


def run_cells(folder, cells):
    book = nbformat.v4.new_notebook(cells=cells)
    nbclient.NotebookClient(
        book, allow_errors=True, resources={"metadata": {"path": folder}}
    ).execute()
    return {cell.id: cell.outputs for cell in book.cells if cell.cell_type == "code"}


def test_each_part_stands_at_its_mark(woven):
    assert [cell.id for cell in woven().cells] == [
        *("guide", "set-up", "lesson-the-till", "helpers-_by_price"),
        *("exercise-with_tax", "answer-with_tax", "check-with_tax", "picture-with_tax"),
        *("lesson-after-with_tax", "question-rounding", "rounding", "lesson-baskets"),
        *("exercise-cheapest", "answer-cheapest", "given-pairs", "check-cheapest", "given-basket"),
        *("exercise-Basket", "answer-Basket", "check-Basket", "picture-Basket", "hand-in"),
    ]


@pytest.mark.parametrize(
    "lesson, message",
    [
        ("<!-- exercise: with_tacks -->", "line 1: .* Did you mean `with_tax`"),
        ("<!--Exercise:Basket-->\n\n<!-- exercise: with_tax -->", "line 3: .* in the order"),
        ("<!-- question: rounding -->\n" * 2, "line 2: `rounding` has come already"),
        ("Try it. <!-- exercise: with_tax -->", "stand by itself"),
        ("> ```python picture\n> 1\n> ```", "stand by itself"),
        ("```python picture\nfrom prices import with_tax\n```", "imports `prices`"),
        ("```python picture\nwith_tax(1, 2)\n```", "uses `with_tax`, which .* further down"),
        ("```python picture\nplot(\n```", "not valid Python"),
    ],
)
def test_a_bad_mark_is_named(woven, lesson, message):
    with pytest.raises(UserError, match=message):
        woven(lesson)


def test_a_pictures_own_variables_may_have_the_names_of_later_definitions(woven):
    assert woven("```python picture\n[pairs for pairs in 'ab'], lambda Basket: Basket\n```")


def test_a_module_may_be_named_after_an_exercise(woven, root, edit):
    (root / "solutions/prices.py").rename(root / "solutions/cheapest.py")
    edit("course.toml", "prices.py", "cheapest.py")
    assert "about-cheapest" in [cell.id for cell in woven("").cells]


def test_a_slip_in_a_solution_is_named(woven, edit):
    edit("solutions/prices.py", "def pairs(prices):", "def pairs(prices)")
    with pytest.raises(UserError, match="solutions/prices.py, line"):
        woven()


def test_what_only_looks_like_a_mark_is_text(woven):
    lesson = "<!-- question: is it so? -->\n\n```\n<!-- exercise: with_tax -->\n```"
    assert woven(lesson).cells[1].source == lesson


def test_grading_sees_no_picture(woven, root):
    course, notebook = load_course(root), woven()
    stubs.write(course, course.sets["till"])
    files = from_contents({"till.ipynb": notebook_bytes(notebook)})
    work = Intake(course, course.sets["till"]).select(files)
    assert "matplotlib" not in "".join(work.sources.values()) and not work.notes
    assert work.written["rounding"].endswith("equally often.")


def test_pictures_wait_kindly_and_the_first_cell_restores_a_session(folder, edit):
    edit("till.ipynb", "  raise NotImplementedError()", TAX, folder)
    saved = nbformat.read(folder / "till.ipynb", 4)
    saved.cells.append(nbformat.v4.new_code_cell(OWN_CELL))
    write_files(folder, {"tools.py": "def seven(): return 7"})
    nbformat.write(saved, folder / "my till.ipynb")
    (folder / "till.ipynb").unlink()
    cells = {cell.id: cell for cell in saved.cells}

    def cell(name, source):
        return nbformat.v4.new_code_cell(source, id=name)

    outputs = run_cells(
        folder,
        [
            *(cells[it] for it in ("set-up", "check-with_tax", "picture-with_tax")),
            cell("not-run", cells["picture-Basket"].source),
            *(cells["answer-Basket"], cells["picture-Basket"]),
            cell("unsaved", "def with_tax(net, rate):\n    return net / 0"),
            cell("again", cells["set-up"].source),
            cell("broken", cells["picture-with_tax"].source),
            cell("names", "print(own(), pairs({}), 'rate' in globals())"),
        ],
    )
    assert not [it for found in outputs.values() for it in found if it.output_type == "error"]
    text = {name: "".join(it.get("text", "") for it in found) for name, found in outputs.items()}
    assert text["set-up"] == "Restored from the saved notebook: with_tax.\nReady.\n"
    assert "passes" in text["check-with_tax"] and text["picture-with_tax"] == "taxed 150.0\n"
    assert ["image/png" in it.data for it in outputs["picture-with_tax"][1:]] == [True]
    assert "Solve `Basket`" in text["not-run"] and "Solve `Basket`" in text["picture-Basket"]
    assert "`with_tax` raised ZeroDivisionError" in text["broken"] and "net / 0" in text["broken"]
    assert text["names"] == "7 [] False\n" and not (folder / "scratch").exists()


@pytest.mark.parametrize("file", ["prices.py", "till.ipynb"])
def test_one_command_draws_the_same_pictures(folder, edit, file):
    edit(file, "  raise NotImplementedError()", TAX, folder)
    screen = grade("pictures", cwd=folder).stdout
    assert "Drew 1 of 2" in screen and "Solve `Basket`" in screen
    page = (folder / ".grade/till-pictures.html").read_text(encoding="utf-8")
    assert "taxed 150.0" in page and page.count("<img") == 1 and "<h2>Baskets</h2>" in page
    lesson = (folder / "lesson.md").read_text(encoding="utf-8")
    assert "**Exercise:** `with_tax`" in lesson and "<!--" not in lesson


def test_an_update_weaves_a_notebook_that_holds_work(released, woven, build, edit, tmp_path):
    folder = write_files(tmp_path / "work", released)
    edit("till.ipynb", "  raise NotImplementedError()", TAX, folder)
    order = [cell.id for cell in woven().cells if not cell.metadata.get("private")]
    update(folder, build())
    cells = json.loads((folder / "till.ipynb").read_bytes())["cells"]
    assert [it["id"] for it in cells] == order and TAX in str(cells)


def test_the_installer_finds_the_newest_zip_whatever_it_is_called(released, tmp_path):
    release = {f"till/{path}": data for path, data in released.items()}
    release["till/requirements.txt"] = b""
    write_files(tmp_path, {"till (1).zip": zip_bytes(release), "cut short.zip": b"PK"})
    cell = next(it for it in json.loads(released["till.ipynb"])["cells"] if it["id"] == "set-up")
    bare = "".join(cell["source"]).partition("except ImportError:")[2].partition("    from")[0]
    code = f"if True:{bare}import os; print(os.getcwd())"
    screen = subprocess.check_output([sys.executable, "-I", "-c", code], cwd=tmp_path, text=True)
    assert screen.endswith(f"{tmp_path / 'till'}\n") and (tmp_path / "till/money.py").is_file()
