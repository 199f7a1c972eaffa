"""Set this folder up: `python install.py`, or with JupyterLab `python install.py --notebook`.

It makes a private Python environment in .venv, and changes nothing outside this folder.
"""

# This file is released as install.py. It keeps to old syntax, so that an old Python 3 gets as far
# as the message about its version.
import argparse
import importlib
import io
import os
import site
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

OLDEST_PYTHON = (3, 11)
WINDOWS = os.name == "nt"
PIP_INSTALL = ("-m", "pip", "install", "--quiet", "--disable-pip-version-check")
SCRIPTS = os.path.join(".venv", "Scripts" if WINDOWS else "bin")


class InstallError(Exception):
    """Why the set-up stopped, and the mend."""

    def _render_traceback_(self) -> "list[str]":
        """IPython shows this in place of a traceback."""
        return [str(self)]


def _succeeds(*command: str, quiet: bool = False) -> bool:
    try:
        return subprocess.run(command, capture_output=quiet).returncode == 0
    except OSError:
        return False


def _refuse_old_python() -> None:
    if sys.version_info < OLDEST_PYTHON:
        raise InstallError(
            "This needs Python {}.{} or newer, and you ran it with {}.{}. Get one from "
            "python.org, and run this again.".format(*OLDEST_PYTHON, *sys.version_info[:2])
        )


def install(requirements: "list[str]") -> None:
    """Into .venv in the current folder, which is made if need be."""
    _refuse_old_python()
    # -I: a file of yours that is named like a library must not get in pip's way.
    python = (os.path.abspath(os.path.join(SCRIPTS, "python")), "-I")
    if not _succeeds(*python, "-c", "import pip", quiet=True):
        print("Making .venv ...", flush=True)
        if not _succeeds(sys.executable, "-I", "-m", "venv", ".venv"):
            raise InstallError(
                "Python could not make .venv. Delete that folder if it is there, and run this "
                "again. On Debian or Ubuntu, first: sudo apt install python3-venv"
            )
    print("Installing grade and its libraries. This can take a few minutes ...", flush=True)
    if not _succeeds(*python, *PIP_INSTALL, *requirements):
        raise InstallError("pip failed, as it says above. Check your network, and run this again.")


def into_kernel(name: str, start: "Path | None" = None, installed: bool = False) -> None:
    """For a notebook's first cell: go to the set's folder, and install into this very Python.

    With `installed`, the engine is there already, and only a newly unpacked set needs pip.
    """
    _refuse_old_python()
    start = start or Path.cwd()
    sys.path[:] = [it for it in sys.path if it != name and not it.endswith(".zip/" + name)]
    folder = start / name
    if not installed and (start / "install.py").is_file():
        folder = start
    elif not (folder / "course.toml").is_file():
        _unpack(name, start)
        installed = False
    os.chdir(folder)
    if installed:
        return
    print(f"Installing grade and its libraries into {sys.prefix}. This can take a minute ...")
    if not _succeeds(sys.executable, "-P", "-c", "import pip", quiet=True):
        _succeeds(sys.executable, "-P", "-m", "ensurepip", quiet=True)
    command = [sys.executable, "-P", *PIP_INSTALL, "-r", "requirements.txt"]
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise InstallError(
            f"{done.stderr[-1500:]}\npip failed. Check your network, and run this cell again. "
            "On your own computer, you can run `python install.py --notebook` instead."
        )
    if site.ENABLE_USER_SITE:
        site.addsitedir(site.getusersitepackages())  # pip may have made it just now.
    importlib.invalidate_caches()
    if "grader.student.notebook" not in sys.modules:
        for module in [it for it in sys.modules if it.partition(".")[0] == "grader"]:
            del sys.modules[module]  # Some other package of that name was found first.


def _unpack(name: str, start: Path) -> None:
    """The newest zip of the set, whatever a browser has called it. It lands whole or not at all."""
    for path in sorted(start.glob("*.zip"), key=os.path.getmtime, reverse=True):
        if not zipfile.is_zipfile(path):
            continue
        with zipfile.ZipFile(path) as archive:
            if name + "/install.py" in archive.namelist():
                with tempfile.TemporaryDirectory(dir=start) as draft:
                    archive.extractall(draft)
                    os.rename(os.path.join(draft, name), start / name)
                return
    raise InstallError(
        f"{start} holds neither the folder of {name} nor a whole {name}.zip. Keep this notebook "
        "in that folder. In Colab, upload the zip under Files, and run this cell again."
    )


def _say_what_is_next(started_in: Path, notebook: bool) -> None:
    activate = os.path.join(SCRIPTS, "activate")
    steps = [] if started_in == Path.cwd() else [f'cd "{Path.cwd()}"']
    steps.append(activate if WINDOWS else f"source {activate}")
    steps.append("jupyter lab" if notebook else "grade check")
    print("\nReady. Type this now, and in each new terminal:\n")
    print("".join(f"    {step}\n" for step in steps))
    if WINDOWS:
        print(f"If PowerShell refuses to activate, type {os.path.join(SCRIPTS, steps[-1])}")


if __name__ == "__main__":
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # A pipe on Windows cannot hold every path.
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--notebook", action="store_true", help="install JupyterLab too")
    options, start = parser.parse_args(), Path.cwd()
    os.chdir(Path(__file__).resolve().parent)
    try:
        install(["-r", "requirements.txt", *(["jupyterlab"] if options.notebook else [])])
    except InstallError as error:
        sys.exit(str(error))
    _say_what_is_next(start, options.notebook)
