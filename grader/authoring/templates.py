"""The texts that `grade init` and `grade add` start from.

They lie in `template/`, which is no package, so the engine that students get leaves it out. Each
name ends in `.in`, and `dot-` stands for a leading dot, so that no tool takes one for its own.
"""

from pathlib import Path
from string import Template

from grader.errors import UserError

_FOLDER = Path(__file__).with_name("template")


def filled(template: str, /, **values: str) -> dict[str, str]:
    """The files of one template by relative path, with `$key` replaced by each value."""
    folder = _FOLDER / template
    if not folder.is_dir():
        raise UserError(
            "This copy of `grade` came with a release, and has no templates. "
            "Install the grader from its own wheel or source, with the `staff` extra."
        )
    return {
        path.relative_to(folder).with_suffix("").as_posix().replace("dot-", "."): Template(
            path.read_text(encoding="utf-8")
        ).substitute(values)
        for path in sorted(folder.rglob("*.in"))
    }
