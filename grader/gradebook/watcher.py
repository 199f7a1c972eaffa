"""Learn whose work, marks or results another process has changed."""

from grader.gradebook.book import Gradebook

# For each table that only grows, the students that its rows after a given id are about.
_WHOSE = {
    "attempts": "attempts AS new JOIN senders ON sender = senders.name",
    "changes": "changes AS new",
    "marks": "marks AS new CROSS JOIN attempts ON attempt = attempts.id "
    "JOIN senders ON sender = senders.name",
    "results": "attempts CROSS JOIN results AS new USING (files) "
    "JOIN senders ON sender = senders.name",
}


class Watcher:
    """Follows one open gradebook."""

    def __init__(self, book: Gradebook) -> None:
        self._db = book.db
        self._version = None
        self._newest = dict.fromkeys(_WHOSE, 0)
        self._senders: set[tuple[str, str]] = set()

    def changed(self) -> set[str]:
        """The students whom other processes have touched since the last call; at first, all."""
        version = self._db.value("PRAGMA data_version")
        if version == self._version:
            return set()
        senders = set(self._db.run("SELECT name, student FROM senders"))
        students = {student for _, student in senders ^ self._senders}
        for table, source in _WHOSE.items():
            newest = self._db.value(f"SELECT max(id) FROM {table}") or 0
            if newest > self._newest[table]:
                query = f"SELECT student FROM {source} WHERE new.id > ?"
                students.update(row[0] for row in self._db.run(query, self._newest[table]))
            self._newest[table] = newest
        self._version, self._senders = version, senders
        return students
