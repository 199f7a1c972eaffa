"""Diagnosis for the public checks, where no solution or mistaken code may be shipped.

A release carries only hashes of what each known mistake returns on the public inputs.
"""

import hashlib
import json
from collections import deque
from pathlib import Path
from typing import Any

import numpy as np

from grader.judge.answers import Step, digest
from grader.judge.diagnosis import KnownMistakes, Mistake
from grader.judge.verdict import Verdict
from grader.protocol.codec import TAGS, Codec
from grader.protocol.failures import FailureKind

FORMAT = 1


class _AsKeyed(Codec):
    """Spells a request as a key does: with the fewest types, whatever the wire tells apart."""

    def from_handle(self, tag: str, *fields: Any) -> Any:
        return [TAGS["mine"], *fields[:2]] if tag in ("mine", "copy") else [TAGS[tag], *fields]

    def _reduce(self, value: Any) -> Any:
        if isinstance(value, np.generic) and isinstance(value.item(), int | float):
            return value.item()
        if isinstance(value, dict | range | deque):
            return dict(value) if isinstance(value, dict) else list(value)
        return super()._reduce(value)


def _key(check: str, steps: list[Step], answers: str) -> str:
    codec = _AsKeyed()
    requests = b"".join(codec.encode(["do", *codec.decode(it.request)[1:4]]) for it in steps)
    return hashlib.sha256(f"{check}{answers}".encode() + requests).hexdigest()[:16]


def tabulate(known: KnownMistakes, passes: dict[str, list[Verdict]]) -> bytes:
    """The table to ship, from the solution's run through the public checks."""
    table: dict[str, Any] = {}
    for variant in known.variants:
        keys = []
        for verdict in passes.get(variant.exercise, []):
            for index, step in enumerate(verdict.steps):
                steps = [step] if step.standalone else verdict.steps[: index + 1]
                inputs = verdict.check, steps, verdict.handed
                mistaken = known.outputs(variant, *inputs)
                if digest(mistaken) != digest(known.outputs(None, *inputs)):
                    keys.append(_key(verdict.check, steps, digest(mistaken)))
        if keys:
            entry = {"name": variant.name, "advice": variant.advice, "answers": sorted(set(keys))}
            table.setdefault(variant.exercise, []).append(entry)
    return json.dumps({"format": FORMAT, "mistakes": table}, indent=1).encode()


class ShippedMistakes:
    """Recognises known mistakes by the hashes in a release."""

    def __init__(self, path: Path) -> None:
        try:
            stored = json.loads(path.read_bytes())
        except (OSError, ValueError):
            stored = {}  # The checks work without it.
        self._mistakes = stored["mistakes"] if stored.get("format") == FORMAT else {}

    def diagnose(self, exercise: str, failures: list[Verdict], worker: object) -> Mistake | None:
        if all(it.failure is FailureKind.TIME for it in failures):
            return None  # Any slip can make a loop endless.
        keys = {_key(v.check, v.decisive, digest(v.answers)) for v in failures}
        found = {
            entry["name"]: entry["advice"]
            for entry in self._mistakes.get(exercise, [])
            if keys <= set(entry["answers"])
        }
        return Mistake(*found.popitem()) if len(found) == 1 else None
