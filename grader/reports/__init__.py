"""Web pages: marking, feedback, the class report and similar work. None needs a network."""
