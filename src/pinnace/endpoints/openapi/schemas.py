"""The schemas of built-in types, from the facts table."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from pinnace.endpoints.openapi.descriptions import describe
from pinnace.meta.objects import Object, split_api_version
from pinnace.schema import facts

KINDS = "x-kubernetes-group-version-kind"
_SCALARS: dict[str, Object] = {
    "string": {"type": "string"},
    "boolean": {"type": "boolean"},
    "int32": {"type": "integer", "format": "int32"},
    "int64": {"type": "integer", "format": "int64"},
    "number": {"type": "number", "format": "double"},
    "bytes": {"type": "string", "format": "byte"},
}
_ITEM_DEFAULTS = {"string": "", "int32": 0, "int64": 0}
_EXTENSIONS = {
    "keys": "x-kubernetes-list-map-keys",
    "listType": "x-kubernetes-list-type",
    "mapType": "x-kubernetes-map-type",
    "mergeKey": "x-kubernetes-patch-merge-key",
    "strategy": "x-kubernetes-patch-strategy",
    "unions": "x-kubernetes-unions",
}
_IN_EVERY_VERSION = ("DeleteOptions", "WatchEvent")
_TYPE_META = f"{facts.META}.TypeMeta"
_COLLECTIONS = ("[]", "<>", "{}")


@dataclass(frozen=True)
class Dialect:
    """OpenAPI v2 or v3."""

    is_v3: bool
    prefix: str

    def reference(self, name: str, **beside: Any) -> Object:
        """In v3 nothing may stand beside a $ref."""
        link = {"$ref": self.prefix + name}
        return beside | ({"allOf": [link]} if self.is_v3 and beside else link)


V2 = Dialect(False, "#/definitions/")
V3 = Dialect(True, "#/components/schemas/")


def described(text: str) -> Object:
    return {"description": text} if text else {}


def kind_entry(api_version: str, kind: str) -> Object:
    group, version = split_api_version(api_version)
    return {"group": group, "kind": kind, "version": version}


def definitions(names: Iterable[str], dialect: Dialect) -> dict[str, Object]:
    """Of these types, and all that they lead to."""
    found: dict[str, Object] = {}
    waiting = list(names)
    while waiting:
        name = waiting.pop()
        if name not in found and name not in _SCALARS:
            found[name] = _definition(name, dialect)
            waiting += (row["type"].lstrip("[]<>{}") for _, row in _fields(name))
    return found


def type_meta(dialect: Dialect) -> dict[str, Object]:
    """The properties `apiVersion` and `kind`."""
    status = f"{facts.META}.Status"
    rows = (row for _, row in _fields(_TYPE_META))
    return {row["name"]: _property(row, describe(status, row["name"]), dialect) for row in rows}


def _fields(name: str) -> Iterator[tuple[str, Object]]:
    """Each field's row, and the struct that declares it."""
    row = facts.type_rows()[name]
    for field in () if "shape" in row else row["fields"]:
        yield from [(name, field)] if field["name"] else _fields(field["type"])


def _definition(name: str, dialect: Dialect) -> Object:
    row = facts.type_rows()[name]
    schema = described(describe(name))
    if "shape" in row:
        return schema | _opaque(name, row["shape"], dialect)
    schema["type"] = "object"
    if "required" in row:
        schema["required"] = row["required"]
    fields = sorted(_fields(name), key=lambda each: each[1]["name"])
    if fields:
        schema["properties"] = {
            field["name"]: _property(field, describe(name, field["name"]), dialect)
            for _, field in fields
        }
    if name.endswith(".WatchEvent") or any(owner == _TYPE_META for owner, _ in fields):
        schema[KINDS] = _kinds(name)
    return schema | _extensions(row)


def _kinds(name: str) -> list[Object]:
    package, _, kind = name.rpartition(".")
    if kind in _IN_EVERY_VERSION:
        return [each | {"kind": kind} for each in facts.shared_table("routes")["knownVersions"]]
    versions = {each: version for version, each in facts.shared_table("types")["packages"].items()}
    return [kind_entry("v1" if package == facts.META else versions[package], kind)]


def _opaque(name: str, shape: str, dialect: Dialect) -> Object:
    """Of a type that writes its own JSON."""
    if shape == "any":
        return {} if "apiextensions" in name else {"type": "object"}
    if shape in ("time", "micro-time"):
        return {"type": "string", "format": "date-time"}
    either = ("string", "number") if shape == "quantity" else ("integer", "string")
    form = {} if shape == "quantity" else {"format": shape}
    return form | (
        {"oneOf": [{"type": t} for t in either]} if dialect.is_v3 else {"type": "string"}
    )


def _property(row: Object, description: str, dialect: Dialect) -> Object:
    default = {"default": row["default"]} if "default" in row and dialect.is_v3 else {}
    beside = described(description) | default | _extensions(row)
    return _schema(row["type"], beside, row.get("enum"), dialect)


def _schema(expression: str, beside: Object, enum: list[str] | None, dialect: Dialect) -> Object:
    if expression in _SCALARS:
        return beside | _SCALARS[expression] | ({"enum": enum} if enum else {})
    if not expression.startswith(_COLLECTIONS):
        return dialect.reference(expression, **beside)
    inner = expression[2:]
    each = _schema(inner, _item_default(inner) if dialect.is_v3 else {}, enum, dialect)
    if expression.startswith("{}"):
        return beside | {"type": "object", "additionalProperties": each}
    return beside | {"type": "array", "items": each}


def _item_default(expression: str) -> Object:
    if "shape" not in facts.type_rows().get(expression, ("shape",)):
        return {"default": {}}
    return {"default": _ITEM_DEFAULTS[expression]} if expression in _ITEM_DEFAULTS else {}


def _extensions(row: Object) -> Object:
    return {extension: row[key] for key, extension in _EXTENSIONS.items() if key in row}
