"""CustomResourceDefinitions as etcd holds them: in v1beta1, which is no longer served."""

from typing import Any

from pinnace.meta.objects import Object

# What a version has in v1, and its name at the top of a v1beta1 spec where all versions agree.
_HOISTED = {
    "schema": "validation",
    "subresources": "subresources",
    "additionalPrinterColumns": "additionalPrinterColumns",
    "selectableFields": "selectableFields",
}
_SPEC_ORDER = (
    "group", "version", "names", "scope", "validation", "subresources", "versions",
    "additionalPrinterColumns", "selectableFields", "conversion", "preserveUnknownFields",
)  # fmt: skip


def to_v1beta1(definition: Object) -> None:
    spec = definition["spec"]
    versions = spec["versions"]
    _rename_columns(versions, "jsonPath", "JSONPath")
    for member, top in _HOISTED.items():
        if (first := versions[0].get(member)) is not None and all(
            version.get(member) == first for version in versions
        ):
            spec[top] = first
            for version in versions:
                del version[member]
    spec["version"] = versions[0]["name"]
    spec.setdefault("preserveUnknownFields", False)
    if webhook := spec.get("conversion", {}).pop("webhook", None):
        _rename(webhook, "clientConfig", "webhookClientConfig")
        _rename(webhook, "conversionReviewVersions", "conversionReviewVersions")
        spec["conversion"] |= webhook
    definition["spec"] = {name: spec[name] for name in _SPEC_ORDER if name in spec}
    definition["apiVersion"] = "apiextensions.k8s.io/v1beta1"


def from_v1beta1(definition: Object) -> None:
    """The result is not yet canonical."""
    spec = definition["spec"]
    only = spec.pop("version", "")
    versions = spec.setdefault("versions", [{"name": only, "served": True, "storage": True}])
    for member, top in _HOISTED.items():
        if (common := spec.pop(top, None)) is not None:
            for version in versions:
                version[member] = common
    _rename_columns(versions, "JSONPath", "jsonPath")
    spec.setdefault("scope", "Namespaced")
    spec.setdefault("preserveUnknownFields", True)
    conversion = spec.get("conversion") or {}
    if "webhookClientConfig" in conversion:
        conversion["webhook"] = {
            "clientConfig": conversion.pop("webhookClientConfig"),
            "conversionReviewVersions": conversion.pop("conversionReviewVersions", ["v1beta1"]),
        }
    definition["apiVersion"] = "apiextensions.k8s.io/v1"


def _rename_columns(versions: list[Object], old: str, new: str) -> None:
    for version in versions:
        for column in version.get("additionalPrinterColumns", ()):
            _rename(column, old, new)


def _rename(holder: dict[str, Any], old: str, new: str) -> None:
    """The member also moves to the end."""
    if old in holder:
        holder[new] = holder.pop(old)
