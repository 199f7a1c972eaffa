"""Each rendering of a result, against its contract."""

import json
from xml.etree import ElementTree

import pytest
from ci.answers import HOSTILE_TEXT
from ci.runner import obeyed, reporter_totals
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from support import grade

from grader.errors import UserError
from grader.integrations.github import actions
from grader.integrations.github.actions import public_summary, reporter_outputs
from grader.integrations.junit import junit_xml
from grader.results import ExerciseResult, Outcome, Result

quick = settings(derandomize=True, max_examples=100, deadline=None, database=None)
PIECES = [*"\n\r\t `~<>|#%:,\\\u2028\x85", "::", "##[", "error", "]", "```", "<h1>", "%0A"]
texts = st.lists(st.sampled_from(PIECES) | st.characters(), max_size=30).map("".join)


def scored(*pairs):
    return Result(
        "one",
        tuple(
            ExerciseResult(f"f{at}", got, most, Outcome.PASSED if got == most else Outcome.WRONG)
            for at, (got, most) in enumerate(pairs)
        ),
    )


def saying(text, count=1):
    exercise = ExerciseResult("f", 0, 1, Outcome.ERROR, None, f"!{text}", (), f"a{text}", 3, text)
    return Result("one", (exercise,) * count, notes=(f"!{text}",))


FAULT = Result("one", (ExerciseResult("f", 0, 2, Outcome.GRADER_FAULT),))


def junit(*results):
    return ElementTree.fromstring(junit_xml(json.dumps(it.to_json()).encode() for it in results))


@quick
@given(st.lists(st.tuples(st.integers(0, 900), st.integers(1, 9)), min_size=1, max_size=20))
@example([(10, 1), (20, 1)])
@example([(700, 7), (150, 3)])
@example([(0, 2)])
@example([(200, 2)])
def test_the_reporter_displays_the_total_that_it_reports(hundredths):
    result = scored(*((min(got / 100, most), most) for got, most in hundredths))
    totals = reporter_totals(reporter_outputs(result).values())
    assert totals == (result.score, result.score, result.max_score, not result.passed)


def test_a_fault_is_shown_as_no_score():
    assert reporter_outputs(FAULT) == {}
    assert "one: not graded" in public_summary(FAULT)
    assert "0/2" not in public_summary(FAULT)
    report = junit(FAULT)
    assert report.attrib == {"tests": "1", "failures": "0", "errors": "1"}
    assert report.find(".//property") is None


@quick
@given(texts)
@example(HOSTILE_TEXT)
def test_a_students_text_stays_inside_its_blocks_of_the_summary(text):
    def outline(text):
        tokens = MarkdownIt().enable("table").parse(public_summary(saying(text)))
        return [(it.type, it.content if it.type != "code_block" else "") for it in tokens]

    assert outline(text) == outline("harmless")


def test_the_summary_fits_githubs_limits():
    assert len(public_summary(saying("\n😀" * 5000, count=100))) < 125_000


@pytest.mark.parametrize("text", [HOSTILE_TEXT, "a,line=9::b%0A"])
def test_a_students_text_stays_inside_its_annotation(text, capsys, monkeypatch):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    actions.annotate_lines(saying(text))
    ((name, properties, message),) = obeyed(capsys.readouterr().out)
    assert (name, properties["line"], properties["title"]) == ("error", "3", "f: 0/1")
    assert message.startswith(f"!{text[:14]}")


def test_commands_are_obeyed_only_outside_a_suspension(capsys, monkeypatch):
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    print(HOSTILE_TEXT)
    assert len(obeyed(capsys.readouterr().out)) == 4
    with actions.commands_suspended():
        print(HOSTILE_TEXT)
    assert obeyed(capsys.readouterr().out) == []


def test_junit_counts_full_partial_and_zero_scores():
    report = junit(scored((2, 2), (1, 1)), scored((2, 2), (0.5, 1)), scored((0, 2), (0, 1)))
    assert report.attrib == {"tests": "6", "failures": "3", "errors": "0"}
    assert [it.get("value") for it in report.findall(".//*[@name='score']")] == ["3", "2.5", "0"]
    assert report[1].find("testcase[@name='f1']/failure").get("message") == "0.5/1 points"


@quick
@given(texts)
@example(HOSTILE_TEXT)
def test_junit_is_well_formed_whatever_a_student_prints(text):
    assert [it.tag for it in junit(saying(text)).find(".//testcase")][0] == "failure"


@pytest.mark.parametrize("line", [b"", b"ps2: 3/4", b"[]", b'{"schema": 2}', b"\xff", b"[" * 9999])
def test_junit_refuses_what_is_no_result(line):
    with pytest.raises(UserError, match="--json"):
        junit_xml([line])


def test_junit_names_each_student_of_a_class(tmp_path):
    lines = [json.dumps({"student": it, **scored((1, 1)).to_json()}) for it in ("ada", "李")]
    (tmp_path / "class.jsonl").write_text("\r\n\r\n".join(lines), encoding="utf-8-sig")
    report = ElementTree.fromstring(grade("ci", "junit", tmp_path / "class.jsonl").stdout)
    assert [it.get("name") for it in report] == ["one.ada", "one.李"]
