"""Time a command, or weigh its whole process tree."""

import subprocess
import sys
import threading
import time
from collections.abc import Sequence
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


def weigh(command: Command, every: float = 0.01) -> tuple[float, float]:
    """Seconds, and the most megabytes resident in all its processes. Shared pages count in each."""
    began, peak = time.perf_counter(), 0
    quiet = subprocess.DEVNULL
    with subprocess.Popen(list(map(str, command)), stdout=quiet, stderr=quiet) as process:
        root, ended = psutil.Process(process.pid), threading.Event()

        def watch() -> None:
            nonlocal peak
            while not ended.wait(every):
                with suppress(psutil.Error):
                    tree = [root, *root.children(recursive=True)]
                    peak = max(peak, sum(each.memory_info().rss for each in tree))

        threading.Thread(target=watch).start()
        status = process.wait()
        ended.set()
    if status:
        raise SystemExit(f"{command} failed")
    return time.perf_counter() - began, peak / 1e6
