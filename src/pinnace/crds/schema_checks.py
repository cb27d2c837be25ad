"""What a definition may say in its schema."""

from collections.abc import Iterator

import orjson

from pinnace.codec.errors import DecodeError
from pinnace.crds.places import (
    EMBEDDED,
    LIST_KEYS,
    LIST_TYPE,
    MAP_TYPE,
    PRESERVE,
    RULES,
    Place,
    places,
)
from pinnace.crds.problems import Sort, report
from pinnace.crds.pruning import Node, Pruner
from pinnace.crds.structural import UNSUPPORTED, require_type, structural_errors, unreadable
from pinnace.crds.validator import compile_checks, judge
from pinnace.meta.fields import Field, FieldError
from pinnace.meta.objects import Object
from pinnace.meta.text import join_messages

_TYPES = ("array", "boolean", "integer", "number", "object", "string")
_RESTRICTED = frozenset({
    *UNSUPPORTED, "uniqueItems", "additionalProperties", "default", "items", PRESERVE, EMBEDDED,
    MAP_TYPE, LIST_TYPE, LIST_KEYS,
})  # fmt: skip
_BESIDE_STATUS = (
    "description", "type", "format", "title", "maximum", "exclusiveMaximum", "minimum",
    "exclusiveMinimum", "maxLength", "minLength", "pattern", "maxItems", "minItems", "uniqueItems",
    "multipleOf", "required", "items", "properties", "externalDocs", "example", PRESERVE, RULES,
)  # fmt: skip
_GO_NAMES = {PRESERVE: "XPreserveUnknownFields", RULES: "XValidations"}


def check_root_with_status(root: Field) -> Iterator[FieldError]:
    """The status is validated alone, so nothing at the root may tie it to the rest."""
    when = "at the root of the schema if the status subresource is enabled"
    if root["type"].value not in (None, "object"):
        yield root["type"].invalid(f'only "object" is allowed as the type {when}')
    elif root.value.keys() - _BESIDE_STATUS:
        allowed = (_GO_NAMES.get(name, name[0].upper() + name[1:]) for name in _BESIDE_STATUS)
        yield root.invalid(f"only [{' '.join(allowed)}] fields are allowed {when}")


def check_schema(root: Field, old: Object | None) -> list[FieldError]:
    everywhere = places(root.value, root.path)
    errors = []
    if root["nullable"]:
        errors.append(root["nullable"].forbidden("nullable cannot be true at the root"))
    obstacle = unreadable(everywhere)
    sound = False
    if not obstacle:
        flaws = structural_errors(everywhere) or list(_check_defaults(everywhere))
        errors += flaws
        sound = not flaws
    for place in everywhere:
        schema = place.schema
        if schema.get("type") not in _TYPES or not _RESTRICTED.isdisjoint(schema):
            errors += _check_keywords(place)
    if obstacle and not errors:
        errors.append(root.invalid(obstacle, ""))
    if sound and not errors and any(RULES in place.schema for place in everywhere):
        from pinnace.crds.rules_check import check_rules

        errors += check_rules(root.value, root.path, old)
    return errors


def _check_keywords(place: Place) -> Iterator[FieldError]:
    schema = place.schema
    if schema.get("type", "object") not in _TYPES:
        yield place.field["type"].unsupported(_TYPES)
        if schema["type"] == "null":
            detail = "type cannot be set to null, use nullable as an alternative"
            yield place.field["type"].forbidden(detail)
    for keyword in UNSUPPORTED:
        if keyword in schema:
            yield place.field[keyword].forbidden(f"{keyword} is not supported")
    if type(schema.get("items")) is list:
        yield place.field["items"].forbidden("items must be a schema object and not an array")
    if "uniqueItems" in schema:
        detail = "uniqueItems cannot be set to true since the runtime complexity becomes quadratic"
        yield place.field["uniqueItems"].forbidden(detail)
    if "properties" in schema and schema.get("additionalProperties", True) is not True:
        detail = "additionalProperties and properties are mutual exclusive"
        yield place.field["additionalProperties"].forbidden(detail)
    if schema.get(PRESERVE) is False:
        yield place.field[PRESERVE].invalid("must be true or undefined")
    if "default" in schema or EMBEDDED in schema:
        yield from _check_within_metadata(place)
    if MAP_TYPE in schema:
        yield from _check_topology(place.field, MAP_TYPE, "object", ("atomic", "granular"))
    if LIST_TYPE in schema:
        yield from _check_topology(place.field, LIST_TYPE, "array", ("atomic", "set", "map"))
        if schema[LIST_TYPE] in ("set", "map"):
            yield from _check_items(place.field)
    if LIST_KEYS in schema:
        yield from require_type(place.field[LIST_TYPE], "map", f"if {LIST_KEYS} is non-empty")


def _check_within_metadata(place: Place) -> Iterator[FieldError]:
    member = place.resource_member()
    if not member or not member.parent:
        return
    if EMBEDDED in place.schema:
        yield place.field[EMBEDDED].forbidden("must not be used inside of resource meta")
    if "default" not in place.schema:
        return
    if "additionalProperties" in (step.keyword for step in _below(member, place)):
        detail = "must not be set inside additionalProperties applying to object metadata"
        yield place.field["default"].forbidden(detail)
    elif not member.parent.parent:
        yield place.field["default"].forbidden(f"must not be set in top-level {member.name}")


def _below(top: Place, place: Place) -> Iterator[Place]:
    """From a place up to one above it, which is left out."""
    for step in place.lineage():
        if step is top:
            return
        yield step


def _check_topology(
    schema: Field, extension: str, needs: str, choices: tuple[str, ...]
) -> Iterator[FieldError]:
    yield from require_type(schema["type"], needs, f"if {extension} is specified")
    if schema[extension].value not in choices:
        yield schema[extension].unsupported(choices)


def _check_items(schema: Field) -> Iterator[FieldError]:
    items, list_type = schema["items"], schema[LIST_TYPE].value
    if list_type == "map":
        yield from _check_keyed(schema)
    if type(items.value) is not dict:
        return
    if items["nullable"]:
        yield items["nullable"].forbidden(f"cannot be nullable when {LIST_TYPE} is {list_type}")
    if list_type == "set" and schema["type"].value == "array":
        detail = f"must be atomic as item of a list with {LIST_TYPE}=set"
        if items["type"].value == "array" and items[LIST_TYPE].value not in (None, "atomic"):
            yield items[LIST_TYPE].invalid(detail)
        if items["type"].value == "object" and items[MAP_TYPE].value != "atomic":
            yield items[MAP_TYPE].invalid(detail, None)


def _check_keyed(schema: Field) -> Iterator[FieldError]:
    items, keys = schema["items"], schema[LIST_KEYS]
    if not keys:
        yield keys.required(f"must not be empty if {LIST_TYPE} is map")
    if not items.present:
        yield items.required(f"must have a schema if {LIST_TYPE} is map")
        return
    if type(items.value) is not dict:
        yield items.invalid(f"must only have a single schema if {LIST_TYPE} is map")
        return
    when = f"if parent array's {LIST_TYPE} is map"
    names = keys.value or []
    if items["type"].value != "object":
        yield items["type"].invalid(f"must be object {when}", items["type"].text)
    else:
        if not all(name in items["properties"] for name in names):
            yield keys.invalid("entries must all be names of item properties")
        if len(set(names)) < len(names):
            yield keys.invalid("must not contain duplicate entries")
    because = f"this property is in {LIST_KEYS}, so it"
    for name in names:
        key = items["properties"].key(name)
        if key["type"].value in ("array", "object"):
            yield key["type"].invalid(f"must be a scalar type {when}", "object")
        if key.present and name not in items["required"] and "default" not in key:
            yield key["default"].required(
                f"{because} must have a default or be a required property"
            )
        if key["nullable"]:
            yield key["nullable"].forbidden(f"{because} cannot be nullable")


def _check_defaults(everywhere: list[Place]) -> Iterator[FieldError]:
    for place in everywhere:
        if "default" in place.schema and not any(
            step.keyword == "additionalProperties" for step in place.lineage()
        ):
            yield from _check_default(place)


def _check_default(place: Place) -> Iterator[FieldError]:
    schema, default = place.schema, place.field["default"]
    member = place.resource_member()
    if member and member.parent:
        if flaw := _metadata_flaw(member.parent, place):
            yield default.invalid(f"must result in valid metadata: {flaw}")
            return
    else:
        pruner = Pruner()
        try:
            pruner.prune(Node(schema, resource=place.is_resource), default.value)
        except DecodeError as error:
            yield default.invalid(str(error))
            return
        if any("metadata." not in path for path in pruner.unknown):
            yield default.invalid("must not have unknown fields")
    checks = compile_checks(schema | {EMBEDDED: True} if place.is_resource else schema)
    problems = judge(checks, default.value)
    errors = report(problems, Sort.RESOURCE, default) or report(problems, Sort.VALUE, default)
    yield from errors
    if not errors and RULES.encode() in orjson.dumps(schema):
        yield from _check_default_by_rules(place, default)


def _metadata_flaw(resource: Place, place: Place) -> str:
    """What is wrong with a resource that has only this default in it."""
    value = place.schema["default"]
    for step in _below(resource, place):
        value = [value] if step.keyword == "items" else {step.name: value}
    bare = {EMBEDDED: True, PRESERVE: True}
    try:
        obj = Pruner().prune(Node(bare), {"apiVersion": "validation/v1", "kind": "V"} | value)
    except DecodeError as error:
        return str(error)
    errors = report(judge(compile_checks(bare), obj), Sort.RESOURCE, Field(obj))
    return join_messages(map(str, errors)) if errors else ""


def _check_default_by_rules(place: Place, default: Field) -> Iterator[FieldError]:
    from pinnace.crds.rules import compile_rules

    if rules := compile_rules(place.schema, root=place.is_resource):
        for error in rules(default.value, default.value) or rules(default.value, None):
            inner = "" if error.path == "<nil>" else error.path
            joint = "." if inner and not inner.startswith("[") else ""
            yield error._replace(path=f"{default.path}{joint}{inner}")
