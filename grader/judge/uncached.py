"""Import a course's files from their text, never from cached bytecode.

Python trusts bytecode whose source has the same size and the same second. A check edited that
quickly would be graded as it was, and the result stored as up to date.
"""

import sys
from importlib.machinery import SOURCE_SUFFIXES, FileFinder, SourceFileLoader
from pathlib import Path
from typing import NoReturn

from grader.course import Course


class _Uncached(SourceFileLoader):
    def path_stats(self, path: str) -> NoReturn:
        raise OSError("Without the source's date, no bytecode is read or written.")


def install(course: Course) -> None:
    folders = (course.suites_dir, course.solutions_dir, course.checks_dir)

    def finder(entry: str) -> FileFinder:
        path = Path(entry)
        # In a student's folder, the environment lies below the given files.
        if path == course.exercises_dir or any(map(path.is_relative_to, folders)):
            return FileFinder(entry, (_Uncached, SOURCE_SUFFIXES))
        raise ImportError(entry)

    sys.path_hooks.insert(0, finder)
