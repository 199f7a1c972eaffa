import pytest
from intake.samples import COURSE, STARTERS, encoded
from support import from_contents, write_files

from grader.course import load_course
from grader.intake.selection import Intake


@pytest.fixture(scope="session")
def geometry(tmp_path_factory):
    root = write_files(tmp_path_factory.mktemp("geometry"), {"course.toml": COURSE})
    write_files(root / "exercises", encoded(STARTERS))
    return load_course(root)


@pytest.fixture(scope="session")
def hand_in(geometry):
    intakes = {name: Intake(geometry, entry) for name, entry in geometry.sets.items()}
    return lambda files, name="hw1": intakes[name].select(from_contents(encoded(files)))
