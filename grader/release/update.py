"""Write a release into a folder that may already hold a student's work, and lose none of it."""

import tomllib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from grader.course.model import STARTER
from grader.errors import UserError
from grader.release.manifest import (
    MANIFEST,
    Manifest,
    forms,
    installed_manifest,
    read_if_there,
    read_manifest,
    read_release,
)
from grader.release.merge import alters, held_back_fixes, merge
from grader.saving import write_atomically
from grader.source.notebook import BadNotebook, read_notebook
from grader.source.scan import as_text

BACKUPS = ".release/backup"
EARLIER = ".grade/starters"
"""The starters that updates replaced, as `NUMBER/PATH`."""
# Intake reads no file with this ending, so a fresh stub is never graded in place of the work.
ASIDE = ".new"
REINSTALL = "`grade` or its libraries changed. Run `python install.py` again."
_IF_OPEN = (
    "If {0} is open, its tab still shows the old version. Save it there (choose Overwrite, if "
    "asked), run `grade update` once more, and then choose File, Reload Notebook from Disk."
)


@dataclass
class Update:
    """What taking a release into a folder does."""

    fresh: bool
    """The folder held no release before."""
    writes: dict[str, bytes] = field(default_factory=dict)
    removals: list[str] = field(default_factory=list)
    backups: dict[str, bytes] = field(default_factory=dict)
    news: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    """What the student has to look at."""


def update(folder: Path, files: Mapping[str, bytes], in_use: bool = False) -> Update:
    """Bring `folder` up to the release `files`. After an interruption it can be run again.

    A folder that is `in_use` keeps its earlier starters, as an editor may save over the update.
    """
    new = read_manifest(files[MANIFEST], "the new release")
    old = _installed(folder, new.set)
    plan = Update(fresh=not old.files)
    # The starter copies and the manifest come last: until then, the old release is the base.
    for path in sorted(new.files, key=lambda it: it.startswith(STARTER)):
        if path in new.editable and path in old.files:
            _plan_work(plan, folder, path, files[path], old, in_use)
        else:
            _plan_file(plan, folder, path, files[path], old, path in new.editable)
    for path in sorted(old.files.keys() - new.files.keys()):
        if old.original(path, read_if_there(folder / path)) is not None:
            plan.removals.append(path)
            plan.news += [f"Removed {path}"] * _is_visible(path)
    if read_if_there(folder / MANIFEST) != files[MANIFEST]:
        plan.writes[MANIFEST] = files[MANIFEST]
    if not plan.fresh and "requirements.txt" in plan.writes:
        plan.warnings.append(REINSTALL)
    _carry_out(plan, folder)
    return plan


def update_from(source: Path | None, folder: Path) -> Update:
    """With no `source`, the last update is made again wherever an editor has saved over it."""
    if source is None:
        if not (manifest := installed_manifest(folder)):
            raise UserError(f"{folder} has no {MANIFEST}. Name the folder or zip from the staff.")
        plan = Update(fresh=False)
        for path in manifest.editable:
            if starter := manifest.original(path, read_if_there(folder / STARTER / path)):
                _plan_work(plan, folder, path, starter, manifest, in_use=True)
        _carry_out(plan, folder)
        return plan
    if source.resolve() == folder.resolve():
        raise UserError(
            f"{source} is the folder being updated. Run this in the folder that holds your work, "
            "and name the new folder or zip."
        )
    return update(folder, read_release(source), in_use=True)


def lost_update_warnings(folder: Path) -> list[str]:
    """For each file that was open during an update, and has since been saved without it."""
    if not (folder / EARLIER).is_dir() or not (manifest := installed_manifest(folder)):
        return []
    return [
        f"{copy} was saved without the last update. Save it, run `grade update`, and open it again."
        for path in manifest.editable
        if (starter := read_if_there(folder / STARTER / path))
        for copy, mine in _copies(folder, path, starter, manifest).items()
        if _version_behind(folder, path, starter, mine) != starter
    ]


def _installed(folder: Path, name: str) -> Manifest:
    if manifest := installed_manifest(folder):
        if manifest.set != name:
            raise UserError(
                f"{folder} holds {manifest.set}, and the release is {name}. "
                "Each problem set needs a folder of its own."
            )
        return manifest
    if (data := read_if_there(folder / "course.toml")) is not None:
        with suppress(ValueError):
            table = tomllib.loads(data.decode("utf-8-sig"))
            if table.get("student_copy") and name in table.get("sets", ()):
                return Manifest(name, {}, [])
        raise UserError(f"{folder} holds a course, and is no student's folder for {name}.")
    return Manifest(name, {}, [])


def _plan_work(
    plan: Update, folder: Path, path: str, new: bytes, old: Manifest, in_use: bool
) -> None:
    """A file that students edit, under each name that they have given it."""
    starter = read_if_there(folder / STARTER / path)
    starter = starter if starter == new else old.original(path, starter)
    if not starter or not (found := _copies(folder, path, starter, old)):
        return _plan_file(plan, folder, path, new, old, editable=True)
    if in_use and starter != new:
        kept = (f"{EARLIER}/{number}/{path}" for number in count(1))
        plan.writes[next(it for it in kept if not (folder / it).exists())] = starter
    for copy, mine in found.items():
        base = _version_behind(folder, path, starter, mine)
        if base == new or new in forms(mine):
            continue
        if base in forms(mine):
            plan.writes[copy] = new
            plan.news.append(f"Updated {copy}")
        else:
            _plan_merge(plan, folder, copy, base, mine, new)
        if in_use and copy.endswith(".ipynb") and copy in plan.writes:
            again = f"If {copy} is open, choose File, Reload Notebook from Disk."
            plan.warnings.append(_IF_OPEN.format(copy) if starter != new else again)


def _copies(folder: Path, path: str, starter: bytes, manifest: Manifest) -> dict[str, bytes]:
    """The file itself, and any beside it that hold half of the starter's lines or cells.

    A module's copies count only if the module is gone: otherwise they are the student's backups.
    """
    own = read_if_there(folder / path)
    found = {} if own is None else {path: own}
    if found and not path.endswith(".ipynb"):
        return found
    released = _traits(path, starter)
    for file in sorted((folder / path).parent.glob(f"[!.]*{Path(path).suffix}")):
        name = file.relative_to(folder).as_posix()
        if name not in manifest.files and file.is_file():
            data = file.read_bytes()
            pairs = zip(released, _traits(path, data), strict=True)
            if any(2 * len(ours & theirs) >= len(ours) > 2 for ours, theirs in pairs):
                found[name] = data
    return found


def _traits(path: str, data: bytes) -> tuple[set[str], set[str]]:
    """Its lines, and nbgrader's names for its cells."""
    text, names = as_text(data), set()
    if path.endswith(".ipynb"):
        with suppress(BadNotebook):
            cells = read_notebook(data).cells
            text = "\n".join(cell.source for cell in cells)
            names = {str(cell.grade_id) for cell in cells if cell.grade_id}
    return {line.strip() for line in text.splitlines()} - {""}, names


def _version_behind(folder: Path, path: str, starter: bytes, mine: bytes) -> bytes:
    """The starter that `mine` grew from: an earlier one, if it shows no trace of an update."""
    numbers = [int(it.name) for it in folder.glob(f"{EARLIER}/*") if it.name.isdecimal()]
    for number in sorted(numbers, reverse=True):
        earlier = read_if_there(folder / EARLIER / str(number) / path)
        if earlier is None or earlier == starter:
            continue
        if alters(path, starter, mine, earlier):
            break
        if alters(path, earlier, mine, starter):
            starter = earlier
    return starter


def _plan_file(
    plan: Update, folder: Path, path: str, data: bytes, old: Manifest, editable: bool
) -> None:
    mine = read_if_there(folder / path)
    if mine is not None and data in forms(mine):
        return
    if mine is None or old.original(path, mine) is not None or not _is_visible(path):
        plan.writes[path] = data
        if _is_visible(path) and not plan.fresh:
            plan.news.append(f"{'Added' if mine is None else 'Updated'} {path}")
    elif old.original(path, data) is not None:
        return  # Only the student has changed it.
    elif editable or path not in old.files:
        _plan_merge(plan, folder, path, None, mine, data)
    else:
        plan.writes[path], plan.backups[path] = data, mine
        plan.warnings.append(f"Replaced {path}, which you had changed: grading uses staff's copy.")


def _plan_merge(
    plan: Update, folder: Path, path: str, base: bytes | None, mine: bytes, new: bytes
) -> None:
    merged = None if base is None else merge(path, base, mine, new)
    if merged and merged.data != mine:
        plan.writes[path], plan.backups[path] = merged.data, mine
        plan.news.append(f"Updated {path}, and kept your answers")
    if merged and not merged.held_back:
        return
    aside, parts = path + ASIDE, merged.held_back if merged else []
    if base and parts and path.endswith(".ipynb"):
        parts, new = held_back_fixes(parts, base, new)
        aside = f"{path.removesuffix('.ipynb')}-fixes{ASIDE}"
    if (earlier := read_if_there(folder / aside)) not in (None, new):
        plan.backups[aside] = earlier or b""
    plan.writes[aside] = new
    what = f"{', '.join(parts)} in {path}" if parts else path
    plan.warnings.append(
        f"Left {what} as you had it: the new version could not be taken in safely. "
        f"Compare it with {aside}, and copy over what you need."
    )


def _carry_out(plan: Update, folder: Path) -> None:
    if plan.backups:
        backup = next(it for n in count(1) if not (folder / (it := f"{BACKUPS}/{n}")).exists())
        for path, data in plan.backups.items():
            write_atomically(folder / backup / path, data)
        plan.news.append(f"Your files as they were before are in {backup}")
    for path, data in plan.writes.items():
        write_atomically(folder / path, data)
    for path in plan.removals:
        (folder / path).unlink(missing_ok=True)


def _is_visible(path: str) -> bool:
    return not path.startswith(".release/")
