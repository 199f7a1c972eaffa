"""Canvas's and Moodle's file names, fuzzed."""

import io
import zipfile

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from grader.integrations.sources import SourceRequest, open_source

fuzz = settings(
    derandomize=True, max_examples=100, deadline=None, suppress_health_check=list(HealthCheck)
)
PIECES = "_ _ 7 42 / . .. LATE late anon_aB3xY assignsubmission_file text.html .py .csv .zip é 李"
ANY_NAME = st.lists(st.sampled_from([*PIECES.split(), " ", "\n", "\\", "\x1b"]), min_size=1)
# A student chooses this, and may make it look like another's upload.
OWN_NAME = st.lists(
    st.sampled_from(["_", "9", "a", "-", "李", " ", "_LATE_", "_8_assignsubmission_file_"]),
    max_size=6,
).map(lambda parts: f"w{''.join(parts)}.py")
PEOPLE = st.lists(st.tuples(st.text("ab_-é李", min_size=1), OWN_NAME, st.booleans()), min_size=1)


def handins(term, files):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as download:
        for name, content in files.items():
            download.writestr(name, content)
    with term.book() as book:
        request = SourceRequest(book, book.course.sets["hw1"], tell=lambda text: None)
        with open_source(term.file("download.zip", archive.getvalue()), request) as source:
            return list(source.handins)


@fuzz
@given(PEOPLE)
def test_canvas_work_reaches_its_owner_under_its_own_name(term, people):
    files, expected = {}, {}
    # The site is told by what most names look like, and a name can fit both.
    classmates = [("al", "sums.py", False)] * len(people)
    for number, (person, own, late) in enumerate(people + classmates):
        files[f"{person}{'_LATE' * late}_{number}_900_{own}"] = b"%d" % number
        expected[f"{person}_{number}"] = {own: b"%d" % number}, late
    found = {it.student: (it.files.contents, it.flagged_late) for it in handins(term, files)}
    assert found == expected


@fuzz
@given(PEOPLE)
def test_moodle_work_reaches_its_owner_under_its_own_name(term, people):
    files, expected = {}, {}
    for number, (person, own, in_folder) in enumerate(people):
        files[f"{person}_{number}_assignsubmission_file{'_/'[in_folder]}{own}"] = b"%d" % number
        expected[f"{person}_{number}"] = {own: b"%d" % number}
    assert {it.student: it.files.contents for it in handins(term, files)} == expected


@fuzz
@given(ANY_NAME.map("".join), st.sampled_from(["{}_{}_900_", "{}_{}_assignsubmission_file_"]))
def test_one_odd_name_costs_the_others_nothing(term, odd, pattern):
    files = {f"{pattern.format(name, n)}sums.py": b"x" for n, name in enumerate(["al", "bo"])}
    found = {it.student: it.files.contents for it in handins(term, files | {odd: b"odd"})}
    assert found["al_0"] == found["bo_1"] == {"sums.py": b"x"}
