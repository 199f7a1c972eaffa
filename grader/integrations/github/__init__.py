"""GitHub: checks in a student's repository, and the staff workflow that grades a class."""
