"""The CustomResourceDefinition kind itself."""

import asyncio
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import cast

from pinnace.crds.conditions import CLEANUP_FINALIZER, set_condition
from pinnace.crds.definition_checks import check_definition, check_names, per_version
from pinnace.crds.formats import format_test
from pinnace.crds.places import places
from pinnace.crds.schema_checks import check_schema
from pinnace.meta.fields import Errors, Field, FieldError
from pinnace.meta.objects import Object, dig
from pinnace.meta.text import quote
from pinnace.patch.ownership import Scope
from pinnace.registry.attempt import Attempt
from pinnace.registry.parts import Facet, Part
from pinnace.registry.strategy import Strategy


class DefinitionStrategy(Strategy):
    unconditional_update = False
    standard_finalizers = False
    rechecks_prefix = False
    generation_follows = ("spec",)

    def parts(self) -> dict[str, Part]:
        parts = super().parts()
        status = replace(cast("Facet", parts["status"]), scope=Scope.without("metadata", "spec"))
        return parts | {"status": status}

    def default(self, obj: Object) -> None:
        spec = obj["spec"]
        names = spec["names"]
        if kind := names["kind"]:
            names.setdefault("singular", kind.lower())
            names.setdefault("listKind", f"{kind}List")
        conversion = spec.setdefault("conversion", {"strategy": "None"})
        if conversion.get("webhook") == {"conversionReviewVersions": None}:
            del conversion["webhook"]
        if (service := dig(spec, "conversion", "webhook", "clientConfig", "service")) is not None:
            service.setdefault("port", 443)
        if not obj["status"]["storedVersions"]:
            _note_storage_version(obj)

    async def begin(self, attempt: Attempt) -> None:
        if not attempt.call.subresource:
            # A large schema with its rules takes long enough to hold up other requests.
            errors, warnings = await asyncio.to_thread(_examine_schemas, attempt.obj, attempt.old)
            attempt.errors += errors
            attempt.call.warnings += [] if errors else warnings

    def prepare(self, obj: Object, old: Object | None) -> None:
        obj["status"] = dict(old["status"]) if old else {}
        _note_storage_version(obj)

    def validate(self, obj: Object, old: Object | None) -> Errors:
        return check_definition(obj, old)

    def validate_status(self, obj: Object, old: Object) -> Errors:
        return check_names(Field(obj)["status"]["acceptedNames"])

    def begin_termination(self, obj: Object) -> bool:
        if CLEANUP_FINALIZER not in (finalizers := obj["metadata"].setdefault("finalizers", [])):
            finalizers.append(CLEANUP_FINALIZER)
        message = (
            "CustomResourceDefinition marked for deletion; CustomResource deletion will begin soon"
        )
        set_condition(obj, "Terminating", True, "InstanceDeletionPending", message)
        return True


def _note_storage_version(crd: Object) -> None:
    stored = crd["status"].get("storedVersions") or []
    storage = [version["name"] for version in crd["spec"]["versions"] or () if version["storage"]]
    if storage and storage[0] not in stored:
        crd["status"]["storedVersions"] = [*stored, storage[0]]


def _examine_schemas(crd: Object, old: Object | None) -> tuple[list[FieldError], list[str]]:
    """Errors and warnings. A schema that an update leaves as it was is not judged again."""
    before = {
        version["name"]: dig(version, "schema", "openAPIV3Schema")
        for version in dig(old, "spec", "versions") or ()
    }
    errors, changed = [], []
    for schema, versions in per_version(Field(crd)["spec"], "schema", "validation"):
        root, was = schema["openAPIV3Schema"], before.get(versions[0]["name"].value)
        if root.present and root.value != was:
            errors += check_schema(root, was)
            changed.append(root.value)
    if crd["spec"].get("preserveUnknownFields") and any(
        "default" in place.schema for schema in changed for place in places(schema)
    ):
        detail = "must be false in order to use defaults in the schema"
        errors.append(Field(crd)["spec"]["preserveUnknownFields"].invalid(detail))
    formats = dict.fromkeys(_unknown_formats(changed))
    known = set(_unknown_formats(filter(None, before.values()))) if formats else ()
    return errors, [f"unrecognized format {quote(name)}" for name in formats if name not in known]


def _unknown_formats(schemas: Iterable[Object]) -> Iterator[str]:
    for root in schemas:
        for place in places(root):
            name = place.schema.get("format")
            if name and place.schema.get("type") == "string" and not format_test(name):
                yield name
