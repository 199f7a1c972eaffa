"""Start a worker, confine it, and hold it to its limits."""
