"""A schema as validation rules see it: a CEL type, bounds on its size, and values to match."""

from __future__ import annotations

import re
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import Any

from pinnace.cel import string_formats, types
from pinnace.cel.estimate import Path
from pinnace.cel.parser import RESERVED
from pinnace.cel.values import KeyedList
from pinnace.crds.places import EMBEDDED, INT_OR_STRING, LIST_KEYS, LIST_TYPE
from pinnace.meta.objects import Object
from pinnace.meta.text import byte_length

MAX_REQUEST_BYTES = 3 * 1024 * 1024

_TEXT = {"type": "string"}
_RESOURCE = {
    "apiVersion": _TEXT,
    "kind": _TEXT,
    "metadata": {"type": "object", "properties": {"name": _TEXT, "generateName": _TEXT}},
}
# The type, and the fewest bytes that a value takes in JSON.
_SCALARS = {
    "string": (types.STRING, 2),
    "integer": (types.INT, 1),
    "number": (types.DOUBLE, 1),
    "boolean": (types.BOOL, 4),
}
# The same, then the most bytes, and the parser.
_FORMATS: dict[str, tuple[types.Type, int, int | None, Callable[[str], Any]]] = {
    "byte": (types.BYTES, 2, None, string_formats.parse_bytes),
    "duration": (types.DURATION, 3, 32, string_formats.parse_duration),
    "date": (types.TIMESTAMP, 12, 12, string_formats.parse_date),
    "date-time": (types.TIMESTAMP, 21, 32, string_formats.parse_date_time),
}
_MARKS = {"underscores": "__", "dot": ".", "dash": "-", "slash": "/"}
_ESCAPED = re.compile(f"__({'|'.join(_MARKS)})__")

Adapter = Callable[[Any], Any]


def _unescape(name: str) -> str | None:
    """The property that an identifier stands for."""
    if "__" not in name:
        return name
    if name == f"__{name[2:-2]}__" and name[2:-2] in RESERVED:
        return name[2:-2]
    return None if "__" in _ESCAPED.sub("-", name) else _ESCAPED.sub(lambda m: _MARKS[m[1]], name)


class Declared:
    """Everything is worked out on first use: rules look at little of a large schema."""

    def __init__(self, schema: Object, name: str = "selfType", is_resource: bool = False) -> None:
        self.schema = schema
        self.kind = "" if schema.get(INT_OR_STRING) else schema.get("type", "")
        self._name = name
        self._format = _FORMATS.get(schema.get("format", "")) if self.kind == "string" else None
        self._properties: dict[str, Object] = schema.get("properties", {})
        if (is_resource or schema.get(EMBEDDED)) and not _declares_resource(self._properties):
            self._properties = self._properties | _RESOURCE
        self._children: dict[str, Declared] = {}

    def child(self, key: str) -> Declared | None:
        if key not in self._children and key in self._properties:
            self._children[key] = Declared(self._properties[key], f"{self._name}.{key}")
        return self._children.get(key)

    @cached_property
    def items(self) -> Declared | None:
        """Of a list, or the values of a map."""
        is_list = self.kind == "array"
        inner = self.schema.get("items" if is_list else "additionalProperties")
        name = f"{self._name}.{'@idx' if is_list else '@elem'}"
        return Declared(inner, name) if isinstance(inner, dict) else None

    @cached_property
    def type(self) -> types.Type | None:
        """None for a value of no declared type, which rules cannot see."""
        if self.schema.get(INT_OR_STRING):
            return types.DYN
        if self.kind in _SCALARS:
            return (self._format or _SCALARS[self.kind])[0]
        if not self.items:
            return types.Type(self._name, field=self._field) if self.kind == "object" else None
        if not (inner := self.items.type):
            return None
        return types.list_of(inner) if self.kind == "array" else types.map_of(types.STRING, inner)

    def _field(self, name: str) -> tuple[str, types.Type] | None:
        key = _unescape(name)
        child = self.child(key) if key else None
        return (key, child.type) if key and child and child.type else None

    @cached_property
    def min_bytes(self) -> int:
        if self.kind in _SCALARS:
            return (self._format or _SCALARS[self.kind])[1]
        if not self.kind:
            return 1
        required = [] if self.items else set(self.schema.get("required", ()))
        return 2 + sum(
            byte_length(key) + child.min_bytes + 4
            for key in required
            if (child := self.child(key)) and child.type and "default" not in child.schema
        )

    @cached_property
    def max_size(self) -> int:
        """Of a string, a list or a map: what the schema allows, or else what fits in a request."""
        schema, room = self.schema, MAX_REQUEST_BYTES - 2
        if self.items:
            keyword, overhead = ("maxItems", 1) if self.kind == "array" else ("maxProperties", 6)
            return max(int(schema.get(keyword, room // (self.items.min_bytes + overhead))), 0)
        if self.kind not in ("string", ""):
            return 0
        if self._format:
            return self._format[2] or max(int(schema.get("maxLength", room)), 0)
        if "maxLength" in schema:
            return 4 * max(int(schema["maxLength"]), 0)
        if self.kind and schema.get("enum"):
            return max(byte_length(item) if type(item) is str else 0 for item in schema["enum"])
        return room

    def size_at(self, path: Path) -> int | None:
        found: Declared | None = self
        for step in path[1:]:
            if found and step == "@keys":
                found = _KEY if found.items and found.kind == "object" else None
            elif found:
                found = found.items if step in ("@items", "@values") else found.child(step)
        return found.max_size if found else None

    @cached_property
    def adapter(self) -> Adapter | None:
        """Copies the parts of a value that JSON alone gets wrong; None if there are none.

        A value of the wrong type, which an update may have been forgiven, is left as it is.
        """
        if self.kind == "number":
            return lambda value: float(value) if type(value) is int else value
        if self._format:
            return _parsing(self._format[3])
        if self.kind == "array":
            return self._list_adapter()
        if self.items:
            each = self.items.adapter
            return each and _when(dict, lambda value: {k: each(v) for k, v in value.items()})
        return self._object_adapter() if self._properties else None

    def _list_adapter(self) -> Adapter | None:
        each = self.items.adapter if self.items else None
        if self.schema.get(LIST_TYPE, "atomic") == "atomic":
            return each and _when(list, lambda value: list(map(each, value)))
        keys = tuple(self.schema.get(LIST_KEYS, ()))
        return _when(list, lambda value: KeyedList(map(each, value) if each else value, keys))

    def _object_adapter(self) -> Adapter | None:
        adapters = {
            key: child.adapter
            for key in self._properties
            if (child := self.child(key)) and (child.adapter or child.schema.get("nullable"))
        }

        def adapt(value: Any) -> Any:
            if type(value) is not dict or not (keys := adapters.keys() & value):
                return value
            copy = value.copy()
            for key in keys:
                if copy[key] is None:  # to a rule, a field that is null is absent
                    del copy[key]
                elif adapter := adapters[key]:
                    copy[key] = adapter(copy[key])
            return copy

        return adapt if adapters else None


def _declares_resource(properties: Object) -> bool:
    in_metadata = properties.get("metadata", {}).get("properties", {})
    return _RESOURCE.keys() <= properties.keys() and {"name", "generateName"} <= in_metadata.keys()


def _when(kind: type, adapt: Adapter) -> Adapter:
    return lambda value: adapt(value) if type(value) is kind else value


def _parsing(parse: Callable[[str], Any]) -> Adapter:
    def adapt(text: str) -> Any:
        with suppress(ValueError):
            return parse(text)
        return text

    return _when(str, adapt)


_KEY = Declared({"type": "string", "maxLength": 0})  # Kubernetes takes a map's keys to be empty
