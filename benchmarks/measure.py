"""Time a command, and watch the memory and CPU time of its whole process tree."""

import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from benchmarks.synthetic import ROOT

Command = Sequence[str | int | Path]


def grade(state: Path, *arguments: str | int | Path) -> Command:
    return [Path(sys.executable).with_name("grade"), "--course", ROOT, "--state", state, *arguments]


def run(command: Command, **options: Any) -> tuple[float, str]:
    """Wall-clock seconds, start-up included, and standard output."""
    began = time.perf_counter()
    check = options.pop("check", True)
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    if check and done.returncode:
        raise SystemExit(f"{command} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return time.perf_counter() - began, done.stdout


def _watch(command: Command, look: Callable[[psutil.Process], None], every: float) -> float:
    began, quiet = time.perf_counter(), subprocess.DEVNULL
    with subprocess.Popen(list(map(str, command)), stdout=quiet, stderr=quiet) as process:
        root, ended = psutil.Process(process.pid), threading.Event()

        def watch() -> None:
            while not ended.wait(every):
                with suppress(psutil.Error):
                    look(root)

        threading.Thread(target=watch).start()
        status = process.wait()
        ended.set()
    if status:
        raise SystemExit(f"{command} failed")
    return time.perf_counter() - began


def weigh(command: Command, every: float = 0.01) -> tuple[float, float]:
    """Seconds, and the most megabytes resident in all its processes. Shared pages count in each."""
    sizes = [0]

    def look(root: psutil.Process) -> None:
        sizes.append(sum(p.memory_info().rss for p in [root, *root.children(recursive=True)]))

    return _watch(command, look, every), max(sizes) / 1e6


def cpu_by_role(command: Command) -> dict[str, tuple[float, float]]:
    """User and kernel seconds of each kind of process in a run of `grade autograde`."""
    seen: dict[str, dict[int, tuple[float, float]]] = {}

    def note(role: str, process: psutil.Process, times: tuple[float, float]) -> None:
        seen.setdefault(role, {})[process.pid] = times

    def look(root: psutil.Process) -> None:
        note("command", root, root.cpu_times()[:2])
        for judge in root.children():
            for process in [judge, *judge.children()]:
                times = process.cpu_times()
                if "grader.worker.nursery" in " ".join(process.cmdline()):
                    note("workers' parents", process, times[:2])
                    note("workers", process, times[2:4])
                elif process.cmdline():
                    note("judges", process, times[:2])

    _watch(command, look, every=0.02)
    return {
        role: (sum(user for user, _ in times.values()), sum(kernel for _, kernel in times.values()))
        for role, times in seen.items()
    }
