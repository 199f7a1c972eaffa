"""Tools for those who write a course."""
