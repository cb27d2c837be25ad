"""The time, and times and durations as the API writes them."""

import os
import time
from datetime import datetime
from functools import lru_cache

from pinnace.meta.durations import SECOND, duration_nanos

now = time.time

_MINUTE, _HOUR, _DAY = 60, 3600, 86400
_YEAR = 365 * _DAY
# No client ever sees it, so none can put it into a cell of its own.
_AGE_MARK = os.urandom(16).hex()
_AGE_MARK_BYTES = _AGE_MARK.encode()
# Below this many seconds, an age is shown in this unit and the one after it.
_AGE_UNITS = (
    (2 * _MINUTE, ("s", 1), None),
    (10 * _MINUTE, ("m", _MINUTE), ("s", 1)),
    (3 * _HOUR, ("m", _MINUTE), None),
    (8 * _HOUR, ("h", _HOUR), ("m", _MINUTE)),
    (2 * _DAY, ("h", _HOUR), None),
    (8 * _DAY, ("d", _DAY), ("h", _HOUR)),
    (2 * _YEAR, ("d", _DAY), None),
    (8 * _YEAR, ("y", _YEAR), ("d", _DAY)),
)


def timestamp(moment: float | None = None) -> str:
    """A metav1.Time, such as 2025-01-02T03:04:05Z: of now, unless another moment is given."""
    return _format(int(now() if moment is None else moment))


@lru_cache(maxsize=16)
def _format(second: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(second))


def micro_timestamp(moment: float | None = None) -> str:
    seconds, micros = divmod(round((now() if moment is None else moment) * 1e6), 1_000_000)
    return f"{_format(seconds)[:-1]}.{micros:06d}Z"


def parse_time(text: str) -> float:
    """Of a time that a codec has already checked."""
    return datetime.fromisoformat(text).timestamp()


def parse_duration(text: str) -> float:
    """Seconds, of a Go duration such as 1h30m. Raises ValueError."""
    return duration_nanos(text) / SECOND


def human_duration(elapsed: float) -> str:
    """As kubectl shows an age: 90s, 5m30s, 3h, 2d4h."""
    seconds = int(elapsed)
    if seconds < 0:
        return "<invalid>" if seconds < -1 else "0s"
    for limit, (unit, size), finer in _AGE_UNITS:
        if seconds < limit:
            rest = finer and seconds % size // finer[1]
            return f"{seconds // size}{unit}" + (f"{rest}{finer[0]}" if finer and rest else "")
    return f"{seconds // _YEAR}y"


def age(since: str | None) -> str:
    """For a cell of a Table. It stays a blank until `fill_in_ages`, so that a row can be kept."""
    return f"{_AGE_MARK}{parse_time(since)}{_AGE_MARK}" if since else "<unknown>"


def fill_in_ages(row: bytes) -> bytes:
    parts, second = row.split(_AGE_MARK_BYTES), int(now())
    for place in range(1, len(parts), 2):
        parts[place] = _age_at(second, parts[place])
    return b"".join(parts)


@lru_cache(maxsize=1024)
def _age_at(second: int, since: bytes) -> bytes:
    return human_duration(second - float(since) // 1).encode()
