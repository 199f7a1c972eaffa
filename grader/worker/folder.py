"""The worker's copy of the student's folder, and Python's way of importing from it."""

import errno
import os
import sys
from collections.abc import Callable, Iterable
from functools import partial
from importlib.machinery import FileFinder, SourceFileLoader
from types import ModuleType
from typing import Any

Execute = Callable[[str, ModuleType], None]


def unpack(files: Iterable[tuple[str, bytes]]) -> None:
    """Write into the working folder. Of two files with one path, the first stays."""
    for path, data in files:
        try:
            if "/" in path:
                os.makedirs(os.path.dirname(path), exist_ok=True)
            with open(path, "xb") as file:
                file.write(data)
        except OSError as error:
            # Anything else is about this one name, which the system cannot hold or holds already.
            if error.errno in (errno.ENOSPC, errno.EDQUOT):
                raise


class _OwnFileLoader(SourceFileLoader):
    def __init__(self, root: str, execute: Execute, name: str, path: str) -> None:
        super().__init__(name, path)
        self._file, self._execute = path.removeprefix(root).replace(os.sep, "/"), execute

    def exec_module(self, module: ModuleType) -> None:
        self._execute(self._file, module)


def import_from_here(execute: Execute) -> None:
    """Put the working folder first on the path. `execute` runs any module found at or below it."""
    root = os.path.join(os.getcwd(), "")
    loader: Any = partial(_OwnFileLoader, root, execute)

    def finder(entry: str) -> FileFinder:
        folder = os.path.abspath(entry)
        if not os.path.join(folder, "").startswith(root):
            raise ImportError("outside the submission")
        if os.path.isfile(folder):
            raise ImportError("not a folder")
        return FileFinder(folder, (loader, [".py"]))

    sys.path_hooks.insert(0, finder)
    sys.path.insert(0, os.getcwd())


def forget_library(name: str) -> None:
    """The warm parent has loaded libraries that a fresh Python would not prefer to a file here."""
    if getattr(getattr(sys.modules.get(name), "__spec__", None), "has_location", False):
        for loaded in [it for it in sys.modules if it.partition(".")[0] == name]:
            del sys.modules[loaded]
