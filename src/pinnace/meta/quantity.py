"""Quantities such as 100m and 1.5Gi: exact, and written as the real server writes them."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from functools import lru_cache

NANO = 10**9
LONGEST = 1000  # characters, and the largest exponent: arithmetic on more would hold the server
_INT64 = 2**63 - 1
_DECIMAL = {"n": -9, "u": -6, "m": -3, "": 0, "k": 3, "M": 6, "G": 9, "T": 12, "P": 15, "E": 18}
_DECIMAL_SUFFIX = {exponent: suffix for suffix, exponent in _DECIMAL.items()}
_BINARY = ("", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei")
_PARTS = re.compile(r"([+-]?)0*([0-9]*)(?:\.([0-9]*))?([eEinumkKMGTP]*[+-]?[0-9]*)").fullmatch
_EXPONENT = re.compile(r"[eE][+-]?[0-9]+").fullmatch
_MALFORMED = (
    "quantities must match the regular expression '^([+-]?[0-9.]+)([eEinumkKMGTP]*[-+]?[0-9]*)$'"
)


@dataclass(frozen=True, order=True, slots=True)
class Quantity:
    nanos: int = 0
    style: str = field(default="decimal", compare=False)  # or "binary" or "exponent"
    spelling: str = field(default="", compare=False)  # as it was sent, where that is kept

    def __add__(self, other: Quantity) -> Quantity:
        return Quantity(self.nanos + other.nanos, self.style if self.nanos else other.style)

    def __sub__(self, other: Quantity) -> Quantity:
        return Quantity(self.nanos - other.nanos, self.style if self.nanos else other.style)

    def __bool__(self) -> bool:
        return self.nanos != 0

    @property
    def value(self) -> int:
        """In whole units, rounded away from zero."""
        return _divide_up(self.nanos, NANO)

    @property
    def millis(self) -> int:
        return _divide_up(self.nanos, 10**6)

    def rounded_to_millis(self) -> Quantity:
        return Quantity(self.millis * 10**6, self.style) if self.nanos % 10**6 else self

    def __str__(self) -> str:
        if self.spelling or not self.nanos:
            return self.spelling or "0"
        if self.style == "binary" and not self.nanos % NANO and abs(self.nanos) >= 1024 * NANO:
            number, power = self.nanos // NANO, 0
            while not number % 1024 and power < len(_BINARY) - 1:
                number, power = number // 1024, power + 1
            return f"{number}{_BINARY[power]}"
        number, exponent = self.nanos, -9
        while not number % 1000 and (self.style == "exponent" or exponent < 18):
            number, exponent = number // 1000, exponent + 3
        if self.style == "exponent":
            return f"{number}e{exponent}" if exponent else str(number)
        return f"{number}{_DECIMAL_SUFFIX[exponent]}"


def _divide_up(number: int, divisor: int) -> int:
    return -(-number // divisor) if number > 0 else number // divisor


@lru_cache(maxsize=4096)
def parse_quantity(text: str) -> Quantity:
    """Raises ValueError."""
    parts = _PARTS(text) if 0 < len(text) <= LONGEST else None
    if not parts:
        raise ValueError(_MALFORMED)
    sign, whole, fraction, suffix = parts.groups("")
    whole = whole or "0"
    digits = whole + fraction
    number = int(sign + digits)
    if suffix and suffix in _BINARY:
        power = _BINARY.index(suffix)
        nanos = _divide_up(number * 1024**power * NANO, 10 ** len(fraction))
        nanos = max(-_INT64 * NANO, min(nanos, _INT64 * NANO))
        kept = not fraction and len(whole) + 3 * power <= 14 and number % 8
        return Quantity(
            nanos, "decimal" if 0 < abs(nanos) < NANO else "binary", text if kept else ""
        )
    if suffix in _DECIMAL:
        style, exponent = "decimal", _DECIMAL[suffix]
    elif _EXPONENT(suffix) and abs(int(suffix[1:])) <= LONGEST:
        style, exponent = "exponent", int(suffix[1:])
    else:
        raise ValueError("unable to parse quantity's suffix")
    scale = exponent - len(fraction)
    if scale < -9 and not text.removesuffix(suffix).strip("+-."):
        raise ValueError("unable to parse numeric part of quantity")
    nanos = number * 10 ** (scale + 9) if scale >= -9 else _divide_up(number, 10 ** (-9 - scale))
    # Text that looks canonical at a glance is kept as it came, even "+1" and "1.500".
    kept = len(digits) <= 18 and scale >= -9 and not scale % 3 and digits[0] != "0"
    return Quantity(nanos, style, text if kept and not digits.endswith("000") else "")


@lru_cache(maxsize=4096)
def canonical_quantity(text: str) -> str:
    return str(parse_quantity(text))
