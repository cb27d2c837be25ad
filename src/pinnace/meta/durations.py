"""Go's durations, such as 1h30m, exact to the nanosecond."""

import re

from pinnace.meta.text import quote

SECOND = 10**9
UNITS = {
    "ns": 1,
    "us": 10**3,
    "\u00b5s": 10**3,
    "\u03bcs": 10**3,
    "ms": 10**6,
    "s": SECOND,
    "m": 60 * SECOND,
    "h": 3600 * SECOND,
}
_TERM = re.compile(r"(?=\.?[0-9])0*+([0-9]{0,19}+)(?![0-9])(?:\.([0-9]*+))?([^0-9.]*+)")


def duration_nanos(text: str) -> int:
    """Raises ValueError."""
    start = at = int(text.startswith(("+", "-")))
    if text[start:] == "0":
        return 0
    nanos = 0
    while term := _TERM.match(text, at):
        whole, fraction, unit = term.groups("")
        if unit not in UNITS:
            problem = f"unknown unit {quote(unit)}" if unit else "missing unit"
            raise ValueError(f"time: {problem} in duration {quote(text)}")
        fraction = fraction[:20]
        nanos += int(whole + fraction or 0) * UNITS[unit] // 10 ** len(fraction)
        at = term.end()
    nanos = -nanos if text.startswith("-") else nanos
    if at == start or at < len(text) or not -(2**63) <= nanos < 2**63:
        raise ValueError(f"time: invalid duration {quote(text)}")
    return nanos
