"""An OpenAPI document as gnostic's protobuf messages, which kubectl and Helm ask for.

The messages mirror the JSON, so their shapes are enough to guide the conversion. Where JSON has a
map they have a list of Named... pairs, and where it has a choice they have a wrapper.
"""

import re
import struct
from functools import cache, lru_cache
from typing import Any, NamedTuple

import orjson

from pinnace.codec import json, wire, yaml
from pinnace.meta.objects import Object
from pinnace.schema.facts import shared_table

V2_ENTRIES = {
    "paths": ".openapi.v2.PathItem",
    "definitions": ".openapi.v2.Schema",
    "parameters": ".openapi.v2.Parameter",
}
_WIRE_TYPES = {"bool": wire.VARINT, "int64": wire.VARINT, "double": wire.FIXED64}
_SCALAR_FORMS = {"bool": (bool,), "double": (int, float), "string": (str,)}
# Wrappers with no choice in them, which JSON writes as the list or single value itself.
_LISTS = ("ItemsItem", "TypeItem", "StringArray")
# The same few stand at every path.
_REPETITIVE = ("ParametersItem", "ParameterOrReference", "ResponseValue", "NamedAny")


class _Field(NamedTuple):
    name: str
    tag: bytes
    type: str
    repeated: bool


class _Message(NamedTuple):
    name: str
    by_key: dict[str, _Field]
    is_choice: bool
    entries: _Field | None  # takes the keys that are no field's
    extensions: _Field | None  # takes the keys that start with x-


@cache
def _message(full_name: str) -> _Message:
    rows = shared_table("gnostic")[full_name]
    by_key, entries, extensions = {}, None, None
    for row in rows:
        tag = wire.tag(row["number"], _WIRE_TYPES.get(row["type"], wire.DELIMITED))
        field = _Field(row["name"], tag, row["type"], "repeated" in row)
        if field.name.endswith("_extension"):
            extensions = field
        elif ".Named" in field.type:
            entries = field
        else:
            camel = re.sub("_(.)", lambda found: found[1].upper(), field.name)
            by_key["$ref" if field.name == "_ref" else camel] = field
    return _Message(full_name.rpartition(".")[2], by_key, "oneof" in rows[0], entries, extensions)


def encode_document(document: Object) -> bytes:
    return encode(f".openapi.v{2 if 'swagger' in document else 3}.Document", document)


def encode(full_name: str, value: Any) -> bytes:
    """Bytes, in the value or as the value, are a message that is encoded already."""
    if type(value) is bytes:
        return value
    message = _message(full_name)
    if message.name == "Any":
        return _field(message.by_key["yaml"], yaml.dump(value).decode())
    if message.name in _LISTS:
        (field,) = message.by_key.values()
        return _field(field, value if type(value) is list else [value])
    if message.is_choice:
        chosen = _choose(message, value)
        return _one(chosen, value) if chosen else b""
    pieces = []
    for key, item in value.items():
        if key in message.by_key:
            pieces.append(_field(message.by_key[key], item))
        elif pair := (key.startswith("x-") and message.extensions) or message.entries:
            pieces.append(_one(pair, {"name": key, "value": item}))
    return b"".join(pieces)


def _field(field: _Field, value: Any) -> bytes:
    if field.repeated:
        return b"".join([_one(field, item) for item in value])
    return _one(field, value)


def _one(field: _Field, value: Any) -> bytes:
    if field.type == "string":
        content: bytes = value.encode()
    elif field.type == "double":
        return field.tag + struct.pack("<d", value)
    elif field.type in _WIRE_TYPES:
        return field.tag + wire.varint(int(value))
    elif field.type.endswith(_REPETITIVE):
        content = _remembered(field.type, json.dump(value))
    else:
        content = encode(field.type, value)
    return field.tag + wire.varint(len(content)) + content


@lru_cache(maxsize=1024)
def _remembered(full_name: str, as_json: bytes) -> bytes:
    return encode(full_name, orjson.loads(as_json))


def _choose(message: _Message, value: Any) -> _Field | None:
    """The first form that can hold the value."""
    for field in message.by_key.values():
        if field.type in _SCALAR_FORMS:
            if type(value) in _SCALAR_FORMS[field.type]:
                return field
        elif type(value) is dict and _holds(field, value):
            return field
    return None


def _holds(field: _Field, value: Object) -> bool:
    form = _message(field.type)
    if form.is_choice:
        return _choose(form, value) is not None
    if "$ref" in value:
        return "$ref" in form.by_key
    if field.name.endswith(("_parameter", "_parameter_sub_schema")):
        return field.name.startswith(value["in"])
    return not field.name.endswith("_security") or "in" in form.by_key
