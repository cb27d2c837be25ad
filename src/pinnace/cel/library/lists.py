"""Functions on lists, and on lists taken as sets."""

import operator
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import pairwise
from typing import Any

from pinnace.cel import types
from pinnace.cel.errors import EvalError, no_overload
from pinnace.cel.functions import Estimate, Operand, Overload, function, method
from pinnace.cel.types import BOOL, BYTES, DYN, INT, ORDERED, STRING, A, list_of
from pinnace.cel.values import (
    NUMBERS,
    Duration,
    Frame,
    Timestamp,
    Uint,
    charge,
    checked_int,
    checked_uint,
    contains,
    equal,
    scan_cost,
)

_LIST = list_of(A)
_ORDERED_CLASSES = NUMBERS | {bool, str, bytes, Duration, Timestamp}
_SUMS: dict[type, Callable[[list[Any]], Any]] = {
    int: lambda items: checked_int(sum(items)),
    Uint: lambda items: checked_uint(sum(items)),
    float: sum,
    Duration: lambda items: Duration(checked_int(sum(item.nanos for item in items))),
}
_ZEROS = {INT: 0, types.UINT: Uint(0), types.DOUBLE: 0.0, types.DURATION: Duration(0)}


def _ordered(frame: Frame, items: list[Any]) -> list[Any]:
    """Charges for one pass over items, all of which must be comparable with each other."""
    classes = set(map(type, items))
    if not classes <= (NUMBERS if len(classes) > 1 else _ORDERED_CLASSES):
        raise no_overload()
    textual = str in classes or bytes in classes
    charge(frame, (len(items) + sum(map(len, items))) // 10 if textual else len(items))
    return items


def _is_sorted(frame: Frame, items: list[Any]) -> bool:
    return not any(before > after for before, after in pairwise(_ordered(frame, items)))


def _extreme(pick: Callable[[list[Any]], Any], frame: Frame, items: list[Any]) -> Any:
    if not items:
        raise EvalError(f"{pick.__name__} called on empty list")
    return pick(_ordered(frame, items))


def _sum(zero: Any, items: list[Any]) -> Any:
    classes = set(map(type, items))
    if len(classes) > 1 or not classes <= _SUMS.keys():
        raise no_overload()
    return _SUMS[classes.pop()](items) if items else zero


def _find(order: Callable[[range], Iterable[int]], frame: Frame, items: Any, wanted: Any) -> int:
    charge(frame, len(items))
    return next((i for i in order(range(len(items))) if equal(frame, items[i], wanted)), -1)


def _one_pass(items: Operand, *_: Operand) -> tuple[int, None]:
    if not items.type.params:
        return scan_cost(items.size), None
    textual = items.type.params[0] in (STRING, BYTES)
    return items.size * (1 + (scan_cost(items.item_size) if textual else 0)), None


def _members(frame: Frame, items: list[Any], wanted: list[Any]) -> Iterator[bool]:
    charge(frame, len(items) * len(wanted))
    return (contains(frame, items, item) for item in wanted) if items else iter([not wanted])


def _includes(frame: Frame, items: list[Any], wanted: list[Any]) -> bool:
    return all(_members(frame, items, wanted))


def _sets(name: str, run: Callable[..., bool], passes: int = 1) -> Overload:
    def estimate(one: Operand, other: Operand) -> tuple[int, None]:
        return 1 + passes * one.size * other.size, None

    return function(f"sets.{name}", [_LIST, _LIST], BOOL, run, metered=True, estimate=estimate)


_PASS: dict[str, Any] = {"metered": True, "estimate": _one_pass}

OVERLOADS = [
    *(method("isSorted", [list_of(item)], BOOL, _is_sorted, **_PASS) for item in ORDERED),
    *(
        method(pick.__name__, [list_of(item)], item, partial(_extreme, pick), **_PASS)
        for pick in (min, max)
        for item in ORDERED
    ),
    *(
        method("sum", [list_of(item)], item, partial(_sum, zero), cost=len, estimate=_one_pass)
        for item, zero in _ZEROS.items()
    ),
    method("indexOf", [_LIST, A], INT, partial(_find, iter), **_PASS),
    method("lastIndexOf", [_LIST, A], INT, partial(_find, reversed), **_PASS),
    _sets("contains", _includes),
    _sets("equivalent", lambda frame, a, b: _includes(frame, a, b) and _includes(frame, b, a), 2),
    _sets("intersects", lambda frame, a, b: bool(a) and any(_members(frame, a, b))),
]


def sort_by(frame: Frame, pairs: list[tuple[Any, Any]]) -> list[Any]:
    """The second of each pair, in the order of the first."""
    charge(frame, 2 * len(pairs) ** 2)
    _ordered(frame, [key for key, _ in pairs])
    return [item for _, item in sorted(pairs, key=operator.itemgetter(0))]


def _sort(frame: Frame, items: list[Any]) -> list[Any]:
    return sort_by(frame, [(item, item) for item in items])


def _slice(items: list[Any], start: int, end: int) -> list[Any]:
    if start < 0 or end < 0:
        problem = "negative indexes not supported"
    elif start > end:
        problem = "start index must be less than or equal to end index"
    elif end > len(items):
        problem = f"list is length {len(items)}"
    else:
        return items[start:end]
    raise EvalError(f"cannot slice({start}, {end}), {problem}")


def _flatten(frame: Frame, items: list[Any], depth: int = 1) -> list[Any]:
    if depth < 0:
        raise EvalError("level must be non-negative")
    charge(frame, len(items))
    flat: list[Any] = []
    for item in items:
        flat += _flatten(frame, item, depth - 1) if depth and isinstance(item, list) else [item]
    return flat


def _distinct(frame: Frame, items: list[Any]) -> list[Any]:
    charge(frame, 2 * len(items) ** 2)
    kept: list[Any] = []
    for item in items:
        if not contains(frame, kept, item):
            kept.append(item)
    return kept


def _allocates(power: int) -> Estimate:
    return lambda items, *_: (11 + power * items.size**power, items.size)


_LINEAR: dict[str, Any] = {"cost": lambda items, *_: 11 + len(items), "estimate": _allocates(1)}
_FLATTEN: dict[str, Any] = {"metered": True, "estimate": _allocates(1)}
_QUADRATIC: dict[str, Any] = {"metered": True, "estimate": _allocates(2)}

EXTENSIONS = [
    method("slice", [_LIST, INT, INT], _LIST, _slice, **_LINEAR),
    method("reverse", [_LIST], _LIST, lambda items: items[::-1], **_LINEAR),
    method("flatten", [list_of(_LIST)], _LIST, _flatten, **_FLATTEN),
    method("flatten", [list_of(DYN), INT], list_of(DYN), _flatten, **_FLATTEN),
    method("distinct", [_LIST], _LIST, _distinct, **_QUADRATIC),
    *(method("sort", [list_of(item)], list_of(item), _sort, **_QUADRATIC) for item in ORDERED),
    function(
        "lists.range", [INT], list_of(INT), lambda n: list(range(n)), cost=lambda n: 11 + max(n, 0)
    ),
]
