"""A course: its `course.toml`, and where its files are."""

from grader.course.load import find_course, load_course
from grader.course.model import Course, Exercise, ProblemSet, Question, RubricItem

__all__ = [
    "Course",
    "Exercise",
    "ProblemSet",
    "Question",
    "RubricItem",
    "find_course",
    "load_course",
]
