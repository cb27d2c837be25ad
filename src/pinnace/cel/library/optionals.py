"""Values that may be absent."""

from typing import Any

from pinnace.cel.errors import EvalError
from pinnace.cel.functions import function, method
from pinnace.cel.types import BOOL, A, list_of, optional_of
from pinnace.cel.values import NONE, Duration, Optional, type_name

_OPTIONAL = optional_of(A)


def _value(optional: Optional) -> Any:
    if optional is NONE:
        raise EvalError("optional.none() dereference")
    return optional.value


def _unless_zero(value: Any) -> Optional:
    return Optional(value) if value and value != Duration(0) else NONE


def _unwrap(items: list[Any]) -> list[Any]:
    for item in items:
        if type(item) is not Optional:
            raise EvalError(f"value of type {type_name(item)} is not optional")
    return [item.value for item in items if item is not NONE]


def _unwrap_cost(items: list[Any]) -> int:
    return 1 + len(items) // 2


OVERLOADS = [
    function("optional.of", [A], _OPTIONAL, Optional),
    function("optional.ofNonZeroValue", [A], _OPTIONAL, _unless_zero),
    function("optional.none", [], _OPTIONAL, lambda: NONE),
    function("optional.unwrap", [list_of(_OPTIONAL)], list_of(A), _unwrap, cost=_unwrap_cost),
    method("unwrapOpt", [list_of(_OPTIONAL)], list_of(A), _unwrap, cost=_unwrap_cost),
    method("value", [_OPTIONAL], A, _value),
    method("hasValue", [_OPTIONAL], BOOL, lambda optional: optional is not NONE),
    method("first", [list_of(A)], _OPTIONAL, lambda items: Optional(items[0]) if items else NONE),
    method("last", [list_of(A)], _OPTIONAL, lambda items: Optional(items[-1]) if items else NONE),
]
