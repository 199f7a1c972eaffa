"""`.release/`: what a release held, and pristine copies of the files that students edit."""

import hashlib
import json
import re
import zipfile
import zlib
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path

from grader.course.model import STARTER
from grader.errors import UserError

FORMAT = 1
MANIFEST = ".release/manifest.json"
MAX_BYTES = 256 * 2**20
MAX_FILES = 10_000
_LEAVES_FOLDER = re.compile(r"[\\:\0]|(^|/)(\.{0,2}|\.git|\.venv)(/|$)", re.IGNORECASE)


@dataclass(frozen=True)
class Manifest:
    """The hash of each file of a release, and which files students edit."""

    set: str
    files: dict[str, str]
    editable: list[str]

    def original(self, path: str, data: bytes | None) -> bytes | None:
        """`data` as it was released, if it differs at most in its line ends."""
        if data is None:
            return None
        return next((it for it in forms(data) if sha256(it) == self.files.get(path)), None)


def forms(data: bytes) -> tuple[bytes, bytes]:
    """A file as it is, and as it was before git changed its line ends."""
    return data, data.replace(b"\r\n", b"\n")


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def sealed(
    name: str, files: dict[str, bytes], editable: Collection[str], given: Collection[str] = ()
) -> dict[str, bytes]:
    """`files` with the starter copies and the manifest."""
    files = files | {STARTER + path: files[path] for path in (*editable, *given)}
    if len(files) > MAX_FILES or sum(map(len, files.values())) > MAX_BYTES:
        raise UserError(
            f"A release holds at most {MAX_FILES:,} files and {MAX_BYTES >> 20} MB. "
            "Take the largest data out of `given` in course.toml."
        )
    for path in filter(_LEAVES_FOLDER.search, files):
        raise UserError(f"`{path}` is not a name that works on every system. Rename it.")
    hashes = {path: sha256(files[path]) for path in sorted(files)}
    record = {"format": FORMAT, "set": name, "files": hashes, "editable": sorted(editable)}
    return files | {MANIFEST: f"{json.dumps(record, indent=1)}\n".encode()}


def read_manifest(data: bytes, where: object) -> Manifest:
    try:
        record = json.loads(data)
        if record["format"] != FORMAT:
            raise UserError(
                f"{where} was released in format {record['format']!r:.20}, and this `grade` reads "
                f"format {FORMAT}. Run install.py in the newest release, and use its `grade`."
            )
        manifest = Manifest(str(record["set"]), dict(record["files"]), list(record["editable"]))
        copies = {STARTER + path for path in manifest.editable}
        if copies <= manifest.files.keys() and not any(map(_LEAVES_FOLDER.search, manifest.files)):
            return manifest
    except (ValueError, KeyError, TypeError, RecursionError):
        pass
    raise UserError(f"{MANIFEST} in {where} is damaged. Copy it from the release that it came in.")


def installed_manifest(folder: Path) -> Manifest | None:
    data = read_if_there(folder / MANIFEST)
    return None if data is None else read_manifest(data, folder)


def read_if_there(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None


def read_release(source: Path) -> dict[str, bytes]:
    """The release in a folder or a zip, or in the one folder that either holds."""
    if source.is_dir():
        found = [*source.glob(MANIFEST)] or [*source.glob(f"*/{MANIFEST}")]
        root = source / _only_root(source, [it.relative_to(source).as_posix() for it in found])
        return _verified(source, lambda path: read_if_there(root / path))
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
