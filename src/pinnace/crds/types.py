"""The type of a custom kind, as field ownership and server-side apply need it."""

from pinnace.crds.places import EMBEDDED, LIST_KEYS, LIST_TYPE, MAP_TYPE, PRESERVE
from pinnace.crds.pruning import OBJECT_META
from pinnace.meta.objects import Object
from pinnace.schema import facts
from pinnace.schema.model import Member, Shape, Type

_ANY = Type(Shape.ANY)
_ANY_SCALAR = Type(Shape.INT_OR_STRING)
_SCALARS = {
    "string": Type(Shape.STRING),
    "integer": Type(Shape.INT64),
    "number": Type(Shape.NUMBER),
    "boolean": Type(Shape.BOOLEAN),
}


def type_of_schema(schema: Object) -> Type:
    return _type(schema | {"type": "object", EMBEDDED: True}, False)


def _type(schema: Object, preserving: bool) -> Type:
    """Below a schema that preserves unknown fields, an applier may state them at any depth."""
    declared = schema.get("type")
    if declared == "string" and schema.get("format", "byte") != "byte":
        return _ANY_SCALAR
    if declared in _SCALARS:
        return _SCALARS[declared]
    preserving = preserving or PRESERVE in schema
    if declared == "array":
        atomic = schema.get(LIST_TYPE, "atomic") == "atomic"
        items = _type(schema.get("items", {}), preserving)
        return Type(Shape.LIST, items=items, atomic=atomic, keys=tuple(schema.get(LIST_KEYS, ())))
    if not declared and "properties" not in schema:
        return _ANY
    members = {
        name: Member(name, _type(inner, preserving), inner.get("default"))
        for name, inner in schema.get("properties", {}).items()
    }
    if EMBEDDED in schema:
        members |= {name: Member(name, _SCALARS["string"]) for name in ("apiVersion", "kind")}
        members["metadata"] = Member("metadata", facts.type_named(OBJECT_META))
    others = schema.get("additionalProperties", preserving or not members)
    return Type(
        Shape.STRUCT,
        members=members,
        items=_type(others, preserving) if type(others) is dict else _ANY if others else None,
        atomic=schema.get(MAP_TYPE) == "atomic",
    )
