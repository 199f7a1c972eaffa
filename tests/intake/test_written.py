import pytest
from intake.samples import AREA, PROMPT, SOLVED, STUB, WRITTEN, markdown, notebook

from grader.intake.written import Questions

PROOF = "Both sides grow by $k$.\n\n### Then\n\n    so  that\n\n$$A' = k^2 A$$"
BLANK = "YOUR ANSWER HERE"
ANSWERED = WRITTEN.replace(BLANK, PROOF, 1)
EDITS = {
    "in place": ANSWERED,
    "below the placeholder": WRITTEN.replace(BLANK, f"{BLANK}\n{PROOF}", 1),
    "above the placeholder": WRITTEN.replace(BLANK, f"{PROOF}\n\n**{BLANK}**", 1),
    "hard against the prompt": WRITTEN.replace(f"\n{BLANK}", PROOF, 1),
    "heading level and case": ANSWERED.replace("## scaling", "#### Scaling:"),
    "heading dressed": ANSWERED.replace("## why_square", "## Question 2: Why square (1 point)"),
    "heading in bold": ANSWERED.replace("## scaling", "**scaling**"),
    "prompt deleted": ANSWERED.replace(PROMPT, ""),
    "prompt wrapped": ANSWERED.replace("square\nof", "square of"),
    "prompt reworded": ANSWERED.replace("Show that", "Prove that"),
    "Windows": "\ufeff" + ANSWERED.replace("\n", "\r\n"),
    "model answer": WRITTEN.replace(BLANK, f"### BEGIN SOLUTION\n{PROOF}\n### END SOLUTION", 1),
}


@pytest.mark.parametrize("edit", EDITS)
def test_answer_in_the_file(hand_in, edit):
    found = hand_in({"shapes.py": STUB, "hw1_written.md": EDITS[edit]})
    assert found.written == {"scaling": PROOF} and not found.attention


@pytest.mark.parametrize("name", ["HW1_written (1).md", "a/hw1_written.md.txt", "answers.md"])
def test_answered_file_wins_even_with_no_code(hand_in, name):
    found = hand_in({"hw1_written.md": WRITTEN, name: ANSWERED})
    assert found.written == {"scaling": PROOF} and found.problem


def cells(answer, tagged):
    return [
        markdown("## Scaling\n\nA section of the lesson."),
        AREA,
        markdown(f"## scaling\n\n{PROMPT}"),
        *(markdown(part, "scaling" if tagged else None) for part in answer),
        markdown("## why_square\n\nWhy is the square best?"),
        markdown(BLANK, "why_square" if tagged else None),
        markdown("## Hand in\n\nRun `grade submit`."),
    ]


@pytest.mark.parametrize("tagged", [True, False])
@pytest.mark.parametrize("answer", [[PROOF], PROOF.split("\n\n"), ["## Proof\nPlain."], []])
def test_answer_in_the_notebook(hand_in, answer, tagged):
    files = {"hw1.ipynb": notebook(*cells(answer or [BLANK], tagged)), "hw1_written.md": WRITTEN}
    assert hand_in(files).written == ({"scaling": "\n\n".join(answer)} if answer else {})


def test_tagged_cell_is_found_without_its_heading(hand_in):
    files = {"hw1.ipynb": notebook(markdown(PROOF, "scaling")), "shapes.py": SOLVED}
    assert hand_in(files).written == {"scaling": PROOF}


def test_two_answers_are_reported(hand_in):
    found = hand_in({"hw1.ipynb": notebook(*cells(["Mine."], True)), "hw1_written.md": ANSWERED})
    assert found.written["scaling"].startswith("Mine.") and found.written["scaling"].endswith(PROOF)
    assert "answered in both" in found.attention[0]


def test_stray_byte_loses_one_character(hand_in):
    data = WRITTEN.replace(BLANK, "Café.", 1).encode("cp1252")
    found = hand_in({"shapes.py": STUB, "hw1_written.md": data})
    assert found.written == {"scaling": "Caf\ufffd."} and "not UTF-8" in found.notes[0]


@pytest.mark.parametrize(
    ("name", "remark"),
    [("hw1_written.md", "no question's heading"), ("proof.pdf", "Nothing is written under")],
)
def test_answers_that_cannot_be_placed_are_reported(hand_in, name, remark):
    assert remark in hand_in({"shapes.py": STUB, name: PROOF}).attention[0]


def test_only_question_needs_no_heading():
    assert Questions(["scaling"], WRITTEN).from_markdown(PROOF) == {"scaling": PROOF}
