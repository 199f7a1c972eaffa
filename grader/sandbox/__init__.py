"""Student code, confined: the worker, and the boundary around it."""
