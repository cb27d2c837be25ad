"""Generates the function that reads each built-in type from protobuf.

`f(b, c, s, i, end)` reads the message in `b[i:end]`. Two copies of `b` save time on each field:
`c` is `b[1:]`, so that the byte after a tag needs no addition, and `s` is `b` as Latin-1, so that
ASCII text needs no decoding.

Go writes fields in the order of their numbers, so one pass down a row of tests reads them all; the
loop around it is for any other order.

    f1 = f2 = None
    if i < end:
        while True:
            start = i
            t = b[i]
            if t == 10:
                n = c[i]; ...; f1 = ...
                if i >= end: break
                t = b[i]
            if t == 16: ...
            if i == start: i = skip(b, i, ...)
            if i >= end: break
    o = {} ...
"""

import struct
from collections.abc import Callable
from contextvars import ContextVar
from datetime import UTC, datetime, timedelta
from math import isfinite
from typing import Any

import orjson

from pinnace.codec import json, scalars, wire
from pinnace.codec.errors import DecodeError
from pinnace.codec.generate import (
    WIRE_TYPES,
    Functions,
    Lines,
    box_of,
    entry_of,
    indent,
    items_of,
    numbered,
)
from pinnace.meta.notes import Notes
from pinnace.schema.model import Member, Shape, Type
from pinnace.schema.zero import always_written, unset, zero_value

# Where the numbers of fields that are not in the facts table are noted, if anybody asks.
unknown_fields: ContextVar[list[str] | None] = ContextVar("unknown_fields", default=None)

_EPOCH = datetime.fromtimestamp(0, UTC)
_CONTAINER = "io.k8s.api.core.v1.Container"
_STOP_AT_END = "if i >= end: break"
_NEXT_TAG = [_STOP_AT_END, "t = b[i]"]

_containers: Notes[bytes, bytes] = Notes()


def _skip(data: bytes, at: int, owner: str, names: dict[int, str]) -> int:
    number, wire_type, _, end = wire.read_field(data, at)
    if number in names:
        raise wire.wrong_wire_type(wire_type, names[number])
    noted = unknown_fields.get()
    if noted is not None and f"{owner}.{number}" not in noted[:100]:
        noted.append(f"{owner}.{number}")
    return end


def _time_reader(form: scalars.TimeFormat, step: int) -> Callable[[bytes], str | None]:
    def read(data: bytes) -> str | None:
        if not data:
            return None
        seconds, nanos = wire.read_message(data, 0, 0)
        micros = wire.signed(nanos, 32) // 1000 * step
        try:
            return form.write(_EPOCH + timedelta(0, wire.signed(seconds, 64), micros))
        except OverflowError:
            raise DecodeError("time is outside the years 1 to 9999") from None

    return wire.remembered(read)


def _quantity(data: bytes) -> str:
    return scalars.quantity(scalars.text_of(wire.read_message(data, b"0")[0]))


def _int_or_string(data: bytes) -> int | str:
    is_string, number, text = wire.read_message(data, 0, 0, b"")
    return scalars.text_of(text) if is_string else wire.signed(number, 32)


def _any(data: bytes) -> Any:
    (raw,) = wire.read_message(data, b"")
    return json.parse(raw) if raw else None


def _double(data: bytes) -> float:
    (value,) = struct.unpack("<d", data.ljust(8))
    if not isfinite(value):
        raise DecodeError(f"json: unsupported value: {value}")
    return json.number(value)


def _packed(data: bytes, bits: int) -> list[int]:
    numbers, at = [], 0
    while at < len(data):
        number, at = wire.read_varint(data, at)
        numbers.append(wire.signed(number, bits))
    return numbers


_SCALARS = {
    Shape.BYTES: scalars.write_base64,
    Shape.TIME: _time_reader(scalars.time, 0),
    Shape.MICRO_TIME: _time_reader(scalars.micro_time, 1),
    Shape.QUANTITY: wire.remembered(_quantity),
    Shape.INT_OR_STRING: wire.remembered(_int_or_string),
    Shape.ANY: _any,
}
_BITS = {Shape.INT32: 32, Shape.INT64: 64}
_SURELY_POSITIVE = 2**30 - 1  # and the largest that CPython compares quickly


def _read_number(width: int) -> Lines:
    """Leaves in `n` the varint that follows a tag, and `i` after it."""
    return [
        "n = c[i]" if width == 1 else "n = c[i + 1]",
        f"if n < 128: i += {width + 1}",
        f"else: n, i = read_varint(b, i + {width})",
    ]


def _container(read: Callable[..., Any], b: bytes, c: bytes, s: str, i: int, end: int) -> Any:
    """One that was read before is made anew from its JSON, in a third of the time."""
    if end > len(b) or unknown_fields.get() is not None:
        return read(b, c, s, i, end)
    if known := _containers.get(message := b[i:end]):
        return orjson.loads(known)
    container = read(b, c, s, i, end)
    if _containers.has_met(message):
        _containers.keep(message, json.dump(container), len(message))
    return container


def _call(of: Type) -> str:
    if of.name == _CONTAINER:
        return f"container({READERS.name(of)}, b, c, s, i, i := i + n)"
    return f"{READERS.name(of)}(b, c, s, i, i := i + n)"


def _read(of: Type, width: int, x: str) -> Lines:
    """Reads the field at `i`, whose tag has this width, into the variable `x`."""
    if of.shape is Shape.NUMBER:
        return [f"i += {width + 8}", f"{x} = double(b[i - 8:i])"]
    lines = _read_number(width)
    if of.shape is Shape.BOOLEAN:
        return [*lines, f"{x} = n != 0"]
    if of.shape in _BITS:
        return [*lines, f"{x} = n if n < {_SURELY_POSITIVE} else signed(n, {_BITS[of.shape]})"]
    if of.shape is Shape.STRING:
        empty, text = f"if not n: {x} = ''", f"{x} := s[i:(i := i + n)]"
        return [*lines, empty, f"elif not ({text}).isascii(): {x} = utf8({x})"]
    if of.shape in _SCALARS and not of.fields:
        return [*lines, f"{x} = {of.shape.name}(b[i:(i := i + n)])"]
    return [*lines, f"{x} = {_call(box_of(of) if of.boxed else of)}"]


def _test(number: int, wire_type: int) -> tuple[str, int]:
    first, *second = wire.tag(number, wire_type)
    return f"t == {first}" + "".join(f" and c[i] == {each}" for each in second), 1 + len(second)


def _read_member(member: Member) -> Lines:
    of, f = member.type, f"f{member.number}"
    repeated = of.shape in (Shape.LIST, Shape.MAP) and not of.boxed
    each = items_of(of) if repeated and of.shape is Shape.LIST else of
    test, width = _test(member.number, WIRE_TYPES.get(each.shape, wire.DELIMITED))
    if not repeated:
        return [f"if {test}:", *indent([*_read(of, width, f), *_NEXT_TAG])]
    if of.shape is Shape.MAP:
        start = f"if {f} is None: {f} = {{}}; {f}_last = ''; {f}_sorted = True"
        body = [*_read_number(width), f"k, x = {_call(entry_of(of))}", f"{f}[k] = x"]
        body += [f"if k < {f}_last: {f}_sorted = False", f"{f}_last = k"]
    else:
        start = f"if {f} is None: {f} = []"
        body = [*_read(each, width, "x"), f"{f}.append(x)"]
    loop = ["while True:", *indent([*body, *_NEXT_TAG, f"if not ({test}): break"])]
    lines = [f"if {test}:", *indent([start, *loop, _STOP_AT_END])]
    if each.shape in _BITS:
        test, _ = _test(member.number, wire.DELIMITED)
        packed = f"{f} += packed(b[i:(i := i + n)], {_BITS[each.shape]})"
        lines += [f"if {test}:", *indent([start, *_read_number(width), packed, *_NEXT_TAG])]
    return lines


def _keep(member: Member) -> str:
    """Puts what was read into `o`, as canonical JSON has it."""
    f, name = f"f{member.number}", repr(member.name)
    if not member.name:
        return f"o.update({f} if {f} is not None else {zero_value(member.type)!r})"
    value = f
    if member.type.shape is Shape.MAP:
        value = f"{f} if {f}_sorted else dict(sorted({f}.items()))"
    if always_written(member):
        return f"o[{name}] = {unset(member)!r} if {f} is None else {value}"
    return f"if {f}{' is not None' if member.pointer else ''}: o[{name}] = {value}"


def _result(of: Type) -> Lines:
    if of.shape is Shape.STRUCT:
        return ["o = {}", *(_keep(member) for member in of.fields if member.number), "return o"]
    if of.shape is Shape.LIST:
        return ["return f1 or []"]
    if of.shape is Shape.MAP:
        values = of.fields[1].type
        empty = {Shape.LIST: [], Shape.BYTES: ""}.get(values.shape, zero_value(values))
        return [f"return f1 or '', {empty!r} if f2 is None else f2"]
    # A schema, or something in its place: a list comes before a schema, and that before a boolean.
    if of.fields[0].type.shape is Shape.BOOLEAN:
        return ["return bool(f1) if f2 is None else f2"]
    return ["return f2 or f1"]


def _write(of: Type) -> Lines:
    members = numbered(of)
    names = {member.number: member.name[:1].upper() + member.name[1:] for member in members}
    one_pass = [line for member in members for line in _read_member(member)]
    skip = f"if i == start: i = skip(b, i, {of.name.rpartition('.')[2]!r}, {names})"
    # CPython does not specialise a comparison that jumps as far as `while i < end` would.
    loop = ["while True:", *indent(["start = i", "t = b[i]", *one_pass, skip, _STOP_AT_END])]
    return [
        *(f"f{member.number} = None" for member in members),
        "if i < end:",
        *indent(loop),
        "if i > end: raise IndexError",
        *_result(of),
    ]


READERS = Functions(
    "b, c, s, i, end",
    _write,
    read_varint=wire.read_varint,
    signed=wire.signed,
    utf8=lambda text: scalars.text_of(text.encode("latin-1")),
    double=_double,
    packed=_packed,
    skip=_skip,
    container=_container,
    **{shape.name: function for shape, function in _SCALARS.items()},
)
