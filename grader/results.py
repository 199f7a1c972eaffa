"""The one versioned record from which every report is rendered."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Literal, NamedTuple, Self

SCHEMA = 1


class Outcome(StrEnum):
    """How an exercise went."""

    PASSED = "passed"
    WRONG = "wrong"
    NOT_IMPLEMENTED = "not_implemented"
    ERROR = "error"
    LIMIT = "limit"
    GRADER_FAULT = "grader_fault"

    @property
    def look(self) -> "Look":
        return _LOOKS[self]

    @property
    def failed(self) -> bool:
        """Whether there is an answer, and a fault in it to explain."""
        return self in (Outcome.WRONG, Outcome.ERROR, Outcome.LIMIT)


class Look(NamedTuple):
    """How every screen and page shows an outcome."""

    words: str
    colour: str
    emoji: str


_LOOKS = {
    Outcome.PASSED: Look("passed", "green", "✅"),
    Outcome.WRONG: Look("wrong", "red", "❌"),
    Outcome.NOT_IMPLEMENTED: Look("to do", "yellow", "⬜"),
    Outcome.ERROR: Look("error", "red", "❌"),
    Outcome.LIMIT: Look("limit", "red", "❌"),
    Outcome.GRADER_FAULT: Look("not graded", "magenta", "⚠️"),
}


def tidy(points: float) -> float:
    """Points to two decimals, and as an int when whole, so that they print as people write them."""
    points = round(points, 2)
    return int(points) if points == int(points) else points


@dataclass(frozen=True)
class CheckResult:
    """One claim of a suite, and whether the answer met it."""

    claim: str
    passed: bool


@dataclass(frozen=True)
class Cause:
    """Why an answer is wrong, as confirmed by running the student's code."""

    kind: Literal["mistake", "input", "part", "edit"]
    lines: tuple[int, ...]
    """At most three lines of the student's file."""
    text: str

    def to_json(self) -> dict[str, Any]:
        return {"kind": self.kind, "lines": list(self.lines), "text": self.text}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        return cls(data["kind"], tuple(data["lines"]), data["text"])


@dataclass(frozen=True)
class ExerciseResult:
    """The points and feedback for one exercise."""

    name: str
    score: float
    max_score: float
    outcome: Outcome
    mistake: str | None = None
    feedback: str = ""
    checks: tuple[CheckResult, ...] = ()
    file: str | None = None
    """With `line`: where the error arose, or else where the answer is defined."""
    line: int | None = None
    output: str = ""
    """What the student's code printed, capped."""
    fingerprint: str | None = None
    """Equal for students whose wrong answers were the same."""
    seconds: float = field(default=0, compare=False)
    """Time used of the limit. It differs from run to run, so it is not stored."""
    cause: Cause | None = None
    bonus: bool = False
    """Its points add to the score, and not to the maximum."""

    def to_json(self) -> dict[str, Any]:
        stored = {key: value for key, value in vars(self).items() if key != "seconds"}
        checks = [dict(vars(check)) for check in self.checks]
        return stored | {"checks": checks, "cause": self.cause and self.cause.to_json()}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        checks = tuple(CheckResult(**check) for check in data["checks"])
        cause = Cause.from_json(data["cause"]) if data.get("cause") else None
        data = data | {"outcome": Outcome(data["outcome"]), "checks": checks, "cause": cause}
        return cls(**data)


@dataclass(frozen=True)
class Result:
    """The autograded result of one submission."""

    assignment: str
    exercises: tuple[ExerciseResult, ...]
    notes: tuple[str, ...] = ()
    """For the student: skipped statements, the file that was graded."""
    attention: tuple[str, ...] = ()
    """Why staff should look at this submission."""
    protections: tuple[str, ...] = ()
    missing_libraries: tuple[str, ...] = ()
    """Modules that the submission imports and the grading machine lacks."""

    @property
    def score(self) -> float:
        return tidy(sum(exercise.score for exercise in self.exercises))

    @property
    def max_score(self) -> float:
        return tidy(sum(it.max_score for it in self.exercises if not it.bonus))

    @property
    def passed(self) -> bool:
        return all(exercise.outcome is Outcome.PASSED for exercise in self.exercises)

    @property
    def faulty(self) -> bool:
        """The grader failed, so `score` is not this student's grade."""
        return any(exercise.outcome is Outcome.GRADER_FAULT for exercise in self.exercises)

    def to_json(self) -> dict[str, Any]:
        return {
            "schema": SCHEMA,
            "assignment": self.assignment,
            "score": self.score,
            "max_score": self.max_score,
            "exercises": [exercise.to_json() for exercise in self.exercises],
            "notes": list(self.notes),
            "attention": list(self.attention),
            "protections": list(self.protections),
            "missing_libraries": list(self.missing_libraries),
        }

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        return cls(
            assignment=data["assignment"],
            exercises=tuple(map(ExerciseResult.from_json, data["exercises"])),
            notes=tuple(data["notes"]),
            attention=tuple(data["attention"]),
            protections=tuple(data["protections"]),
            missing_libraries=tuple(data.get("missing_libraries", ())),
        )
