"""How long a student waits: `grade check`, and a save under `--watch`, against bare pytest.

Run `python benchmarks/student_loop.py [SET] [ROUNDS]`. Runs alternate, so that load hits all alike.
"""

import ast
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from grader.course import load_course

ROOT = Path(__file__).parent.parent
GRADE = [sys.executable, "-P", "-m", "grader"]
PYTEST = [sys.executable, "-m", "pytest"]
# A student has none of the plugins that a developer's environment would load.
BARE = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}


def partly_solved(stub: str, solution: str, names: list[str]) -> str:
    """The stub, with these exercises defined again below it."""
    answers = [it for it in ast.parse(solution).body if getattr(it, "name", None) in names]
    return "\n\n".join([stub, *map(ast.unparse, answers), ""])


def seconds(command: list[str], folder: Path, status: int) -> float:
    began = time.perf_counter()
    done = subprocess.run(command, cwd=folder, env=BARE, capture_output=True)
    assert done.returncode == status, done
    return time.perf_counter() - began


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
    problem_set = load_course(ROOT).problem_set(name)
    module, names = problem_set.modules[0], list(problem_set.exercises)
    stub, solution = ((ROOT / it / module).read_text("utf-8") for it in ("exercises", "solutions"))
    cases = {
        "untouched": stub,
        "half solved": partly_solved(stub, solution, names[: len(names) // 2]),
        "solved": solution,
    }
    print(f"{name:<12} {'pytest':>8} {'check/pytest':>13} {'save/pytest':>12}")
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary, name)
        seconds([*GRADE, "release", name, "--out", str(folder)], ROOT, 0)
        for case, text in cases.items():
            (folder / module).write_text(text, "utf-8")
            status = int(case != "solved")
            with watching(folder) as results:
                times = [
                    (
                        seconds(PYTEST, folder, status),
                        seconds([*GRADE, "check"], folder, status),
                        save_to_result(folder / module, results),
                    )
                    for _ in range(int(rounds))
                ]
            bare, check, save = map(median, zip(*times, strict=True))
            print(f"{case:<12} {bare:>6.2f} s {check / bare:>13.2f} {save / bare:>12.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
