"""A git.exe for Wine, which passes each command to the machine's own git.

Wine can start a Linux program, but cannot wait for it or read its errors. So all goes by files.
"""

import _winapi
import os
import re
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def unix(text):
    return text[2:].replace("\\", "/") if re.match(r"[Zz]:[\\/]", text) else text


def main():
    with tempfile.TemporaryDirectory(dir=Path(sys.argv[0]).parent) as name:
        folder = Path(name)
        (folder / "in").write_bytes(sys.stdin.buffer.read())
        settings = [f"{key}={unix(it)}" for key, it in os.environ.items() if key.startswith("GIT_")]
        command = ["/usr/bin/env", *settings, "PATH=/usr/bin:/bin", "git", *map(unix, sys.argv[1:])]
        here, there = shlex.quote(unix(os.getcwd())), shlex.quote(unix(name))
        script = f"cd {here} && {shlex.join(command)} <{there}/in >{there}/out 2>{there}/err\n"
        script += f"echo $? >{there}/draft && /bin/mv {there}/draft {there}/code\n"
        (folder / "run").write_bytes(script.encode())
        # Not Popen, which would trip over the handle that a Linux process lacks.
        line = subprocess.list2cmdline([r"Z:\bin\sh", unix(str(folder / "run"))])
        _winapi.CreateProcess(None, line, None, None, 0, 0, None, None, subprocess.STARTUPINFO())
        deadline = time.monotonic() + 60
        while not (folder / "code").exists() and time.monotonic() < deadline:
            time.sleep(0.02)
        sys.stdout.buffer.write((folder / "out").read_bytes())
        sys.stderr.buffer.write((folder / "err").read_bytes())
        return int((folder / "code").read_text())


if __name__ == "__main__" and sys.argv[1] == "--install":
    from pip._vendor.distlib.scripts import ScriptMaker

    target = Path(sys.argv[2])
    (target / "git_bridge.py").write_bytes(Path(__file__).read_bytes())
    maker = ScriptMaker(None, str(target))
    maker.executable, maker.variants, maker.clobber = sys._base_executable, {""}, True
    maker.script_template = maker.script_template.replace(
        "import sys\n", f"import sys\nsys.path.insert(0, {str(target)!r})\n", 1
    )
    maker.make("git = git_bridge:main")
