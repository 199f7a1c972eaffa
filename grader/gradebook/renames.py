"""Notice that a set, an exercise or a question has a new name, and carry its work over."""

import re
import time
from collections.abc import Iterator
from dataclasses import replace

from grader.course import Course, ProblemSet
from grader.errors import UserError, did_you_mean
from grader.gradebook.database import Database
from grader.gradebook.grades import Hold
from grader.intake import Files
from grader.intake.names import parse_name
from grader.source.scan import mask, statements
from grader.submission import Submission

SETS = ""
"""In place of a set's name: the names are those of the sets themselves."""
_BY_SET = "attempts results reported changes comments teams names visits upgraded".split()


class Names:
    """The names that the gradebook knows in one set, or among the `SETS`, beside the course's."""

    def __init__(self, db: Database, course: Course, within: str) -> None:
        self._db, self._within = db, within
        rows = db.run("SELECT name, now FROM names WHERE assignment = ? ORDER BY name", within)
        known = [name for name, now in rows if now is None]
        self.current = list(course.sets if within == SETS else course.sets[within].parts)
        self.former = {name: now for name, now in rows if now and name not in self.current}
        """Each old name, with what it is now."""
        self.new = [name for name in self.current if name not in known]
        self.gone = [name for name in known if name not in self.current and self._has_work(name)]
        """What has left the course, with no word from staff on where it went."""

    def _has_work(self, name: str) -> bool:
        within = self._within or name
        return any(
            self._db.value(f"SELECT 1 FROM {table} WHERE assignment = ? LIMIT 1", within)
            for table in ("attempts", "changes")
        )

    def record(self) -> None:
        """While one name has gone and another is new, the pair may be a rename, and must show."""
        for name in () if self.gone else self.new:
            self._db.insert("names", self._within, name, None, on_conflict="REPLACE")

    def holds(self) -> Iterator[Hold]:
        """For each name that has gone."""
        new = self.new[0] if len(self.new) == 1 else "NEW"
        for old in self.gone:
            command = "grade rename " + (f"{self._within}.{old}" if self._within else old)
            yield Hold(
                f"`{old}` has left course.toml and may have a new name",
                f"run `{command} {new}`, or `{command} --removed`",
            )


def rename(db: Database, course: Course, within: str, old: str, new: str) -> None:
    """Say that `old` is now `new`, or with "" that it was removed on purpose."""
    with db.transaction():
        names = Names(db, course, within)
        if old in names.current:
            raise UserError(
                f"course.toml still has `{old}`. Change the name there and in the course's files, "
                "and then run this again."
            )
        if old not in names.gone and not db.value(
            "SELECT 1 FROM names WHERE assignment = ? AND name = ? AND now = ''", within, old
        ):
            advice = did_you_mean(old, names.gone) or " A part is written as SET.NAME."
            raise UserError(f"The gradebook has no work under `{old}`.{advice}")
        if new and new not in names.current:
            raise UserError(f"course.toml has no `{new}`.{did_you_mean(new, names.current)}")
        if within != SETS and new:
            _require_new_heading(course, course.sets[within], old, new)
        elif new:
            _discard_copies(db, old, new)
        carry_over(db, "main", within, old, new)
        Names(db, course, within).record()


def _require_new_heading(course: Course, problem_set: ProblemSet, old: str, new: str) -> None:
    """Or the question's own words would be taken for part of each answer, and undo its mark."""
    path = course.starter_dir(problem_set) / problem_set.written_file
    starter = Files({path.name: path.read_bytes()} if path.is_file() else {})
    if with_new_questions(starter, problem_set, {old: new}) != starter:
        raise UserError(
            f"{path} still has the heading `{old}`. Change it in solutions/, run `grade stubs`, "
            "and then run this again."
        )


def _discard_copies(db: Database, old: str, new: str) -> None:
    """What was collected under both names is not a new attempt."""
    db.run(
        "INSERT INTO changes (student, assignment, kind, item, value, reason, author, time) "
        "SELECT DISTINCT student, ?2, 'discard', copy.id, 1, 'collected twice', 'grade rename', ?3 "
        "FROM attempts AS copy JOIN attempts AS first USING (sender, files, reference) "
        "JOIN senders ON sender = name "
        "WHERE first.assignment = ?1 AND copy.assignment = ?2 AND first.time IS copy.time",
        old,
        new,
        time.time(),
    )


def carry_over(db: Database, schema: str, within: str, old: str, new: str) -> None:
    """Unchecked, in the attached database `schema`."""

    def update(statement: str, *values: str) -> None:
        db.run(f"UPDATE OR REPLACE {schema}.{statement}", new, old, *values)

    if new and within == SETS:
        record = "json_set(record, '$.assignment', ?1)"
        update(f"results SET record = {record} WHERE assignment = ?2")
        for table in _BY_SET:
            update(f"{table} SET assignment = ?1 WHERE assignment = ?2")
    elif new:
        ours = "assignment = ?3"
        attempts = f"attempt IN (SELECT id FROM {schema}.attempts WHERE {ours})"
        update(f"changes SET item = ?1 WHERE item = ?2 AND kind = 'override' AND {ours}", within)
        update(f"marks SET question = ?1 WHERE question = ?2 AND {attempts}", within)
        # What was graded since the course changed did not know the old name.
        db.run(f"UPDATE {schema}.results SET cache_key = '' WHERE assignment = ?", within)
        db.run(f"DELETE FROM {schema}.upgraded WHERE assignment = ?", within)
        update(f"comments SET question = ?1 WHERE question = ?2 AND {ours}", within)
    update("names SET now = ?1 WHERE now = ?2 AND assignment = ?3", within)
    for name, now in [(old, new), *([(new, None)] if new else [])]:
        db.insert(f"{schema}.names", within, name, now, on_conflict="REPLACE")


def with_new_questions(files: Files, problem_set: ProblemSet, former: dict[str, str]) -> Files:
    """Work on an older release still has a question's old name, as a heading or a cell's id."""
    contents = dict(files.contents)
    for old, new in former.items():
        if new in problem_set.written:
            words = "[ _-]?".join(re.split("[_-]", old))
            before = r'((?:#|\*\*)[ *`]*(?:(?:question|q)? ?\d*[.:)] )?|"grade_id": ?")'
            name = re.compile(rf'{before}{words}(?=[ *`]*(?:[(:"\\\r\n]|$))'.encode(), re.I)
            for path, data in contents.items():
                if parse_name(path).kind in ("md", "ipynb"):
                    contents[path] = name.sub(rb"\g<1>" + new.encode(), data)
    return replace(files, contents=contents)


def with_new_exercises(
    work: Submission, problem_set: ProblemSet, former: dict[str, str]
) -> Submission:
    """Work on an older release still defines an exercise under its old name."""
    sources = dict(work.sources)
    for old, new in former.items():
        if new in problem_set.exercises and new.isidentifier():
            for path in sources.keys() & set(problem_set.modules):
                bound = {it.binds for it in statements(mask(sources[path]))}
                if old in bound and new not in bound:
                    sources[path] += f"\n{new} = {old}\n"
    return replace(work, sources=sources)
