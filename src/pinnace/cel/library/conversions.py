"""The functions named after types."""

import math
import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any

from pinnace.cel import types
from pinnace.cel.errors import EvalError
from pinnace.cel.functions import function, same, scans
from pinnace.cel.types import BOOL, BYTES, DOUBLE, DYN, INT, STRING, UINT, A
from pinnace.cel.values import TypeValue, Uint, checked_int, checked_uint, type_name

_BOOLEANS = dict.fromkeys(["1", "t", "T", "true", "TRUE", "True"], True) | dict.fromkeys(
    ["0", "f", "F", "false", "FALSE", "False"], False
)
_INTEGER = re.compile(r"([+-]?)0*([0-9]{1,20})").fullmatch
_DOUBLE = re.compile(
    r"[+-]?(?:(?:\d++\.?\d*+|\.\d++)(?:e[+-]?\d++)?|inf|infinity)|nan", re.ASCII | re.IGNORECASE
).fullmatch


def from_text(target: types.Type, parse: Callable[[str], Any]) -> Any:
    """Declares the conversion of a string by a parser that raises ValueError."""

    def run(text: str) -> Any:
        try:
            return parse(text)
        except (ValueError, KeyError, EvalError):
            name = types.runtime_name(target)
            raise EvalError(f"type conversion error from 'string' to '{name}'") from None

    return function(target.name, [STRING], target, run, cost=lambda text: 1 + len(text) // 40)


def _parse_integer(text: str, signs: str) -> int:
    parts = _INTEGER(text)
    if not parts or parts[1] not in signs:
        raise ValueError
    return int(parts[1] + parts[2])


def _parse_double(text: str) -> float:
    if not _DOUBLE(text) or (math.isinf(float(text)) and text[-1].isdigit()):
        raise ValueError
    return float(text)


def _double_to_int(number: float) -> int:
    return checked_int(int(number) if abs(number) < 2.0**63 else 2**63)


def _double_to_uint(number: float) -> Uint:
    return checked_uint(int(number) if 0 <= number < 2.0**64 else -1)


def double_text(number: float) -> str:
    """Go's %g."""
    if not math.isfinite(number):
        return "NaN" if math.isnan(number) else "+Inf" if number > 0 else "-Inf"
    shortest = Decimal(repr(number)).normalize()
    if -4 <= shortest.adjusted() < 6:
        return f"{shortest:f}"
    return f"{number:.{len(shortest.as_tuple().digits) - 1}e}"


def bytes_text(data: bytes) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError:
        raise EvalError("invalid UTF-8 in bytes, cannot convert to string") from None


OVERLOADS = [
    *(function(type.name, [type], type, same) for type in types.ORDERED),
    function("dyn", [A], DYN, same),
    function("type", [A], types.type_of_type(A), lambda value: TypeValue(type_name(value))),
    from_text(BOOL, _BOOLEANS.__getitem__),
    from_text(INT, lambda text: checked_int(_parse_integer(text, "+-"))),
    from_text(UINT, lambda text: checked_uint(_parse_integer(text, ""))),
    from_text(DOUBLE, _parse_double),
    function("int", [UINT], INT, lambda number: checked_int(int(number))),
    function("int", [DOUBLE], INT, _double_to_int),
    function("uint", [INT], UINT, checked_uint),
    function("uint", [DOUBLE], UINT, _double_to_uint),
    function("double", [INT], DOUBLE, float),
    function("double", [UINT], DOUBLE, float),
    function("bytes", [STRING], BYTES, str.encode, **scans(size=lambda size: size * 4)),
    function("string", [BYTES], STRING, bytes_text, **scans(size=same)),
    function("string", [BOOL], STRING, lambda truth: "true" if truth else "false"),
    function("string", [INT], STRING, str),
    function("string", [UINT], STRING, str),
    function("string", [DOUBLE], STRING, double_text),
]
