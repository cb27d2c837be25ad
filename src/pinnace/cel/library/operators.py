"""Arithmetic, comparison, membership and size."""

import math
import operator
from collections.abc import Callable, Iterator
from itertools import permutations
from typing import Any, NoReturn

from pinnace.cel.errors import EvalError
from pinnace.cel.functions import Operand, Overload, either_way, function, method
from pinnace.cel.types import (
    BOOL,
    BYTES,
    DOUBLE,
    INT,
    ORDERED,
    STRING,
    UINT,
    A,
    B,
    list_of,
    map_of,
    optional_of,
)
from pinnace.cel.values import (
    Frame,
    KeyedList,
    charge,
    checked_int,
    checked_uint,
    contains,
    scan_cost,
)

_LIST, _MAP = list_of(A), map_of(A, B)
_ORDERINGS = {"_<_": operator.lt, "_<=_": operator.le, "_>_": operator.gt, "_>=_": operator.ge}


def _built_in(*_: Any) -> NoReturn:
    raise AssertionError("the compiler has its own closure for this")


def truncated_quotient(left: int, right: int) -> int:
    if not right:
        raise EvalError("division by zero")
    return left // right if (left < 0) == (right < 0) else -(-left // right)


def _remainder(left: int, right: int) -> int:
    if not right:
        raise EvalError("modulus by zero")
    if right == -1:
        checked_int(-left)
    return left - right * truncated_quotient(left, right)


def _divide_doubles(left: float, right: float) -> float:
    return left / right if right else left * math.copysign(math.inf, right)


def _within(
    check: Callable[[int], int], operation: Callable[[int, int], int]
) -> Callable[[int, int], int]:
    return lambda left, right: check(operation(left, right))


def _arithmetic() -> Iterator[Overload]:
    shared = {"_+_": operator.add, "_-_": operator.sub, "_*_": operator.mul}
    for type, check in ((INT, checked_int), (UINT, checked_uint)):
        for name, operation in (shared | {"_/_": truncated_quotient, "_%_": _remainder}).items():
            yield function(name, [type, type], type, _within(check, operation))
    for name, operation in (shared | {"_/_": _divide_doubles}).items():
        yield function(name, [DOUBLE, DOUBLE], DOUBLE, operation)
    yield function("-_", [INT], INT, lambda number: checked_int(-number))
    yield function("-_", [DOUBLE], DOUBLE, operator.neg)


def _as_doubles(compare: Callable[[float, float], bool]) -> Callable[[float, float], bool]:
    def run(left: float, right: float) -> bool:
        if left != left or right != right:
            raise EvalError("NaN values cannot be ordered")
        return compare(float(left), float(right))

    return run


def _shorter(left: Operand, right: Operand) -> tuple[int, None]:
    return scan_cost(min(left.size, right.size)), None


def _equality(left: Operand, right: Operand) -> tuple[int, None]:
    if left.type is right.type and left.type.name.startswith(("net.", "kubernetes.")):
        return (7 if left.type.name == "kubernetes.NamedFormat" else 1), None
    return _shorter(left, right)


def _comparisons() -> Iterator[Overload]:
    yield function("_==_", [A, A], BOOL, _built_in, estimate=_equality)
    yield function("_!=_", [A, A], BOOL, _built_in, estimate=_shorter)
    for name, compare in _ORDERINGS.items():
        for pair in [*zip(ORDERED, ORDERED, strict=True), *permutations((INT, UINT, DOUBLE), 2)]:
            if pair[0] in (STRING, BYTES):
                yield function(name, pair, BOOL, compare, cost=_compare_cost, estimate=_shorter)
            else:
                yield function(
                    name, pair, BOOL, _as_doubles(compare) if DOUBLE in pair else compare
                )


def _compare_cost(left: str, right: str) -> int:
    return scan_cost(min(len(left), len(right))) or 1


def _join_lists(frame: Frame, left: list[Any], right: list[Any]) -> list[Any]:
    if isinstance(left, KeyedList):
        return left.merged(right, frame)
    charge(frame, (len(left) + len(right)) // 10)
    return left + right


def _in_list(frame: Frame, wanted: Any, items: list[Any]) -> bool:
    charge(frame, len(items))
    return contains(frame, items, wanted)


def _containers() -> Iterator[Overload]:
    for type in (STRING, BYTES):
        yield function(
            "_+_",
            [type, type],
            type,
            operator.add,
            cost=lambda left, right: scan_cost(len(left) + len(right)) or 1,
            estimate=lambda left, right: (scan_cost(size := left.size + right.size), size),
        )
    yield function(
        "_+_",
        [_LIST, _LIST],
        _LIST,
        _join_lists,
        metered=True,
        estimate=lambda left, right: (1, left.size + right.size),
    )
    yield function(
        "@in", [A, _LIST], BOOL, _in_list, metered=True, estimate=lambda _, of: (of.size, None)
    )
    yield function(
        "@in", [A, _MAP], BOOL, lambda key, of: isinstance(key, str | int | float) and key in of
    )
    for type in (STRING, BYTES, _LIST, _MAP):
        yield from either_way(function("size", [type], INT, len))
    for container, key, item in ((_LIST, INT, A), (_MAP, A, B)):
        yield function("_[_]", [container, key], item, _built_in)
        yield function("_[_]", [optional_of(container), key], optional_of(item), _built_in)
        for owner in (container, optional_of(container)):
            yield function("_[?_]", [owner, key], optional_of(item), _built_in)


OVERLOADS = [
    function("!_", [BOOL], BOOL, _built_in),
    function("_?_:_", [BOOL, A, A], A, _built_in),
    method("or", [optional_of(A), optional_of(A)], optional_of(A), _built_in),
    method("orValue", [optional_of(A), A], A, _built_in),
    *_arithmetic(),
    *_comparisons(),
    *_containers(),
]
