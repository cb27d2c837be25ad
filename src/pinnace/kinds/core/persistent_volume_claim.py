"""PersistentVolumeClaim."""

from collections.abc import Callable, Iterator

from pinnace.kinds.core import claims
from pinnace.kinds.rules import UNSET, cell, immutable_text
from pinnace.meta import names
from pinnace.meta.checks import immutable, named
from pinnace.meta.fields import Field, FieldError
from pinnace.meta.objects import Object, carry, dig
from pinnace.meta.quantity import parse_quantity
from pinnace.registry.columns import AGE, NAME, Column
from pinnace.registry.strategy import Strategy

_RESIZE_STATES = (
    "ControllerResizeInProgress",
    "ControllerResizeInfeasible",
    "NodeResizeInProgress",
    "NodeResizeInfeasible",
    "NodeResizePending",
)
_CLASSIC_SOURCES = (("", "PersistentVolumeClaim"), ("snapshot.storage.k8s.io", "VolumeSnapshot"))
_ATTRIBUTES = "volumeAttributesClassName"


def _once_bound(show: Callable[[Object], str]) -> Callable[[Object], str]:
    return lambda claim: show(claim["status"]) if "volumeName" in claim["spec"] else ""


class PersistentVolumeClaimStrategy(Strategy):
    returns_deleted = True
    columns = (
        NAME,
        Column("Status", claims.phase_text),
        Column("Volume", cell("spec.volumeName")),
        Column("Capacity", _once_bound(cell("capacity.storage", "0"))),
        Column(
            "Access Modes",
            _once_bound(lambda status: claims.access_modes_text(status.get("accessModes"))),
        ),
        Column("StorageClass", claims.storage_class_of),
        Column("VolumeAttributesClass", cell(f"spec.{_ATTRIBUTES}", UNSET)),
        AGE,
        Column("VolumeMode", cell("spec.volumeMode", UNSET), wide=True),
    )

    def default(self, claim: Object) -> None:
        claims.default_claim(claim)

    def initial_status(self) -> Object:
        return {"phase": "Pending"}

    def prepare(self, claim: Object, old: Object | None) -> None:
        super().prepare(claim, old)
        _reconcile_sources(claim["spec"], old["spec"] if old else {})

    def validate(self, claim: Object, old: Object | None) -> Iterator[FieldError]:
        yield from claims.validate_claim_spec(Field(claim)["spec"], old and old["spec"])
        if old:
            yield from _validate_change(claim, old)

    def warnings(self, claim: Object, old: Object | None) -> Iterator[str]:
        yield from claims.class_annotation_warnings(claim)
        yield from claims.claim_spec_warnings(Field(claim)["spec"])

    def validate_status(self, claim: Object, old: Object) -> Iterator[FieldError]:
        status = Field(claim)["status"]
        for _, size in status["capacity"].entries():
            yield from claims.valid_size(size)
        allocated = status["allocatedResources"]
        for name, size in allocated.entries():
            yield from list(_validate_resource_key(allocated, name)) or claims.valid_size(size)
        states = status["allocatedResourceStatuses"]
        for name, state in (states.value or {}).items():
            yield from _validate_resource_key(states, name)
            if state not in _RESIZE_STATES:
                yield states.unsupported(_RESIZE_STATES, name)


def _reconcile_sources(spec: Object, old: Object) -> None:
    """dataSource and its successor, dataSourceRef, come to say the same."""
    if dig(spec, "dataSourceRef", "namespace") and "dataSourceRef" not in old:
        del spec["dataSourceRef"]  # sources in other namespaces are off
    source = spec.get("dataSource")
    if "dataSourceRef" in spec:
        if source is None and not spec["dataSourceRef"].get("namespace"):
            spec["dataSource"] = dict(spec["dataSourceRef"])
    elif source is None:
        return
    elif "dataSource" in old or (source.get("apiGroup") or "", source["kind"]) in _CLASSIC_SOURCES:
        spec["dataSourceRef"] = dict(source)
    else:
        del spec["dataSource"]


def _validate_change(claim: Object, old: Object) -> Iterator[FieldError]:
    root, spec, before = Field(claim), _comparable(claim["spec"]), _comparable(old["spec"])
    annotation, old_annotation = (
        dig(obj, "metadata", "annotations", claims.CLASS_ANNOTATION) for obj in (claim, old)
    )
    if "volumeName" not in before:
        carry(before, spec, "volumeName")
    names_its_class = (
        "storageClassName" not in before
        and "storageClassName" in spec
        and old_annotation in (None, spec["storageClassName"])
    )
    if names_its_class:
        carry(before, spec, "storageClassName")
    if not (names_its_class and annotation is None):
        path = f"metadata.annotations.{claims.CLASS_ANNOTATION}"
        yield from immutable_text(Field(annotation, path), old_annotation)
    if claim["status"]["phase"] == "Bound":
        carry(before, spec, _ATTRIBUTES)
        if spec["resources"]["requests"]:
            carry(spec["resources"]["requests"], before["resources"]["requests"], "storage")
    if spec != before:
        changed = sorted(name for name in spec | before if spec.get(name) != before.get(name))
        yield root["spec"].forbidden(
            f"spec is immutable after creation except resources.requests and {_ATTRIBUTES} for "
            f"bound claims\nchanged: {', '.join(changed)}"
        )
    size = claims.requested_size(claim)
    capacity = parse_quantity(dig(old, "status", "capacity", "storage") or "0")
    if size < claims.requested_size(old) and size <= capacity:
        yield root["spec"]["resources"]["requests"]["storage"].forbidden(
            "field can not be less than status.capacity"
        )
    yield from immutable(Field(spec["volumeMode"], "volumeMode"), before["volumeMode"])
    attributes = root["spec"][_ATTRIBUTES]
    applied = "currentVolumeAttributesClassName" in old["status"]
    if applied and not attributes and attributes.value != old["spec"].get(_ATTRIBUTES):
        yield attributes.forbidden(
            f"update to {'empty string' if attributes.present else 'nil'} is forbidden when "
            "status.currentVolumeAttributesClassName is not nil"
        )


def _comparable(spec: Object) -> Object:
    """A copy in which equal sizes are equal, however they were spelt."""
    sizes = {
        member: {
            name: parse_quantity(size) for name, size in spec["resources"].get(member, {}).items()
        }
        for member in ("requests", "limits")
    }
    return spec | {"resources": sizes}


def _validate_resource_key(field: Field, name: str) -> Iterator[FieldError]:
    if problems := list(named(field.holding(name), names.qualified_name)):
        yield from problems
    elif name != "storage" and ("/" not in name or "kubernetes.io/" in name):
        yield field.unsupported(("storage",), name)
