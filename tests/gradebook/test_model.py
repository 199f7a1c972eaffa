"""Random terms, played against a short model that shares no code with the gradebook.

Students hand in to an LMS, which staff download on some days. Staff then collect those downloads
in any order and repeatedly, between rosters, renames, extensions, teams, overrides and regrades.
"""

import math
import os
import random
from typing import NamedTuple

import pytest
from gradebook.term import DAY, DUE, HALF, RIGHT, by_text, table

from grader.judge import pool

PEOPLE = {"Ann": 11, "Bo": 12, "Cy": 13, "Di": 14}
POINTS = {RIGHT: 10, HALF: 4, HALF.replace("2 * x", "x"): 0, RIGHT.replace("2 * x", "x"): 6}
SITES = ["canvas", "moodle", "blackboard", "brightspace"]
TERMS = int(os.environ.get("MODEL_TERMS", 36))


class Upload(NamedTuple):
    hours: int
    """After the deadline. No two of a term's are the same."""
    who: str
    code: str | None
    """None for a hand-in that holds only data."""


class Model:
    """What the manual promises, for the uploads that have been collected."""

    def __init__(self, flags_only, counts):
        self.flags_only, self.counts = flags_only, counts
        self.seen, self.days, self.totals, self.excused, self.team = set(), {}, {}, set(), {}

    def grade(self, who):
        if who in self.excused or who in self.totals:
            return "EX" if who in self.excused else self.totals[who]
        team = [it for it in PEOPLE if self.team.get(it, it) == self.team.get(who, who)]
        extension = max(self.days.get(it, 0) for it in team)
        options, earned = [], 0
        for upload in sorted(it for it in self.seen if it.who in team):
            earned = POINTS[upload.code] if upload.code else earned
            late = max(0, math.ceil(upload.hours / 24 - extension))
            if self.flags_only and not extension:
                late = min(late, 1)
            if not late or self.counts == "last":
                options.clear()
            options.append(round(earned * (1 - late / 10), 2))
        return max(options, default=0)


def download(site, uploads):
    """The files, and Moodle's worksheet. Canvas and Moodle keep only each student's newest."""
    newest = {it.who: it for it in uploads}.values()
    files, rows = {}, ["Identifier,Full name,Email address,Grade,Last modified (submission)"]
    for it in newest if site in ("canvas", "moodle") else uploads:
        who, number, time = it.who, PEOPLE[it.who], DUE + it.hours * DAY / 24
        prefix = {
            "canvas": f"{who.lower()}{'_LATE' * (it.hours > 0)}_{number}_{500 + it.hours}_",
            "moodle": f"{who}_{number}_assignsubmission_file/",
            "blackboard": f"HW_{who.lower()}_attempt_{time:%Y-%m-%d-%H-%M-%S}_",
            "brightspace": f"{number}-9 - {who} - {time:%b %d, %Y %I%M %p}/",
        }[site]
        files[prefix + ("sums.py" if it.code else "data.csv")] = f"{it.code or ''}# {it.hours}\n"
        rows.append(f'Participant {number},{who},{who.lower()}@x,,"{time:%A, %d %B %Y, %H:%M}"')
    return files, "\n".join(rows), set(newest if site in ("canvas", "moodle") else uploads)


class Staff:
    """Each method is one event, done to both the gradebook and the model."""

    def __init__(self, term, seed):
        self.term, self.chance, self.site = term, random.Random(seed), SITES[seed % 4]
        pick, counts = self.chance.choice, self.chance.choice(["best", "last"])
        term.edit("[late]", f'[late]\ncounts = "{counts}"')
        self.model = Model(self.site == "canvas", counts)
        hours = sorted(self.chance.sample(range(-70, 70), 12))
        self.uploads = [Upload(it, pick([*PEOPLE]), pick([*POINTS, None])) for it in hours]
        self.set, self.question, self.names = "hw1", "why", iter(range(99))
        self.roster()

    def someone(self):
        return self.chance.choice([*PEOPLE])

    def roster(self):
        """In a new order, and with ids of one of two kinds."""
        people, id = self.chance.sample([*PEOPLE], 4), self.chance.choice(["s{}", "u{}"])
        rows = (f"{id.format(PEOPLE[it])},{it},{it.lower()}@x" for it in people)
        self.term.roster("\n".join(["id,name,email", *rows]))

    def collect(self):
        files, sheet, seen = download(self.site, self.uploads[: self.chance.choice([3, 6, 9, 12])])
        options = ["--worksheet", self.term.file("w.csv", sheet)] * (self.site == "moodle")
        self.term.collect(files, *options, name=self.set)
        self.model.seen |= seen

    def extend(self):
        who, days = self.someone(), self.chance.randint(1, 2)
        self.term.run("extend", self.set, who, "--days", days)
        self.model.days[who] = days

    def decide(self):
        who, points = self.someone(), self.chance.randint(1, 15)
        if who in self.model.totals:
            self.term.run("override", self.set, who, "--undo")
            del self.model.totals[who]
        elif points > 12:
            self.term.run("excuse", self.set, who)
            self.model.excused.add(who)
        else:
            self.term.run("override", self.set, who, points, "--reason", "Oral exam.")
            self.model.totals[who] = points

    def teams(self):
        self.model.team = {it: self.chance.choice("AB") for it in self.chance.sample([*PEOPLE], 3)}
        rows = (f"{who.lower()}@x,{team}" for who, team in self.model.team.items())
        self.term.run("teams", self.set, self.term.file("t.csv", "\n".join(["email,team", *rows])))

    def regrade(self):
        self.term.edit("CASE =", f"# {next(self.names)}\nCASE =", "grader/suites/shared.py")

    def rename(self):
        new, root = f"name{next(self.names)}x", self.term.root
        if not self.model.seen:
            return
        if self.chance.random() < 0.5:
            self.term.edit(self.set, new)
            for path in (f"grader/suites/{self.set}", f"exercises/{self.set}_written.md"):
                (root / path).rename(root / path.replace(self.set, new))
            old, self.set = self.set, new
        else:
            self.term.edit(self.question, new)
            self.term.edit(self.question, new, f"exercises/{self.set}_written.md")
            old, self.question = f"{self.set}.{self.question}", new
        self.compare()
        self.term.run("rename", old, new)

    def compare(self):
        """Every grade is the model's, or is empty. Returns those whose grade is empty."""
        rows = table(self.term.run("export", "--set", self.set, "--missing-zero").stdout)
        found = {it["name"]: it[self.set] for it in rows}
        assert found.keys() == PEOPLE.keys()
        for who, text in found.items():
            assert (text if text in ("", "EX") else float(text)) in ("", self.model.grade(who)), who
        return [who for who, text in found.items() if not text]


@pytest.mark.parametrize("seed", range(TERMS))
def test_every_exported_grade_is_the_models_or_is_held_back(term, seed, monkeypatch):
    monkeypatch.setattr(pool, "grade_all", by_text)
    staff = Staff(term, seed)
    events = [staff.collect] * 4 + [staff.roster, staff.extend, staff.decide, staff.teams]
    for event in [
        *staff.chance.choices([*events, staff.regrade, staff.rename], k=9),
        staff.collect,
    ]:
        event()
        if staff.model.seen and staff.chance.random() < 0.5:
            term.run("autograde", staff.set)
        staff.compare()
    term.run("autograde", staff.set)
    # Holding back is no way out: only a late flag beside an extension may still wait.
    held = staff.compare()
    assert not held or (staff.site == "canvas" and staff.model.days)
