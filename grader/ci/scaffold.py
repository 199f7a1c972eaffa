"""The staff workflow, and the engine that it installs: the project is on no package index."""

import io
import zipfile
from pathlib import Path

import grader
from grader.release.archive import zip_bytes
from grader.release.wheel import _record, engine_wheel

WORKFLOW = ".github/workflows/grade.yml"
ENGINE = ".github/engine"
_PACKAGE = Path(grader.__file__).parent


def template(name: str) -> str:
    return (Path(__file__).with_name("templates") / name).read_text(encoding="utf-8")


def staff_files(course_root_is_the_engine: bool = False) -> dict[str, bytes]:
    """By path from the course's root. A course that is not the engine's source gets a wheel."""
    files = {WORKFLOW: template("grade.yml").encode()}
    source = "."
    if not course_root_is_the_engine:
        name, wheel = _staff_wheel()
        files[f"{ENGINE}/{name}"] = wheel
        source = f"./{ENGINE}/{name}"
    return files | {f"{ENGINE}/requirements.txt": f"{source}[staff,plots]\n".encode()}


def write_staff_files(root: Path) -> list[str]:
    """Write them over any older ones, and return their paths."""
    files = staff_files((root / "grader" / "cli" / "main.py").is_file())
    for old in (root / ENGINE).glob("*.whl"):
        old.unlink()
    for path, data in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(data)
    return list(files)


def _staff_wheel() -> tuple[str, bytes]:
    """The students' wheel, with the templates and web assets that it leaves out."""
    name, wheel = engine_wheel()
    version = name.split("-")[1]

    def renamed(text: str) -> str:
        return text.replace(version, f"{version}.staff")

    with zipfile.ZipFile(io.BytesIO(wheel)) as archive:
        files = {renamed(path): archive.read(path) for path in archive.namelist()}
    for path in _PACKAGE.rglob("*"):
        inside = path.relative_to(_PACKAGE.parent)
        cached = any(part == "__pycache__" or part.endswith("_cache") for part in inside.parts)
        if path.is_file() and not cached and inside.parts[1] != "suites":
            files.setdefault(inside.as_posix(), path.read_bytes())
    about = renamed(name).removesuffix("-py3-none-any.whl") + ".dist-info"
    files[f"{about}/METADATA"] = renamed(files[f"{about}/METADATA"].decode()).encode()
    del files[f"{about}/RECORD"]
    files[f"{about}/RECORD"] = f"{_record(files)}{about}/RECORD,,\n".encode()
    return renamed(name), zip_bytes(files)
