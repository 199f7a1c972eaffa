"""Moved to `files`."""

from grader.intake.files import (
    MAX_ZIP_INDEX,
    READ_ERRORS,
    Entry,
    Unreadable,
    disk_entry,
    folder_entries,
    path_parts,
    refused,
    zip_entries,
)

__all__ = [
    "MAX_ZIP_INDEX",
    "READ_ERRORS",
    "Entry",
    "Unreadable",
    "disk_entry",
    "folder_entries",
    "path_parts",
    "refused",
    "zip_entries",
]
