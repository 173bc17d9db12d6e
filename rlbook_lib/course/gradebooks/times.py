"""Reading the times that course sites put in the names of files, as ISO 8601."""

import re
from datetime import datetime, timezone, tzinfo

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
NUMERIC = re.compile(r"(\d{4})-(\d\d)-(\d\d)(?:[ T-](\d\d)[:-]?(\d\d)(?:[:-](\d\d))?)?")
WORDED = re.compile(
    r"(?P<date>.+?),?\s(?P<year>\d{4}),?\s(?P<hour>\d{1,2})[:_.]?(?P<minute>\d\d)"
    r"(?:\s?(?P<half>[ap])\.?m\.?)?",
    re.I,
)


def iso_time(text: str) -> str:
    """Read 2026-03-01-10-00-00 or Mar 1, 2026 905 PM. Any other form gives ""."""
    text = text.strip()
    try:
        time = _numeric(text) or _worded(text)
    except ValueError:  # such as a thirteenth month
        return ""
    return time.isoformat() if time else ""


def _numeric(text: str) -> datetime | None:
    if not (found := NUMERIC.match(text)):
        return None
    year, month, day, hour, minute, second = (int(part or 0) for part in found.groups())
    zone: tzinfo | None = timezone.utc if text.endswith(("UTC", "Z")) else None
    if offset := re.search(r":\d\d[.\d]* ?([+-]\d\d:?\d\d)$", text):
        zone = datetime.strptime(offset[1], "%z").tzinfo
    return datetime(year, month, day, hour, minute, second, tzinfo=zone)


def _worded(text: str) -> datetime | None:
    """`strptime` is not used, because its names of months depend on the locale."""
    if not (found := WORDED.fullmatch(text)):
        return None
    date = found["date"].lower()
    months = [n for n, name in enumerate(MONTHS, 1) if re.search(rf"\b{name}", date)]
    days = re.findall(r"\d+", date)
    if len(months) != 1 or len(days) != 1:
        return None
    hour = int(found["hour"])
    if found["half"]:
        hour = hour % 12 + 12 * (found["half"].lower() == "p")
    return datetime(int(found["year"]), months[0], int(days[0]), hour, int(found["minute"]))
