"""Whether a schema is structural: one that gives every value a type, outside of any junctor."""

from collections.abc import Iterator

from pinnace.crds.formats import pattern_problem
from pinnace.crds.places import (
    EMBEDDED,
    INT_OR_STRING,
    JUNCTORS,
    LIST_KEYS,
    LIST_TYPE,
    MAP_TYPE,
    PRESERVE,
    RULES,
    Place,
)
from pinnace.meta.fields import Field, FieldError

UNSUPPORTED = ("id", "$ref", "patternProperties", "dependencies", "additionalItems", "definitions")

_FOREIGN = frozenset({*UNSUPPORTED, "$schema"})
_EITHER_TYPE = [{"type": "integer"}, {"type": "string"}]
_NOT_NESTED = {
    **dict.fromkeys(("type", "title", "description", LIST_KEYS, RULES), "empty"),
    **dict.fromkeys(("additionalProperties", "default", LIST_TYPE, MAP_TYPE), "undefined"),
    **dict.fromkeys(("nullable", PRESERVE, EMBEDDED, INT_OR_STRING), "false"),
}


def unreadable(everywhere: list[Place]) -> str | None:
    """Why the schema cannot even be judged, if so."""
    for place in everywhere:
        schema = place.schema
        if not _FOREIGN.isdisjoint(schema):
            keyword = min(_FOREIGN.intersection(schema)).replace("$schema", "schema")
            return f"OpenAPIV3Schema '{keyword}' is not supported"
        if schema.get(PRESERVE) is False:
            return f"internal error: '{PRESERVE}' must be true or undefined"
        if type(schema.get("items")) is list:
            return "OpenAPIV3Schema 'items' must be a schema, but is an array"
    return None


def structural_errors(everywhere: list[Place]) -> list[FieldError]:
    root = everywhere[0]
    errors = [*_check_root(root.field), *_undeclared_in_junctors(root.field, root.field)]
    for place in everywhere:
        schema = place.schema
        if "pattern" in schema and (problem := pattern_problem(schema["pattern"])):
            detail = f"must be a valid regular expression, but isn't: {problem}"
            errors.append(place.field["pattern"].invalid(detail))
        if place.nested:
            errors += _check_nested(place)
        elif place.is_resource:
            errors += _check_resource(place)
        elif "type" not in schema or INT_OR_STRING in schema or schema["type"] == "array":
            errors += _check_type(place)
    return sorted(errors, key=str)


def _check_type(place: Place) -> Iterator[FieldError]:
    schema = place.schema
    if schema.get("type") == "array" and "items" not in schema:
        yield place.field["items"].required("must be specified")
    if INT_OR_STRING in schema:
        for extension in (PRESERVE, EMBEDDED):
            if extension in schema:
                yield place.field[extension].invalid(f"must be false if {INT_OR_STRING} is true")
    elif schema.keys().isdisjoint(("type", PRESERVE, EMBEDDED)):
        where = "for specified " + ("array items" if place.keyword == "items" else "object fields")
        where = where if place.parent else "at the root"
        yield place.field["type"].required(f"must not be empty {where}")


def _check_resource(place: Place) -> Iterator[FieldError]:
    schema = place.field
    yield from _check_type(place)
    for name, expected in (("kind", "string"), ("apiVersion", "string"), ("metadata", "object")):
        declared = schema["properties"].key(name)
        if declared.present and declared["type"].text != expected:
            yield declared["type"].invalid(f"must be {expected}", declared["type"].text)
    if EMBEDDED not in schema:
        return
    yield from require_type(schema["type"], "object", f"if {EMBEDDED} is true")
    if "additionalProperties" in schema:
        yield schema["additionalProperties"].forbidden(f"must not be used if {EMBEDDED} is set")
    if PRESERVE not in schema and "properties" not in schema:
        detail = f"must not be empty if {EMBEDDED} is true without {PRESERVE}"
        yield schema["properties"].required(detail)


def require_type(declared: Field, expected: str, when: str) -> Iterator[FieldError]:
    if declared.value != expected:
        detail = f"must be {expected} {when}"
        yield declared.invalid(detail) if declared.present else declared.required(detail)


def _check_root(root: Field) -> Iterator[FieldError]:
    if "additionalProperties" in root:
        yield root["additionalProperties"].forbidden("must not be used at the root")
    if root["type"].value not in (None, "object"):
        yield root["type"].invalid("must be object at the root")
    metadata = root["properties"].key("metadata")
    stated = set(metadata.value or ()) - {"type", "default", "example", "externalDocs"}
    if stated - {"properties"} or set(metadata["properties"].value or ()) - {
        "name",
        "generateName",
    }:
        yield metadata.forbidden(
            "must not specify anything other than name and generateName, "
            "but metadata is implicitly specified"
        )


def _check_nested(place: Place) -> Iterator[FieldError]:
    if _spells_int_or_string(place):
        return
    for keyword, value in place.schema.items():
        if keyword in _NOT_NESTED and value is not False:
            yield place.field[keyword].forbidden(f"must be {_NOT_NESTED[keyword]} to be structural")
    if "metadata" in place.schema.get("properties", ()):
        detail = "must not be specified in a nested context"
        yield place.field["properties"].key("metadata").forbidden(detail)


def _spells_int_or_string(place: Place) -> bool:
    """The one use of types in a junctor: an anyOf of the two, alone or first in an allOf."""
    holder = place.parent
    if not holder or place.keyword != "anyOf" or holder.schema["anyOf"] != _EITHER_TYPE:
        return False
    if not holder.nested or not holder.parent:
        return True
    return (holder.keyword, holder.name) == ("allOf", 0) and not holder.parent.nested


def _undeclared_in_junctors(schema: Field, declared: Field) -> Iterator[FieldError]:
    branches = [branch for keyword in JUNCTORS for branch in schema[keyword]]
    for branch in (schema["not"], *branches):
        yield from _undeclared(branch, declared)


def _undeclared(nested: Field, declared: Field) -> Iterator[FieldError]:
    if not nested.present:
        return
    if not declared.present:
        yield declared.required(f"because it is defined in {nested.path}")
        return
    yield from _undeclared_in_junctors(nested, declared)
    yield from _undeclared(nested["items"], declared["items"])
    for name, member in nested["properties"].entries():
        yield from _undeclared(member, declared["properties"].key(name))
