"""`'%s has %d'.format([name, count])`, and the check of its literal uses."""

import math
import re
from collections.abc import Iterator
from typing import Any

from pinnace.cel import types
from pinnace.cel.errors import EvalError, Issue
from pinnace.cel.functions import method, scans
from pinnace.cel.library.conversions import bytes_text, double_text
from pinnace.cel.library.times import duration_text, timestamp_text
from pinnace.cel.tree import Node
from pinnace.cel.values import Duration, Frame, Timestamp, charge, scan_cost, type_name
from pinnace.meta.text import quote

_CLAUSE = re.compile(r"%(?:%|(?:\.([0-9]*))?(.?))", re.DOTALL)
_INTEGERS = frozenset({"int", "uint"})
_PRINTABLE = frozenset(map(types.runtime_name, (*types.ORDERED, types.NULL))) | {
    "list",
    "map",
    "type",
}
_DOUBLES = frozenset({"double", "string"})
_HEX = (
    _INTEGERS | {"string", "bytes"},
    "only integers, byte buffers, and strings can be formatted as hex",
)
_VERBS = {
    "s": (
        _PRINTABLE,
        "string clause can only be used on strings, bools, bytes, ints, doubles, maps, lists, "
        "types, durations, and timestamps",
    ),
    "d": (_INTEGERS, "decimal clause can only be used on integers"),
    "f": (_DOUBLES, "fixed-point clause can only be used on doubles"),
    "e": (_DOUBLES, "scientific clause can only be used on doubles"),
    "b": (_INTEGERS | {"bool"}, "only integers and bools can be formatted as binary"),
    "o": (_INTEGERS, "octal clause can only be used on integers"),
    "x": _HEX,
    "X": _HEX,
}
_NOT_FINITE = {"NaN": math.nan, "Infinity": math.inf, "-Infinity": -math.inf}
_SUPERSCRIPTS = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹", "+")


def _clauses(template: str, count: int) -> Iterator[tuple[re.Match[str], int | None]]:
    """Each clause, and the index of its argument: None for a doubled percent sign."""
    index = 0
    for clause in _CLAUSE.finditer(template):
        precision, verb = clause.groups()
        if verb is None:
            yield clause, None
            continue
        if index >= count:
            raise EvalError(f"index {index} out of range")
        if clause[0] == "%":
            raise EvalError("unexpected end of string")
        if not verb or precision == "" or len(precision or "") > 3:
            raise EvalError("could not parse formatting clause: error while parsing precision")
        if verb not in _VERBS:
            problem = f'unrecognized formatting clause "{verb}"'
            raise EvalError(f"could not parse formatting clause: {problem}")
        yield clause, index
        index += 1


def _misuse(verb: str, given: str) -> str:
    return f"error during formatting: {_VERBS[verb][1]}, was given {given}"


def check_format(call: Node) -> Iterator[Issue]:
    template, args = call.args[0].value, call.args[1].args
    used = 0
    try:
        for clause, index in _clauses(template, len(args)):
            if index is not None:
                used += 1
                given = types.runtime_name(args[index].type)
                if given != "dyn" and given not in _VERBS[clause[2]][0]:
                    yield args[index].offset, _misuse(clause[2], given)
                    return
    except EvalError as error:
        yield call.offset, str(error)
        return
    if used < len(args):
        counts = f"(expected {used}, got {len(args)})"
        yield call.offset, f"too many arguments supplied to string.format {counts}"


def _format(frame: Frame, template: str, args: list[Any]) -> str:
    charge(frame, scan_cost(len(template)))
    parts, end = [], 0
    for clause, index in _clauses(template, len(args)):
        text = "%" if index is None else _convert(frame, clause[2], clause[1], args[index])
        charge(frame, 1 + len(text) // 10)
        parts += [template[end : clause.start()], text]
        end = clause.end()
    return "".join(parts) + template[end:]


def _convert(frame: Frame, verb: str, precision: str | None, value: Any) -> str:
    given = type_name(value)
    if given not in _VERBS[verb][0] or (
        verb in "ef" and given == "string" and value not in _NOT_FINITE
    ):
        raise EvalError(_misuse(verb, given))
    if verb == "s":
        return _plain(frame, value)
    if verb in "ef":
        return _real(_NOT_FINITE.get(value, value), verb, int(precision or 6))
    if isinstance(value, int):
        return format(int(value), verb)
    digits: str = (value.encode() if isinstance(value, str) else value).hex()
    return digits.upper() if verb == "X" else digits


def _real(number: float, verb: str, precision: int) -> str:
    """As American English prints it. For %e the precision is the width, as in Kubernetes."""
    if not math.isfinite(number):
        text = "NaN" if math.isnan(number) else "∞" if number > 0 else "-∞"
        return text if verb == "f" else text.rjust(precision)
    if verb == "f":
        return f"{number:,.{precision}f}"
    digits, _, exponent = f"{number:e}".partition("e")
    return f"{digits}\u00d710{exponent.translate(_SUPERSCRIPTS)}".rjust(precision)


def _plain(frame: Frame, value: Any) -> str:
    match value:
        case str():
            return value
        case None | bool():
            return "null" if value is None else str(value).lower()
        case int():
            return str(value)
        case float():
            return double_text(value)
        case bytes():
            return bytes_text(value)
        case Timestamp():
            return timestamp_text(value)
        case Duration():
            return duration_text(value)
        case list():
            return f"[{', '.join([_nested(frame, item) for item in value])}]"
        case dict():
            entries = sorted((_nested(frame, k), _nested(frame, v)) for k, v in value.items())
            return "{" + ", ".join(map(":".join, entries)) + "}"
    if type_name(value) != "type":
        raise EvalError(f"error during formatting: no formatting function for {type_name(value)}")
    return str(value.name)


def _nested(frame: Frame, value: Any) -> str:
    text = _plain(frame, value)
    charge(frame, 2 + len(text) // 10)
    if isinstance(value, float):
        return f"{value:.6f}" if math.isfinite(value) else quote(text)
    if isinstance(value, Timestamp | Duration):
        return f"{value.TYPE.name}({quote(text)})"
    if isinstance(value, str | bytes):
        return "b" * isinstance(value, bytes) + quote(text)
    return text


OVERLOADS = [
    method(
        "format",
        [types.STRING, types.list_of(types.DYN)],
        types.STRING,
        _format,
        metered=True,
        estimate=scans()["estimate"],
    )
]
