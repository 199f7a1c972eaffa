"""Every submission, result and staff change of a term, and the grades that follow from them.

with Gradebook(course, state) as book:
    for grade in book.grades(problem_set):
        grade.student, grade.attempt, grade.result, grade.answers, grade.final, grade.holds
"""

from grader.gradebook.book import Gradebook
from grader.gradebook.grades import Grade
from grader.gradebook.marks import Answer, Mark, MarkConflict
from grader.gradebook.records import Handin, Student

__all__ = ["Answer", "Grade", "Gradebook", "Handin", "Mark", "MarkConflict", "Student"]
