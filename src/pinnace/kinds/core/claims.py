"""The spec of a PersistentVolumeClaim, which pods and StatefulSets hold too."""

from collections.abc import Iterator

from pinnace.kinds.core.resources import round_resources
from pinnace.kinds.rules import optional_choice
from pinnace.meta import names
from pinnace.meta.checks import named, one_of, required
from pinnace.meta.fields import Errors, Field, FieldError
from pinnace.meta.metadata import validate_selector
from pinnace.meta.objects import Object, dig
from pinnace.meta.quantity import NANO, Quantity, parse_quantity
from pinnace.meta.text import quote

CLASS_ANNOTATION = "volume.beta.kubernetes.io/storage-class"
VOLUME_MODES = ("Block", "Filesystem")
ACCESS_MODES = {
    "ReadWriteOnce": "RWO",
    "ReadOnlyMany": "ROX",
    "ReadWriteMany": "RWX",
    "ReadWriteOncePod": "RWOP",
}


def default_claim(claim: Object) -> None:
    default_claim_spec(claim["spec"])
    status = claim["status"]
    status.setdefault("phase", "Pending")
    round_resources(status.get("capacity"))
    round_resources(status.get("allocatedResources"))


def default_claim_spec(spec: Object) -> None:
    spec.setdefault("volumeMode", "Filesystem")
    round_resources(spec["resources"].get("limits"))
    round_resources(spec["resources"].get("requests"))


def storage_class_of(obj: Object) -> str:
    """Of a claim or a volume. The old annotation wins over the field."""
    annotations = obj["metadata"].get("annotations", {})
    name: str = annotations.get(CLASS_ANNOTATION, obj["spec"].get("storageClassName", ""))
    return name


def requested_size(claim: Object) -> Quantity:
    return parse_quantity(dig(claim, "spec", "resources", "requests", "storage") or "0")


def phase_text(obj: Object) -> str:
    return "Terminating" if "deletionTimestamp" in obj["metadata"] else str(obj["status"]["phase"])


def access_modes_text(modes: list[str] | None) -> str:
    return ",".join(short for mode, short in ACCESS_MODES.items() if mode in (modes or ()))


def validate_claim_spec(spec: Field, old: Object | None = None) -> Iterator[FieldError]:
    """What the old spec got away with before a rule was added, the new one may keep."""
    yield from required(spec["accessModes"], "at least 1 access mode is required")
    if selector := spec["selector"]:
        lenient = any(validate_selector(Field(old)["selector"]))
        yield from validate_selector(selector, lenient)
    yield from validate_access_modes(spec["accessModes"])
    storage = spec["resources"].child(("storage",), spec["resources"]["requests"]["storage"].value)
    yield from positive_quantity(storage) if storage.present else (storage.required(),)
    if spec["storageClassName"]:
        yield from named(spec["storageClassName"], names.dns_subdomain)
    yield from optional_choice(spec["volumeMode"], VOLUME_MODES)
    source, reference = spec["dataSource"], spec["dataSourceRef"]
    for given in (source, reference):
        if given.present:
            yield from _validate_data_source(given, any_group=_names_a_group(Field(old)))
    if namespace := reference["namespace"]:
        yield from named(namespace, names.dns_label)
        if source.present:
            yield spec.invalid("may not be specified when dataSourceRef.namespace is specified", {})
    elif source and reference and any(source[n].value != reference[n].value for n in source.value):
        yield spec.invalid("must match dataSourceRef", {})
    if spec["volumeAttributesClassName"]:
        yield from named(spec["volumeAttributesClassName"], names.dns_subdomain)


def validate_access_modes(modes: Field) -> Iterator[FieldError]:
    for mode in modes.value or ():
        yield from one_of(modes.holding(mode), sorted(ACCESS_MODES))
    if "ReadWriteOncePod" in modes and len(ACCESS_MODES.keys() & modes.value) > 1:
        yield modes.forbidden("may not use ReadWriteOncePod with other access modes")


def positive_quantity(field: Field) -> Errors:
    if parse_quantity(field.value).nanos > 0:
        return ()
    return (field.invalid("must be greater than zero"),)


def valid_size(field: Field) -> Errors:
    number = parse_quantity(field.value).value
    return (field.invalid("must be a valid resource quantity", number),) if number < 0 else ()


def _names_a_group(spec: Field) -> bool:
    return any(spec[name]["apiGroup"].present for name in ("dataSource", "dataSourceRef"))


def _validate_data_source(source: Field, any_group: bool) -> Iterator[FieldError]:
    yield from required(source["name"])
    yield from required(source["kind"])
    if not source["apiGroup"]:
        if source["kind"].value != "PersistentVolumeClaim":
            yield source.invalid(
                "must be 'PersistentVolumeClaim' when referencing the default apiGroup",
                source["kind"].text,
            )
    elif not any_group:
        yield from named(source["apiGroup"], names.dns_subdomain)


def claim_spec_warnings(spec: Field) -> Iterator[str]:
    for member in ("requests", "limits"):
        yield from fractional_bytes(spec["resources"][member].key("storage"))


def fractional_bytes(size: Field) -> Iterator[str]:
    if size and parse_quantity(size.value).nanos % NANO:
        yield (
            f"{size.path}: fractional byte value {quote(size.value)} is invalid, must be an integer"
        )


def class_annotation_warnings(obj: Object) -> Iterator[str]:
    if dig(obj, "metadata", "annotations", CLASS_ANNOTATION) is not None:
        yield (
            f"metadata.annotations[{CLASS_ANNOTATION}]: deprecated since v1.8; "
            'use "storageClassName" attribute instead'
        )
