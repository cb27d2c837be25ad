"""Checks a value against its built-in type, and copies it as Go would decode and encode it.

For a struct with `Name string` and `Port *int32 (omitempty)`, the generated function is:

    def f(v, u):
        if v.__class__ is not dict: v = null(v, {})
        o = {}
        n = len(v) - 1  # the keys still to be found, of members that may be left out
        if (x := v.get("name")) is not None:
            if x.__class__ is not str: raise WrongType
            o["name"] = x
        else:
            o["name"] = ""
            if "name" not in v: n += 1
        if not n: return o
        if "port" in v and (x := v["port"]) is not None: ...
        if u is not None and not NAMES.issuperset(v): u.append(v)
        return o

It only notices that something is wrong or unknown. `diagnosis` then works out what and where.
`u` is None for `settled`, which has no use for unknown fields.
"""

from collections.abc import Callable
from typing import Any

import orjson

from pinnace.codec import json, scalars
from pinnace.codec.errors import DecodeError
from pinnace.codec.generate import (
    Functions,
    Lines,
    indent,
    items_of,
    keeps_empty_lists,
    recurs,
)
from pinnace.codec.scalars import INT32, INT64, WrongType
from pinnace.meta.objects import Object
from pinnace.schema.model import Member, Shape, Type
from pinnace.schema.zero import always_written, unset, zero_value

# CPython reads `__class__` faster than it calls `type`, and is slow to compare with large numbers.
_FAULTS = {
    Shape.STRING: "{x}.__class__ is not str",
    Shape.BOOLEAN: "{x}.__class__ is not bool",
    Shape.INT32: f"{{x}}.__class__ is not int or {{x}}.bit_length() > 31 and {{x}} != {-INT32}",
    Shape.INT64: f"{{x}}.__class__ is not int or {{x}}.bit_length() > 63 and {{x}} != {-INT64}",
}


def canonical(of: Type, value: Any, unknown: list[str] | None = None) -> Object:
    """A fresh copy, but for JSON of no declared type (such as fieldsV1), which is shared.

    Appends the paths of the unknown fields that it drops. Raises DecodeError.
    """
    with_unknown: list[Object] = []
    copy = _copied(of, value, with_unknown)
    if with_unknown and unknown is not None:
        from pinnace.codec.diagnosis import unknown_fields

        unknown += unknown_fields(of, value)
    return copy


def settled(of: Type, obj: Object) -> Object:
    """As `canonical`, but the parts of a pod's spec are shared with others: never change them."""
    return _copied(of, obj, None)


def _copied(of: Type, value: Any, with_unknown: list[Object] | None) -> Object:
    try:
        copy: Object = _FUNCTIONS[of](value, with_unknown)
    except (WrongType, DecodeError):
        from pinnace.codec.diagnosis import first_fault

        raise DecodeError(first_fault(of, value)) from None
    return copy


def _null(value: Any, zero: Any) -> Any:
    if value is not None:
        raise WrongType
    return zero


def _number(value: Any) -> float:
    return json.number(value) if type(value) in (int, float) else float(_null(value, 0))


SCALARS: dict[Shape, Callable[[Any], Any]] = {
    Shape.NUMBER: _number,
    Shape.BYTES: scalars.base64,
    Shape.TIME: scalars.time.__call__,  # a bound method is called faster than its object
    Shape.MICRO_TIME: scalars.micro_time.__call__,
    Shape.QUANTITY: scalars.quantity,
    Shape.INT_OR_STRING: scalars.int_or_string,
}


def _copy(of: Type, x: str) -> Lines:
    """Replaces the variable `x`, which may hold anything but None, with its canonical copy."""
    if of.shape in _FAULTS:
        return [f"if {_FAULTS[of.shape].format(x=x)}: raise WrongType"]
    if of.shape in SCALARS:
        return [f"{x} = {of.shape.name}({x})"]
    if of.shape is Shape.STRUCT or of.fields:
        return [f"{x} = {_FUNCTIONS.name(of)}({x}, u)"]
    if of.shape is Shape.ANY:
        return []
    each, copy, key = f"{x}_", f"{x}_copy", f"{x}_key"
    item = _copy_item(items_of(of), each)
    if of.shape is Shape.LIST:
        held_in, start = "list", [f"{copy} = []", f"for {each} in {x}:"]
        body = [*item, f"{copy}.append({each})"]
    else:
        held_in = "dict"
        start = [f"{copy} = {{}}", f"keys = [*{x}]", "keys.sort()", f"for {key} in keys:"]
        body = [f"{each} = {x}[{key}]", *item, f"{copy}[{key}] = {each}"]
    check = f"if {x}.__class__ is not {held_in}: raise WrongType"
    return [check, *start, *indent(body), f"{x} = {copy}"]


def _copy_item(of: Type, x: str) -> Lines:
    """As `_copy`, but None becomes a zero. What is copied by a call sees to that itself."""
    if of.shape in _FAULTS:
        return [f"if {_FAULTS[of.shape].format(x=x)}: {x} = null({x}, {zero_value(of)!r})"]
    if of.items:
        return [f"if {x} is None: {x} = {'[]' if of.shape is Shape.LIST else '{}'}", *_copy(of, x)]
    return _copy(of, x)


def _copy_member(owner: Type, member: Member) -> Lines:
    copy = _copy(member.type, "x")
    if not recurs(owner, member):
        return copy
    notes = _FUNCTIONS.notes(owner, member)
    known = f"if u is None and (y := {notes}.get(text := dumps(x))) is not None: x = y"
    return [known, "else:", *indent([*copy, f"if u is None: {notes}.offer(text, x)"])]


def _write_required(owner: Type, member: Member) -> Lines:
    of, name = member.type, repr(member.name)
    value = "x or None" if of.shape is Shape.LIST and not keeps_empty_lists(owner) else "x"
    return [
        f"if (x := v.get({name})) is not None:",
        *indent([*_copy_member(owner, member), f"o[{name}] = {value}"]),
        "else:",
        *indent([f"o[{name}] = {unset(member)!r}", f"if {name} not in v: n += 1"]),
    ]


def _write_optional(owner: Type, member: Member, may_be_last: bool) -> Lines:
    of, name = member.type, repr(member.name)
    store = f"o[{name}] = x"
    if member.pointer and of.shape in (Shape.TIME, Shape.MICRO_TIME, Shape.ANY):
        store = f"if x is not None: {store}"
    elif not member.pointer and member.name != "managedFields":  # where [] asks for a reset
        store = f"if x: {store}"
    count = ["if n == 1: return o", "n -= 1"] if may_be_last else ["n -= 1"]
    # `in` is quicker than `get` to find that a key is absent, as most of these are.
    found = f"if {name} in v and (x := v[{name}]) is not None:"
    return [found, *indent([*_copy_member(owner, member), store, *count])]


def _write_choice(of: Type) -> Lines:
    """A schema, or something else in its place. Go reports no unknown field within these."""
    lines = ["u = []"]
    for form in of.fields:
        if form.type.shape is Shape.STRUCT:
            lines += ["if type(v) is dict:", *indent([*_copy(form.type, "v"), "return v"])]
        elif form.type.shape is Shape.LIST:
            lines += ["if type(v) is list:", *indent([*_copy(form.type, "v"), "return v or None"])]
        else:
            lines.append("if type(v) is bool: return v")
            lines.append("if type(v) is not dict: null(v, None)")
    return lines


def _write(of: Type) -> Lines:
    if of.shape is Shape.ANY:
        return _write_choice(of)
    required = sum(map(always_written, of.members.values()))
    lines = ["if v.__class__ is not dict: v = null(v, {})", "o = {}"]
    lines.append(f"n = len(v) - {required}" if required else "if not (n := len(v)): return o")
    for member in of.members.values():
        if always_written(member):
            lines += _write_required(of, member)
            required -= 1
            if not required:
                lines.append("if not n: return o")
        else:
            lines += _write_optional(of, member, may_be_last=not required)
    names = _FUNCTIONS.constant(f"{_FUNCTIONS.name(of)}_NAMES", lambda: frozenset(of.members))
    return [*lines, f"if u is not None and not {names}.issuperset(v): u.append(v)", "return o"]


_FUNCTIONS = Functions(
    "v, u",
    _write,
    null=_null,
    dumps=orjson.dumps,
    WrongType=WrongType,
    **{shape.name: function for shape, function in SCALARS.items()},
)
