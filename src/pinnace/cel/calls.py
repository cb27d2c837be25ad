"""The closures that call functions. Static types may be `dyn`, so values choose the overload."""

from collections.abc import Callable, Sequence
from typing import Any

from pinnace.cel.errors import EvalError, no_overload
from pinnace.cel.functions import Overload
from pinnace.cel.values import Frame, Step, charge, type_name

# Takes the frame only where the overload has something to charge.
_Chosen = tuple[Callable[..., Any], bool]


def call(overloads: Sequence[Overload], args: Sequence[Step], constant: Any) -> Step:
    """`constant` is the value of the second of two arguments, if it is known; else None."""
    chosen: dict[Any, _Chosen] = {}  # by the classes of the arguments

    def choose(classes: Any, *values: Any) -> _Chosen:
        chosen[classes] = found = _choose(overloads, values)
        return found

    def unary(frame: Frame) -> Any:
        value = first(frame)
        run, metered = chosen.get(type(value)) or choose(type(value), value)
        return run(frame, value) if metered else run(value)

    def binary(frame: Frame) -> Any:
        left, right = first(frame), last(frame)
        classes = type(left), type(right)
        run, metered = chosen.get(classes) or choose(classes, left, right)
        return run(frame, left, right) if metered else run(left, right)

    def with_constant(frame: Frame) -> Any:
        value = first(frame)
        run, metered = chosen.get(type(value)) or choose(type(value), value, constant)
        return run(frame, value, constant) if metered else run(value, constant)

    def general(frame: Frame) -> Any:
        values = [arg(frame) for arg in args]
        classes = tuple(map(type, values))
        run, metered = chosen.get(classes) or choose(classes, *values)
        return run(frame, *values) if metered else run(*values)

    if not 1 <= len(args) <= 2:
        return general
    first, last = args[0], args[-1]
    return unary if len(args) == 1 else binary if constant is None else with_constant


def _choose(overloads: Sequence[Overload], values: Sequence[Any]) -> _Chosen:
    overload = next((overload for overload in overloads if overload.accepts(values)), None)
    if overload is None:
        name = overloads[0].name
        if not name[0].isalpha() or name in ("contains", "startsWith", "endsWith", "matches"):
            raise no_overload()
        given = "" if name == "size" else f"({', '.join(map(type_name, values))})"
        raise EvalError(f"no such overload: {name}{given}")
    run, cost = overload.run, overload.cost
    if cost is None:
        return run, overload.metered

    def charged(frame: Frame, *values: Any) -> Any:
        charge(frame, cost(*values))
        return run(*values)

    return charged, True
