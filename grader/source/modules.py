"""Moved to `names`."""

from grader.source.names import module_name, packages_of

__all__ = ["module_name", "packages_of"]
