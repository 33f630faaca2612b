"""Times as a file or a record writes them: ISO 8601, and YAML's looser form of it."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo

_TIME = re.compile(
    r"(\d{4})-(\d\d?)-(\d\d?)"
    r"(?:(?:T|\s+)(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d+))?)?"
    r"\s*(?:(Z)|([+-])([01]?\d|2[0-3])(?::?([0-5]\d))?)?)?",
    re.ASCII | re.IGNORECASE,
)


def parse_time(text: object, zone: tzinfo = UTC) -> datetime:
    """Return the time in this zone. One with no offset is read in it, and a date is midnight."""
    if not (match := _TIME.fullmatch(text.strip()) if isinstance(text, str) else None):
        raise ValueError(
            f"{text!r:.80} is not a time. "
            "Write it like 2027-03-01 09:30, or 2027-03-01T09:30:00+03:00."
        )
    *parts, fraction, utc, sign, hours, minutes = match.groups()
    year, month, day, hour, minute, second = (int(part or 0) for part in parts)
    microsecond = int(f"{fraction or '':0<6.6}")
    try:
        written = datetime(year, month, day, hour, minute, second, microsecond)
        if utc or sign:
            offset = timedelta(hours=int(hours or 0), minutes=int(minutes or 0))
            written = written.replace(tzinfo=timezone(-offset if sign == "-" else offset))
        elif parts[3] is None:
            # Where the clocks skip midnight, the day begins when they have changed.
            written = written.replace(tzinfo=zone).astimezone(UTC)
        return in_zone(written, zone)
    except (ValueError, OverflowError) as error:
        raise ValueError(f"{text!r} is not a time: {str(error).rstrip('.')}.") from None


def in_zone(written: datetime, zone: tzinfo) -> datetime:
    """Refuse a time of day with no offset that the zone's clocks skip or repeat."""
    if written.tzinfo is None:
        written = written.replace(tzinfo=zone)
        first, second = (written.replace(fold=fold).utcoffset() or timedelta() for fold in (0, 1))
        if first < second:
            raise ValueError(f"the clocks skip it in {zone}")
        if first > second:
            raise ValueError(f"it comes twice in {zone}, so add its offset, like {written:%z}")
    return written.astimezone(UTC).astimezone(zone)
