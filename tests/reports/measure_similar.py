"""How well `grade similar` ranks, on synthetic classes: python tests/reports/measure_similar.py"""

from pathlib import Path

from synthetic import Population, disguised

from grader.course import load_course
from grader.reports.similarity.ranking import Index
from grader.reports.similarity.shapes import Divider

COPIES = 10


def measure(course, problem_set, size):
    """The pairs listed in an honest class, and the rank of each copy when it alone is added."""
    starter = {name: course.read(course.exercises_dir / name) for name in problem_set.modules}
    reader = Divider(problem_set.exercises, starter)
    honest = Population(course, problem_set).honest(size)
    others = [(student, reader.parts(sources)) for student, sources in honest.items()]
    ranks = []
    for seed, source in enumerate(list(honest)[:COPIES]):
        copy = reader.parts(disguised(honest[source], problem_set.exercises, seed, padded=2))
        clusters = enumerate(Index([*others, ("copy", copy)]).clusters(), 1)
        ranks.append(next((n for n, it in clusters if {"copy", source} <= set(it.students)), None))
    return sum(len(cluster.pairs) for cluster in Index(others).clusters()), ranks


if __name__ == "__main__":
    course = load_course(Path(__file__).parents[2])
    for size in (30, 300, 3000):
        for problem_set in course.sets.values():
            print(size, problem_set.name, *measure(course, problem_set, size), flush=True)
