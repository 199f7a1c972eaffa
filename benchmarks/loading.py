"""CPU time to take in one submission, and to compile it statement by statement as a worker does.

Run `python -m benchmarks.loading`. Compiling is shown beside Python's own `compile` of the whole.
"""

import time
from collections.abc import Callable
from pathlib import Path

import click

from grader.course import load_course
from grader.intake import Files
from grader.intake.selection import Intake
from grader.release.folder import student_files
from grader.worker.statements import compiled, parse


def milliseconds(work: Callable[[], object]) -> float:
    """The least CPU time of many runs."""
    times = []
    for _ in range(100):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return 1000 * min(times)


@click.command()
@click.option("--set", "name", default="ps2")
def main(name: str) -> None:
    course = load_course(Path(__file__).parent.parent)
    problem_set = course.problem_set(name)
    module, intake = problem_set.modules[0], Intake(course, problem_set)
    text = course.read(course.solution_dir(problem_set) / module)
    release = student_files(course, problem_set)
    known = compiled(release[module].decode(), module)
    alone = Files({module: text.encode()})
    visible = {path: data for path, data in release.items() if not path.startswith(".")}
    folder = Files(visible | alone.contents)
    for label, work in {
        "intake, one module": lambda: intake.select(alone),
        "intake, the whole released folder": lambda: intake.select(folder),
        "Python's compile": lambda: compile(text, module, "exec"),
        "by statement": lambda: parse(text, module),
        "by statement, the starter's at hand": lambda: parse(text, module, known=known),
    }.items():
        click.echo(f"{label:40}{milliseconds(work):6.2f} ms")


if __name__ == "__main__":
    main()
