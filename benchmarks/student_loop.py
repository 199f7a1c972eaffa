"""How long a student waits: `grade check`, and a save under `--watch`, against bare pytest.

Run `python -m benchmarks.student_loop [SET] [ROUNDS]`. Runs alternate, so load hits all alike.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from benchmarks.measure import run
from benchmarks.synthetic import ROOT
from grader.authoring.splice import Splicer
from grader.course import load_course

GRADE = [sys.executable, "-P", "-m", "grader"]
PYTEST = [sys.executable, "-m", "pytest"]
# A student has none of the plugins that a developer's environment would load.
BARE = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}


@contextmanager
def watching(folder: Path) -> Iterator[Iterator[bytes]]:
    command = [*GRADE, "check", "--watch", "--json"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE) as watcher:
        try:
            assert watcher.stdout and watcher.stdout.readline()
            yield watcher.stdout
        finally:
            watcher.terminate()


def save_to_result(module: Path, results: Iterator[bytes]) -> float:
    time.sleep(0.3)
    began = time.perf_counter()
    module.write_bytes(module.read_bytes() + b"# saved\n")
    next(results)
    return time.perf_counter() - began


def main(name: str = "ps2", rounds: str = "11") -> None:
    course = load_course(ROOT)
    problem_set = course.problem_set(name)
    (module,), names = problem_set.modules, list(problem_set.exercises)
    undone = {
        it: f"def {it}(*args, **_):\n    raise NotImplementedError()"
        for it in names[len(names) // 2 :]
    }
    cases = {
        "untouched": course.read(course.exercises_dir / module),
        "half solved": Splicer(course, problem_set).submission(undone).sources[module],
        "solved": course.read(course.solutions_dir / module),
    }
    print(f"{name:<12} {'pytest':>8} {'check/pytest':>13} {'save/pytest':>12}")
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary, name)
        run([*GRADE, "release", name, "--out", folder], cwd=ROOT)
        for case, text in cases.items():
            (folder / module).write_text(text, "utf-8")
            options = {"cwd": folder, "env": BARE, "check": case == "solved"}
            with watching(folder) as results:
                times = [
                    (
                        run(PYTEST, **options)[0],
                        run([*GRADE, "check"], **options)[0],
                        save_to_result(folder / module, results),
                    )
                    for _ in range(int(rounds))
                ]
            bare, check, save = map(median, zip(*times, strict=True))
            print(f"{case:<12} {bare:>6.2f} s {check / bare:>13.2f} {save / bare:>12.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
