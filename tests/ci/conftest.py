import pytest
from ci.fake_github import FakeGitHub
from stats_course import FILES, make_job

DUE = "2021-03-01T12:00:00"


@pytest.fixture(autouse=True)
def off_the_runner(monkeypatch):
    """These tests may themselves run on Actions, and must not write to its files."""
    for name in ("GITHUB_ACTIONS", "GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with FakeGitHub(tmp_path / "hub") as server:
        for name, value in server.environment().items():
            monkeypatch.setenv(name, value)
        yield server
        server.shutdown()


@pytest.fixture
def course(tmp_path, hub):
    """The statistics course, with a deadline and repositories on the hub."""
    settings = FILES["course.toml"].replace(
        "[sets.one]",
        f'[submit]\nrepository = "{hub.url}/school/{{set}}-{{username}}"\n[sets.one]\ndue = {DUE}',
    )
    return make_job(tmp_path / "course", FILES | {"course.toml": settings}).course
