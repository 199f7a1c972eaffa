"""The worker's copy of the student's folder, and Python's way of importing from it."""

import errno
import os
import sys
from collections.abc import Callable, Iterable
from importlib.machinery import FileFinder, SourceFileLoader
from types import ModuleType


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


def import_from_here(execute: Callable[[str, ModuleType], None]) -> None:
    """Put the working folder first on the path. `execute` runs any module found at or below it."""
    root = os.path.join(os.getcwd(), "")

    class OwnFileLoader(SourceFileLoader):
        def exec_module(self, module: ModuleType) -> None:
            execute(self.path.removeprefix(root).replace(os.sep, "/"), module)

    def finder(entry: str) -> FileFinder:
        folder = os.path.abspath(entry)
        if not os.path.join(folder, "").startswith(root):
            raise ImportError("outside the submission")
        return FileFinder(folder, (OwnFileLoader, [".py"]))

    sys.path_hooks.insert(0, finder)
    sys.path.insert(0, os.getcwd())


def module_name(file: str) -> str:
    return file.rpartition(".")[0].removesuffix("/__init__").replace("/", ".")


def forget_library(name: str) -> None:
    """The warm parent has loaded libraries that a fresh Python would not prefer to a file here."""
    if getattr(getattr(sys.modules.get(name), "__spec__", None), "has_location", False):
        for loaded in [it for it in sys.modules if it.partition(".")[0] == name]:
            del sys.modules[loaded]
