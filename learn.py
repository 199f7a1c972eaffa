"""Take the course: `python learn.py` opens your next lesson, and `python learn.py ps3` that one.

The first run installs what the course needs into .venv. Your work goes into my-work/.
"""

import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from grader.release.installer import SCRIPTS, InstallError, install

if __name__ == "__main__":
    start, root = Path.cwd(), Path(__file__).resolve().parent
    os.chdir(root)
    installed = Path(".venv/has-learn")
    if not installed.is_file() or os.path.getmtime(installed) < os.path.getmtime("pyproject.toml"):
        try:
            install(["-e", ".[learn]"])
        except InstallError as error:
            sys.exit(str(error))
        installed.touch()
    # So that `grade` works in JupyterLab's terminal too.
    os.environ["PATH"] = os.pathsep.join([str(root / SCRIPTS), os.environ.get("PATH", "")])
    grade = [str(root / SCRIPTS / "python"), "-P", "-m", "grader", "--course", str(root)]
    process = subprocess.Popen([*grade, "learn", *sys.argv[1:]], cwd=start)
    while process.returncode is None:
        with suppress(KeyboardInterrupt):  # JupyterLab gets Ctrl-C too, and needs time to end.
            process.wait()
    sys.exit(process.returncode)
