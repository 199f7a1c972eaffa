import shutil

import pytest
import stats_course
from reports.term import FILES, Term
from student.conftest import portable  # noqa: F401

from grader.course import load_course


@pytest.fixture(scope="session")
def small_course(tmp_path_factory):
    return stats_course.make_job(tmp_path_factory.mktemp("course"), FILES).course


@pytest.fixture
def term(small_course, tmp_path):
    made = Term(small_course, tmp_path / "state")
    with made.book:
        yield made


@pytest.fixture
def own_term(small_course, tmp_path):
    """One whose course may be edited."""
    course = load_course(shutil.copytree(small_course.root, tmp_path / "course"))
    made = Term(course, tmp_path / "state")
    with made.book:
        yield made
