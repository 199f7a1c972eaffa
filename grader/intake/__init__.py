"""From what a student handed in to what is graded.

This runs in the trusted process, so it never compiles, parses or runs a student's code.
"""

from typing import TYPE_CHECKING

from grader.intake.files import Files, from_entries, read_files

__all__ = ["Files", "Intake", "from_entries", "read_files"]

if TYPE_CHECKING:
    from grader.intake.selection import Intake
else:

    def __getattr__(name: str) -> type:
        """`Intake` loads on first use: a regrade or an export only reads files."""
        if name != "Intake":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from grader.intake.selection import Intake

        return Intake
