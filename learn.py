"""Take the course: `python learn.py` opens your next lesson, and `python learn.py ps3` that one.

Your work goes into my-work/, and what the course needs is installed into my-work/.venv.
"""

import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from grader.release.installer import SCRIPTS, InstallError, install

if __name__ == "__main__":
    start, root = Path.cwd(), Path(__file__).resolve().parent
    home = root / "my-work"
    home.mkdir(exist_ok=True)
    os.chdir(home)
    installed = home / ".venv/installed"
    changed = max(map(os.path.getmtime, [root / "pyproject.toml", *root.glob("grader/**/*.py")]))
    if not installed.is_file() or os.path.getmtime(installed) < changed:
        try:
            # Not editable: Python 3.11 on Windows misreads the link if the path is not ASCII.
            install([f"{root}[learn]"])
        except InstallError as error:
            sys.exit(str(error))
        installed.touch()
    # So that `grade` works in JupyterLab's terminal too.
    os.environ["PATH"] = os.pathsep.join([str(home / SCRIPTS), os.environ.get("PATH", "")])
    grade = [str(home / SCRIPTS / "python"), "-P", "-m", "grader", "--course", str(root)]
    process = subprocess.Popen([*grade, "learn", *sys.argv[1:]], cwd=start)
    while process.returncode is None:
        with suppress(KeyboardInterrupt):  # JupyterLab gets Ctrl-C too, and needs time to end.
            process.wait()
    sys.exit(process.returncode)
