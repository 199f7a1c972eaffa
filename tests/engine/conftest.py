from contextlib import closing

import pytest
from stats_course import make_job

from grader.judge.lane import Lane


@pytest.fixture(scope="session")
def job(tmp_path_factory):
    return make_job(tmp_path_factory.mktemp("course"))


@pytest.fixture(scope="session")
def lane(job):
    with closing(Lane(job)) as lane:
        yield lane
