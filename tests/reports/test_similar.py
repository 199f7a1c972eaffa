import random

import pytest
import stats_course
from hypothesis import given, settings
from hypothesis import strategies as st
from reports.synthetic import Population, disguised
from reports.term import AS_TEXT, MARKUP, Page
from support import ROOT, grade

from grader.course import load_course
from grader.reports.similarity.ranking import Index
from grader.reports.similarity.shapes import Divider

COURSE = load_course(ROOT)
SET = COURSE.sets["ps2"]
STARTER = {name: COURSE.read(COURSE.exercises_dir / name) for name in SET.modules}
READER = Divider(SET.exercises, STARTER)
OWN_WAY = """
total, count = 0.0, 0
for x in xs:
    if x is None or x != x:
        continue
    count += 1
    total += (x - total) / count
assert count > 0 and abs(total) < 1e300
return round(total * 1e12) / 1e12
"""


@pytest.fixture(scope="module")
def population():
    return Population(COURSE, SET)


def read(submissions):
    return [(student, READER.parts(sources)) for student, sources in submissions.items()]


def groups(*classes):
    return [it.students for it in Index(entry for each in classes for entry in each).clusters()]


def shapes(code):
    parts = Divider(["f"], {}).parts({"a.py": code})
    return [sorted(it.shape for block in part for it in block.statements) for part in parts]


def test_names_comments_layout_and_order_do_not_show():
    plain = "def f(a):\n    b = g(a, 0.5)\n    if b: return b.T\ndef g(a, c):\n    return a * c\n"
    changed = '''
def helper(x: int, y: int) -> int:
    """def f(): return 1"""
    return (x * y)  # mine

def f(
    données,
):
    z = helper(
        données, .50,
    )
    if (z):
        return \\
            z.T
'''
    assert shapes(plain) == shapes(changed) and len(shapes(plain)[0]) == 4
    assert shapes(plain) != shapes(plain.replace("a * c", "a * a"))


@settings(derandomize=True, max_examples=200)
@given(st.text("ab1. \n\t\\'\"#()[]:;é\f", max_size=40))
def test_any_text_gives_statements_within_its_lines(body):
    code = f"def f():\n {body}"
    for block in Divider(["f"], {}).parts({"a.py": code})[0]:
        for statement in block.statements:
            assert 0 <= statement.lines.start < statement.lines.stop <= code.count("\n") + 1


@pytest.mark.parametrize("size", [30, 300])
def test_an_honest_class_gives_a_short_list_and_a_disguised_copy_tops_it(population, size):
    honest = population.honest(size)
    others = read(honest)
    assert sum(map(len, groups(others))) <= 6
    for seed, source in enumerate(list(honest)[:4]):
        copy = disguised(honest[source], SET.exercises, seed, padded=2 * seed)
        assert groups(others, read({"copy": copy}))[0] == ["copy", source]


def test_a_copy_of_half_the_exercises_is_found(population):
    rng = random.Random(5)
    source, own = population.answers(rng), population.answers(rng)
    half = own | dict(list(source.items())[: len(SET.exercises) // 2])
    pair = read({"source": population.sources(source), "half": population.sources(half)})
    assert groups(read(population.honest(30)), pair)[0] == ["half", "source"]


@pytest.mark.parametrize("padded", [0, 2])
@pytest.mark.parametrize("others", [0, 30])
def test_a_ring_is_one_group_even_if_it_is_most_of_the_class(population, padded, others):
    source = population.sources(population.answers(random.Random(9)))
    ring = {f"r{n:03}": disguised(source, SET.exercises, n, padded) for n in range(40)}
    clusters = Index(read(ring | population.honest(others))).clusters()
    assert clusters[0].students == sorted(ring) and len(clusters[0].pairs) == len(ring) - 1
    assert sum(len(it.students) for it in clusters[1:]) <= 4


def test_comparisons_grow_with_the_class_and_not_with_its_pairs(population, monkeypatch):
    made, evidence = [], Index._evidence
    monkeypatch.setattr(Index, "_evidence", lambda *args: made.append(1) or evidence(*args))
    honest = read(population.honest(200))
    ring = [(f"r{n}", honest[0][1]) for n in range(2000)]
    assert len(groups(honest, ring)[0]) == 2001
    assert len(made) < 20 * len(honest)


def test_starter_code_and_short_answers_match_nobody():
    short = {"bellman.py": "def policy_rewards(R, policy):\n    return (policy * R).sum(axis=1)\n"}
    assert groups(read({"a": STARTER, "b": STARTER, "c": short, "d": short})) == []


def test_the_command_shows_a_pair_as_text_and_changes_nothing(term, tmp_path):
    witness = tmp_path / "ran"
    copied = stats_course.module(f"open({str(witness)!r}, 'w')", mean=f"{OWN_WAY}# {MARKUP}\n0")
    term.hand_in(MARKUP, code=copied)
    term.hand_in("bo", code=copied.replace("total", "t"))
    for number in range(12):
        term.hand_in(f"s{number}", code=stats_course.module(mean=f"return sum(xs) / {number}"))
    before = term.book.db.value("PRAGMA data_version")
    done = grade(*term.options, "similar", "one")
    assert done.stdout.splitlines()[1].split()[0] == "1" and AS_TEXT in done.stdout
    assert "\x1b" not in done.stdout and "s1 " not in done.stdout
    html = (term.state / "reports/one-similar.html").read_text(encoding="utf-8")
    assert '<mark class="shared">        t += (x - t) / count</mark>' in html
    assert '<span class="common">    return np.asarray(xs) - mean(xs)</span>' in html
    assert not {"script", "img"} & set(Page(html).tags) and f"# {AS_TEXT}" in Page(html).text
    assert term.book.db.value("PRAGMA data_version") == before and not witness.exists()
