"""Puts operations and schemas together as an OpenAPI v3 or v2 document."""

import base64
import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from http import HTTPStatus

import orjson

from pinnace.endpoints.discovery import GroupVersion
from pinnace.endpoints.openapi.custom import LIST_META, OBJECT_META, custom_definitions
from pinnace.endpoints.openapi.operations import TEXT, Operation, resource_operations
from pinnace.endpoints.openapi.parameters import Parameter
from pinnace.endpoints.openapi.schemas import KINDS, V2, V3, Dialect, definitions, described
from pinnace.meta.objects import Object
from pinnace.registry.resource import Resource
from pinnace.schema.facts import META

Sections = dict[str, Object]  # the paths, definitions and parameters of a v2 document

_BEARER = {
    "BearerToken": {
        "description": "A bearer token",
        "type": "apiKey",
        "name": "authorization",
        "in": "header",
    }
}
# A document of custom resources lists only the groups that client-go knows.
_SERVER_ONLY = {
    f"{name}.k8s.io" for name in ("admission", "apiextensions", "apiregistration", "imagepolicy")
}
# Older releases of kubectl look for the first two in each operation, and follow no $ref.
_NEVER_SHARED = ("dryRun", "fieldValidation", "name")


@dataclass(frozen=True)
class Contents:
    """What a document describes."""

    operations: tuple[Operation, ...] = ()  # other than the resources'
    resources: tuple[Resource, ...] = ()
    external: tuple[GroupVersion, ...] = ()  # the aggregated APIs that have a v2 document

    def collect(self, dialect: Dialect) -> tuple[list[Operation], dict[str, Object]]:
        operations = list(self.operations)
        custom: dict[str, Object] = {}
        for resource in self.resources:
            operations += resource_operations(resource)
            if resource.custom:
                custom |= custom_definitions(resource, dialect)
        used = {name for each in operations for name in (each.answer, each.body) if name}
        if custom:
            used |= {OBJECT_META, LIST_META}
        schemas = custom | definitions(used - custom.keys(), dialect)
        return operations, dict(sorted(schemas.items()))


def v3_document(contents: Contents, version: str) -> Object:
    operations, schemas = contents.collect(V3)
    info = {"title": "Kubernetes", "version": version}
    components: Object = {"schemas": schemas} if schemas else {}
    if contents.operations:
        components["securitySchemes"] = _BEARER
    else:
        info = {"title": "Kubernetes CRD Swagger", "version": "v0.1.0"}
        options = schemas[f"{META}.DeleteOptions"]
        options[KINDS] = [each for each in options[KINDS] if each["group"] not in _SERVER_ONLY]
    paths = _paths(operations, _v3_operation, _v3_parameter)
    return {"openapi": "3.0.0", "info": info, "paths": paths, "components": components}


def v2_sections(contents: Contents) -> Sections:
    operations, schemas = contents.collect(V2)
    parameters = _V2Parameters()
    paths = _paths(operations, parameters.operation, parameters.parameter)
    return {"paths": paths, "definitions": schemas, "parameters": parameters.shared}


def v2_document(sections: Sections, version: str) -> Object:
    return {
        "swagger": "2.0",
        "info": {"title": "Kubernetes", "version": version},
        **{name: dict(sorted(entries.items())) for name, entries in sections.items()},
        "securityDefinitions": _BEARER,
        "security": [{"BearerToken": []}],
    }


def _paths(
    operations: Iterable[Operation],
    write: Callable[[Operation, list[Object]], Object],
    write_parameter: Callable[[Parameter], Object],
) -> Object:
    def written(parameters: set[Parameter]) -> list[Object]:
        return [write_parameter(each) for each in sorted(parameters)]

    by_path: dict[str, list[Operation]] = {}
    for operation in operations:
        by_path.setdefault(operation.path, []).append(operation)
    paths = {}
    for path, here in sorted(by_path.items()):
        common = set.intersection(*(each.all_parameters for each in here))
        item: Object = {
            each.method: write(each, written(each.all_parameters - common)) for each in here
        }
        paths[path] = item | _unless_empty(parameters=written(common))
    return paths


def _unless_empty(**members: Sequence[object] | Object) -> Object:
    return {name: value for name, value in members.items() if value}


def _operation(operation: Operation, answer: Object, rest: Object) -> Object:
    responses = {
        str(code): {"description": HTTPStatus(code).phrase} | answer for code in operation.codes
    }
    head = {"tags": [operation.tag], "description": operation.description}
    tail = {"x-kubernetes-action": operation.action, KINDS: operation.kind}
    return (
        head
        | {"operationId": operation.id}
        | rest
        | {"responses": responses | {"401": {"description": "Unauthorized"}}}
        | (tail if operation.kind else {})
    )


def _schema(name: str, dialect: Dialect) -> Object:
    return {"schema": {"type": "string"} if name == TEXT else dialect.reference(name)}


def _parameter(parameter: Parameter) -> Object:
    required = {"required": True} if parameter.place == "path" else {}
    place = {"name": parameter.name, "in": parameter.place}
    return place | described(parameter.description) | required


def _v3_parameter(parameter: Parameter) -> Object:
    return _parameter(parameter) | {"schema": {"type": parameter.type, "uniqueItems": True}}


def _v3_operation(operation: Operation, parameters: list[Object]) -> Object:
    rest = _unless_empty(parameters=parameters)
    if operation.body:
        content = dict.fromkeys(sorted(operation.consumes), _schema(operation.body, V3))
        required = {"required": True} if operation.body_required else {}
        rest["requestBody"] = {"content": content} | required
    content = dict.fromkeys(sorted(operation.produces), _schema(operation.answer, V3))
    return _operation(operation, {"content": content}, rest)


class _V2Parameters:
    """In v2, a parameter that many operations take is written once."""

    def __init__(self) -> None:
        self.shared: dict[str, Object] = {}
        self._written: dict[Parameter, Object] = {}

    def parameter(self, parameter: Parameter) -> Object:
        if parameter not in self._written:
            whole = _parameter(parameter) | {"type": parameter.type, "uniqueItems": True}
            inline = parameter.name in _NEVER_SHARED
            self._written[parameter] = whole if inline else self._share(whole)
        return self._written[parameter]

    def operation(self, operation: Operation, parameters: list[Object]) -> Object:
        if operation.body:
            required = {"required": True} if operation.body_required else {}
            body = {"name": "body", "in": "body"} | required | _schema(operation.body, V2)
            parameters.insert(0, self._share(body) if operation.body.startswith(META) else body)
        rest = _unless_empty(
            consumes=list(operation.consumes),
            produces=list(operation.produces),
            schemes=["https"],
            parameters=parameters,
        )
        return _operation(operation, _schema(operation.answer, V2), rest)

    def _share(self, whole: Object) -> Object:
        digest = base64.urlsafe_b64encode(hashlib.sha224(orjson.dumps(whole)).digest()[:6])
        name = f"{whole['name']}-{digest.decode()}"
        self.shared[name] = whole
        return {"$ref": f"#/parameters/{name}"}
