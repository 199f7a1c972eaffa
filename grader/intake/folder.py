"""The student's folder as the worker gets it: everything beside the work that is their own."""

import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from grader.intake.candidates import decode, from_course
from grader.intake.cells import cell_code, numbered
from grader.intake.files import Unreadable
from grader.intake.names import listed, parse_name, shown, without_copy_number
from grader.intake.starter import Starter
from grader.source.notebook import BadNotebook, read_notebook, scripts_run
from grader.source.scan import definitions, mask

# These are loaded before any student's code, so a file of the same name could never be imported.
_LOADED = {"numpy", "pytest", "grader", "sitecustomize", "usercustomize"}
_STRAY_BYTE = re.compile("^[^#\n\ufffd]*\ufffd", re.MULTILINE)


@dataclass
class Folder:
    """A submission's sources and other files, by their path in the worker."""

    sources: dict[str, str]
    files: dict[str, bytes] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    """For the student."""


def with_own_files(
    graded: dict[str, str], beside: dict[str, bytes], written: dict[str, str], starter: Starter
) -> Folder:
    """`beside` is the rest of the work's folder, and `written` what its notebooks would write."""
    ours, folder = starter.set, Folder(dict(graded))
    libraries = _LOADED | {_top(name) for name in ours.preload}
    taken = {it.removesuffix(".py") for it in (*ours.modules, *ours.given) if it.endswith(".py")}
    code = "".join(graded.values())
    files = dict(_by_proper_name(beside, code)) | {
        it: text.encode() for it, text in written.items()
    }
    for path, data in files.items():
        kind, top = parse_name(path).kind, _top(path)
        if path in starter.given:
            folder.notes += _edited(path, data, starter.given[path])
        elif path in (*graded, *ours.modules, ours.written_file) or starter.is_released(path, data):
            continue
        elif kind == "ipynb":
            if path in scripts_run(code):
                with suppress(BadNotebook, Unreadable):
                    cells = numbered(read_notebook(data).cells)
                    folder.sources[path] = cell_code(cells, starter).text
        elif not path.endswith(".py"):
            folder.files[path] = data
        elif top in libraries or top in sys.stdlib_module_names:
            hides = path in (f"{top}.py", f"{top}/__init__.py")
            if hides:
                folder.notes.append(f"{shown(path)} would hide the library `{top}`. Rename it.")
            if not (hides and top in libraries):
                folder.files[path] = data
        elif from_course(path, ours) or path.rpartition("/")[0] in taken:
            if not (path.endswith("/__init__.py") and path.rpartition("/")[0] in taken):
                folder.files[path] = data
        else:
            try:
                folder.sources[path] = decode(data)
            except Unreadable as cause:
                folder.notes.append(f"Left out {shown(path)}: {cause}")
    for path, text in folder.sources.items():
        if "\ufffd" in text and (found := _STRAY_BYTE.search(text)):
            line = text.count("\n", 0, found.start()) + 1
            where = f"{shown(path)} has bytes that are not UTF-8 at line {line}"
            folder.notes.append(f"{where}, which read as `\ufffd`. Save it as UTF-8.")
    return folder


def _top(path: str) -> str:
    return path.partition("/")[0].partition(".")[0]


def _by_proper_name(files: dict[str, bytes], code: str) -> Iterator[tuple[str, bytes]]:
    """Course sites number a file that is sent again: `utils-1.py` serves as `utils.py`."""
    copies = {path: without_copy_number(path) for path in files}
    for path, (proper, number) in sorted(copies.items(), key=lambda item: item[1][1]):
        name, proper_name = path.rpartition("/")[2], proper.rpartition("/")[2]
        if name in code or name.removesuffix(".py").isidentifier():
            yield path, files[path]
        elif proper.endswith(".py") and proper_name[:-3].isidentifier():
            yield proper, files[path]
        else:
            # `data-1.csv` and `data-2.csv` may be two files, unless the code asks for `data.csv`.
            wanted = number and proper_name in code and proper not in files
            yield proper if wanted else path, files[path]


def _edited(path: str, theirs: bytes, ours: bytes) -> list[str]:
    if theirs == ours or theirs.split() == ours.split():
        return []
    note = f"{shown(path)} is a given file, and yours differs. Checks use the course's own copy."
    if path.endswith(".py"):
        mine, given = (
            {it.name for it in definitions(mask(data.decode(errors="replace")))}
            for data in (theirs, ours)
        )
        if added := sorted(mine - given):
            note += f" Move {listed(added)} into your answer, or into a file of your own."
    return [note]
