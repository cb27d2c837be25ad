"""Reads the OpenAPI string formats that stand for other types. Each parser raises ValueError."""

import binascii
import re
from datetime import date

from pinnace.cel.values import Duration, Timestamp
from pinnace.meta.durations import SECOND, UNITS, duration_nanos

DAY = 86_400
EPOCH_DAY = date(1970, 1, 1).toordinal()

_DATE = re.compile(r"(\d{4})-(\d\d)-(\d\d)", re.ASCII).fullmatch
_TIME = re.compile(
    r"T([01]?\d|2[0-3]):([0-5]\d):([0-5]\d)(?:[.,](\d+))?(?:Z|([+-])([01]\d|2[0-4]):([0-5]\d))",
    re.ASCII,
).fullmatch
_UUID = re.compile("-?".join(f"[0-9a-fA-F]{{{n}}}" for n in (8, 4, 4, 4, 12))).fullmatch
_SPELT_TERMS = re.compile(r"(?<![0-9])([0-9]{1,19}+)\s*+([A-Za-z\u00b5]++)").findall
# Any word that starts with the last spelling counts too: "3 hours", "2 weeks".
_SPELT_UNITS = (
    (("ns", "nano"), 1),
    (("us", "\u00b5s", "micro"), UNITS["us"]),
    (("ms", "milli"), UNITS["ms"]),
    (("s", "sec"), SECOND),
    (("m", "min"), UNITS["m"]),
    (("h", "hr", "hour"), UNITS["h"]),
    (("d", "day"), DAY * SECOND),
    (("w", "wk", "week"), 7 * DAY * SECOND),
)


def is_uuid(text: str) -> bool:
    return bool(_UUID(text))


def parse_date(text: str) -> Timestamp:
    if not (parts := _DATE(text)):
        raise ValueError("not a date")
    return Timestamp((date(*map(int, parts.groups())).toordinal() - EPOCH_DAY) * DAY * SECOND)


def parse_rfc3339(text: str) -> Timestamp:
    if not (parts := _TIME(text, 10)):
        raise ValueError("not a date and time")
    hour, minute, second, fraction, sign, zone_hours, zone_minutes = parts.groups("0")
    offset = (int(zone_hours) * 3600 + int(zone_minutes) * 60) * (-1 if sign == "-" else 1)
    seconds = int(hour) * 3600 + int(minute) * 60 + int(second) - offset
    nanos = seconds * SECOND + int(fraction[:9].ljust(9, "0"))
    return Timestamp(parse_date(text[:10]).nanos + nanos, offset)


def parse_date_time(text: str) -> Timestamp:
    return parse_rfc3339(text.upper())


def parse_duration(text: str) -> Duration:
    """Go's form, or words as in "3 days 4 hours"."""
    try:
        return Duration(duration_nanos(text))
    except ValueError:
        terms = [
            int(count) * nanos
            for count, word in _SPELT_TERMS(text.lower())
            for spellings, nanos in _SPELT_UNITS
            if word in spellings or word.startswith(spellings[-1])
        ]
        if not terms:
            raise ValueError(f"unable to parse {text} as duration") from None
        return Duration(sum(terms))


def parse_bytes(text: str) -> bytes:
    return binascii.a2b_base64(text, strict_mode=True)
