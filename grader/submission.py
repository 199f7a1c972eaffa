"""A student's work, reduced to what is graded."""

from dataclasses import dataclass, field

from grader.source.scan import cell_place


@dataclass(frozen=True)
class Submission:
    """One student's work on one set, and what intake has to say about it."""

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
    files: dict[str, bytes] = field(default_factory=dict)
    """The rest of the student's folder, by path. The worker has these and `sources` on disk."""
    places: dict[str, tuple[str, int]] = field(default_factory=dict)
    """For an exercise that is not simply in the set's modules: the source that answers it, and
    the line before which that source stops for its checks. With line 0 it runs whole, at once."""
    attachments: dict[str, bytes] = field(default_factory=dict)
    """The pictures and documents in `written`, by link target: `attachment:DIGEST/NAME`."""

    def where(self, file: str, line: int) -> str:
        """A line of one of the sources, as the student would look for it."""
        origin = self.origins.get(file, file)
        if origin.lower().endswith(".ipynb"):
            cell, line = cell_place(self.sources.get(file, ""), line)
            origin += f", cell {cell}" if cell else ""
        return f"{origin}, line {line}"
