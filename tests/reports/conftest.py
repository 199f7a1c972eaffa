import pytest
import stats_course
from reports.term import FILES, Term


@pytest.fixture(scope="session")
def small_course(tmp_path_factory):
    return stats_course.make_job(tmp_path_factory.mktemp("course"), FILES).course


@pytest.fixture
def term(small_course, tmp_path):
    made = Term(small_course, tmp_path / "state")
    with made.book:
        yield made
