"""How a library declares a function: its signature, its code and its two costs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from pinnace.cel.errors import EvalError
from pinnace.cel.types import BOOL, DYN, INT, STRING, Type, Variable, runtime_name
from pinnace.cel.values import MAX_UINT, scan_cost, type_name

UNBOUNDED = MAX_UINT


class Operand(NamedTuple):
    """What is known of an argument before it is evaluated."""

    type: Type
    size: int  # at most
    item_size: int  # of a list's items, at most
    literal: Any  # None unless it is one


# The most that a call can cost, and the greatest size of its result where that is known.
Estimate = Callable[..., tuple[int, int | None]]


@dataclass(frozen=True, slots=True, eq=False)
class Overload:
    name: str
    params: Sequence[Type]  # a method's target is the first
    result: Type
    run: Callable[..., Any]
    is_method: bool = False
    cost: Callable[..., int] | None = None  # from the arguments, before the call; else 1
    metered: bool = False  # `run` takes the frame first, and charges it as it goes
    estimate: Estimate | None = None  # from an Operand for each argument; else 1

    def accepts(self, values: Sequence[Any]) -> bool:
        return all(
            param is DYN or isinstance(param, Variable) or runtime_name(param) == type_name(value)
            for param, value in zip(self.params, values, strict=True)
        )


function = Overload


def method(
    name: str, params: Sequence[Type], result: Type, run: Callable[..., Any], **costs: Any
) -> Overload:
    return Overload(name, params, result, run, is_method=True, **costs)


def either_way(overload: Overload) -> tuple[Overload, Overload]:
    """Callable both as f(a) and as a.f()."""
    return overload, replace(overload, is_method=True)


def scans(passes: int = 1, size: Callable[[int], int] | None = None) -> dict[str, Any]:
    """The costs of reading the first argument so many times. `size` gives the result's from it."""
    return {
        "cost": lambda text, *_: scan_cost(len(text) * passes),
        "estimate": lambda text, *_: (scan_cost(text.size * passes), size and size(text.size)),
    }


def same(value: Any) -> Any:
    return value


def parsers(
    name: str, test: str, result: Type, parse: Callable[..., Any], *more: Type, **costs: Any
) -> tuple[Overload, Overload]:
    """`url(text)` and `isURL(text)`, say, from a parser that raises ValueError."""

    def convert(*args: Any) -> Any:
        try:
            return parse(*args)
        except ValueError as error:
            raise EvalError(str(error)) from None

    def succeeds(*args: Any) -> bool:
        try:
            parse(*args)
        except ValueError:
            return False
        return True

    costs = scans() | costs
    params = [STRING, *more]
    return function(name, params, result, convert, **costs), function(
        test, params, BOOL, succeeds, **costs
    )


def orderings(of: Type, compare: Callable[[Any, Any], int]) -> list[Overload]:
    return [
        method("compareTo", [of, of], INT, compare),
        method("isGreaterThan", [of, of], BOOL, lambda one, other: compare(one, other) > 0),
        method("isLessThan", [of, of], BOOL, lambda one, other: compare(one, other) < 0),
    ]


def sign_of(one: Any, other: Any = 0) -> int:
    return int(one > other) - int(one < other)
