"""Where submissions come from. Each kind of source gives a stream of `Handin`s."""

from grader.gradebook.sources.detect import open_source
from grader.gradebook.sources.source import Request, Source

__all__ = ["Request", "Source", "open_source"]
