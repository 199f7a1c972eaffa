"""The staff workflow, and the engine that it installs: the project is on no package index."""

from pathlib import Path

from grader.integrations import template
from grader.release.wheel import engine_wheel
from grader.saving import write_files

WORKFLOW = ".github/workflows/grade.yml"
ENGINE = ".github/engine"


def staff_files(course_root_is_the_engine: bool = False) -> dict[str, bytes]:
    """By path from the course's root. A course that is not the engine's source gets a wheel."""
    files = {WORKFLOW: template("grade.yml").encode()}
    source = "."
    if not course_root_is_the_engine:
        name, wheel = engine_wheel(assets=True)
        files[f"{ENGINE}/{name}"] = wheel
        source = f"./{ENGINE}/{name}"
    return files | {f"{ENGINE}/requirements.txt": f"{source}[staff,plots]\n".encode()}


def write_staff_files(root: Path) -> list[str]:
    """Write them over any older ones, and return their paths."""
    files = staff_files((root / "grader" / "cli" / "main.py").is_file())
    for old in (root / ENGINE).glob("*.whl"):
        old.unlink()
    write_files(root, files)
    return list(files)
