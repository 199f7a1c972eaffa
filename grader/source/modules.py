"""The names by which Python imports files."""

from collections.abc import Iterable
from pathlib import PurePosixPath


def module_name(file: str) -> str:
    return file.rpartition(".")[0].removesuffix("/__init__").replace("/", ".")


def packages_of(files: Iterable[str]) -> set[str]:
    folders = {parent for file in files for parent in PurePosixPath(file).parents[:-1]}
    return {".".join(folder.parts) for folder in folders}
