"""Results as JUnit XML: a suite for each result, and a case for each exercise."""

import json
from collections.abc import Iterable, Iterator
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from grader.errors import UserError
from grader.results import SCHEMA, ExerciseResult, Outcome, Result
from grader.text import printable

_NOT_IN_XML = str.maketrans("\ufffe\uffff", "\ufffd\ufffd")


def junit_xml(lines: Iterable[bytes]) -> bytes:
    """From what `--json` prints. A fault of the grader is an `error`, and has no score."""
    root = Element("testsuites")
    root.extend(list(_suites(lines)))
    if not len(root):
        raise UserError("There is no result to convert. Try: grade check --json | grade ci junit")
    for count in ("tests", "failures", "errors"):
        root.set(count, str(sum(int(suite.attrib[count]) for suite in root)))
    indent(root)
    return bytes(tostring(root, "utf-8", xml_declaration=True)) + b"\n"


def _suites(lines: Iterable[bytes]) -> Iterator[Element]:
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            record = json.loads(line)
            if record["schema"] != SCHEMA:
                raise ValueError
            yield _suite(Result.from_json(record), record.get("student"))
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            raise UserError(
                f"Line {number} is not a result of schema {SCHEMA}. Give what `grade check`, "
                "`grade score` or `grade autograde` prints with --json, as UTF-8."
            ) from None


def _suite(result: Result, student: str | None) -> Element:
    name = _text(f"{result.assignment}.{student}" if student else result.assignment)
    suite = Element("testsuite", name=name, tests=str(len(result.exercises)), skipped="0")
    if not result.faulty:
        properties = SubElement(suite, "properties")
        SubElement(properties, "property", name="score", value=str(result.score))
        SubElement(properties, "property", name="max_score", value=str(result.max_score))
    suite.extend([_case(exercise, name) for exercise in result.exercises])
    suite.set("failures", str(len(suite.findall("*/failure"))))
    suite.set("errors", str(len(suite.findall("*/error"))))
    if result.notes:
        SubElement(suite, "system-out").text = _text("\n".join(result.notes))
    return suite


def _case(exercise: ExerciseResult, suite: str) -> Element:
    case = Element("testcase", classname=suite, name=_text(exercise.name), time="0")
    if exercise.file:
        case.set("file", _text(exercise.file))
    if exercise.outcome is not Outcome.PASSED:
        fault = exercise.outcome is Outcome.GRADER_FAULT
        message = "not graded" if fault else f"{exercise.score}/{exercise.max_score} points"
        kind = "error" if fault else "failure"
        problem = SubElement(case, kind, type=exercise.outcome.value, message=_text(message))
        problem.text = _text(exercise.feedback)
    if exercise.output:
        SubElement(case, "system-out").text = _text(exercise.output)
    return case


def _text(text: str) -> str:
    return printable(text).translate(_NOT_IN_XML)
