"""Moved to `ranking`."""

from grader.reports.similarity.ranking import Ring

__all__ = ["Ring"]
