"""Brings a custom object into line with its schema: unknown fields out, defaults in."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from typing import Any

from pinnace.codec import json
from pinnace.codec.canonical import canonical
from pinnace.codec.errors import DecodeError
from pinnace.crds.places import EMBEDDED, PRESERVE, RESOURCE_MEMBERS
from pinnace.meta import errors
from pinnace.meta.fields import Field
from pinnace.meta.objects import Object
from pinnace.schema import facts

OBJECT_META = "io.k8s.apimachinery.pkg.apis.meta.v1.ObjectMeta"

_INT64 = 2**63
_MOST_DEFAULT_BYTES = 3 * 1024 * 1024  # a long list multiplies the defaults of its items
_SCALARS = frozenset({str, int, float, bool})


class Node:
    """A schema, whose children are looked at only when an object has values for them."""

    def __init__(self, schema: Object, *, resource: bool = False, preserving: bool = False) -> None:
        self.schema = schema
        self.resource = resource or EMBEDDED in schema
        self.preserving = preserving or PRESERVE in schema
        self.nullable = "nullable" in schema
        self.default = schema.get("default")
        self.takes_null = self.nullable or self.default is not None
        self.members = _Members(self)

    @cached_property
    def items(self) -> Node:
        return Node(self.schema.get("items") or {"nullable": True}, preserving=self.preserving)

    @cached_property
    def others(self) -> Node | None:
        """For a member that is not declared. None: it is pruned."""
        schema = self.schema.get("additionalProperties")
        if schema is None:
            return UNTYPED if self.preserving else None
        return Node(schema if type(schema) is dict else {"nullable": True})

    @cached_property
    def defaulted(self) -> list[tuple[str, Node]]:
        declared = self.schema.get("properties", {}).items()
        return [(name, Node(schema)) for name, schema in declared if "default" in schema]

    @cached_property
    def default_bytes(self) -> int:
        return len(json.dump(self.default))

    def fresh_default(self) -> Any:
        default = self.default
        return default if type(default) is str else Pruner(lenient=True).prune(self, default)


class _Members(dict[str, Node | None]):
    def __init__(self, parent: Node) -> None:
        self._parent = parent

    def __missing__(self, name: str) -> Node | None:
        schema = self._parent.schema.get("properties", {}).get(name)
        if schema is None:
            return self._parent.others
        node = self[name] = Node(schema)
        return node


UNTYPED = Node({PRESERVE: True, "nullable": True})


class Pruner:
    """Makes copies as Go would decode and encode them, and notes the fields that it leaves out.

    A lenient one is for what is already stored: it drops malformed metadata rather than fail.
    """

    def __init__(self, lenient: bool = False, keep_nulls: bool = False) -> None:
        self.unknown: list[str] = []
        self._lenient = lenient
        self._keep_nulls = keep_nulls
        self._steps: list[str | int] = []

    def prune(self, node: Node, value: Any) -> Any:
        kind = type(value)
        if kind is dict:
            return self._object(node, value)
        if kind is list:
            items, steps = [], self._steps
            for index, item in enumerate(value):
                if type(item) is not str:
                    steps.append(index)
                    item = self.prune(node.items, item)
                    steps.pop()
                items.append(item)
            return items
        if kind is float and value.is_integer() and -_INT64 <= value < _INT64:
            return int(value)
        return float(value) if kind is int and value >= _INT64 else value

    def _object(self, node: Node, value: Object) -> Object:
        result = {}
        members, steps, resource = node.members, self._steps, node.resource
        for name in sorted(value):
            member = value[name]
            if resource and name in RESOURCE_MEMBERS:
                if (member := self._resource_member(name, member)) is not None:
                    result[name] = member
            elif (child := members[name]) is None:
                self.unknown.append(self._at(name).path)
            elif type(member) is str:
                result[name] = member
            elif member is not None or self._keep_nulls or child.takes_null:
                steps.append(name)
                result[name] = self.prune(child, member)
                steps.pop()
        return result

    def _resource_member(self, name: str, value: Any) -> Any:
        try:
            if name == "metadata":
                return self._metadata({} if value is None else value)
            if type(value) is not str:
                raise DecodeError("must be a string")
        except DecodeError as error:
            if self._lenient:
                return None
            where = self._at(name).holding(value)
            raise DecodeError(str(where.invalid(str(error)) if self._steps else error)) from None
        return value

    def _metadata(self, value: Any) -> Object:
        unknown: list[str] = []
        metadata = canonical(facts.type_named(OBJECT_META), value, unknown)
        self.unknown += (self._at(f"metadata.{path}").path for path in unknown)
        # Below the top, in the order that etcd holds: a write that changes nothing has equal bytes.
        return json.untyped(metadata) if self._steps else metadata

    def _at(self, name: str) -> Field:
        field = Field(None)
        for step in (*self._steps, name):
            field = field.child(step)
        return field


def fill_defaults(node: Node, value: Any, room: int = _MOST_DEFAULT_BYTES) -> int:
    """Sets what is absent, or null and not nullable. Returns about how many bytes that added."""
    added = 0
    children: Iterable[tuple[Any, Any]]
    step: Any
    if type(value) is dict:
        members, children = node.members, value.items()
        for name, child in node.defaulted:
            if name not in value:
                value[name] = child.fresh_default()
                added += len(name) + child.default_bytes
    elif "items" in node.schema:
        members, children = None, enumerate(value)
    else:
        return 0
    for step, inner in children:
        if type(inner) in _SCALARS:
            continue
        found = node.items if members is None else members[step]
        if found is None or found is UNTYPED:
            continue
        if inner is None and not found.nullable:
            inner = value[step] = found.fresh_default()
            added += found.default_bytes
        if added > room:
            break
        if type(inner) in (dict, list):
            added += fill_defaults(found, inner, room - added)
    if added > room:
        raise errors.too_large(f"its schema's defaults add over {_MOST_DEFAULT_BYTES} bytes")
    return added
