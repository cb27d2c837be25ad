"""The schemas of a custom resource and its list, from its definition."""

from pinnace.endpoints.openapi.descriptions import describe
from pinnace.endpoints.openapi.schemas import KINDS, Dialect, kind_entry, type_meta
from pinnace.meta.objects import Object, dig
from pinnace.registry.resource import Resource
from pinnace.schema.facts import META

OBJECT_META, LIST_META = f"{META}.ObjectMeta", f"{META}.ListMeta"
_PRESERVES = "x-kubernetes-preserve-unknown-fields"
_UNPUBLISHED = ("example", "externalDocs")
# kubectl validates against v2, and would refuse valid objects if it saw these.
_NOT_IN_V2 = ("allOf", "anyOf", "oneOf", "not", "nullable", "default")
_INT_OR_STRING = [{"type": "integer"}, {"type": "string"}]


def schema_name(resource: Resource, kind: str) -> str:
    return ".".join([*reversed(resource.group.split(".")), resource.version, kind])


def custom_definitions(resource: Resource, dialect: Dialect) -> dict[str, Object]:
    assert resource.definition
    spec = resource.definition.load()["spec"]
    version = next(each for each in spec["versions"] if each["name"] == resource.version)
    declared = dig(version, "schema", "openAPIV3Schema")
    keeps_all = spec.get("preserveUnknownFields") or dig(declared, _PRESERVES)
    if declared is None or (keeps_all and not dialect.is_v3):
        one: Object = {"type": "object"}
    else:
        one = _published(declared, dialect)
        _add_object_members(one, dialect)
    name = schema_name(resource, resource.kind)
    items = {"description": f"The {resource.plural}.", "type": "array"}
    many = {
        "description": f"{resource.list_kind} is a list of {resource.kind}",
        "type": "object",
        "required": ["items"],
        "properties": type_meta(dialect)
        | {
            "items": items | {"items": dialect.reference(name)},
            "metadata": _metadata(LIST_META, "PodList", dialect),
        },
    }
    paths = [each["jsonPath"].removeprefix(".") for each in version.get("selectableFields", ())]
    selectable = {"x-kubernetes-selectable-fields": [{"fieldPath": path} for path in paths]}
    return {
        schema_name(resource, kind): schema
        | {KINDS: [kind_entry(resource.api_version, kind)]}
        | (selectable if paths else {})
        for kind, schema in ((resource.kind, one), (resource.list_kind, many))
    }


def _metadata(name: str, described_as: str, dialect: Dialect) -> Object:
    text = describe(f"io.k8s.api.core.v1.{described_as}", "metadata")
    return dialect.reference(name, description=text)


def _add_object_members(schema: Object, dialect: Dialect) -> None:
    members = type_meta(dialect) | {"metadata": _metadata(OBJECT_META, "Pod", dialect)}
    schema["properties"] = dict(sorted((schema.get("properties", {}) | members).items()))


def _published(declared: Object, dialect: Dialect) -> Object:
    schema = {key: value for key, value in declared.items() if key not in _UNPUBLISHED}
    if not dialect.is_v3:
        _loosen(schema)
    elif schema.get("x-kubernetes-int-or-string"):
        _spell_out_int_or_string(schema)
    if "properties" in schema:
        members = schema["properties"].items()
        schema["properties"] = {name: _published(each, dialect) for name, each in members}
    for key in ("items", "additionalProperties"):
        if isinstance(schema.get(key), dict):
            schema[key] = _published(schema[key], dialect)
    if schema.get("x-kubernetes-embedded-resource") and (dialect.is_v3 or _PRESERVES not in schema):
        _add_object_members(schema, dialect)
        required = [*schema.get("required", ()), "kind", "apiVersion"]
        schema["required"] = list(dict.fromkeys(required))
    return schema


def _spell_out_int_or_string(schema: Object) -> None:
    if schema.get("allOf", [])[:1] == [{"anyOf": _INT_OR_STRING}]:
        return
    if "anyOf" not in schema:
        schema["anyOf"] = _INT_OR_STRING
    elif schema["anyOf"] != _INT_OR_STRING:
        schema["allOf"] = [{"anyOf": _INT_OR_STRING}, *schema.get("allOf", ())]


def _loosen(schema: Object) -> None:
    """Leaves out what v2 cannot say, and whatever would be too strict without it."""
    if schema.get("nullable") or schema.get(_PRESERVES):
        schema.pop("items", None)
        schema.pop("properties", None)
        if schema.get("nullable") or schema.get("type") in ("object", "array"):
            schema.pop("type", None)
    for key in _NOT_IN_V2:
        schema.pop(key, None)
    required = [
        name
        for name in schema.pop("required", ())
        if not dig(schema, "properties", name, "nullable")
    ]
    if required and not dig(schema, "additionalProperties", "nullable"):
        schema["required"] = required
