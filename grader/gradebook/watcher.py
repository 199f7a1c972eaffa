"""Learn whose work, marks or results another process has changed."""

from grader.gradebook.attempts import digests
from grader.gradebook.book import Gradebook

_SENT = "JOIN senders ON sender = senders.name"
# For each table that only grows, the students that its rows after a given id are about.
_WHOSE = {
    "attempts": f"attempts AS new {_SENT}",
    "changes": "changes AS new",
    "marks": f"marks AS new CROSS JOIN attempts ON attempt = attempts.id {_SENT}",
    "results": "",
}


class Watcher:
    """Follows one open gradebook."""

    def __init__(self, book: Gradebook) -> None:
        self._book, self._db = book, book.db
        self._version = None
        self._newest = dict.fromkeys(_WHOSE, 0)
        self._senders: set[tuple[str, str]] = set()
        self._shape: object = None

    def changed(self) -> set[str]:
        """The students whom other processes have touched since the last call; at first, all."""
        version = self._db.value("PRAGMA data_version")
        if version == self._version:
            return set()
        senders = set(self._db.run("SELECT name, student FROM senders"))
        students = {student for _, student in senders ^ self._senders}
        for table in _WHOSE:
            newest = self._db.value(f"SELECT max(id) FROM {table}") or 0
            if newest > self._newest[table]:
                students |= self._since(table)
            self._newest[table] = newest
        shape = [self._db.run(f"SELECT * FROM {table}") for table in ("teams", "names")]
        if shape != self._shape:
            students.update(it.id for it in self._book.students())
        self._version, self._senders, self._shape = version, senders, shape
        for problem_set in self._book.course.sets.values():
            teams = self._book.situation(problem_set).teams.of
            students.update(*(teams[it].members for it in students & teams.keys()))
        return students

    def _since(self, table: str) -> set[str]:
        last = self._newest[table]
        if source := _WHOSE[table]:
            return set(self._db.column(f"SELECT student FROM {source} WHERE new.id > ?", last))
        graded = self._db.column("SELECT files FROM results WHERE id > ?", last)
        parts = {part for files in graded for part in digests(files)}
        rows = self._db.run(f"SELECT files, student FROM attempts {_SENT}")
        return {student for files, student in rows if files in parts}
