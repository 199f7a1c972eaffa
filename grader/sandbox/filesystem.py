"""Keep a worker to the Python installation and its scratch folder, in one of two ways."""

import os
import site
import stat
import sys
import sysconfig
from collections.abc import Iterator
from importlib import machinery
from pathlib import Path

import numpy as np
import py_landlock as landlock
from py_landlock import AccessFs

_SYSTEM = (
    "/lib /lib64 /usr/lib /usr/lib64 /usr/local/lib /usr/share/zoneinfo /etc/ld.so.cache "
    "/etc/localtime /etc/mime.types /dev/urandom"
).split()
_READ = AccessFs.READ_FILE | AccessFs.READ_DIR
_WRITE = AccessFs.WRITE_FILE | AccessFs.TRUNCATE
_ARRANGE = AccessFs.MAKE_REG | AccessFs.MAKE_DIR | AccessFs.REMOVE_FILE | AccessFs.REMOVE_DIR


def python_folders() -> set[Path]:
    """Not all of sys.path: an editable install puts the course there."""
    folders: list[str | Path] = [
        sysconfig.get_path("stdlib"),
        *site.getsitepackages(),
        site.getusersitepackages(),
        Path(np.__file__).parent.parent,
        Path(sys.base_prefix, "lib"),
        Path(sys.base_prefix, "share", "zoneinfo"),
    ]
    return {Path(folder).resolve() for folder in folders}


def around(path: Path, private: list[Path]) -> Iterator[Path]:
    """`path`, or else its largest parts that hold nothing private."""
    if not any(secret.is_relative_to(path) for secret in private):
        yield path
    elif path not in private:
        for child in path.iterdir():
            if not child.is_symlink():
                yield from around(child, private)


class Landlock:
    """Raises LandlockError where the kernel has none."""

    name = "landlock"

    def __init__(self, scratch: Path, private: list[Path]) -> None:
        # Handle every right that this kernel knows: one left out would be allowed everywhere.
        rights = {1: 13, 2: 14, 3: 15, 4: 15}.get(landlock.get_abi_version(), 16)
        self._handled = 2**rights - 1
        self._ruleset = landlock.create_ruleset(landlock.RulesetAttr(self._handled))
        for root in python_folders() | {Path(path).resolve() for path in _SYSTEM}:
            if root.exists():
                for path in around(root, private):
                    self._grant(path, _READ if path.is_dir() else AccessFs.READ_FILE)
        self._grant(Path(os.devnull), AccessFs.READ_FILE | _WRITE)
        # With no right to make a link, which could lead the judge out of the folder.
        self._grant(scratch, _READ | _WRITE | _ARRANGE | AccessFs.REFER)

    def _grant(self, path: Path, access: int) -> None:
        descriptor = os.open(path, os.O_PATH)
        landlock.add_rule(
            self._ruleset, landlock.PathBeneathAttr(access & self._handled, descriptor)
        )
        os.close(descriptor)

    def enter(self) -> None:
        landlock.restrict_self(self._ruleset, None)
        os.close(self._ruleset)


class SeparateUser:
    """For root without Landlock: a user of no account, to whom the private folders are closed."""

    name = "user"

    def __init__(self, scratch: Path, private: list[Path]) -> None:
        import pwd

        taken = {number for entry in pwd.getpwall() for number in (entry.pw_uid, entry.pw_gid)}
        free = sorted(set(range(60000, 65000)) - taken)
        self._user = free[os.getpid() % len(free)]
        for path in private:
            mode = path.stat().st_mode if path.exists() else 0
            # A sticky folder, such as /tmp, is everyone's, and closing it would break the machine.
            if mode & stat.S_IRWXO and not mode & stat.S_ISVTX:
                path.chmod(stat.S_IMODE(mode) & ~stat.S_IRWXO)
        os.chown(scratch, self._user, self._user)
        scratch.parent.chmod(0o711)
        # Python may be installed below a closed folder, such as root's home or the course.
        # An open descriptor still leads into it.
        self._doors = {
            str(folder): os.open(folder, os.O_PATH)
            for folder in sorted(python_folders(), reverse=True)
            if folder.exists() and not any(secret.is_relative_to(folder) for secret in private)
        }
        sys.path_hooks.insert(0, self._finder)

    def _finder(self, entry: str) -> machinery.FileFinder:
        entry = os.path.realpath(entry)
        for folder, descriptor in self._doors.items():
            if f"{entry}/".startswith(f"{folder}/"):
                return machinery.FileFinder(
                    f"/proc/self/fd/{descriptor}{entry.removeprefix(folder)}",
                    (machinery.ExtensionFileLoader, machinery.EXTENSION_SUFFIXES),
                    (machinery.SourceFileLoader, machinery.SOURCE_SUFFIXES),
                )
        raise ImportError(entry)

    def enter(self) -> None:
        sys.path_importer_cache.clear()
        os.setgroups([])
        os.setgid(self._user)
        os.setuid(self._user)
