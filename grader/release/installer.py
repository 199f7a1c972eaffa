"""Set this folder up: `python install.py`, or with JupyterLab `python install.py --notebook`.

It makes a private Python environment in .venv, and changes nothing outside this folder.
"""

# This file is released as install.py. It keeps to old syntax, so that an old Python 3 gets as far
# as the message about its version.
import argparse
import os
import subprocess
import sys
from pathlib import Path

OLDEST_PYTHON = (3, 11)
WINDOWS = os.name == "nt"
SCRIPTS = os.path.join(".venv", "Scripts" if WINDOWS else "bin")


def _succeeds(*command: str, quiet: bool = False) -> bool:
    try:
        return subprocess.run(command, capture_output=quiet).returncode == 0
    except OSError:
        return False


def _install(notebook: bool) -> None:
    if sys.version_info < OLDEST_PYTHON:
        sys.exit(
            "This needs Python {}.{} or newer, and you ran it with {}.{}. Get one from "
            "python.org, and run this again.".format(*OLDEST_PYTHON, *sys.version_info[:2])
        )
    # -I: a file of yours that is named like a library must not get in pip's way.
    pip = (os.path.abspath(os.path.join(SCRIPTS, "python")), "-I", "-m", "pip")
    if not _succeeds(*pip, "--version", quiet=True):
        print("Making .venv ...", flush=True)
        if not _succeeds(sys.executable, "-I", "-m", "venv", ".venv"):
            sys.exit(
                "Python could not make .venv. Delete that folder if it is there, and run this "
                "again. On Debian or Ubuntu, first: sudo apt install python3-venv"
            )
    print("Installing grade and its libraries. This can take a few minutes ...", flush=True)
    wanted = ["-r", "requirements.txt", *(["jupyterlab"] if notebook else [])]
    if not _succeeds(*pip, "install", "--quiet", "--disable-pip-version-check", *wanted):
        sys.exit("pip failed, as it says above. Check your network, and run this again.")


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
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--notebook", action="store_true", help="install JupyterLab too")
    options, start = parser.parse_args(), Path.cwd()
    os.chdir(Path(__file__).resolve().parent)
    _install(options.notebook)
    _say_what_is_next(start, options.notebook)
