"""How far a warm judge is from the least that grading a submission could cost."""

import os
import sys
import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import click

from benchmarks.synthetic import ROOT, synthetic_class
from grader.course import load_course
from grader.judge import open_judge
from grader.judge.job import Job
from grader.submission import Submission

if TYPE_CHECKING:
    from grader.judge.judge import Judge


def milliseconds_each(action: Callable[[Any], object], items: list[Any]) -> float:
    began = time.perf_counter()
    for item in items:
        action(item)
    return 1000 * (time.perf_counter() - began) / len(items)


def measure(job: Job, judge: "Judge", texts: list[str]) -> None:
    from grader.judge.answers import request

    (module,) = job.problem_set.modules
    calls = [(s, v.handed) for v in judge.controls.values() for s in v.steps if s.standalone]

    def own_time(text: str) -> float:
        """Compiling the module and answering the suite's calls, warm and in this process."""
        decoded = [(step.label, request(step, handed)[1][1:]) for step, handed in calls]
        began = time.perf_counter()
        names: dict[str, Any] = {}
        exec(text, names)
        failed = set()
        for name, args in decoded:
            if name not in failed:
                failed.add(name)
                with suppress(Exception):
                    names[name](*args)
                    failed.remove(name)
        return time.perf_counter() - began

    def grade(text: str) -> None:
        judge.grade(Submission({module: text}))

    warnings.simplefilter("ignore")
    began = time.process_time()
    total = milliseconds_each(grade, texts)
    judging = 1000 * (time.process_time() - began) / len(texts)
    fork = milliseconds_each(lambda _: judge.launcher.launch().close(), texts)
    own = 1000 * sum(map(own_time, texts)) / len(texts)
    click.echo(f"fork and confine {fork:.1f} ms + the submission's own {own:.1f} ms")
    click.echo(f"graded in {total:.1f} ms, {total / (fork + own):.1f}x that floor")
    click.echo(f"of the rest, {judging:.1f} ms is the judge's CPU time")


@click.command()
@click.argument("name", default="ps2")
@click.option("--size", default=200)
def main(name: str, size: int) -> None:
    course = load_course(ROOT)
    job = Job(course, course.problem_set(name))
    texts = [text for text, _ in synthetic_class(course, name, size, seed=1)]
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    sys.path.append(str(course.exercises_dir))
    with open_judge(job) as judge:
        measure(job, judge, texts)


if __name__ == "__main__":
    main()
