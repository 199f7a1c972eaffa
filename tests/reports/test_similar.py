import random

import pytest
import stats_course
from hypothesis import given, settings
from hypothesis import strategies as st
from reports.term import AS_TEXT, MARKUP, OWN_WAY, Page
from support import ROOT, grade

from benchmarks.copies import Population, disguised
from grader.course import load_course
from grader.reports.similarity.page import Comparison
from grader.reports.similarity.ranking import Index
from grader.reports.similarity.shapes import Divider

COURSE = load_course(ROOT)
SET = COURSE.sets["ps2"]
STARTER = {name: COURSE.read(COURSE.exercises_dir / name) for name in SET.modules}
READER = Divider(SET.exercises, STARTER)


@pytest.fixture(scope="module")
def population():
    return Population(COURSE, SET)


def read(submissions):
    return [(student, READER.parts(sources)) for student, sources in submissions.items()]


def groups(*classes):
    return [it.students for it in Index(entry for each in classes for entry in each).rings()]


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


@pytest.mark.parametrize("size", [30, 200])
def test_an_honest_class_gives_a_short_list_and_a_disguised_copy_tops_it(population, size):
    honest = population.honest(size)
    others = read(honest)
    assert sum(map(len, groups(others))) <= 6
    for seed, source in enumerate(list(honest)[:3]):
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
    clusters = Index(read(ring | population.honest(others))).rings()
    assert clusters[0].students == sorted(ring)
    assert sum(len(it.students) for it in clusters[1:]) <= 4


OWN_PAIR = {
    "policy_rewards": """
def policy_rewards(R, policy):
    out = [0.0] * len(R)
    for s, row in enumerate(R):
        for a in range(len(row) - 1, -1, -1):
            out[s] = out[s] + float(row[a]) * float(policy[s][a])
    return np.array(out, dtype=float).reshape(len(R))
""",
    "solve_bellman": """
def solve_bellman(P, r, gamma):
    M = np.hstack([np.identity(len(r)) - gamma * P, np.reshape(r, (-1, 1))])
    for i in range(len(r)):
        M[i] = M[i] / M[i, i]
        M -= np.outer(M[:, i] * (np.arange(len(r)) != i), M[i])
    return M[:, -1].copy()
""",
}


@pytest.mark.parametrize("size", [2, 3, 4, 12])
def test_a_ring_of_any_size_that_copied_two_exercises_is_one_group(population, size):
    rng = random.Random(size)
    ring = {f"r{n:02}": population.sources(population.answers(rng) | OWN_PAIR) for n in range(size)}
    assert groups(read(population.honest(30)), read(ring))[0] == sorted(ring)


def test_a_student_who_shares_a_little_with_a_copy_is_not_in_its_row(population):
    rng = random.Random(1)
    source = population.sources(population.answers(rng) | OWN_PAIR)
    three = {"source": source, "copy": disguised(source, SET.exercises)}
    three["third"] = population.sources(population.answers(rng) | OWN_PAIR)
    first, *others = Index(read(population.honest(30) | three)).rings()
    assert (first.students, first.share, first.strength) == (["copy", "source"], 1, "strong")
    (wider,) = [it for it in others if "third" in it.students]
    assert wider.students == ["copy", "source", "third"] and wider.share < 0.7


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


def test_teammates_are_not_paired(term, tmp_path):
    term.enrol(**dict.fromkeys(("ada", "bo", *(f"s{n}" for n in range(12))), ""))
    for student in ("ada", "bo"):
        term.hand_in(student, code=stats_course.module(mean=OWN_WAY))
    for number in range(12):
        term.hand_in(f"s{number}", code=stats_course.module(mean=f"return sum(xs) / {number}"))
    assert Comparison(term.book, term.set).rings[0].students == ["ada", "bo"]
    term.team_up(tmp_path, "ada", "bo")
    assert not any("bo" in it.students for it in Comparison(term.book, term.set).rings)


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
