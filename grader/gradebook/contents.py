"""Handed-in files, kept by content, so that what many students share is stored once."""

import hashlib
import json

from grader.gradebook.database import Database
from grader.intake import Files


def store(db: Database, files: Files) -> str:
    """Returns the digest that `load` takes. It covers the notes too, as they reach the result."""
    digests = {path: _digest(content) for path, content in sorted(files.contents.items())}
    manifest = json.dumps([digests, files.notes, files.refusal])
    digest = _digest(manifest.encode())
    if not db.value("SELECT 1 FROM files WHERE digest = ?", digest):
        for path, content in files.contents.items():
            db.insert("blobs", digests[path], content, on_conflict="IGNORE")
        db.insert("files", digest, manifest)
    return digest


def load(db: Database, digest: str) -> Files:
    manifest = db.value("SELECT manifest FROM files WHERE digest = ?", digest)
    digests, notes, refusal = json.loads(manifest)
    contents = {
        path: db.value("SELECT content FROM blobs WHERE digest = ?", blob)
        for path, blob in digests.items()
    }
    return Files(contents, tuple(notes), refusal)


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
