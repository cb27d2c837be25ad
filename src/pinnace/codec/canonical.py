"""Checks a value against its built-in type, and copies it as Go would decode and encode it.

For a struct with `Name string` and `Port *int32 (omitempty)`, the generated function is:

    def f(v, u):
        if type(v) is not dict: v = null(v, {})
        o = {}
        n = len(v)
        if "name" in v:
            n -= 1
            x = v["name"]
            if type(x) is not str: x = null(x, "")
            o["name"] = x
        else: o["name"] = ""
        if not n: return o
        if "port" in v: ...
        if n: u.append(v)
        return o

It only notices that something is wrong or unknown. `diagnosis` then works out what and where.
"""

from collections.abc import Callable
from typing import Any

from pinnace.codec import json, scalars
from pinnace.codec.errors import DecodeError
from pinnace.codec.generate import (
    COLLECTIONS,
    Functions,
    Lines,
    indent,
    items_of,
    keeps_empty_lists,
)
from pinnace.codec.scalars import INT32, INT64, WrongType
from pinnace.meta.objects import Object
from pinnace.schema.model import Member, Shape, Type
from pinnace.schema.zero import always_written, unset, zero_value

_CHECKS = {
    Shape.STRING: "type({x}) is str",
    Shape.BOOLEAN: "type({x}) is bool",
    Shape.INT32: f"type({{x}}) is int and {-INT32} <= {{x}} < {INT32}",
    Shape.INT64: f"type({{x}}) is int and {-INT64} <= {{x}} < {INT64}",
}
_EARLY_EXIT_EVERY = 3  # members


def canonical(of: Type, value: Any, unknown: list[str] | None = None) -> Object:
    """A fresh copy, but for JSON of no declared type (such as fieldsV1), which is shared.

    Appends the paths of the unknown fields that it drops. Raises DecodeError.
    """
    with_unknown: list[Object] = []
    try:
        copy: Object = _FUNCTIONS[of](value, with_unknown)
    except (WrongType, DecodeError):
        from pinnace.codec.diagnosis import first_fault

        raise DecodeError(first_fault(of, value)) from None
    if with_unknown and unknown is not None:
        from pinnace.codec.diagnosis import unknown_fields

        unknown += unknown_fields(of, value)
    return copy


def _null(value: Any, zero: Any) -> Any:
    if value is not None:
        raise WrongType
    return zero


def _number(value: Any) -> float:
    return json.number(value) if type(value) in (int, float) else float(_null(value, 0))


def _strings(value: Any) -> list[str]:
    if type(value) is not list:
        return list(_null(value, ()))
    for item in value:
        if type(item) is not str:
            return [item if type(item) is str else _null(item, "") for item in value]
    return value[:]


def _string_map(value: Any) -> dict[str, str]:
    if type(value) is not dict:
        return dict(_null(value, ()))
    copy = {}
    for key in sorted(value):
        item = value[key]
        copy[key] = item if type(item) is str else _null(item, "")
    return copy


SCALARS: dict[Shape, Callable[[Any], Any]] = {
    Shape.NUMBER: _number,
    Shape.BYTES: scalars.base64,
    Shape.TIME: scalars.time,
    Shape.MICRO_TIME: scalars.micro_time,
    Shape.QUANTITY: scalars.quantity,
    Shape.INT_OR_STRING: scalars.int_or_string,
}


def _copy(of: Type, x: str) -> str:
    """An expression for the canonical copy of the variable `x`, which may hold anything."""
    if of.shape in _CHECKS:
        return f"({x} if {_CHECKS[of.shape].format(x=x)} else null({x}, {zero_value(of)!r}))"
    if of.shape in SCALARS:
        return f"{of.shape.name}({x})"
    if of.shape is Shape.STRUCT or of.fields:
        return f"{_FUNCTIONS.name(of)}({x}, u)"
    if of.shape is Shape.ANY:
        return x
    items, each = items_of(of), x + "_"
    if items.shape is Shape.STRING:
        return f"strings({x})" if of.shape is Shape.LIST else f"string_map({x})"
    copy = _copy(items, each)
    if of.shape is Shape.LIST:
        return f"([{copy} for {each} in {x}] if type({x}) is list else null({x}, []))"
    pairs = f"{{k: {copy} for k, {each} in sorted({x}.items())}}"
    return f"({pairs} if type({x}) is dict else null({x}, {{}}))"


def _write_member(owner: Type, member: Member) -> Lines:
    of, name = member.type, repr(member.name)
    copy, store = _copy(of, "x"), f"o[{name}] = x"
    if always_written(member):
        if member.pointer or of.shape in COLLECTIONS:
            if of.shape is Shape.LIST and not keeps_empty_lists(owner):
                copy += " or None"
            copy = f"None if x is None else {copy}"
        steps = [f"o[{name}] = {copy}"]
    elif member.pointer and of.shape in (Shape.TIME, Shape.MICRO_TIME, Shape.ANY):
        steps = [f"x = {copy}", f"if x is not None: {store}"]
    elif member.pointer or member.name == "managedFields":  # where [] asks for a reset
        steps = [f"if x is not None: o[{name}] = {copy}"]
    elif of.shape in _CHECKS:
        check = _CHECKS[of.shape].format(x="x")
        steps = [f"if not ({check}): null(x, None)", f"elif x: {store}"]
    else:
        steps = [f"x = {copy}", f"if x: {store}"]
    lines = [f"if {name} in v:", *indent(["n -= 1", f"x = v[{name}]", *steps])]
    if always_written(member):
        lines.append(f"else: o[{name}] = {unset(member)!r}")
    return lines


def _write_choice(of: Type) -> Lines:
    """A schema, or something else in its place. Go reports no unknown field within these."""
    lines = ["u = []"]
    for form in of.fields:
        if form.type.shape is Shape.STRUCT:
            lines.append(f"if type(v) is dict: return {_copy(form.type, 'v')}")
        elif form.type.shape is Shape.LIST:
            lines.append(f"if type(v) is list: return {_copy(form.type, 'v')} or None")
        else:
            lines.append("if type(v) is bool: return v")
            lines.append("if type(v) is not dict: null(v, None)")
    return lines


def _write(of: Type) -> Lines:
    if of.shape is Shape.ANY:
        return _write_choice(of)
    members = list(of.members.values())
    optional_from = max((i + 1 for i, m in enumerate(members) if always_written(m)), default=0)
    lines = ["if type(v) is not dict: v = null(v, {})", "o = {}", "n = len(v)"]
    for index, member in enumerate(members):
        if index >= optional_from and (index - optional_from) % _EARLY_EXIT_EVERY == 0:
            lines.append("if not n: return o")
        lines += _write_member(of, member)
    return [*lines, "if n: u.append(v)", "return o"]


_FUNCTIONS = Functions(
    "v, u",
    _write,
    null=_null,
    strings=_strings,
    string_map=_string_map,
    **{shape.name: function for shape, function in SCALARS.items()},
)
