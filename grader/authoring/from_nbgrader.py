"""Read a set from the `source/SET` folder of an nbgrader course."""

import re
import shutil
from contextlib import chdir
from dataclasses import dataclass, field
from fnmatch import fnmatch
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import nbformat
from nbgrader import preprocessors
from nbgrader.coursedir import CourseDirectory
from nbgrader.nbgraderformat import MetadataValidator
from traitlets.config import Config
from traitlets.config.loader import PyFileConfigLoader

from grader.authoring.importing import Draft, read_folder
from grader.course.cell_checks import python_of, test_ids
from grader.course.notebooks import SourceCell, is_autotest, quiet_log, source_cells
from grader.errors import UserError
from grader.results import tidy

# Neither has type annotations.
_nbformat: Any = nbformat
_Config: Any = Config
_MARKERS = {
    "ClearSolutions": ("solution", "SOLUTION"),
    "ClearHiddenTests": ("test", "HIDDEN TESTS"),
    "ClearMarkScheme": ("mark_scheme", "MARK SCHEME"),
}
_PLOTS = re.compile(r"\b(plt|sns|pyplot)\.|\.(plot|hist|imshow|scatter)\b")


@dataclass
class _NotebookDraft(Draft):
    cells: dict[str, list[SourceCell]] = field(default_factory=dict)

    def leave_out(self, exercise: str, reason: str) -> None:
        """Its points go to a marker, who is shown the answer above the test."""
        entry = self.exercises.pop(exercise)
        self.skip_tests += entry["tests"]
        cells = self.cells[entry["file"]]
        test = next(it for it in cells if it.id == entry["cell"])
        answers = [it for it in cells[: test.number] if it.role in ("answer", "marked")]
        fate = "It is not run."
        if test.points:
            self.ask(exercise, entry["file"], (answers or [test])[-1], test.points)
            fate = f"Its points are marked by hand, as `{exercise}`."
        self.losses.append(f"{_place(entry['file'], test)}: {reason.rstrip('.')}. {fate}")

    def ask(self, name: str, file: str, cell: SourceCell, points: float) -> None:
        kind = "text" if not cell.code else "plot" if _PLOTS.search(cell.source) else "code"
        rubric = [{"points": tidy(points), "text": "Answers the question fully."}]
        self.written[name] = {"kind": kind, "file": file, "cell": cell.id, "rubric": rubric}


def _place(file: str, cell: SourceCell) -> str:
    return f"{file}, cell {cell.number} (`{cell.id}`)"


def from_nbgrader(name: str, folder: Path) -> Draft:
    folder = folder.resolve()
    draft = _NotebookDraft(name)
    config = _settings(folder.parent.parent, draft)
    ignored = CourseDirectory(config=config).ignore
    for path, data in read_folder(folder).items():
        if any(fnmatch(part, pattern) for part in path.split("/") for pattern in ignored):
            draft.choices.append(f"{path} is left out, as nbgrader ignores it.")
        elif path.endswith(".ipynb") and b'"nbgrader"' in data and _has_work(data, path):
            draft.modules.append(path)
            draft.solution[path] = _prepared(data, folder / path, config, draft)
            draft.cells[path] = source_cells(draft.solution[path], path)
        elif path.endswith(".ipynb"):
            draft.give(path, _without_outputs(data, folder / path))
        elif path != "autotests.yml":
            draft.give(path, data)
    graded = [
        (file, cell)
        for file, cells in draft.cells.items()
        for cell in cells
        if cell.role in ("test", "marked", "task")
    ]
    if not graded:
        raise UserError(
            f"No notebook in {folder} has a graded cell. Give --nbgrader one assignment's folder, "
            "such as source/ps1."
        )
    _refuse_other_folders(draft, folder)
    for (file, cell), part in zip(graded, _names(graded), strict=True):
        if cell.role != "test":
            draft.ask(part, file, cell, cell.points)
            continue
        tests = [test_ids(file, draft.cells[file])[cell.id]]
        entry = {"points": tidy(cell.points), "file": file, "cell": cell.id, "tests": tests}
        draft.exercises[part] = entry
        if _loses_a_line(cell):
            draft.losses.append(f"{_place(file, cell)}: its `%` and `!` lines are not run.")
        if not python_of(cell).strip():
            draft.leave_out(part, "it holds no Python")
    draft.choices.append("Visible tests are the public checks. Hidden tests stay hidden.")
    return draft


def _has_work(data: bytes, path: str) -> bool:
    return any(cell.role not in ("given", "locked") for cell in source_cells(data, path))


def _refuse_other_folders(draft: Draft, folder: Path) -> None:
    """nbgrader grades only the notebooks at the top, so this is a course or all of source/."""
    if all("/" in path for path in draft.modules):
        inner = (folder / draft.modules[0]).parent
        raise UserError(f"Give --nbgrader one assignment's folder, such as {inner}.")


def _loses_a_line(cell: SourceCell) -> bool:
    lines = zip(cell.source.split("\n"), python_of(cell).split("\n"), strict=False)
    return any(old.lstrip().startswith(("%", "!")) and old != new for old, new in lines)


def _names(graded: list[tuple[str, SourceCell]]) -> list[str]:
    """Cells' ids, which nbgrader keeps apart only within one notebook."""
    ids = [cell.id for _, cell in graded]
    names = [
        cell.id if ids.count(cell.id) == 1 else f"{file.removesuffix('.ipynb')}-{cell.id}"
        for file, cell in graded
    ]
    names = [re.sub(r"[^A-Za-z0-9_-]", "_", name).lstrip("_-") or "cell" for name in names]
    return [f"{it}-{at}" if names.count(it) > 1 else it for at, it in enumerate(names, 1)]


def _settings(root: Path, draft: Draft) -> Any:
    """The course's nbgrader_config.py, which may change the markers or add a header."""
    path, config = root / "nbgrader_config.py", _Config()
    if path.is_file():
        try:
            with chdir(root):
                config = PyFileConfigLoader(path.name, str(root)).load_config()
        except Exception as error:
            raise UserError(f"{path} cannot be read: {type(error).__name__}: {error}") from None
        draft.choices.append(f"Markers, header, footer and files to ignore follow {path}.")
    if {"code_stub", "text_stub"} & config.ClearSolutions.keys():
        draft.losses.append("Your own `code_stub` or `text_stub`: a release has nbgrader's usual.")
    return config


def _read(data: bytes, path: Path) -> Any:
    source_cells(data, str(path))  # It words what is wrong with a damaged file.
    return _nbformat.v4.to_notebook(_nbformat.reader.parse_json(data.decode("utf-8-sig")))


def _without_outputs(data: bytes, path: Path) -> bytes:
    notebook, _ = preprocessors.ClearOutput().preprocess(_read(data, path), {})
    return f"{_nbformat.v4.writes(notebook)}\n".encode()


def _prepared(data: bytes, path: Path, config: Any, draft: Draft) -> bytes:
    """The notebook with all that nbgrader's settings add to it, so that it stands by itself."""
    notebook, original = _read(data, path), _read(data, path)
    language = notebook.metadata.get("kernelspec", {}).get("language", "python")
    if language.lower() != "python":
        raise UserError(f"{path} is in {language}, and only Python can be graded.")
    try:
        MetadataValidator().upgrade_notebook_metadata(notebook)
        with chdir(path.parent.parent.parent):
            preprocessors.IncludeHeaderFooter(config=config).preprocess(notebook, {})
            if any(it.cell_type == "code" and is_autotest(it.source) for it in notebook.cells):
                _write_out_autotests(notebook, path, config)
                draft.choices.append(
                    f"{path.name}: nbgrader wrote its AUTOTEST lines out as tests."
                )
    except Exception as error:  # nbgrader raises all kinds.
        raise UserError(f"nbgrader cannot read {path}: {type(error).__name__}: {error}") from None
    for step, (key, usual) in _MARKERS.items():
        for end in ("begin", "end"):
            if own := config[step].get(f"{end}_{key}_delimeter"):
                line = re.compile(rf"^([ \t]*).*{re.escape(own)}.*$", re.MULTILINE)
                for cell in notebook.cells:
                    cell.source = line.sub(rf"\1### {end.upper()} {usual}", cell.source)
    return data if notebook == original else f"{_nbformat.v4.writes(notebook)}\n".encode()


def _write_out_autotests(notebook: Any, path: Path, config: Any) -> None:
    """nbgrader runs the notebook for this, and that may write files: it gets a copy."""
    with TemporaryDirectory() as scratch:
        copy = shutil.copytree(path.parent, Path(scratch, "source"))
        step = preprocessors.InstantiateTests(config=config, log=quiet_log())
        step.preprocess(notebook, {"metadata": {"path": str(copy)}})
