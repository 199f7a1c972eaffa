"""`.release/`: what a release held, and pristine copies of the files that students edit."""

import hashlib
import json
import re
from collections.abc import Collection
from dataclasses import dataclass

from grader.errors import UserError

FORMAT = 1
MANIFEST = ".release/manifest.json"
STARTER = ".release/starter/"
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
        """`data` as it was released, if it differs at most in the line ends that git changes."""
        if data is None:
            return None
        forms = data, data.replace(b"\r\n", b"\n")
        return next((it for it in forms if _sha256(it) == self.files.get(path)), None)


def _sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def sealed(name: str, files: dict[str, bytes], editable: Collection[str]) -> dict[str, bytes]:
    """`files` with the starter copies and the manifest."""
    files = files | {STARTER + path: files[path] for path in editable}
    if len(files) > MAX_FILES or sum(map(len, files.values())) > MAX_BYTES:
        raise UserError(
            f"A release holds at most {MAX_FILES:,} files and {MAX_BYTES >> 20} MB. "
            "Take the largest data out of `given` in course.toml."
        )
    for path in filter(_LEAVES_FOLDER.search, files):
        raise UserError(f"`{path}` is not a name that works on every system. Rename it.")
    hashes = {path: _sha256(files[path]) for path in sorted(files)}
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
