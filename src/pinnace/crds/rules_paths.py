"""Paths such as .spec.ports or .labels['a.b'], as a rule's fieldPath writes them."""

import re

from pinnace.meta.fields import Field
from pinnace.meta.objects import Object

_STEP = re.compile(r"\.([^.\[\]]+)|\['((?:[^'\\]|\\[abfnrtv'\\])*)'\]")
_LETTERS = dict(zip("abfnrtv", "\a\b\f\n\r\t\v", strict=True))


def resolve_field_path(schema: Object, text: str, brackets: bool = True) -> tuple[str, Object]:
    """The path as an error spells it, and the schema there. Raises ValueError."""
    where, at = Field(None), 0
    while at < len(text):
        if text[at] == "[" and not brackets:
            raise ValueError("array notation is not allowed")
        if not (step := _STEP.match(text, at)):
            raise ValueError(_fault(text[at:]))
        name = step[1] or re.sub(r"\\(.)", lambda m: _LETTERS.get(m[1], m[1]), step[2])
        if name in schema.get("properties", ()):
            where, schema = where.child(name), schema["properties"][name]
        elif "properties" not in schema and type(schema.get("additionalProperties")) is dict:
            where, schema = where.child((name,)), schema["additionalProperties"]
        else:
            raise ValueError("does not refer to a valid field")
        at = step.end()
    return where.path, schema


def _fault(rest: str) -> str:
    if rest in (".", "["):
        return "unexpected end of JSON path"
    if rest[0] == ".":
        return "does not refer to a valid field"
    if rest[0] == "[":
        return f"expected single quoted string but got {rest[1:].partition(']')[0]}"
    return f"expected [ or . but got: {rest.partition('.')[0].partition('[')[0]}"
