"""Searching, cutting and joining strings."""

from typing import Any

from pinnace.cel.errors import EvalError
from pinnace.cel.functions import UNBOUNDED, Operand, function, method, same, scans
from pinnace.cel.types import BOOL, INT, STRING, list_of
from pinnace.cel.values import scan_cost, type_name

_STRINGS = list_of(STRING)
_SPACES = (
    "\t\n\v\f\r \x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000"
    "\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
)
_QUOTED = str.maketrans(
    {char: f"\\{name}" for char, name in zip('\a\b\f\n\r\t\v\\"', 'abfnrtv\\"', strict=True)}
)


def _position(text: str, index: int) -> int:
    if not 0 <= index <= len(text):
        raise EvalError(f"index out of range: {index}")
    return index


def _index_of(text: str, part: str, start: int = 0) -> int:
    return text.find(part, _position(text, min(start, len(text)))) if part else start


def _last_index_of(text: str, part: str, start: int | None = None) -> int:
    if start is None:
        return text.rfind(part)
    if not part:
        return start
    return -1 if start >= len(text) else text.rfind(part, 0, _position(text, start) + len(part))


def _backward_search_cost(text: str, part: str, *_: int) -> int:
    return scan_cost(len(text)) * (1 + len(part) // 500)  # Python's is quadratic at worst


def _substring(text: str, start: int, end: int | None = None) -> str:
    if end is not None and start > end:
        raise EvalError(f"invalid substring range. start: {start}, end: {end}")
    return text[_position(text, start) : None if end is None else _position(text, end)]


def _split(text: str, separator: str, limit: int = -1) -> list[str]:
    if not limit:
        return []
    if separator:
        return text.split(separator, max(limit - 1, -1))
    return [*text[: limit - 1], text[limit - 1 :]] if 0 < limit < len(text) else list(text)


def _split_estimate(text: Operand, _: Operand, limit: Operand | None = None) -> tuple[int, int]:
    most = limit.literal if limit and type(limit.literal) is int else text.size
    return scan_cost(2 * text.size), most if most >= 0 else UNBOUNDED


def _replace_cost(text: str, old: str, new: str, limit: int = -1) -> int:
    """It counts the result too, which can be the square of the arguments."""
    count = text.count(old) if limit < 0 else min(limit, text.count(old))
    return scan_cost(2 * len(text) + count * max(len(new) - len(old), 0))


def _replace_estimate(text: Operand, old: Operand, new: Operand, *_: Operand) -> tuple[int, int]:
    shortest = len(old.literal) if isinstance(old.literal, str) else 0
    if not shortest:
        size = (text.size + 1) * new.size + text.size
    else:
        size = text.size if new.size <= shortest else -(-text.size // shortest) * new.size
    return scan_cost(2 * text.size), size


def _join_cost(items: list[Any], separator: str = "") -> int:
    for item in items:
        if type(item) is not str:
            raise EvalError(f"join: invalid input: {type_name(item)}")
    return scan_cost(2 * sum(map(len, items)) + 2 * len(items) * (len(separator) or 1))


def _join_estimate(items: Operand, separator: Operand | None = None) -> tuple[int, int]:
    size = items.size * items.item_size if items.type.params else 0
    size = min(size + (separator.size * max(items.size - 1, 0) if separator else 0), UNBOUNDED)
    return scan_cost(size), size


_AFFIX: dict[str, Any] = {
    "cost": lambda _, affix: scan_cost(len(affix)) or 1,
    "estimate": lambda _, affix: (scan_cost(affix.size), None),
}
_CONTAINS: dict[str, Any] = {
    "cost": lambda text, part: scan_cost(len(text)) * scan_cost(len(part)) or 1,
    "estimate": lambda text, part: (scan_cost(text.size) * scan_cost(part.size), None),
}
_RESHAPE = scans(size=same)
_BACKWARD = scans() | {"cost": _backward_search_cost}
_SPLIT = scans(2) | {"estimate": _split_estimate}
_REPLACE = {"cost": _replace_cost, "estimate": _replace_estimate}
_JOIN = {"cost": _join_cost, "estimate": _join_estimate}

OVERLOADS = [
    method("contains", [STRING, STRING], BOOL, str.__contains__, **_CONTAINS),
    method("startsWith", [STRING, STRING], BOOL, str.startswith, **_AFFIX),
    method("endsWith", [STRING, STRING], BOOL, str.endswith, **_AFFIX),
    method("charAt", [STRING, INT], STRING, lambda text, at: text[_position(text, at) : at + 1]),
    method("lowerAscii", [STRING], STRING, lambda text: text.encode().lower().decode(), **_RESHAPE),
    method("upperAscii", [STRING], STRING, lambda text: text.encode().upper().decode(), **_RESHAPE),
    method("trim", [STRING], STRING, lambda text: text.strip(_SPACES), **_RESHAPE),
    method("join", [_STRINGS], STRING, "".join, **_JOIN),
    method("join", [_STRINGS, STRING], STRING, lambda items, between: between.join(items), **_JOIN),
    function(
        "strings.quote",
        [STRING],
        STRING,
        lambda text: f'"{text.translate(_QUOTED)}"',
        **scans(size=lambda size: 2 * size + 2),
    ),
    *(
        overload
        for more in ([], [INT])
        for overload in (
            method("indexOf", [STRING, STRING, *more], INT, _index_of, **scans()),
            method("lastIndexOf", [STRING, STRING, *more], INT, _last_index_of, **_BACKWARD),
            method("substring", [STRING, INT, *more], STRING, _substring, **_RESHAPE),
            method("split", [STRING, STRING, *more], _STRINGS, _split, **_SPLIT),
            method("replace", [STRING, STRING, STRING, *more], STRING, str.replace, **_REPLACE),
        )
    ),
]
