"""Ways to run `grade`: as an ordinary user, and on a kernel that seems to lack Landlock."""

import importlib.util
import os
import shutil
import sys
import sysconfig
from pathlib import Path

NOBODY = 65534
PACKAGES = (
    "grader numpy msgpack click pytest _pytest py pluggy iniconfig packaging pygments "
    "py_landlock pyseccomp typing_extensions"
).split()
# Landlock's calls fail as on an old kernel, in this process and all that it starts.
WITHOUT_LANDLOCK = """
import errno, os, sys, pyseccomp as seccomp
rules = seccomp.SyscallFilter(seccomp.ALLOW)
rules.add_rule(seccomp.ERRNO(errno.ENOSYS), 444)
rules.load()
os.execv(sys.executable, [sys.executable, *sys.argv[1:]])
"""


def _link_or_copy(source, target):
    try:
        os.link(os.path.realpath(source), target)
    except OSError:
        shutil.copy2(source, target)


def public_python(home):
    """A copy of this Python that anyone can run, since root's may lie in a closed folder."""
    stdlib = Path(sysconfig.get_path("stdlib"))
    library = home / "lib" / stdlib.name
    unneeded = shutil.ignore_patterns("site-packages", "test", "tests", "suites", "config-*")
    shutil.copytree(stdlib, library, ignore=unneeded, copy_function=_link_or_copy)
    packages = home / "packages"
    packages.mkdir()
    for spec in filter(None, map(importlib.util.find_spec, PACKAGES)):
        origin = Path(spec.origin)
        if origin.name != "__init__.py":
            shutil.copy(origin, packages)
            continue
        for folder in (origin.parent, origin.parent.with_suffix(".libs")):
            if folder.exists():
                target = packages / folder.name
                shutil.copytree(folder, target, ignore=unneeded, copy_function=_link_or_copy)
    for shared in Path(sys.base_prefix, "lib").glob("*.so*"):
        _link_or_copy(shared, home / "lib" / shared.name)
    shutil.copy(os.path.realpath(sys.executable), home / "python")
    paths = {"PYTHONHOME": home, "PYTHONPATH": packages, "LD_LIBRARY_PATH": home / "lib"}
    return str(home / "python"), {name: str(path) for name, path in paths.items()}
