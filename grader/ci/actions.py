"""What a step says to GitHub Actions. Anywhere else, these functions do nothing."""

import os
import secrets
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, redirect_stderr

from grader.results import Outcome, Result
from grader.text import printable, shorten

_ANNOTATIONS_SHOWN = 10
_MESSAGE_LENGTH = 4000
_IN_MESSAGE = str.maketrans({"%": "%25", "\n": "%0A"})
_IN_PROPERTY = _IN_MESSAGE | str.maketrans({":": "%3A", ",": "%2C"})


def _on_a_runner() -> bool:
    return os.environ.get("GITHUB_ACTIONS") == "true"


@contextmanager
def commands_suspended() -> Iterator[None]:
    """Inside, the runner obeys nothing that is printed, in either syntax of command."""
    if not _on_a_runner():
        yield
        return
    token = secrets.token_hex(16)
    print(f"::stop-commands::{token}", flush=True)
    try:
        # The runner reads the two streams apart, so a line of one could overtake the other.
        with redirect_stderr(sys.stdout):
            yield
    finally:
        print(f"::{token}::", flush=True)


def annotate(level: str, message: str, **properties: object) -> None:
    if _on_a_runner():
        listed = ",".join(
            f"{key}={printable(str(value)).translate(_IN_PROPERTY)}"
            for key, value in properties.items()
            if value
        )
        text = shorten(printable(message), _MESSAGE_LENGTH).translate(_IN_MESSAGE)
        print(f"::{f'{level} {listed}'.rstrip()}::{text}", flush=True)


def annotate_lines(result: Result) -> None:
    """Put the feedback on the student's lines. What is not begun needs no mark."""
    failures = (Outcome.WRONG, Outcome.ERROR, Outcome.LIMIT)
    for it in [it for it in result.exercises if it.outcome in failures][:_ANNOTATIONS_SHOWN]:
        title = f"{it.name}: {it.score}/{it.max_score}"
        annotate("error", it.feedback, file=it.file, line=it.line, title=title)


def add_summary(markdown: str) -> None:
    _append("GITHUB_STEP_SUMMARY", markdown)


def set_outputs(outputs: Mapping[str, str]) -> None:
    """Each value must be one line."""
    _append("GITHUB_OUTPUT", "".join(f"{name}={value}\n" for name, value in outputs.items()))


def _append(variable: str, text: str) -> None:
    if path := os.environ.get(variable):
        with open(path, "a", encoding="utf-8") as file:
            file.write(text)
