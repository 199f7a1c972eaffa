"""From what a student handed in to what is graded.

This runs in the trusted process, so it never compiles, parses or runs a student's code.
"""

from grader.intake.files import Files, from_contents, from_entries, read_files
from grader.intake.selection import Intake

__all__ = ["Files", "Intake", "from_contents", "from_entries", "read_files"]
