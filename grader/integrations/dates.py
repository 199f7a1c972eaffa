"""Read a time as an LMS writes it for people. A form that could mean two days is not read."""

import re
import unicodedata
from collections import defaultdict
from contextlib import suppress
from datetime import datetime, tzinfo
from functools import cache

_CLOCK = (
    r"(?P<before>上午|下午|午前|午後|오전|오후)? ?(?P<hour>\d\d?)[:._h ]?(?P<minute>\d\d)"
    r"(?::(?P<second>\d\d))? ?(?:(?P<after>[ap])\.? ?m\.?)?[^\d]{0,5}"
)
_YEAR_FIRST = re.compile(
    rf"(?P<year>\d{{4}})\D{{1,2}}(?P<month>\d\d?)\D{{1,2}}(?P<day>\d\d?)\D+?{_CLOCK}"
)
_MONTH_BY_NAME = re.compile(rf"\D*(?P<day>\d\d?)\D+(?P<year>\d{{4}})\D+?{_CLOCK}")
_ENGLISH = "january february march april may june july august september october november december"
_LANGUAGES = "de fr es pt it nl ca sv da nb fi pl cs ru uk tr ro el id".split()


def written_time(text: str, zone: tzinfo) -> datetime | None:
    """`Friday, 5 March 2027, 5:00 PM`, `Mar 1, 2027 926 AM`, `2027年3月1日 17:01` and the like."""
    text = " ".join(unicodedata.normalize("NFKC", text[:200]).lower().split())
    if found := _YEAR_FIRST.fullmatch(text):
        month = int(found["month"])
    elif found := _MONTH_BY_NAME.fullmatch(text):
        month = _month(re.findall(r"[^\W\d_]+", text[: found.start("year")]))
    else:
        return None
    hour = int(found["hour"])
    if half := found["before"] or found["after"]:
        hour = hour % 12 + 12 * (half in ("p", "下午", "午後", "오후"))
    with suppress(ValueError):
        year, day, minute, second = (int(found[it] or 0) for it in "year day minute second".split())
        return datetime(year, month, day, hour, minute, second, tzinfo=zone)
    return None


def _month(words: list[str]) -> int:
    """0 if the words name no month, or more than one."""
    english = enumerate(_ENGLISH.split(), 1)
    months = {n for n, name in english for it in words if it in (name, name[:3], name[:4])}
    months = months or {number for word in words for number in _other_months().get(word, ())}
    return months.pop() if len(months) == 1 else 0


@cache
def _other_months() -> dict[str, set[int]]:
    from babel.dates import get_month_names

    months = defaultdict(set)
    for language in _LANGUAGES:
        for width in ("wide", "abbreviated"):
            for number, name in get_month_names(width, locale=language).items():
                months[re.findall(r"[^\W\d_]+", name.lower())[-1]].add(number)
    return months
