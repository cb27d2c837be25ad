"""Generates the function that writes each built-in type as protobuf.

`f(v)` gives the message as text with one character for each byte. CPython joins text faster
than bytes, and most of an object is ASCII, which then needs no encoding.
"""

import struct
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

import orjson

from pinnace.codec import scalars, wire
from pinnace.codec.generate import (
    WIRE_TYPES,
    Functions,
    Lines,
    box_of,
    indent,
    items_of,
    numbered,
    recurs,
)
from pinnace.schema.model import Member, Shape, Type
from pinnace.schema.zero import zero_value

_EPOCH = datetime.fromtimestamp(0, UTC)
_KEY, _VALUE = "\x0a", "\x12"  # the tags within a map's entry


def _text(data: bytes) -> str:
    return data.decode("latin-1")


@lru_cache(maxsize=4096)
def _varint(number: int) -> str:
    return _text(wire.varint(number))


@lru_cache(maxsize=1024)
def _time(text: str | None) -> str:
    if text is None:
        return ""
    since = datetime.fromisoformat(text) - _EPOCH
    seconds = _text(wire.varint(since.days * 86400 + since.seconds))
    return f"\x08{seconds}\x10{_varint(since.microseconds * 1000)}"


@lru_cache(maxsize=1024)
def _quantity(text: str) -> str:
    return f"\n{_varint(len(text))}{text}"


def _int_or_string(value: int | str) -> str:
    if isinstance(value, int):
        return f"\x08\0\x10{_varint(value)}\x1a\0"
    text = value if value.isascii() else _text(value.encode())
    return f"\x08\1\x10\0\x1a{_varint(len(text))}{text}"


def _as_it_is(skimmed: Any) -> orjson.Fragment:
    return orjson.Fragment(bytes(skimmed))


def _any(value: Any) -> str:
    if value is None:
        return ""
    raw = orjson.dumps(value, _as_it_is)
    return f"\n{_varint(len(raw))}{raw.decode('latin-1')}"


_SCALARS = {
    Shape.NUMBER: lambda number: _text(struct.pack("<d", number)),
    Shape.BYTES: lambda text: _text(scalars.read_base64(text)),
    Shape.TIME: _time,
    Shape.MICRO_TIME: _time,
    Shape.QUANTITY: _quantity,
    Shape.INT_OR_STRING: _int_or_string,
    Shape.ANY: _any,
}


def _tag(number: int, of: Type) -> str:
    return _text(wire.tag(number, WIRE_TYPES.get(of.shape, wire.DELIMITED)))


def _head(tag: str, n: str, is_small: str = "n < 128") -> str:
    """An expression for a tag and the varint that follows it, which is mostly looked up whole."""
    table = WRITERS.constant(
        f"HEADS_{tag.encode().hex()}", lambda: [tag + chr(n) for n in range(128)]
    )
    return f"{table}[{n}] if {is_small} else {tag!r} + varint({n})"


def _content(of: Type, x: str) -> str:
    """A statement that turns the variable `x` into what its length-delimited field holds."""
    if of.shape is Shape.STRING:
        return f"if not {x}.isascii(): {x} = {x}.encode().decode('latin-1')"
    if of.shape in _SCALARS and not of.fields:
        return f"{x} = {of.shape.name}({x})"
    return f"{x} = {WRITERS.name(box_of(of) if of.boxed else of)}({x})"


def _field(number: int, of: Type, x: str = "x") -> Lines:
    """Writes the variable `x` as one field."""
    tag = _tag(number, of)
    if of.shape is Shape.BOOLEAN:
        return [f"o.append({tag + chr(1)!r} if {x} else {tag + chr(0)!r})"]
    if of.shape in (Shape.INT32, Shape.INT64):
        return [f"o.append({_head(tag, x, f'0 <= {x} < 128')})"]
    if of.shape is Shape.NUMBER:
        return [f"o.append({tag!r} + NUMBER({x}))"]
    return [_content(of, x), f"n = len({x})", f"o.append({_head(tag, 'n')})", f"o.append({x})"]


def _fields(member: Member) -> Lines:
    """Writes `x`, which is not None, as this member: one field, or one for each item."""
    of, number = member.type, member.number
    if of.shape is Shape.MAP:
        entry = [
            "y = x[k]",
            _content(Type(Shape.STRING), "k"),
            _content(items_of(of), "y"),
            f"n = len(k); p = {_head(_KEY, 'n')}",
            f"n = len(y); q = {_head(_VALUE, 'n')}",
            "n += len(p) + len(k) + len(q)",
            f"o += {_head(_tag(number, of), 'n')}, p, k, q, y",
        ]
        return ["keys = [*x]", "keys.sort()", "for k in keys:", *indent(entry)]
    if of.shape is Shape.LIST and not of.boxed:
        return ["for y in x:", *indent(_field(number, items_of(of), "y"))]
    return _field(number, of)


def _noted(owner: Type, member: Member) -> Lines:
    """As `_fields`, but `x` may still be JSON, which is then parsed only if it is new."""
    notes = WRITERS.notes(owner, member)
    is_parsed = f"x.__class__ is {'list' if member.type.shape is Shape.LIST else 'dict'}"
    anew = [
        f"if not {is_parsed}: x = loads(text)",
        "outer, o = o, []",
        *_fields(member),
        f"o, y = outer, {notes}.offer(text, ''.join(o))",
    ]
    look_up = [f"text = dumps(x) if {is_parsed} else bytes(x)", f"y = {notes}.get(text)"]
    return [*look_up, "if y is None:", *indent(anew), "o.append(y)"]


def _write_member(owner: Type, member: Member) -> Lines:
    of = member.type
    fields = _noted(owner, member) if recurs(owner, member) else _fields(member)
    if not member.name:
        return ["x = v", *fields]
    name = repr(member.name)
    if member.pointer or of.shape in (Shape.LIST, Shape.MAP, Shape.BYTES):
        return [f"if {name} in v and (x := v[{name}]) is not None:", *indent(fields)]
    # Go writes every field that is not a pointer, even an empty one.
    if of.name:
        return [f"x = v.get({name})", f"if x is None: x = {zero_value(of)!r}", *fields]
    empty = f"else: o.append({_tag(member.number, of) + chr(0)!r})"
    return [f"if {name} in v and (x := v[{name}]):", *indent(fields), empty]


def _write_choice(of: Type) -> Lines:
    lines = []
    for form in numbered(of):
        if form.type.shape is Shape.BOOLEAN:
            lines += ["x = v is not False", *_fields(form)]
        else:
            held_in = "dict" if form.type.shape is Shape.STRUCT else "list"
            lines += [f"if type(x := v) is {held_in}:", *indent(_fields(form))]
    return lines


def _write(of: Type) -> Lines:
    if of.shape is Shape.STRUCT:
        lines = [line for member in numbered(of) for line in _write_member(of, member)]
    elif of.shape is Shape.LIST:
        lines = ["x = v", *_fields(of.fields[0])]
    else:
        lines = _write_choice(of)
    return ["o = []", *lines, "return ''.join(o)"]


WRITERS = Functions(
    "v",
    _write,
    varint=_varint,
    dumps=orjson.dumps,
    loads=orjson.loads,
    **{shape.name: function for shape, function in _SCALARS.items()},
)
