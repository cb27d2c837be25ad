"""Timestamps and durations."""

import re
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta, tzinfo
from decimal import Decimal
from functools import lru_cache

from pinnace.cel.errors import EvalError
from pinnace.cel.functions import Overload, function, method
from pinnace.cel.library.conversions import from_text
from pinnace.cel.library.operators import truncated_quotient
from pinnace.cel.string_formats import DAY, parse_rfc3339
from pinnace.cel.types import DURATION, INT, STRING, TIMESTAMP
from pinnace.cel.values import Duration, Timestamp, checked_int
from pinnace.meta.durations import SECOND, UNITS, duration_nanos

_EPOCH = datetime(1970, 1, 1)
_FIRST, _LAST = -62_135_596_800, 253_402_300_799  # the years 1 to 9999
_CYCLE = 146_097 * DAY  # the calendar repeats every 400 years
_OFFSET = re.compile(r"([+-]?)([0-9]{1,2}):([0-9]{1,2})").fullmatch
_ZONE_NAME = re.compile(r"[\w+-]{1,32}(/[\w+-]{1,32}){0,2}", re.ASCII).fullmatch

_PARTS: dict[str, Callable[[datetime], int]] = {
    "getMonth": lambda moment: moment.month - 1,
    "getDayOfYear": lambda moment: moment.timetuple().tm_yday - 1,
    "getDayOfMonth": lambda moment: moment.day - 1,
    "getDate": lambda moment: moment.day,
    "getDayOfWeek": lambda moment: moment.isoweekday() % 7,
    "getHours": lambda moment: moment.hour,
    "getMinutes": lambda moment: moment.minute,
    "getSeconds": lambda moment: moment.second,
    "getMilliseconds": lambda moment: moment.microsecond // 1000,
}
_DURATION_UNITS = {"getHours": "h", "getMinutes": "m", "getSeconds": "s", "getMilliseconds": "ms"}


def _timestamp(nanos: int, offset: int = 0) -> Timestamp:
    if not _FIRST <= nanos // SECOND <= _LAST:
        raise EvalError("timestamp overflow")
    return Timestamp(nanos, offset)


def _parse_timestamp(text: str) -> Timestamp:
    parsed = parse_rfc3339(text)
    return _timestamp(parsed.nanos, parsed.offset)


def _local(nanos: int, offset: int) -> tuple[int, datetime]:
    """The year, and the rest. Python's own years end at 1 and 9999, which an offset can pass."""
    cycles, within = divmod(nanos + offset * SECOND, _CYCLE * SECOND)
    moment = _EPOCH + timedelta(microseconds=within // 1000)
    return moment.year + 400 * cycles, moment


@lru_cache(maxsize=256)
def _zone(name: str) -> tzinfo | None:
    from zoneinfo import ZoneInfo

    try:
        return ZoneInfo(name) if _ZONE_NAME(name) else None
    except (KeyError, ValueError, OSError):
        return None


def _offset_in(zone: str, at: Timestamp) -> int:
    if parts := _OFFSET(zone):
        return (int(parts[2]) * 3600 + int(parts[3]) * 60) * (-1 if parts[1] == "-" else 1)
    if zone in ("", "UTC"):
        return 0
    if not (rules := _zone(zone[:100])):
        raise EvalError(f"unknown time zone {zone}")
    seconds = min(max(at.nanos // SECOND, _FIRST + 2 * DAY), _LAST - 2 * DAY)
    offset = datetime.fromtimestamp(seconds, rules).utcoffset()
    return int(offset.total_seconds()) if offset else 0


def timestamp_text(at: Timestamp) -> str:
    year, moment = _local(at.nanos, at.offset)
    fraction = f".{at.nanos % SECOND:09d}".rstrip("0").rstrip(".")
    hours, minutes = divmod(abs(at.offset) // 60, 60)
    zone = f"{'-' if at.offset < 0 else '+'}{hours:02d}:{minutes:02d}" if at.offset else "Z"
    return f"{year:04d}-{moment:%m-%dT%H:%M:%S}{fraction}{zone}"


def duration_text(span: Duration) -> str:
    return f"{Decimal(repr(span.nanos / SECOND)).normalize():f}s"


def _getters(name: str) -> Iterator[Overload]:
    def of_timestamp(at: Timestamp, zone: str = "") -> int:
        year, moment = _local(at.nanos, _offset_in(zone, at))
        return year if name == "getFullYear" else _PARTS[name](moment)

    yield method(name, [TIMESTAMP], INT, of_timestamp)
    yield method(name, [TIMESTAMP, STRING], INT, of_timestamp, cost=lambda *_: 10)
    if name in _DURATION_UNITS:
        unit = UNITS[_DURATION_UNITS[name]]
        yield method(name, [DURATION], INT, lambda span: truncated_quotient(span.nanos, unit))


def _later(at: Timestamp, nanos: int) -> Timestamp:
    return _timestamp(at.nanos + nanos, at.offset)


def _difference(one: Duration | Timestamp, other: Duration | Timestamp) -> Duration:
    return Duration(checked_int(one.nanos - other.nanos))


OVERLOADS = [
    from_text(TIMESTAMP, _parse_timestamp),
    from_text(DURATION, lambda text: Duration(duration_nanos(text))),
    function("timestamp", [INT], TIMESTAMP, lambda seconds: _timestamp(seconds * SECOND)),
    function("int", [TIMESTAMP], INT, lambda at: at.nanos // SECOND),
    function("int", [DURATION], INT, lambda span: span.nanos),
    function("string", [TIMESTAMP], STRING, timestamp_text),
    function("string", [DURATION], STRING, duration_text),
    function(
        "_+_", [DURATION] * 2, DURATION, lambda a, b: Duration(checked_int(a.nanos + b.nanos))
    ),
    function("_+_", [TIMESTAMP, DURATION], TIMESTAMP, lambda at, span: _later(at, span.nanos)),
    function("_+_", [DURATION, TIMESTAMP], TIMESTAMP, lambda span, at: _later(at, span.nanos)),
    function("_-_", [TIMESTAMP, DURATION], TIMESTAMP, lambda at, span: _later(at, -span.nanos)),
    function("_-_", [TIMESTAMP] * 2, DURATION, _difference),
    function("_-_", [DURATION] * 2, DURATION, _difference),
    *(overload for name in ("getFullYear", *_PARTS) for overload in _getters(name)),
]
