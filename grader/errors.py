"""The one error that users are meant to see."""

from collections.abc import Iterable


class UserError(Exception):
    """Bad input or a missing prerequisite. The message names the cause and the mend."""


def did_you_mean(word: str, known: Iterable[str], lead: str = "Did you mean") -> str:
    """A sentence naming the closest of `known`, led by a space; empty if none is close."""
    from difflib import get_close_matches

    close = get_close_matches(word, list(known), n=1)
    return f" {lead} `{close[0]}`?" if close else ""
