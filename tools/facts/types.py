"""The table of types: Go's struct tags, joined with what OpenAPI declares of each field."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from tools.facts.golang import GoField, GoType, Kind

META = "k8s.io/apimachinery/pkg/apis/meta"
# Never served by the reference, but stored, sent to webhooks, or served by an older release.
UNSERVED = {
    "meta.k8s.io/v1": f"{META}/v1",
    "meta.k8s.io/v1beta1": f"{META}/v1beta1",
    "admission.k8s.io/v1": "k8s.io/api/admission/v1",
    "admission.k8s.io/v1beta1": "k8s.io/api/admission/v1beta1",
    "apidiscovery.k8s.io/v2": "k8s.io/api/apidiscovery/v2",
    "apidiscovery.k8s.io/v2beta1": "k8s.io/api/apidiscovery/v2beta1",
    "apiextensions.k8s.io/v1beta1": "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1beta1",
    "apiregistration.k8s.io/v1beta1": "k8s.io/kube-aggregator/pkg/apis/apiregistration/v1beta1",
    "flowcontrol.apiserver.k8s.io/v1beta2": "k8s.io/api/flowcontrol/v1beta2",
    "flowcontrol.apiserver.k8s.io/v1beta3": "k8s.io/api/flowcontrol/v1beta3",
}
SCALARS: dict[int, str] = {
    Kind.BOOL: "boolean",
    Kind.INT32: "int32",
    Kind.INT64: "int64",
    Kind.FLOAT64: "number",
    Kind.STRING: "string",
    Kind.INTERFACE: "any",
}
# Structs that write their own JSON.
SHAPES = {
    "v1.Time": "time",
    "v1.MicroTime": "micro-time",
    "resource.Quantity": "quantity",
    "intstr.IntOrString": "int-or-string",
    "runtime.RawExtension": "any",
    "v1.FieldsV1": "any",
    "v1.JSON": "any",
    "v1beta1.JSON": "any",
}
DECLARED = {
    "default": "default",
    "enum": "enum",
    "x-kubernetes-list-type": "listType",
    "x-kubernetes-list-map-keys": "keys",
    "x-kubernetes-map-type": "mapType",
    "x-kubernetes-patch-merge-key": "mergeKey",
    "x-kubernetes-patch-strategy": "strategy",
}


def openapi_name(path: str) -> str:
    host, *rest = path.split("/")
    return ".".join([*reversed(host.split(".")), *rest])


class TypeTable:
    def __init__(self, structs: dict[str, GoType], schemas: dict[str, Any]) -> None:
        self.structs = {openapi_name(path): struct for path, struct in structs.items()}
        self.schemas = schemas
        self.rows: dict[str, Any] = {}

    def build(self) -> dict[str, Any]:
        packages = {version: openapi_name(path) for version, path in UNSERVED.items()}
        for name, schema in self.schemas.items():
            kinds = schema.get("x-kubernetes-group-version-kind", ())
            if len(kinds) == 1 and not name.startswith("io.k8s.apimachinery"):
                api_version = f"{kinds[0]['group']}/{kinds[0]['version']}".lstrip("/")
                packages[api_version] = name.rpartition(".")[0]
        for name, struct in self.structs.items():
            is_kind = any(field.name == "TypeMeta" for field in struct.fields())
            if name in self.schemas or (is_kind and name.rpartition(".")[0] in packages.values()):
                self.add(struct)
        return {
            "packages": dict(sorted(packages.items())),
            "types": dict(sorted(self.rows.items())),
        }

    def add(self, struct: GoType) -> str:
        name = openapi_name(struct.path)
        if name in self.rows:
            return name
        row: dict[str, Any] = {}
        self.rows[name] = row
        if struct.spelling in SHAPES:
            row["shape"] = SHAPES[struct.spelling]
            return name
        schema = self.schema_of(name)
        if "JSONSchemaPropsOr" in name:
            row["shape"] = "any"
        if schema.get("x-kubernetes-map-type"):
            row["mapType"] = schema["x-kubernetes-map-type"]
        if "x-kubernetes-unions" in schema:
            row["unions"] = schema["x-kubernetes-unions"]
        if "required" in schema:
            row["required"] = schema["required"]
        row["fields"] = list(self.fields(struct, schema.get("properties", {})))
        return name

    def schema_of(self, name: str) -> dict[str, Any]:
        """A version that is not served is described by its stable twin."""
        package, _, kind = name.rpartition(".")
        twin = f"{package.rpartition('.')[0]}.v1.{kind}"
        return dict(self.schemas.get(name) or self.schemas.get(twin, {}))

    def fields(self, struct: GoType, properties: dict[str, Any]) -> Iterable[dict[str, Any]]:
        for field in struct.fields():
            name, *options = field.tags.get("json", field.name).split(",")
            if name == "-":
                continue
            row: dict[str, Any] = {"name": name, "type": self.expression(field.type)}
            if "protobuf" in field.tags:
                row["number"] = int(field.tags["protobuf"].split(",")[1])
            flags = [option for option in options if option in ("omitempty", "omitzero")]
            flags += ["pointer"] * (field.type.kind == Kind.POINTER)
            if flags:
                row["flags"] = " ".join(flags)
            row |= spelling(field)
            if name:
                row |= declared(properties.get(name, {}))
            else:
                self.describe_embedded(row["type"], properties)
            yield row

    def describe_embedded(self, name: str, properties: dict[str, Any]) -> None:
        """OpenAPI describes an embedded struct's fields only where it is embedded."""
        for row in self.rows[name]["fields"]:
            if row["name"]:
                row |= declared(properties.get(row["name"], {}))
            else:
                self.describe_embedded(row["type"], properties)

    def expression(self, of: GoType) -> str:
        if of.kind == Kind.POINTER:
            return self.expression(of.element)
        if of.kind == Kind.STRUCT:
            return self.add(of)
        if of.kind == Kind.MAP:
            return "{}" + self.expression(of.element)
        if of.kind != Kind.SLICE:
            return SCALARS[of.kind]
        if of.element.kind == Kind.UINT8:
            return "bytes"
        # In protobuf, a named list of strings is a message of its own.
        boxed = of.package and of.element.kind == Kind.STRING
        return ("<>" if boxed else "[]") + self.expression(of.element)


def spelling(field: GoField) -> dict[str, str]:
    """Go's name for the field's type, which errors quote, unless its shape gives it away."""
    leaf = field.type
    named = False
    while True:
        named |= bool(leaf.package) and leaf.kind != Kind.STRUCT
        if leaf.kind not in (Kind.POINTER, Kind.SLICE, Kind.MAP):
            break
        leaf = leaf.element
    return (
        {"go": field.type.spelling.lstrip("*")} if named or "map[v" in field.type.spelling else {}
    )


def declared(schema: dict[str, Any]) -> dict[str, Any]:
    row = {short: schema[key] for key, short in DECLARED.items() if key in schema}
    if "enum" in schema.get("items", ()):
        row["enum"] = schema["items"]["enum"]
    if "enum" in schema.get("additionalProperties", ()):
        row["enum"] = schema["additionalProperties"]["enum"]
    return row
