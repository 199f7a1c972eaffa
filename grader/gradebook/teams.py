"""Who hands in a set together."""

import json
from collections import defaultdict
from collections.abc import Mapping
from enum import IntEnum

from grader.gradebook.database import Database
from grader.gradebook.matching import squashed
from grader.gradebook.records import Team


class Authority(IntEnum):
    """Who says that a student is in a team. A higher word stands, whichever came first."""

    FALLBACK = 0
    """An LMS's group for those whom nobody has placed."""
    DOWNLOAD = 1
    STAFF = 2


class Teams:
    """One set's teams, as the gradebook has them now."""

    def __init__(self, db: Database, set_name: str) -> None:
        self.of: dict[str, Team] = {}
        """By member, and by stand-in."""
        self.stand_ins: set[str] = set()
        """The ids, such as `Team A_5`, that are a team's name and not a person's."""
        self.torn: set[str] = set()
        """The students whom downloads have put in several teams."""
        self.senders: dict[Team, dict[str, str]] = defaultdict(dict)
        """The names under which each team's work comes in, with the id that each has."""
        rows = db.run(
            "SELECT student, team FROM teams AS own WHERE assignment = ?1 AND authority = (SELECT "
            "max(authority) FROM teams WHERE assignment = ?1 AND student = own.student) ORDER BY 1",
            set_name,
        )
        placed = dict(rows)
        self.torn = {student for student, team in rows if team != placed[student]}
        members: dict[str, dict[str, str]] = defaultdict(dict)
        for student, team in placed.items():
            if team and student not in self.torn:
                members[team.casefold()][student] = team
        for found in members.values():
            self.of |= dict.fromkeys(found, Team(min(found.values()), tuple(found)))
        if self.of:
            self._place_senders(db, placed)

    def _place_senders(self, db: Database, placed: Mapping[str, str]) -> None:
        named: dict[str, Team | None] = {}
        for each in set(self.of.values()):
            named[squashed(each.name)] = None if squashed(each.name) in named else each
        rows = db.run(
            "SELECT senders.name, student, clues, enrolled FROM senders JOIN students "
            "ON student = id"
        )
        for sender, student, stored, enrolled in rows:
            is_person, clues = enrolled or student in placed, json.loads(stored)
            # Canvas gives a group's files its name and one member's id. That member may move.
            team = named.get(squashed(clues.get("name", sender))) if "canvas" in clues else None
            if not is_person and (team := named.get(squashed(clues.get("name", sender)))):
                self.stand_ins.add(student)
                self.of[student] = team
            if team := team or self.of.get(student):
                self.senders[team][sender] = student


def place(db: Database, set_name: str, teams: Mapping[str, str], authority: Authority) -> None:
    """Put each student in a team. The team "" means alone. Staff's list replaces their last."""
    with db.transaction():
        if authority is Authority.STAFF:
            db.run("DELETE FROM teams WHERE assignment = ? AND authority = ?", set_name, authority)
        for student, team in teams.items():
            db.run(
                "INSERT INTO teams VALUES (?, ?, ?, ?) ON CONFLICT (assignment, student, team) "
                "DO UPDATE SET authority = max(authority, excluded.authority)",
                set_name,
                student,
                team,
                authority,
            )
