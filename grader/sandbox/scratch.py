"""The one folder that a worker may write to. It is its working directory."""

import os
import shutil
import stat
import subprocess
from collections.abc import Iterator
from pathlib import Path

from grader.protocol.failures import SandboxFault

MOST_ENTRIES = 1000
# A course may set a limit far above what its students write, and above the size of the disk.
_MOST_ROOM_NEEDED = 256 << 20


def sizes(folder: str) -> Iterator[int]:
    """The size of each entry in it, at any depth. Raises OSError if one cannot be measured."""
    pending = [folder]
    while pending:
        try:
            with os.scandir(pending.pop()) as listing:
                for entry in listing:
                    if entry.is_dir(follow_symlinks=False):
                        pending.append(entry.path)
                        yield 0
                    else:
                        yield entry.stat(follow_symlinks=False).st_size
        except (FileNotFoundError, NotADirectoryError):
            continue  # The worker is still running, and has just removed it.


def unnamed_sizes(pid: int) -> list[int]:
    """The sizes of the files that a process holds open, and that no folder lists."""
    try:
        return _unnamed_sizes(pid)
    except PermissionError:
        # In a container, root may look into another user's process only as that user.
        if os.geteuid() != 0:
            raise
    owner, group = os.stat(f"/proc/{pid}"), os.getegid()
    os.setegid(owner.st_gid)
    os.seteuid(owner.st_uid)
    try:
        return _unnamed_sizes(pid)
    finally:
        os.seteuid(0)
        os.setegid(group)


def _unnamed_sizes(pid: int) -> list[int]:
    found = {}
    for number in os.listdir(f"/proc/{pid}/fd"):
        try:
            file = os.stat(f"/proc/{pid}/fd/{number}")
        except FileNotFoundError:
            continue
        if stat.S_ISREG(file.st_mode) and not file.st_nlink:
            found[file.st_ino] = file.st_size
    return list(found.values())


def require_room(folder: str, size: int) -> None:
    """Raises SandboxFault unless the disk has room for `size` more bytes."""
    disk = os.statvfs(folder)
    free = disk.f_bavail * disk.f_frsize
    # Some file systems count no inodes, or no blocks, and report a total of 0.
    if (disk.f_blocks and free < min(size, _MOST_ROOM_NEEDED)) or disk.f_files > 0 == disk.f_favail:
        raise full_disk(Path(folder).parents[1])


def full_disk(folder: Path | str) -> SandboxFault:
    return SandboxFault(
        f"the disk that holds {folder} is full, or has less room than `scratch_mb`. Free some "
        "space, or set TMPDIR to a folder on another disk, and run this again"
    )


def empty(folder: str) -> None:
    for entry in list(os.scandir(folder)):
        if not entry.is_dir(follow_symlinks=False):
            os.unlink(entry.path)
            continue
        try:
            shutil.rmtree(entry.path)
        except (OSError, RecursionError):
            # These are slow, but they cope with folders made unreadable or thousands deep.
            for command in (["chmod", "-R", "u+rwx"], ["rm", "-rf"]):
                subprocess.run([*command, entry.path], check=True, env={"PATH": os.defpath})
