"""Synthetic classes, made from a course's own alternatives, mistakes and automatic faults."""

import random
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from grader.authoring.splice import Splicer
from grader.course import Course, stubs
from grader.course.variants import variants
from grader.judge.job import Job
from grader.judge.pool import grade_all
from grader.results import Outcome, Result
from grader.submission import Submission

ROOT = Path(__file__).parent.parent
UNTOUCHED, RIGHT = 0.1, 0.4


def plain(job: Job) -> Job:
    """The job as other graders would do it: with no rules, and no stand-in for a wrong helper."""
    exercises = {
        name: replace(exercise, builds_on=(), forbid=(), loops=True, cpu_seconds=0.4)
        for name, exercise in job.problem_set.exercises.items()
    }
    return replace(job, problem_set=replace(job.problem_set, exercises=exercises))


def _ends(result: Result) -> bool:
    return all(exercise.outcome is not Outcome.LIMIT for exercise in result.exercises)


def _ending(job: Job, splicer: Splicer, pool: list[tuple[str, str]]) -> dict[str, list[str]]:
    """The answers that do not hang, by exercise. Hangs are timed on their own."""
    work = ((entry, splicer.submission(dict([entry]))) for entry in pool)
    results = dict(grade_all(plain(job), work, only=lambda entry: [entry[0]]))
    kept = defaultdict(list)
    for name, code in pool:
        if _ends(results[name, code]):
            kept[name].append(code)
    return kept


def draw(job: Job, seed: int) -> Iterator[str]:
    """Each exercise is answered one of the right ways. Half the class then slips in one to three:
    by a known mistake, by a fault that no diagnosis knows, or by leaving the stub."""
    course, problem_set = job.course, job.problem_set
    splicer, (module,) = Splicer(course, problem_set), problem_set.modules
    stub = stubs.generate(course, problem_set)[module]
    right, known = (
        _ending(job, splicer, [(each.exercise, splicer.code(each)) for each in found])
        for found in (
            variants(course, problem_set, "alternatives"),
            variants(course, problem_set, "mistakes"),
        )
    )
    unknown = _ending(job, splicer, [(m.definition, m.code) for m in splicer.mutants()])
    rng = random.Random(seed)
    names = list(problem_set.exercises)
    while True:
        kind = rng.random()
        answers = {n: rng.choice(right[n]) for n in names if right[n] and rng.random() < 0.7}
        for name in rng.sample(names, rng.randint(1, 3)) if kind > UNTOUCHED + RIGHT else ():
            unfinished = [f"def {name}(*args):\n    raise NotImplementedError()"]
            (pool,) = rng.choices([known[name], unknown[name], unfinished], [6, 3, 1])
            answers[name] = rng.choice(pool or unfinished)
        text = stub if kind < UNTOUCHED else splicer.submission(answers).sources[module]
        # No two files are equal, even to a grader that ignores comments.
        yield f"{text}\nSTUDENT = {rng.getrandbits(48)}\n"


def synthetic_class(course: Course, name: str, size: int, seed: int) -> list[tuple[str, Result]]:
    """Modules that all end, even with their helpers' slips, each with its result under `plain`."""
    job = Job(course, course.problem_set(name))
    (module,) = job.problem_set.modules
    drawn, kept = draw(job, seed), list[tuple[str, Result]]()
    while len(kept) < size:
        texts = [next(drawn) for _ in range(size - len(kept))]
        results = dict(grade_all(plain(job), ((t, Submission({module: t})) for t in texts)))
        kept += [(text, results[text]) for text in texts if _ends(results[text])]
    return kept


def cells(text: str) -> list[str]:
    """A module cut into notebook cells, one a definition."""
    return re.split(r"\n\n\n(?=def )", text)


def write_class(folder: Path, file: str, texts: list[str]) -> list[Path]:
    students = [folder / f"s{number:05}" for number in range(len(texts))]
    for student, text in zip(students, texts, strict=True):
        student.mkdir(parents=True)
        (student / file).write_text(text, encoding="utf-8")
    return students
