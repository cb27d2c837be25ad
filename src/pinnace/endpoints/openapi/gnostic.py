"""An OpenAPI document as gnostic's protobuf messages, which kubectl and Helm ask for.

The messages mirror the JSON, so their shapes are enough to guide the conversion. Where JSON has a
map they have a list of Named... pairs, and where it has a choice they have a wrapper.
"""

import hashlib
import re
import struct
from functools import cache, lru_cache
from typing import Any, NamedTuple

import orjson

from pinnace.codec import wire, yaml
from pinnace.meta.objects import Object
from pinnace.schema.facts import shared_table

_WIRE_TYPES = {"bool": wire.VARINT, "int64": wire.VARINT, "double": wire.FIXED64}
_SCALAR_FORMS = {"bool": (bool,), "double": (int, float), "string": (str,)}
# Wrappers with no choice in them, which JSON writes as the list or single value itself.
_LISTS = ("ItemsItem", "TypeItem", "StringArray")
_REMEMBERED = ("NamedPathItem", "NamedSchema", "NamedSchemaOrReference")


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


class Converter:
    """Remembers the last document's paths and schemas, as a new definition changes few of them."""

    def __init__(self) -> None:
        self._known: dict[bytes, bytes] = {}
        self._used: dict[bytes, bytes] = {}
        self._depth = 0

    def convert(self, document: Object) -> bytes:
        self._used, self._depth = {}, 0
        data = self._encode(f".openapi.v{2 if 'swagger' in document else 3}.Document", document)
        self._known = self._used
        return data

    def _encode(self, full_name: str, value: Any) -> bytes:
        message = _message(full_name)
        if message.name == "Any":
            return self._field(message.by_key["yaml"], _yaml(orjson.dumps(value)))
        if message.name in _LISTS:
            (field,) = message.by_key.values()
            return self._field(field, value if type(value) is list else [value])
        if message.is_choice:
            chosen = _choose(message, value)
            return self._one(chosen, value) if chosen else b""
        pieces = []
        for key, item in value.items():
            if key in message.by_key:
                pieces.append(self._field(message.by_key[key], item))
            elif pair := (key.startswith("x-") and message.extensions) or message.entries:
                pieces.append(self._pair(pair, {"name": key, "value": item}))
        return b"".join(pieces)

    def _pair(self, field: _Field, pair: Object) -> bytes:
        if self._depth or not field.type.endswith(_REMEMBERED):
            return self._one(field, pair)
        key = hashlib.sha256(orjson.dumps(pair)).digest()
        self._depth += 1
        self._used[key] = self._known.get(key) or self._one(field, pair)
        self._depth -= 1
        return self._used[key]

    def _field(self, field: _Field, value: Any) -> bytes:
        if field.repeated:
            return b"".join([self._one(field, item) for item in value])
        return self._one(field, value)

    def _one(self, field: _Field, value: Any) -> bytes:
        if field.type == "string":
            content: bytes = value.encode()
        elif field.type == "double":
            return field.tag + struct.pack("<d", value)
        elif field.type in _WIRE_TYPES:
            return field.tag + wire.varint(int(value))
        else:
            content = self._encode(field.type, value)
        return field.tag + wire.varint(len(content)) + content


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


@lru_cache(maxsize=1024)
def _yaml(as_json: bytes) -> str:
    return yaml.dump(orjson.loads(as_json)).decode()
