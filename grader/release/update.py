"""Write a release into a folder that may already hold a student's work, and lose none of it."""

import tomllib
import zipfile
import zlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

from grader.errors import UserError
from grader.release.manifest import MANIFEST, MAX_BYTES, STARTER, Manifest, read_manifest
from grader.release.merge import merge
from grader.saving import write_atomically

BACKUPS = ".release/backup"
# Intake reads no file with this ending, so a fresh stub is never graded in place of the work.
ASIDE = ".new"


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


def update(folder: Path, files: Mapping[str, bytes]) -> Update:
    """Bring `folder` up to the release `files`. After an interruption it can be run again."""
    new = read_manifest(files[MANIFEST], "the new release")
    old = _installed(folder, new.set)
    plan = Update(fresh=not old.files)
    # The starter copies and the manifest come last: until then, the old release is the base.
    for path in sorted(new.files, key=lambda it: it.startswith(STARTER)):
        _plan_file(plan, folder, path, files[path], old, path in new.editable)
    for path in sorted(old.files.keys() - new.files.keys()):
        if old.original(path, _read(folder / path)) is not None:
            plan.removals.append(path)
            plan.news += [f"Removed {path}"] * _is_visible(path)
    if _read(folder / MANIFEST) != files[MANIFEST]:
        plan.writes[MANIFEST] = files[MANIFEST]
    if not plan.fresh and "requirements.txt" in plan.writes:
        plan.warnings.append("`grade` or its libraries changed. Run `python install.py` again.")
    _carry_out(plan, folder)
    return plan


def update_from(source: Path, folder: Path) -> Update:
    if source.resolve() == folder.resolve():
        raise UserError(
            f"{source} is the folder being updated. Run this in the folder that holds your work, "
            "and name the new folder or zip."
        )
    return update(folder, read_release(source))


def _installed(folder: Path, name: str) -> Manifest:
    if (data := _read(folder / MANIFEST)) is not None:
        manifest = read_manifest(data, folder)
        if manifest.set != name:
            raise UserError(
                f"{folder} holds {manifest.set}, and the release is {name}. "
                "Each problem set needs a folder of its own."
            )
        return manifest
    if (data := _read(folder / "course.toml")) is not None:
        with suppress(ValueError):
            table = tomllib.loads(data.decode("utf-8-sig"))
            if table.get("student_copy") and name in table.get("sets", ()):
                return Manifest(name, {}, [])
        raise UserError(f"{folder} holds a course, and is no student's folder for {name}.")
    return Manifest(name, {}, [])


def _plan_file(
    plan: Update, folder: Path, path: str, data: bytes, old: Manifest, editable: bool
) -> None:
    mine = _read(folder / path)
    if mine is not None and data in (mine, mine.replace(b"\r\n", b"\n")):
        return
    if mine is None or old.original(path, mine) is not None or not _is_visible(path):
        plan.writes[path] = data
        if _is_visible(path) and not plan.fresh:
            plan.news.append(f"{'Added' if mine is None else 'Updated'} {path}")
    elif old.original(path, data) is not None:
        return  # Only the student has changed it.
    elif editable or path not in old.files:
        starter = _read(folder / STARTER / path)
        base = starter if starter == data else old.original(path, starter)
        _plan_merge(plan, folder, path, base, mine, data)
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
        if path.endswith(".ipynb"):
            plan.warnings.append(f"If {path} is open, close it without saving and open it again.")
    if merged and not merged.held_back:
        return
    aside = path + ASIDE
    if (earlier := _read(folder / aside)) not in (None, new):
        plan.backups[aside] = earlier or b""
    plan.writes[aside] = new
    what = f"{', '.join(merged.held_back)} in {path}" if merged else path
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


def _read(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None


def read_release(source: Path) -> dict[str, bytes]:
    """The release in a folder or a zip, or in the one folder that either holds."""
    if source.is_dir():
        found = [*source.glob(MANIFEST)] or [*source.glob(f"*/{MANIFEST}")]
        root = source / _only_root(source, [it.relative_to(source).as_posix() for it in found])
        return _verified(source, lambda path: _read(root / path))
    try:
        with zipfile.ZipFile(source) as archive:
            if sum(entry.file_size for entry in archive.filelist) > 2 * MAX_BYTES:
                raise UserError(f"{source} is too large for a release. Download it again.")
            names = set(archive.namelist())
            top = _only_root(source, [name for name in names if name.endswith(MANIFEST)])
            return _verified(
                source, lambda it: archive.read(top + it) if top + it in names else None
            )
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError):
        raise UserError(
            f"{source} is not a whole zip. Download it again, and name the zip or its folder."
        ) from None


def _only_root(source: Path, manifests: list[str]) -> str:
    if len(manifests) != 1:
        fault = "several releases" if manifests else f"no release, as it has no {MANIFEST}"
        raise UserError(f"{source} holds {fault}. Name the folder or zip that staff gave you.")
    return manifests[0].removesuffix(MANIFEST)


def _verified(source: Path, read: Callable[[str], bytes | None]) -> dict[str, bytes]:
    files = {MANIFEST: read(MANIFEST) or b""}
    manifest = read_manifest(files[MANIFEST], source)
    for path in manifest.files:
        # Either copy will do: the new folder may have been worked in, and nbgrader drops one.
        own = path.removeprefix(STARTER)
        copies = (manifest.original(path, read(it)) for it in (own, STARTER + own))
        data = next((it for it in copies if it is not None), None)
        if data is None:
            raise UserError(
                f"{path} in {source} is missing or changed. Download the release again."
            )
        files[path] = data
    return files
