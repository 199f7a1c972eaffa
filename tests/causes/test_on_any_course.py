"""Causes with no traits and no known mistakes: plain asserts, and an imported unittest suite."""

import sys
import textwrap
from contextlib import closing
from dataclasses import replace

import pytest
from support import grade, json_lines, write_files

from grader.course import load_course, stubs
from grader.judge.causes.later import with_causes
from grader.judge.job import Job
from grader.judge.lane import Lane
from grader.submission import Submission

SOLUTION = """
    def place(x, items):
        ### BEGIN SOLUTION
        return sum(item < x for item in items)  # A marker of the model.
        ### END SOLUTION


    def unique(items):
        ### BEGIN SOLUTION
        return list(dict.fromkeys(items))
        ### END SOLUTION
"""
PLACES = [
    (0, []),
    (3, [1, 5, 10]),
    (5, [1, 5, 10]),
    (12, [2, 4]),
    (4, [2, 4]),
    (0, [3, 7]),
    (8, [2, 4, 8, 9]),
]
ANSWERED = [(x, items, sum(item < x for item in items)) for x, items in PLACES]
CHECKS = f"""
    import pytest
    from grader.checks import exercise

    @exercise("place")
    @pytest.mark.parametrize("x, items, answer", {ANSWERED})
    def test_place(student, x, items, answer):
        assert student.place(x, items) == answer

    @exercise("unique")
    def test_unique(student):
        assert student.unique([]) == []
        assert student.unique([3, 1, 3, 2]) == [3, 1, 2]
        assert student.unique([5, 5, 4]) == [5, 4]
        assert student.unique([2, 7, 1]) == [2, 7, 1]
"""
PLACE = """\
def place(x, items):
    for i in range(len(items)):
        if x <= items[i]:
            return i
    return len(items)
"""
UNIQUE = """\
def unique(items):
    kept = []
    for item in items:
        if item not in kept:
            kept.append(item)
    return kept
"""


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    files = {
        "course.toml": """
            format = 1
            name = "Lists"
            seed = "any seed will do for this"
            limits.cpu_seconds = 0.5
            [sets.ps1]
            modules = ["lists.py"]
            exercises.place.points = 1
            exercises.unique.points = 1
        """,
        "solutions/lists.py": SOLUTION,
        "grader/suites/ps1/test_lists.py": CHECKS,
        "exercises/checks/test_ps1.py": CHECKS,
    }
    course = load_course(write_files(tmp_path_factory.mktemp("course"), files))
    stubs.write(course, course.sets["ps1"])
    return Job(course, course.sets["ps1"], explain=True, patience=5)


def judging(job):
    with closing(Lane(job)) as lane:

        def graded(code):
            name = "place" if "def place" in code else "unique"
            submission = Submission({"lists.py": textwrap.dedent(code)})
            return lane.grade(submission, [name]).exercises[0]

        yield graded


@pytest.fixture(scope="module")
def hidden(job):
    yield from judging(job)


@pytest.fixture(scope="module")
def public(job):
    yield from judging(replace(job, public=True, sandbox=False))


SLIPS = [
    (PLACE, "<=", "<", 3, "comparison"),
    (PLACE, "len(items)):", "len(items) - 1):", 2, "bounds"),
    (PLACE, "return len(items)", "print(len(items))", 5, "prints the result"),
    (PLACE, "    return len", "        return len", 5, "inside the loop"),
    (PLACE, "    return len(items)\n", "", 4, "without returning"),
    (UNIQUE, "kept.append", "kept = kept.append", 5, "returns None"),
    (UNIQUE, "kept.append(item)", "kept += item", 5, "one item, a list"),
    (UNIQUE, "kept.append(item)", "kept.append[item]", 5, "brackets"),
    (UNIQUE, "in kept:\n            kept", "in new:\n            new", 4, "does not exist"),
    (UNIQUE, "return kept", "return items", 6, "which variable"),
]


@pytest.mark.parametrize(("code", "old", "new", "line", "words"), SLIPS)
def test_a_slip_gets_its_line_and_its_kind_but_not_its_mend(hidden, code, old, new, line, words):
    wrong = code.replace(old, new)
    result = hidden(wrong)
    assert (result.cause.kind, result.cause.lines[0]) == ("edit", line), result.feedback
    assert words in result.cause.text and result.cause.text in result.feedback
    mended = set(map(str.strip, code.split("\n"))) - set(map(str.strip, wrong.split("\n")))
    assert not any(f": {text}\n" in result.feedback for text in mended)


def test_two_slips_are_both_found(hidden):
    wrong = PLACE.replace("<=", "<").replace("return len(items)", "print(len(items))")
    assert hidden(wrong).cause.lines == (3, 5)


def test_a_needed_edit_is_not_left_out(hidden):
    cause = hidden("""
        def place(x, items):
            if items:
                items = list(items)
                items.append(x)
                sorted(items)
                items.index(x)
    """).cause
    assert cause.lines == (5, 6, 7)


def test_an_endless_loop_is_mended(hidden):
    cause = hidden("""
        def place(x, items):
            i = 0
            while i < len(items) and items[i] < x:
                i + 1
            return i
    """).cause
    assert cause.kind == "edit" and 5 in cause.lines


def test_a_feature_of_the_input_that_flips_the_verdict_is_named(hidden):
    cause = hidden(
        PLACE.replace("    for", "    smallest = min(items)\n    assert smallest\n    for")
    ).cause
    assert (
        cause.text
        == "Your code is right whenever `items` is not empty; wrong once `items` is empty."
    )
    assert (cause.kind, cause.lines) == ("input", (2,))


def test_what_is_right_already_is_named(hidden):
    cause = hidden("def unique(items):\n    return {*items}").cause
    assert cause.kind == "part" and "the right items, but is a set" in cause.text


def test_nothing_is_said_of_code_that_is_nowhere_near(hidden):
    assert hidden("def unique(items):\n    return 'no idea'").cause is None


def test_code_that_is_wrong_on_every_list_is_not_shown_only_the_empty_one(hidden):
    feedback = hidden("def unique(items):\n    return 'no idea'").feedback
    assert "unique(items=[" in feedback and "[]" not in feedback
    assert not any(str(it) in feedback for it in ([3, 1, 3, 2], [5, 5, 4], [2, 7, 1]))


def test_an_edit_that_only_fits_the_checks_is_no_cause(hidden):
    table = {repr(items): sum(i < x for i in items) for x, items in PLACES if x not in (4, 5)}
    result = hidden(f"def place(x, items):\n    return {table}[repr(items)] + 1")
    assert not result.cause or result.cause.kind != "edit"


def test_the_public_checks_find_an_edit_with_no_solution(public):
    cause = public(PLACE.replace("<=", "<")).cause
    assert cause.lines == (3,) and "every public check." in cause.text


def test_edited_code_cannot_touch_files_on_a_students_own_machine(public, tmp_path):
    (kept := tmp_path / "kept.txt").write_text("work")
    removal = f"    if x < -99:\n        __import__('os').remove({str(kept)!r})\n    for"
    assert public(PLACE.replace("<=", "<").replace("    for", removal)).cause.lines == (5,)
    assert kept.exists()


def test_the_solution_is_not_in_the_worker_while_causes_are_sought(hidden):
    spy = """
        import gc
        def place(x, items):
            secret = "A marker of " + "the mod"
            holders = [it for it in gc.get_objects() if type(it) in (dict, list, tuple)]
            texts = [it for it in gc.get_referents(*holders) if type(it) is str]
            raise ValueError(any(secret + "el" in it for it in texts if len(it) > 30))
    """
    assert "ValueError: False" in hidden(spy).feedback


@pytest.mark.parametrize("answer", ["None", "[[1]]", "[('X', 'f', 1)]", "os._exit(0)", "'x' * 99"])
def test_a_worker_that_answers_nonsense_loses_only_its_cause(hidden, answer):
    tampering = f"""
import os, sys
editor = sys.modules["grader.worker.editor"].Editor
editor.edits = editor.screen = lambda *args: {answer}
"""
    wrong = PLACE.replace("<=", "<")
    honest, result = hidden(wrong), hidden(wrong + tampering)
    assert (result.outcome, result.score, result.checks) == (honest.outcome, 0, honest.checks)
    assert not result.cause or result.cause.kind != "edit"


class Store(dict):
    kept_cause, keep_cause = dict.get, dict.__setitem__


def test_causes_are_found_later_once_for_each_wrong_answer_and_kept(job):
    wrong, job = PLACE.replace("<=", "<"), replace(job, explain=False)
    codes = {"a": wrong + UNIQUE, "b": f"# Mine.\n{UNIQUE}{wrong}", "c": PLACE + UNIQUE}
    work = {name: Submission({"lists.py": code}) for name, code in codes.items()}
    with closing(Lane(job)) as lane:
        results = {name: lane.grade(submission, None) for name, submission in work.items()}
    assert results["a"].exercises[0].cause is None
    store, heard = Store(), []

    def explain():
        return with_causes(job, results, work.get, store, "key", 1, lambda *it: heard.append(it))

    found = explain()
    assert heard == [(1, 1)] and len(store) == 1
    for name, line in ("a", 3), ("b", 10):
        result = found[name].exercises[0]
        assert result.cause.lines == (line,) and f"lists.py, line {line}: if x <" in result.feedback
        assert found[name].score == results[name].score
    assert found["c"] == results["c"]
    assert explain() == found and heard == [(1, 1)]


STACK = """\
class Stack:
    def __init__(self):
        self.items = []

    def push(self, item):
        self.items.append(item)

    def pop(self):
        return self.items.pop(-1)

    @property
    def empty(self):
        return len(self.items) == 0


def depth(text):
    deepest = level = 0
    for letter in text:
        level += {"(": 1, ")": -1}.get(letter, 0)
        deepest = max(deepest, level)
    return deepest
"""
UNITTESTS = """
    import unittest
    from stack import Stack, depth

    class StackTest(unittest.TestCase):
""" + "".join(
    f"""
        def test_stack_{n}(self):
            stack = Stack()
            for item in range({n}):
                stack.push(item)
            self.assertFalse(stack.empty)
            self.assertEqual([stack.pop() for _ in range({n})], {list(range(n))[::-1]})
            self.assertTrue(stack.empty)

        def test_depth_{n}(self):
            self.assertEqual(depth({"(" * n + "a" + ")" * n + "()"!r}), {n})
"""
    for n in range(1, 6)
)


@pytest.mark.skipif(sys.platform != "linux", reason="`grade score` needs the sandbox")
def test_an_imported_suite_gets_causes_for_a_class_and_a_function(tmp_path):
    wrong = STACK.replace("pop(-1)", "pop(0)").replace("max(", "min(")
    files = {"model/stack.py": STACK, "start/stack.py": "", "wrong/stack.py": wrong}
    write_files(tmp_path, files | {"test_stack.py": UNITTESTS})
    grade("init", course := tmp_path / "course")
    sources = "--solution", tmp_path / "model", "--starter", tmp_path / "start"
    grade("import", "stacks", *sources, "--tests", tmp_path / "test_stack.py", cwd=course)
    (result,) = json_lines(grade("score", "stacks", tmp_path / "wrong", "--json", cwd=course))
    failed = [it for it in result["exercises"] if it["outcome"] != "passed"]
    assert len(failed) == 9
    for each in failed:
        line = 20 if "depth" in each["name"] else 9
        assert each["cause"] and each["cause"]["lines"][0] == line, each["feedback"]
