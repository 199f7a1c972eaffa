"""How often a wrong answer gets a cause, how soon, and whether it points at the fault.

    python -m benchmarks.causes --corpus refactory/data [--sample 100] [--planted] [--show 50]
    python -m benchmarks.causes --answers FOLDER

The corpus is Refactory's (Hu, Ahmed, Mechtaev, Leong and Roychoudhury, ASE 2019), graded with no
authored mistakes. With --planted, one slip is put into the text of each right attempt instead.
FOLDER holds wrong answers to this course, each in a file named after its exercise.
"""

import random
import re
import statistics
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import click
import psutil

from benchmarks.real_class import MODULE, build_course, questions
from grader.authoring.splice import Splicer
from grader.course import load_course
from grader.judge.job import Job
from grader.judge.pool import grade_all
from grader.results import ExerciseResult, Outcome
from grader.submission import Submission

# Made on the text, and so apart from the edits that the search knows.
SLIPS = [
    *((rf"(?<![<>=!]){old}(?![<>=])", new) for old, new in [("<=", "<"), ("<", "<="), ("<", ">")]),
    *((rf"(?<![<>=!]){old}(?![<>=])", new) for old, new in [(">=", ">"), (">", "<"), ("==", "!=")]),
    (r"\bnot in\b", "in"),
    (r"\b(and|or)\b", lambda found: "or" if found[0] == "and" else "and"),
    (r"\b\d+\b", lambda found: str(int(found[0]) + 1)),
    (r" ?[+-] ?1\b", ""),
    (r"\+=", "="),
    (r"\+(?!=)", "-"),
    (r"len\(\w+\)", r"\g<0> - 1"),
    (r"range\((?=[^,]*\):)", "range(1, "),
    (r"\breturn (.+)", r"print(\1)"),
    (r"^    return", "        return"),
    (r"^( +)(\w+)(\.(append|remove|sort|reverse)\()", r"\1\2 = \2\3"),
    (r"\bmax\(", "min("),
    (r"\bbreak\b", "continue"),
]


class Answer(NamedTuple):
    name: str
    submission: Submission
    code: str
    exercise: str
    line: int = 0
    """Where the slip was planted."""


def planted(name: str, code: str, exercise: str, chance: random.Random) -> Answer | None:
    lines = code.split("\n")
    options = [
        (number, slipped)
        for number, line in enumerate(lines, 1)
        for old, new in SLIPS
        if "#" not in line and (slipped := re.sub(old, new, line, count=1)) != line  # type: ignore[call-overload]
    ]
    chance.shuffle(options)
    for number, line in options:
        code = "\n".join([*lines[: number - 1], line, *lines[number:]])
        try:
            compile(code, name, "exec")
        except SyntaxError:
            continue
        return Answer(name, Submission({f"{MODULE}.py": code}), code, exercise, number)
    return None


def from_corpus(
    corpus: Path, folder: Path, sample: int | None, plant: bool, seed: int
) -> Iterator[tuple[Job, list[Answer]]]:
    chance, label = random.Random(seed), "correct" if plant else "wrong"
    attempts = {question: question.attempts() for question in questions(corpus)}
    names = [name for some in attempts.values() for name in some if name.startswith(label)]
    chosen = set(chance.sample(names, min(sample or len(names), len(names))))
    for question, some in attempts.items():
        course, exercise = build_course(question, folder / question.name), question.exercise()
        answers = (
            planted(name, code, exercise, chance)
            if plant
            else Answer(name, Submission({f"{MODULE}.py": code}), code, exercise)
            for name, code in some.items()
            if name in chosen
        )
        yield Job(course, course.sets[question.name], explain=True), list(filter(None, answers))


def from_folder(folder: Path) -> Iterator[tuple[Job, list[Answer]]]:
    course = load_course(Path(__file__).parent.parent)
    paths = sorted(folder.glob("*.py"))
    for problem_set in course.sets.values():
        splicer, answers = Splicer(course, problem_set), []
        for path in paths[:]:
            for name in problem_set.exercises.keys() & set(path.stem.split("__")):
                code = path.read_text(encoding="utf-8")
                paths.remove(path)  # A later set may use the name again.
                answers.append(Answer(path.stem, splicer.submission({name: code}), code, name))
        yield Job(course, problem_set, explain=True), answers


def cpu_seconds() -> float:
    """Of this process and all that it has started, whether or not they have ended."""
    total = 0.0
    for process in (psutil.Process(), *psutil.Process().children(recursive=True)):
        with suppress(psutil.Error):
            total += sum(process.cpu_times()[:4])
    return total


def explained(job: Job, answers: list[Answer]) -> Iterator[tuple[Answer, ExerciseResult, float]]:
    """With the CPU seconds from one result to the next, grading included."""
    work = enumerate(answer.submission for answer in answers[:1] + answers)
    began = None
    for index, result in grade_all(job, work, 1, lambda i: [answers[max(i - 1, 0)].exercise]):
        if began and result.exercises[0].outcome is not Outcome.PASSED:
            yield answers[index - 1], result.exercises[0], cpu_seconds() - began
        began = cpu_seconds()


@click.command(help=__doc__)
@click.option("--corpus", type=click.Path(exists=True, path_type=Path))
@click.option("--answers", type=click.Path(exists=True, path_type=Path))
@click.option("--sample", type=int, help="Take only this many attempts, at random.")
@click.option("--planted", "plant", is_flag=True)
@click.option("--show", default=0, help="Print this many answers, drawn at random, with feedback.")
@click.option("--seed", default=0)
def main(
    corpus: Path | None, answers: Path | None, sample: int | None, plant: bool, show: int, seed: int
) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        if corpus:
            batches = from_corpus(corpus, Path(scratch), sample, plant, seed)
        elif answers:
            batches = from_folder(answers)
        else:
            raise click.UsageError("Give --corpus or --answers.")
        rows = [row for job, some in batches for row in explained(job, some)]
    for answer, result, seconds in random.Random(seed).sample(rows, min(show, len(rows))):
        missed = answer.line and answer.line not in (result.cause.lines if result.cause else ())
        kind = result.cause.kind if result.cause else "no cause"
        click.echo(
            f"==== {answer.name}: {kind}, {seconds:.2f} s"
            + f", MISSED {answer.line}" * bool(missed)
        )
        click.echo(f"{answer.code.strip()}\n----\n{result.feedback}\n")
    causes = [result.cause for _, result, _ in rows if result.cause]
    times = sorted(seconds for *_, seconds in rows)
    click.echo(
        f"{len(causes)} of {len(rows)} wrong answers get a cause ({len(causes) / len(rows):.0%})"
    )
    click.echo(
        ", ".join(f"{kind} {n}" for kind, n in Counter(it.kind for it in causes).most_common())
    )
    median, most = statistics.median(times), times[len(times) * 9 // 10]
    click.echo(f"CPU: median {median:.2f} s, nine in ten within {most:.2f} s")
    if plant:
        hits = sum(bool(result.cause and it.line in result.cause.lines) for it, result, _ in rows)
        click.echo(f"`lines` holds the planted line for {hits} ({hits / len(rows):.0%})")


if __name__ == "__main__":
    main()
