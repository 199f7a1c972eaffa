"""Times as staff type and read them, in the course's time zone."""

from datetime import UTC, datetime, tzinfo

from grader.course import Course
from grader.errors import UserError


def zone(course: Course) -> tzinfo:
    if course.timezone == "UTC":
        return UTC
    from zoneinfo import ZoneInfo

    return ZoneInfo(course.timezone)


def parse_time(text: str, course: Course) -> datetime:
    """As in course.toml, a date alone means the end of that day."""
    text = text.strip()
    try:
        time = datetime.fromisoformat(f"{text} 23:59:59" if len(text) <= 10 else text)
        if not 1970 < time.year < 9000:
            raise ValueError
    except ValueError:
        raise UserError(
            f"`{text}` is not a time. Write it as 2027-03-01 or 2027-03-01T17:00."
        ) from None
    return time if time.tzinfo else time.replace(tzinfo=zone(course))


def show_time(seconds: float, course: Course) -> str:
    return f"{datetime.fromtimestamp(seconds, zone(course)):%Y-%m-%d %H:%M:%S %Z}"
