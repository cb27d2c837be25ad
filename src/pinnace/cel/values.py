"""Values at run time: JSON's own, as Python has them, and a class for each of the others."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from itertools import repeat
from typing import Any, ClassVar

from pinnace.cel import types
from pinnace.cel.errors import CostExceeded, EvalError

MIN_INT, MAX_INT, MAX_UINT = -(2**63), 2**63 - 1, 2**64 - 1

# The variables of one evaluation, and under FUEL the cost that it may still spend.
Frame = dict[str, Any]
FUEL = "@fuel"
Step = Callable[[Frame], Any]


def charge(frame: Frame, cost: int) -> None:
    frame[FUEL] = left = frame[FUEL] - cost
    if left < 0:
        raise CostExceeded


def scan_cost(length: int) -> int:
    """The cost of reading a string once."""
    return (length + 9) // 10


class Uint(int):
    __slots__ = ()


class Value:
    """The base of the values that JSON lacks."""

    __slots__ = ()
    TYPE: ClassVar[types.Type]


@dataclass(frozen=True, slots=True)
class TypeValue(Value):
    TYPE = types.type_of_type(types.DYN)
    name: str


@dataclass(frozen=True, slots=True, order=True)
class Duration(Value):
    TYPE = types.DURATION
    nanos: int


@dataclass(frozen=True, slots=True, order=True)
class Timestamp(Value):
    TYPE = types.TIMESTAMP
    nanos: int  # since 1970
    offset: int = field(default=0, compare=False)  # seconds east of UTC, as it was written


@dataclass(slots=True, eq=False)
class Optional(Value):
    """Holds a value, unless it is NONE."""

    TYPE = types.optional_of(types.DYN)
    value: Any


NONE = Optional(None)


class KeyedList(list[Any]):
    """A list whose order does not count: a set, or with `keys` a list of objects keyed by them."""

    __slots__ = ("keys",)

    def __init__(self, items: Iterable[Any], keys: tuple[str, ...]) -> None:
        super().__init__(items)
        self.keys = keys

    def key_of(self, item: Any, frame: Frame) -> Hashable:
        if self.keys and isinstance(item, dict):
            return tuple([_hashable(item.get(key), frame) for key in self.keys])
        return _hashable(item, frame)

    def merged(self, other: list[Any], frame: Frame) -> KeyedList:
        """Items of `other` replace those with their key, and the rest follow."""
        charge(frame, len(self) + len(other))
        by_key = {self.key_of(item, frame): item for item in (*self, *other)}
        return KeyedList(by_key.values(), self.keys)


def _hashable(value: Any, frame: Frame) -> Hashable:
    if isinstance(value, list):
        charge(frame, 1 + len(value))
        return tuple([_hashable(item, frame) for item in value])
    if isinstance(value, dict):
        charge(frame, 1 + len(value))
        return frozenset([(key, _hashable(item, frame)) for key, item in value.items()])
    scalar: Hashable = value
    return scalar


_NAMES: dict[type, str] = {
    bool: "bool",
    int: "int",
    Uint: "uint",
    float: "double",
    str: "string",
    bytes: "bytes",
    type(None): "null_type",
}
NUMBERS = frozenset({int, Uint, float})


def type_name(value: Any) -> str:
    if isinstance(value, Value):
        return types.runtime_name(value.TYPE)
    return _NAMES.get(type(value)) or ("list" if isinstance(value, list) else "map")


def checked_int(number: int) -> int:
    if MIN_INT <= number <= MAX_INT:
        return number
    raise EvalError("integer overflow")


def checked_uint(number: int) -> Uint:
    if 0 <= number <= MAX_UINT:
        return Uint(number)
    raise EvalError("unsigned integer overflow")


def equal(frame: Frame, left: Any, right: Any) -> bool:
    """Unlike Python's `==`, it tells true from 1, and pays for each level that it descends."""
    kind, other = type(left), type(right)
    if kind is str or kind is bytes:
        if kind is other and len(left) > 10 and len(left) == len(right):
            charge(frame, len(left) // 10)
        return kind is other and left == right
    if kind in NUMBERS:
        if kind is not other and (kind is float or other is float):
            return other in NUMBERS and float(left) == float(right)
        return other in NUMBERS and left == right
    if isinstance(left, dict):
        return isinstance(right, dict) and _equal_maps(frame, left, right)
    if isinstance(left, list):
        return isinstance(right, list) and _equal_lists(frame, left, right)
    if kind is Optional and other is Optional and left is not NONE and right is not NONE:
        return equal(frame, left.value, right.value)
    return kind is other and left == right


def _equal_maps(frame: Frame, left: dict[Any, Any], right: dict[Any, Any]) -> bool:
    if len(left) != len(right):
        return False
    charge(frame, 2 + len(left) // 2)
    for key, value in left.items():
        if key not in right or not equal(frame, value, right[key]):
            return False
    return True


def _equal_lists(frame: Frame, left: list[Any], right: list[Any]) -> bool:
    if len(left) != len(right):
        return False
    charge(frame, 2 + len(left) // 2)
    if isinstance(left, KeyedList):
        by_key = {left.key_of(item, frame): item for item in left}
        left = [by_key.get(left.key_of(item, frame), NONE) for item in right]
    return all(map(equal, repeat(frame), left, right))


def contains(frame: Frame, items: list[Any], wanted: Any) -> bool:
    """The caller pays for the length of the list."""
    if type(wanted) is str and len(wanted) < 1000:
        return wanted in items
    return any(equal(frame, item, wanted) for item in items)
