"""The CPU time of the marking pages, the feedback and the report, in classes of growing size.

Each synthetic student has the model proof with letters of their own, so most formulas are new to
the typesetter. Results are stored without running any code. Feedback is timed last, and so finds
25 answers typeset already.
"""

import random
import re
import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import click
import psutil

from grader.course import ProblemSet, load_course
from grader.course.stubs import written_questions
from grader.gradebook import Gradebook, Handin
from grader.gradebook.collect import collecting
from grader.intake import Files
from grader.reports.feedback import write_feedback
from grader.reports.marking.queue import MarkingQueue
from grader.reports.marking.server import create_app
from grader.reports.overview import report_page
from grader.results import ExerciseResult, Outcome, Result

_PAGES = 25


def fill(book: Gradebook, problem_set: ProblemSet, size: int) -> None:
    rng, questions = random.Random(0), written_questions(book.course, problem_set)

    def own(formula: re.Match[str]) -> str:
        return re.sub(r"(?<![\\a-zA-Z{])[a-zA-Z]\b", lambda _: rng.choice("abcuvwxyz"), formula[0])

    def handin(number: int) -> Handin:
        text = "".join(f"## {name}\n\n{it.answer}\n" for name, it in questions.items())
        text = re.sub(r"(\$+)[^$]+\1", own, text)
        return Handin(f"s{number}", Files({problem_set.written_file: text.encode()}, (), None))

    for collected in list(collecting(book, problem_set, map(handin, range(size)))):
        results = tuple(
            ExerciseResult(name, it.points, it.points, Outcome.PASSED)
            if rng.random() < 0.8
            else ExerciseResult(name, 0, it.points, Outcome.WRONG, f"slip_{rng.randrange(9)}")
            for name, it in problem_set.exercises.items()
        )
        written = book.submission(collected.attempt).written
        book.results.store(collected.attempt, written, Result(problem_set.name, results), True)


def clock() -> float:
    """The CPU time of this process and of its typesetter, which counts in hundredths."""
    children = (child.cpu_times() for child in psutil.Process().children())
    return time.process_time() + sum(float(it.user + it.system) for it in children)


def cpu(action: Callable[[], object]) -> float:
    start = clock()
    overhead = clock() - start
    action()
    return clock() - start - 2 * overhead


def measure(book: Gradebook, problem_set: ProblemSet) -> str:
    start = clock()
    client = create_app(MarkingQueue(book, problem_set), "token").test_client()
    started, question = clock() - start, next(iter(problem_set.written))
    client.post("/token/name", data={"name": "Ann"})

    def visit(path: str) -> None:
        assert client.get(f"/token/{question}/{path}", follow_redirects=True).status_code == 200

    pages = [cpu(partial(visit, f"go?number={number + 1}")) for number in range(_PAGES)]
    search = statistics.median(cpu(partial(visit, "answers?search=s2")) for _ in range(5))
    report = cpu(lambda: report_page(book, problem_set, book.class_grades(problem_set)))
    feedback = cpu(lambda: write_feedback(book, problem_set, book.state / "feedback"))
    return (
        f"start {started:.2f} s, page {1000 * statistics.fmean(pages):.0f} ms (slowest "
        f"{1000 * max(pages):.0f}), search {1000 * search:.0f} ms, report {report:.2f} s, "
        f"feedback {feedback:.1f} s"
    )


@click.command()
@click.argument("name", default="ps2")
@click.option("--size", "sizes", multiple=True, default=[30, 300, 3000])
def main(name: str, sizes: tuple[int, ...]) -> None:
    course = load_course(Path(__file__).parents[1])
    for size in sizes:
        with tempfile.TemporaryDirectory() as state, Gradebook(course, Path(state)) as book:
            fill(book, course.sets[name], size)
            click.echo(f"{size} students: {measure(book, course.sets[name])}")


if __name__ == "__main__":
    main()
