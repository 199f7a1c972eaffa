"""A sandboxed autograder for Python courses."""
