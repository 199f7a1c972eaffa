"""The engine as a wheel, made from the installed package: staff may have no source tree."""

import base64
import hashlib
from importlib import metadata
from pathlib import Path

import grader
from grader.course.model import read_tree
from grader.saving import zip_bytes

DISTRIBUTION = "bellman-grader"
_SHIPPED_SUFFIXES = (".py", ".ini")
_FIELDS = ("Summary", "Requires-Python", "Requires-Dist", "Provides-Extra")
_WHEEL = "Wheel-Version: 1.0\nGenerator: grade\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def engine_wheel(assets: bool = False) -> tuple[str, bytes]:
    """The wheel's file name and contents. Only staff need `assets`: pages and templates."""
    installed = metadata.distribution(DISTRIBUTION)
    files = _package_files(assets)
    fields = "".join(
        f"{field}: {value}\n"
        for field in _FIELDS
        for value in sorted(installed.metadata.get_all(field, []))
    )
    scripts = installed.entry_points.select(group="console_scripts")
    entry_points = "[console_scripts]\n" + "".join(f"{it.name} = {it.value}\n" for it in scripts)
    # pip leaves a version that it already has alone, so another engine needs another version.
    digest = hashlib.sha256(f"{_record(files)}{fields}{entry_points}".encode()).hexdigest()
    version = f"{installed.version.partition('+')[0]}+h{digest[:12]}"
    stem = f"{DISTRIBUTION.replace('-', '_')}-{version}"
    about = {
        "METADATA": f"Metadata-Version: 2.1\nName: {DISTRIBUTION}\nVersion: {version}\n{fields}",
        "WHEEL": _WHEEL,
        "entry_points.txt": entry_points,
    }
    files |= {f"{stem}.dist-info/{name}": text.encode() for name, text in about.items()}
    record = f"{stem}.dist-info/RECORD"
    files[record] = f"{_record(files)}{record},,\n".encode()
    return f"{stem}-py3-none-any.whl", zip_bytes(files, compress=assets)


def _package_files(assets: bool) -> dict[str, bytes]:
    """Code and its settings. Folders of assets are no packages."""
    root = Path(grader.__file__).parent
    # An editable install has the hidden suites inside the package.
    files = read_tree(root, (it for it in root.iterdir() if it.name != "suites"))
    return {
        f"grader/{path}": data.replace(b"\r\n", b"\n")
        for path, data in files.items()
        if assets
        or (path.endswith(_SHIPPED_SUFFIXES) and (root / path).with_name("__init__.py").is_file())
    }


def _record(files: dict[str, bytes]) -> str:
    lines = []
    for path, data in sorted(files.items()):
        digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
        lines.append(f"{path},sha256={digest},{len(data)}\n")
    return "".join(lines)
