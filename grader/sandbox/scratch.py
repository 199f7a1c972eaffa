"""The one folder that a worker may write to. It is its working directory."""

import os
import subprocess
from pathlib import Path

MOST_ENTRIES = 1000


def write_data(folder: Path, given: dict[str, bytes]) -> None:
    for name, content in given.items():
        if not name.endswith(".py"):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)


def overfull(folder: str, limit: int) -> bool:
    """Whether it holds too much, or cannot be measured. The kernel caps only single files."""
    pending, size, entries = [folder], 0, 0
    while pending:
        try:
            with os.scandir(pending.pop()) as listing:
                for entry in listing:
                    entries += 1
                    size += entry.stat(follow_symlinks=False).st_size
                    if entry.is_dir(follow_symlinks=False):
                        pending.append(entry.path)
                    if size > limit or entries > MOST_ENTRIES:
                        return True
        except (FileNotFoundError, NotADirectoryError):
            continue  # The worker is still running, and has just removed it.
        except OSError:
            return True
    return False


def empty(folder: str) -> None:
    for entry in list(os.scandir(folder)):
        if not entry.is_dir(follow_symlinks=False):
            os.unlink(entry.path)
            continue
        # Unlike shutil.rmtree, these cope with folders made unreadable or thousands deep.
        for command in (["chmod", "-R", "u+rwx"], ["rm", "-rf"]):
            subprocess.run([*command, entry.path], check=True, env={"PATH": os.defpath})
