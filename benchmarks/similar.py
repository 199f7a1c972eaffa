"""How often `grade similar` lists honest students, and how many planted copies it finds.

    python -m benchmarks.similar [--refactory DIR]

DIR is the Refactory data set (Hu and others, ASE 2019), which holds `data/question_N/code`. Its
attempts name no author, so a student is made of one attempt at each exercise, drawn at random.
Two attempts by one real person may then count as a false alarm: the figure is an upper bound.
"""

import random
import statistics
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import product
from pathlib import Path

import click

from benchmarks.copies import Population, disguised
from grader.course import load_course
from grader.reports.similarity.ranking import Index, Ring
from grader.reports.similarity.shapes import Divider

Answers = dict[str, str]
"""A student's code, by exercise."""
_FUNCTIONS = {"question_1": "search", "question_3": "remove_extras", "question_5": "top_k"}
_RINGS, _TRIALS = (2, 3, 8), 20


def refactory(folder: Path) -> dict[str, list[str]]:
    """The attempts, by exercise."""
    attempts: dict[str, list[str]] = {name: [] for name in _FUNCTIONS.values()}
    for question, name in _FUNCTIONS.items():
        for path in sorted((folder / "data" / question / "code").glob("[cw]*/*.py")):
            attempts[name].append(path.read_text(encoding="utf-8"))
    return attempts


def measure(
    title: str,
    divider: Divider,
    draw: Callable[[int, int], list[Answers]],
    size: int,
    amounts: tuple[int, ...],
) -> None:
    """Each class is read as it is, and then with one ring planted, for each size and amount."""
    classes, names = max(600 // size, 1), divider.names[:-1]
    alarms, seconds, found = [], [], defaultdict(list)
    for seed in range(classes):
        rng, students = random.Random(seed), draw(size, seed)
        start = time.process_time()
        honest = {f"s{at}": divider.parts(it) for at, it in enumerate(students)}
        alarms.append(Index(honest.items()).rings())
        seconds.append(time.process_time() - start)
        for amount, ring in [*product(amounts, _RINGS)] * (
            _TRIALS // classes if size < 1000 else 1
        ):
            source, *copiers = rng.sample(range(size), ring)
            taken = {name: students[source][name] for name in rng.sample(names, amount)}
            copies = {
                f"s{at}": divider.parts(students[at] | disguised(taken, names, at))
                for at in copiers
            }
            rings = Index((honest | copies).items()).rings()
            found[amount, ring].append(
                any({f"s{source}", *copies} <= {*it.students} for it in rings)
            )
    named = ", ".join(f"{_named(alarms, it):.1f} {it}" for it in ("strong", "moderate", "weak"))
    click.echo(f"{title}, {size} students, {statistics.median(seconds):.2f} s of CPU")
    click.echo(f"  honest students named in a class, by evidence: {named}")
    for amount in amounts:
        whole = (f"of {it}: {sum(found[amount, it])}/{len(found[amount, it])}" for it in _RINGS)
        click.echo(f"  {amount} of {len(names)} exercises copied, rings found {', '.join(whole)}")


def _named(classes: list[list[Ring]], strength: str) -> float:
    def students(rings: list[Ring]) -> Iterator[str]:
        return (student for it in rings if it.strength == strength for student in it.students)

    return statistics.fmean(len(set(students(rings))) for rings in classes)


@click.command()
@click.option("--refactory", "folder", type=click.Path(exists=True, path_type=Path))
@click.option("--size", "sizes", type=int, multiple=True, default=(30, 300, 3000))
def main(folder: Path | None, sizes: tuple[int, ...]) -> None:
    if folder:
        attempts = refactory(folder)

        def real(size: int, seed: int) -> list[Answers]:
            drawn = [random.Random(f"{seed}{it}").sample(attempts[it], size) for it in attempts]
            return [dict(zip(attempts, each, strict=True)) for each in zip(*drawn, strict=True)]

        for size in (it for it in sizes if it <= min(map(len, attempts.values()))):
            measure("Refactory", Divider(attempts, {}), real, size, (3, 2, 1))
        return
    course = load_course(Path(__file__).parents[1])
    problem_set = course.sets["ps2"]
    population = Population(course, problem_set)
    starter = {name: course.read(course.exercises_dir / name) for name in problem_set.modules}

    def spliced(size: int, seed: int) -> list[Answers]:
        rng = random.Random(seed)
        return [population.answers(rng) for _ in range(size)]

    for size in sizes:
        divider = Divider(problem_set.exercises, starter)
        measure("Synthetic ps2", divider, spliced, size, (len(problem_set.exercises), 7, 2))


if __name__ == "__main__":
    main()
