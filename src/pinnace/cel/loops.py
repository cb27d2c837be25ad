"""The closures that run the macros."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from pinnace.cel.errors import CostExceeded, EvalError, no_overload
from pinnace.cel.library.lists import sort_by
from pinnace.cel.values import FUEL, NONE, Frame, Optional, Step, charge, type_name

# Gives the values of the last variable. With two variables, it sets the first on the way.
Items = Callable[[Frame], Iterable[Any]]


def items_of(source: Step, names: tuple[str, ...]) -> Items:
    def container(frame: Frame) -> Iterable[Any]:
        value = source(frame)
        if type(value) is list or isinstance(value, list | dict):
            return value
        name = type_name(value).removesuffix("_type").title()
        raise EvalError(f"got 'types.{name}', expected iterable type")

    def pairs(frame: Frame) -> Iterator[Any]:
        value = container(frame)
        for frame[names[0]], item in value.items() if isinstance(value, dict) else enumerate(value):
            yield item

    return container if len(names) == 1 else pairs


def quantifier(items: Items, name: str, body: Step, cost: int, decisive: bool) -> Step:
    """`exists` is decided by a true and `all` by a false, whatever errors came before."""
    neutral = not decisive

    def run(frame: Frame) -> Any:
        failure = None
        for item in items(frame):
            frame[name] = item
            frame[FUEL] = left = frame[FUEL] - cost
            if left < 0:
                raise CostExceeded
            try:
                result = body(frame)
            except EvalError as error:
                failure = failure or error
                continue
            if result is decisive:
                return decisive
            if result is not neutral:
                failure = failure or no_overload()
        if failure:
            raise failure
        return neutral

    return run


def collect(items: Items, name: str, keep: Step | None, cost: int, body: Step, more: int) -> Step:
    """Lists the body's value for each item kept. An item costs `cost`, and `more` if kept."""

    def run(frame: Frame) -> list[Any]:
        results = []
        for item in items(frame):
            frame[name] = item
            frame[FUEL] = left = frame[FUEL] - cost
            if left < 0:
                raise CostExceeded
            if keep is None or (kept := keep(frame)) is True:
                frame[FUEL] -= more
                results.append(body(frame))
            elif kept is not False:
                raise no_overload()
        return results

    return run


def build_map(frame: Frame, entries: Iterable[Any]) -> dict[Any, Any]:
    """Merges maps whose keys must differ."""
    result: dict[Any, Any] = {}
    for entry in entries:
        if not isinstance(entry, dict):
            raise no_overload()
        charge(frame, len(entry))
        for key, value in entry.items():
            if key in result:
                raise EvalError(f"insert failed: key {key} already exists")
            result[key] = value
    return result


def sorted_by(items: Items, name: str, key: Step, cost: int) -> Step:
    pairs = collect(items, name, None, cost, lambda frame: (key(frame), frame[name]), 0)
    return lambda frame: sort_by(frame, pairs(frame))


def bind(source: Step, name: str, body: Step) -> Step:
    def run(frame: Frame) -> Any:
        frame[name] = source(frame)
        return body(frame)

    return run


def map_optional(source: Step, name: str, body: Step, wrap: bool) -> Step:
    def run(frame: Frame) -> Any:
        optional = source(frame)
        if type(optional) is not Optional:
            raise no_overload()
        if optional is NONE:
            return NONE
        frame[name] = optional.value
        return Optional(body(frame)) if wrap else body(frame)

    return run
