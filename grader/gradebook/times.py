"""Times as staff and outside services write them, and as they are shown, in the course's zone."""

import re
import unicodedata
from collections import defaultdict
from contextlib import suppress
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import cache

from grader.course import Course
from grader.errors import UserError

# Hours from UTC. `CST`, `IST` and `BST` each name several zones.
_OFFSETS = {"UTC": 0, "GMT": 0, "Z": 0, "CET": 1, "CEST": 2, "EDT": -4, "EST": -5, "CDT": -5}
_OFFSETS |= {"MDT": -6, "MST": -7, "PDT": -7, "PST": -8}
_CLOCK = (
    r"(?P<before>上午|下午|午前|午後|오전|오후)? ?(?P<hour>\d\d?)[:._h ]?(?P<minute>\d\d)"
    r"(?::(?P<second>\d\d))? ?(?:(?P<after>[ap])\.? ?m\.?)?[^\d]{0,5}"
)
_YEAR_FIRST = rf"(?P<year>\d{{4}})\D{{1,2}}(?P<month>\d\d?)\D{{1,2}}(?P<day>\d\d?)\D+?{_CLOCK}"
_MONTH_BY_NAME = rf"\D*(?P<day>\d\d?)\D+(?P<year>\d{{4}})\D+?{_CLOCK}"
_ENGLISH = "january february march april may june july august september october november december"
_LANGUAGES = "de fr es pt it nl ca sv da nb fi pl cs ru uk tr ro el id".split()


def zone(course: Course) -> tzinfo:
    return _zone_named(course.timezone)


def _zone_named(name: str) -> tzinfo:
    if name == "UTC":
        return UTC
    from zoneinfo import ZoneInfo

    return ZoneInfo(name)


def in_zone(time: datetime, name: str, course: Course) -> datetime | None:
    """A clock's reading in the zone that a service names. None if that could be several zones."""
    if (local := time.replace(tzinfo=zone(course))).tzname() == name:
        return local
    if name in _OFFSETS:
        return time.replace(tzinfo=timezone(timedelta(hours=_OFFSETS[name])))
    with suppress(ValueError, KeyError, OSError):
        return time.replace(tzinfo=_zone_named(name)) if "/" in name else None
    return None


def show_time(seconds: float, course: Course) -> str:
    return f"{datetime.fromtimestamp(seconds, zone(course)):%Y-%m-%d %H:%M:%S %Z}"


def iso_time(text: str) -> datetime | None:
    with suppress(ValueError):
        if 1970 < (time := datetime.fromisoformat(text)).year < 9000:
            return time
    return None


def typed_time(text: str, course: Course) -> datetime:
    """As staff type it. As in course.toml, a date alone means the end of that day."""
    text = text.strip()
    if time := iso_time(f"{text} 23:59:59" if len(text) <= 10 else text):
        return time if time.tzinfo else time.replace(tzinfo=zone(course))
    raise UserError(f"`{text}` is not a time. Write it as 2027-03-01 or 2027-03-01T17:00.")


def written_time(text: str, zone: tzinfo) -> datetime | None:
    """As an LMS writes it for people. A form that could mean two days is not read.

    `Friday, 5 March 2027, 5:00 PM`, `Mar 1, 2027 926 AM`, `2027年3月1日 17:01` and the like.
    """
    text = " ".join(unicodedata.normalize("NFKC", text[:200]).lower().split())
    if found := re.fullmatch(_YEAR_FIRST, text):
        month = int(found["month"])
    elif found := re.fullmatch(_MONTH_BY_NAME, text):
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
