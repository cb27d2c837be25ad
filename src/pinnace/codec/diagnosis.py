"""Says, in Go's words and order, what `canonical` found wrong or unknown in a value."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from pinnace.codec.canonical import SCALARS
from pinnace.codec.errors import DecodeError
from pinnace.codec.generate import items_of
from pinnace.codec.json_faults import MOST_REPORTED, join_path
from pinnace.codec.scalars import INT32, INT64, WrongType
from pinnace.schema.model import Shape, Type

_JSON_NAMES = {
    dict: "object",
    list: "array",
    str: "string",
    bool: "bool",
    int: "number",
    float: "number",
}
_HELD_IN: dict[Shape, Any] = {
    Shape.STRUCT: dict,
    Shape.MAP: dict,
    Shape.LIST: list,
    Shape.STRING: str,
    Shape.BOOLEAN: bool,
    Shape.INT32: int,
    Shape.INT64: int,
}
_LIMITS = {Shape.INT32: INT32, Shape.INT64: INT64}
_GO_NAMES = {
    Shape.BOOLEAN: "bool",
    Shape.NUMBER: "float64",
    Shape.BYTES: "[]uint8",
    Shape.ANY: "interface {}",
}
# What a type that reads its own JSON tries to read.
_READ_AS = {Shape.TIME: "string", Shape.MICRO_TIME: "string", Shape.INT_OR_STRING: "int32"}


class _Place(NamedTuple):
    of: Type
    value: Any
    go_type: str = ""
    struct: str = ""  # the innermost one
    members: tuple[str, ...] = ()


def first_fault(of: Type, value: Any) -> str:
    """Go goes on past a value of the wrong type, but stops at once if a type refuses its text."""
    first = ""
    for place in _places(_Place(of, value)):
        try:
            _check(place.of, place.value)
        except DecodeError as error:
            return str(error)
        except WrongType:
            if place.of.shape in _READ_AS:
                return _mismatch(place)
            first = first or _mismatch(place)
    return first


def _check(of: Type, value: Any) -> None:
    if value is None:
        return
    if of.shape in SCALARS:
        SCALARS[of.shape](value)
    elif of.shape is Shape.ANY:
        if of.name.endswith("OrBool") and type(value) not in (dict, bool):
            raise DecodeError("boolean or JSON schema expected")
    elif type(value) is not _HELD_IN[of.shape] or (
        of.shape in _LIMITS and not -_LIMITS[of.shape] <= value < _LIMITS[of.shape]
    ):
        raise WrongType


def _places(place: _Place) -> Iterator[_Place]:
    yield place
    of, value, go_type, struct, members = place
    if of.shape is Shape.ANY:
        for form in of.fields:
            if type(value) is _HELD_IN[form.type.shape]:
                yield from _places(_Place(form.type, value, "", struct, members))
    elif type(value) is not _HELD_IN.get(of.shape):
        return
    elif of.shape is Shape.STRUCT:
        struct = of.name.rpartition(".")[2]
        for name, item in value.items():
            if member := of.members.get(name):
                path = (*members, name)
                yield from _places(_Place(member.type, item, member.go_type, struct, path))
    elif of.items:
        for item in value.values() if of.shape is Shape.MAP else value:
            yield from _places(_Place(of.items, item, go_type.partition("]")[2], struct, members))


def _mismatch(place: _Place) -> str:
    found = _JSON_NAMES.get(type(place.value), type(place.value).__name__)
    wanted = _READ_AS.get(place.of.shape) or place.go_type or _go_name(place.of)
    if found == "number" and place.of.shape in (*_LIMITS, Shape.INT_OR_STRING):
        found += f" {place.value}"
    target = f"struct field {place.struct}.{'.'.join(place.members)}" if place.members else "value"
    return f"json: cannot unmarshal {found} into Go {target} of type {wanted}"


def _go_name(of: Type) -> str:
    if of.name:
        return ".".join(of.name.split(".")[-2:])
    if of.items:
        return ("[]" if of.shape is Shape.LIST else "map[string]") + _go_name(of.items)
    return _GO_NAMES.get(of.shape, of.shape.value)


def unknown_fields(of: Type, value: Any) -> list[str]:
    return [join_path(path) for path in islice(_unknown(of, value, ()), MOST_REPORTED)]


def _unknown(of: Type, value: Any, path: tuple[str | int, ...]) -> Iterator[tuple[str | int, ...]]:
    if not value:
        return
    if of.shape is Shape.STRUCT:
        for name, item in value.items():
            if name in of.members:
                yield from _unknown(of.members[name].type, item, (*path, name))
            else:
                yield (*path, name)
    elif of.shape in (Shape.MAP, Shape.LIST):
        for key, item in value.items() if of.shape is Shape.MAP else enumerate(value):
            yield from _unknown(items_of(of), item, (*path, key))
