"""Validation of a CustomResourceDefinition, all but the inside of its schemas."""

from collections.abc import Iterator

from pinnace.crds.conditions import APPROVAL, approval, has_broken_ca_bundle, holds
from pinnace.crds.embedded import check_kind
from pinnace.crds.rules_paths import resolve_field_path
from pinnace.crds.schema_checks import check_root_with_status
from pinnace.kinds.admissionregistration.client_config import (
    validate_client_config,
    validate_review_versions,
)
from pinnace.meta import names
from pinnace.meta.checks import immutable, one_of, required
from pinnace.meta.fields import Errors, Field, FieldError
from pinnace.meta.objects import Object, dig
from pinnace.meta.text import byte_length

MAX_SELECTABLE_FIELDS = 8

_COLUMN_TYPES = ("boolean", "date", "integer", "number", "string")
_COLUMN_FORMATS = ("byte", "date", "date-time", "double", "float", "int32", "int64", "password")


def per_version(spec: Field, member: str, shared_as: str = "") -> list[tuple[Field, list[Field]]]:
    """Each version's member, with the versions that have it.

    One that all versions share is checked once, and reported where v1beta1 had it: in the spec.
    """
    versions = list(spec["versions"])
    values = [version[member].value for version in versions]
    if values and values.count(values[0]) == len(values):
        return [(spec.child(shared_as or member, values[0]), versions)]
    return [(version[member], [version]) for version in versions]


def check_definition(crd: Object, old: Object | None) -> Iterator[FieldError]:
    root = Field(crd)
    spec, name = root["spec"], root["metadata"]["name"]
    for given in () if old else (name, root["metadata"]["generateName"]):
        if given and given.value != f"{spec['names']['plural'].text}.{spec['group'].text}":
            yield given.invalid('must be spec.names.plural+"."+spec.group')
    yield from _check_group(spec["group"])
    yield from required(spec["scope"]) or one_of(spec["scope"], ("Cluster", "Namespaced"))
    yield from _check_versions(spec, old)
    for part in ("plural", "singular", "kind", "listKind"):
        yield from required(spec["names"][part])
    yield from check_names(spec["names"])
    for subresources, _ in per_version(spec, "subresources"):
        yield from _check_scale(subresources["scale"])
    for columns, _ in per_version(spec, "additionalPrinterColumns"):
        for column in columns:
            yield from _check_column(column)
    schemas = {schema.path: schema.value for schema, _ in per_version(spec, "schema")}
    for selectable, _ in per_version(spec, "selectableFields"):
        # Where only one of the two is shared by all versions, the real server finds no schema.
        beside = selectable.path.replace("selectableFields", "schema")
        if selectable:
            yield from _check_selectable(selectable, dig(schemas.get(beside), "openAPIV3Schema"))
    yield from _check_conversion(spec, old)
    if old:
        yield from _check_immutable(spec, old)
    yield from check_names(root["status"]["acceptedNames"])
    yield from _check_stored_versions(root["status"]["storedVersions"], spec["versions"])
    yield from _check_approval(root, old)
    if spec["preserveUnknownFields"] and not dig(old, "spec", "preserveUnknownFields"):
        yield spec["preserveUnknownFields"].invalid(
            "cannot set to true, set x-kubernetes-preserve-unknown-fields to true in "
            "spec.versions[*].schema instead"
        )


def _joined(field: Field, rule: names.NameRule = names.dns_1035_label) -> Errors:
    problems = rule(field.text)
    return [field.invalid(",".join(problems), field.text)] if problems else []


def _check_group(group: Field) -> Errors:
    if errors := required(group) or _joined(group, names.dns_subdomain):
        return errors
    return [] if "." in group.text else [group.invalid("should be a domain with at least one dot")]


def _check_versions(spec: Field, old: Object | None) -> Iterator[FieldError]:
    versions = spec["versions"]
    had_schemas = all(
        dig(v, "schema", "openAPIV3Schema") for v in dig(old, "spec", "versions") or ()
    )
    for version in versions:
        if had_schemas and not version["schema"]["openAPIV3Schema"].present:
            yield version["schema"]["openAPIV3Schema"].required()
        yield from _joined(version["name"])
        yield from _check_deprecation(version)
    for schema, sharing in per_version(spec, "schema", "validation"):
        if schema and any("status" in version["subresources"] for version in sharing):
            yield from check_root_with_status(schema["openAPIV3Schema"])
    listed = [version["name"].text for version in versions]
    if len(set(listed)) < len(listed):
        yield versions.invalid("must contain unique version names")
    if sum(bool(version["storage"]) for version in versions) != 1:
        yield versions.invalid("must have exactly one version marked as storage version")
    if listed and listed[0]:
        yield from _joined(spec.child("version", listed[0]))


def _check_deprecation(version: Field) -> Iterator[FieldError]:
    warning = version["deprecationWarning"]
    if not warning.present:
        return
    if not version["deprecated"]:
        yield warning.invalid("can only be set for deprecated versions")
        return
    if byte_length(warning.text) > 256:
        yield warning.invalid("must be <= 256 characters long")
    if not warning:
        yield warning.invalid("must not be an empty string")
    if not warning.text.isprintable():
        index = next(i for i, character in enumerate(warning.text) if not character.isprintable())
        yield warning.invalid(
            "must only contain printable UTF-8 characters; "
            f"non-printable character found at index {byte_length(warning.text[:index])}"
        )


def check_names(given: Field) -> Iterator[FieldError]:
    labels = [field for field in (given["plural"], given["singular"]) if field]
    for label in (*labels, *given["shortNames"], *given["categories"]):
        yield from _joined(label)
    yield from check_kind(given["kind"])
    yield from check_kind(given["listKind"])
    if given["kind"] and given["kind"].value == given["listKind"].value:
        yield given["listKind"].invalid("kind and listKind may not be the same")


def _check_path(path: Field, *under: str) -> Iterator[FieldError]:
    if not path:
        yield path.required()
    elif not path.text.startswith("."):
        yield path.invalid("must be a simple json path starting with .")
    elif under and not path.text.startswith(tuple(f"{top}." for top in under)):
        either = "either " * (len(under) > 1)
        yield path.invalid(f"should be a json path under {either}{' or '.join(under)}")


def _check_scale(scale: Field) -> Iterator[FieldError]:
    if scale.present:
        yield from _check_path(scale["specReplicasPath"], ".spec")
        yield from _check_path(scale["statusReplicasPath"], ".status")
    if scale["labelSelectorPath"]:
        yield from _check_path(scale["labelSelectorPath"], ".spec", ".status")


def _check_column(column: Field) -> Iterator[FieldError]:
    yield from required(column["name"])
    if (declared := column["type"]).value not in _COLUMN_TYPES:
        detail = f"must be one of {','.join(_COLUMN_TYPES)}"
        yield declared.invalid(detail) if declared else declared.required(detail)
    if column["format"] and column["format"].value not in _COLUMN_FORMATS:
        yield column["format"].invalid(f"must be one of {','.join(_COLUMN_FORMATS)}")
    yield from _check_path(column.child("JSONPath", column["jsonPath"].value))


def _check_selectable(selectable: Field, schema: Object | None) -> Iterator[FieldError]:
    if schema is None:
        own = "`version.schema.openAPIV3Schema` is not included"
        when = own if "versions" in selectable.path else "validations.schema is included"
        yield selectable.invalid(f"may only be set when {when}", "")
        return
    seen = set()
    for path in (entry["jsonPath"] for entry in selectable):
        if not path:
            yield path.required()
            continue
        try:
            _, found = resolve_field_path(schema, path.text, brackets=False)
        except ValueError as error:
            yield path.invalid(f"is an invalid path: {error}")
            continue
        if f"{path.text}.".startswith(".metadata."):
            yield path.invalid("must not point to fields in metadata")
        if dig(found, "type") not in ("string", "boolean", "integer"):
            yield path.invalid(
                "must point to a field of type string, boolean or integer. "
                "Enum string fields and strings with formats are allowed."
            )
        if path.text in seen:
            yield path.duplicate()
        seen.add(path.text)
    if len(seen) > MAX_SELECTABLE_FIELDS:
        yield selectable.too_many(MAX_SELECTABLE_FIELDS, len(seen))


def _check_conversion(spec: Field, old: Object | None) -> Iterator[FieldError]:
    conversion = spec["conversion"]
    strategy, webhook = conversion["strategy"], conversion["webhook"]
    client = conversion.child("webhookClientConfig", webhook["clientConfig"].value)
    reviews = conversion.child(
        "conversionReviewVersions", webhook["conversionReviewVersions"].value
    )
    if strategy.value != "None" and spec["preserveUnknownFields"]:
        yield strategy.invalid("must be None if spec.preserveUnknownFields is true")
    yield from required(strategy) or one_of(strategy, ("None", "Webhook"))
    if strategy.value != "Webhook":
        for given in (client, reviews):
            if given.value not in (None, []):
                yield given.forbidden("should not be set when strategy is not set to Webhook")
        return
    if client.present:
        yield from validate_client_config(client)
    else:
        yield client.required("required when strategy is set to Webhook")
    serving = old and holds(old, "Established") and not has_broken_ca_bundle(old)
    if serving and has_broken_ca_bundle({"spec": spec.value}):
        detail = "unable to load root certificates: unable to parse bytes as PEM block"
        yield client["caBundle"].invalid(detail)
    yield from required(reviews) or validate_review_versions(reviews)


def _check_immutable(spec: Field, old: Object) -> Iterator[FieldError]:
    was = old["spec"]
    if holds(old, "Established"):
        yield from immutable(spec["scope"], was["scope"])
        yield from immutable(spec["names"]["kind"], was["names"]["kind"])
    yield from immutable(spec["group"], was["group"])
    yield from immutable(spec["names"]["plural"], was["names"]["plural"])


def _check_stored_versions(stored: Field, versions: Field) -> Iterator[FieldError]:
    if not stored:
        yield stored.invalid("must have at least one stored version")
        return
    unmatched = set(stored.value)
    for version in versions:
        if version["storage"] and version["name"].value not in unmatched:
            yield stored.invalid(f"must have the storage version {version['name'].text}")
        unmatched.discard(version["name"].value)
    for version in stored:
        if (name := version.value) in unmatched:
            yield version.invalid(
                f"missing from spec.versions; {name} was previously a storage version, and must "
                f"remain in spec.versions until a storage migration ensures no data remains "
                f"persisted in {name} and removes {name} from status.storedVersions"
            )


def _check_approval(crd: Field, old: Object | None) -> Iterator[FieldError]:
    reason, message = approval(crd.value) or ("", "")
    if old and (was := approval(old)) and was[0] == reason:
        return
    annotation = crd["metadata"]["annotations"].key(APPROVAL)
    if reason == "MissingAnnotation":
        yield annotation.required(message)
    elif reason == "InvalidAnnotation":
        yield annotation.invalid(message)
