"""From what a student handed in to what is graded.

This runs in the trusted process, so it never compiles, parses or runs a student's code.
`selection.Intake` is not offered here, as it is slow to load, and an export only reads files.
"""

from grader.intake.files import Files, from_entries, read_files

__all__ = ["Files", "from_entries", "read_files"]
