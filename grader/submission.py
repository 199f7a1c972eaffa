"""A student's work, reduced to what is graded."""

import re
from dataclasses import dataclass, field

# A notebook is graded as a module in which this line starts each cell.
CELL_HEADER = "# %% cell {}"
CELL_PATTERN = re.compile(r"^# %% cell (\d{1,6})$", re.MULTILINE)


@dataclass(frozen=True)
class Submission:
    sources: dict[str, str] = field(default_factory=dict)
    """Python text, with `\\n` line ends, by the path it is imported from: the set's modules under
    their proper names, and the student's own helpers (`utils.py`, `tools/__init__.py`)."""
    origins: dict[str, str] = field(default_factory=dict)
    """For each of the set's modules, the handed-in file that it came from."""
    written: dict[str, str] = field(default_factory=dict)
    """Written answers in Markdown, by question. An unanswered question is left out."""
    notes: tuple[str, ...] = ()
    """For the student."""
    attention: tuple[str, ...] = ()
    """For staff."""
    problem: str | None = None
    """Why no code can be graded, and the mend."""

    def where(self, file: str, line: int) -> str:
        """A line of one of the sources, as the student would look for it."""
        origin = self.origins.get(file, file)
        if origin.lower().endswith(".ipynb"):
            above = self.sources.get(file, "").split("\n")[: max(line, 0)]
            for back, text in enumerate(reversed(above)):
                if cell := CELL_PATTERN.match(text):
                    return f"{origin}, cell {cell[1]}, line {back}"
        return f"{origin}, line {line}"
