"""A synthetic class graded by `grade autograde`, cold and confined, and by its peers."""

import shutil
import statistics
import tempfile
from pathlib import Path

import click
from nbformat import v4

from benchmarks import peers
from benchmarks.measure import cpu_by_role, grade, run, weigh
from benchmarks.peer_checks import COURSE
from benchmarks.synthetic import synthetic_class, write_class
from grader.judge.pool import cores

PEERS = {"pytest": peers.with_pytest, "nbgrader": peers.with_nbgrader, "otter": peers.with_otter}


def cold(name: str, folder: Path, runs: int) -> float:
    state, times = folder.with_name("state"), []
    for _ in range(runs):
        times.append(run(grade(state, "autograde", name, folder))[0])
        shutil.rmtree(state)
    return statistics.median(times)


@click.command()
@click.argument("name", default="ps2")
@click.option("--size", default=200, help="Submissions in the class.")
@click.option("--seed", default=1)
@click.option("--peer", "chosen", multiple=True, type=click.Choice(list(PEERS)))
@click.option("--sample", default=200, help="Submissions given to pytest.")
@click.option("--slow-sample", default=40, help="Submissions given to nbgrader and Otter.")
@click.option("--runs", default=5, help="Of ours. The median is taken.")
def main(
    name: str,
    size: int,
    seed: int,
    chosen: tuple[str, ...],
    sample: int,
    slow_sample: int,
    runs: int,
) -> None:
    problem_set = COURSE.problem_set(name)
    module = problem_set.modules[0]
    texts, results = map(list, zip(*synthetic_class(COURSE, name, size, seed), strict=True))
    click.echo(f"{name}: {size} synthetic submissions on {cores()} cores")
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch)
        lesson = [v4.new_markdown_cell(COURSE.read(COURSE.lesson(problem_set)))]
        write_class(home / "modules", module, texts)
        notebooks = [peers.notebook(text, lesson) for text in texts]
        write_class(home / "notebooks", problem_set.notebook_file, notebooks)
        ours = {kind: cold(name, home / kind, runs) for kind in ("modules", "notebooks")}
        for kind, seconds in ours.items():
            click.echo(f"grade, {kind}: {seconds:.2f} s, {1000 * seconds / size:.1f} ms each")
        _, megabytes = weigh(grade(home / "weighed", "autograde", name, home / "modules"))
        click.echo(f"peak memory of the process tree: {megabytes:.0f} MB")
        profile = cpu_by_role(grade(home / "profiled", "autograde", name, home / "modules"))
        for role, times in profile.items():
            user, kernel = (1000 * seconds / size for seconds in times)
            click.echo(f"CPU time of the {role}: {user:.1f} + {kernel:.1f} ms each (user + kernel)")
        for peer in chosen or ["pytest"]:
            count = min(sample if peer == "pytest" else slow_sample, size)
            seconds, scores = PEERS[peer](name, texts[:count], home / peer)
            same = sum(abs(s - r.score) < 0.05 for s, r in zip(scores, results, strict=False))
            ratios = [f"{seconds / count * size / t:.1f}x on {kind}" for kind, t in ours.items()]
            click.echo(
                f"{peer}: {1000 * seconds / count:.0f} ms each, same score on {same} of {count}; "
                f"grade is {' and '.join(ratios)}"
            )
        last = list(problem_set.exercises)[-1]
        hang = f"\ndef {last}(*args):\n    while True:\n        pass\n"
        write_class(home / "hangs", module, [text + hang for text in texts[: 2 * cores()]])
        extra = (cold(name, home / "hangs", 1)) / 2 / COURSE.limits.cpu_seconds
        click.echo(f"an endless loop: {extra:.2f} time limits of one core, start-up included")
        hog = f"\ndef {last}(*args):\n    return [b'x' * (2**20 + n) for n in range(2000)]\n"
        usual, most = (
            weigh(grade(home, "score", name, student), every=0.002)[1]
            for student in write_class(home / "alone", module, [texts[0], texts[0] + hog])
        )
        click.echo(f"one submission: {usual:.0f} MB, or {most:.0f} MB if it takes all it can")


if __name__ == "__main__":
    main()
