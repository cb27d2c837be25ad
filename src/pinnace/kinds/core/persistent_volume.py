"""PersistentVolume."""

from collections.abc import Iterator

from pinnace.kinds.core import claims
from pinnace.kinds.core.pods.warnings import DEPRECATED_SOURCES, node_term_warnings
from pinnace.kinds.core.volume_spec import SOURCES, default_volume_spec, validate_volume_spec
from pinnace.kinds.rules import UNSET, cell
from pinnace.meta.checks import immutable
from pinnace.meta.clock import timestamp
from pinnace.meta.fields import Field, FieldError
from pinnace.meta.objects import Object, carry, dig
from pinnace.meta.text import byte_length
from pinnace.registry.columns import AGE, NAME, Column
from pinnace.registry.strategy import Strategy

_MOUNT_OPTIONS = "volume.beta.kubernetes.io/mount-options"
_TAKE_MOUNT_OPTIONS = {
    "gcePersistentDisk", "awsElasticBlockStore", "glusterfs", "nfs", "rbd", "quobyte", "cephfs",
    "iscsi", "cinder", "azureFile", "vsphereVolume", "azureDisk", "photonPersistentDisk",
}  # fmt: skip
_STABLE_LABELS = {
    "failure-domain.beta.kubernetes.io/zone": "topology.kubernetes.io/zone",
    "failure-domain.beta.kubernetes.io/region": "topology.kubernetes.io/region",
    "beta.kubernetes.io/instance-type": "node.kubernetes.io/instance-type",
    "beta.kubernetes.io/arch": "kubernetes.io/arch",
    "beta.kubernetes.io/os": "kubernetes.io/os",
}
_SINCE = "lastPhaseTransitionTime"


def _claim(volume: Object) -> str:
    claim = volume["spec"].get("claimRef")
    return "" if claim is None else f"{claim.get('namespace', '')}/{claim.get('name', '')}"


class PersistentVolumeStrategy(Strategy):
    returns_deleted = True
    columns = (
        NAME,
        Column("Capacity", cell("spec.capacity.storage", "0")),
        Column("Access Modes", lambda v: claims.access_modes_text(v["spec"].get("accessModes"))),
        Column("Reclaim Policy", cell("spec.persistentVolumeReclaimPolicy")),
        Column("Status", claims.phase_text),
        Column("Claim", _claim),
        Column("StorageClass", claims.storage_class_of),
        Column("VolumeAttributesClass", cell("spec.volumeAttributesClassName", UNSET)),
        Column("Reason", cell("status.reason")),
        AGE,
        Column("VolumeMode", cell("spec.volumeMode", UNSET), wide=True),
    )

    def default(self, volume: Object) -> None:
        volume["status"].setdefault("phase", "Pending")
        volume["spec"].setdefault("persistentVolumeReclaimPolicy", "Retain")
        volume["spec"].setdefault("volumeMode", "Filesystem")
        default_volume_spec(volume["spec"])

    def initial_status(self) -> Object:
        return {"phase": "Pending", _SINCE: timestamp()}

    def prepare_status(self, volume: Object, old: Object) -> None:
        super().prepare_status(volume, old)
        status, before = volume["status"], old["status"]
        if status["phase"] != before["phase"]:
            if status.get(_SINCE) in (None, before.get(_SINCE)):
                status[_SINCE] = timestamp()
        elif _SINCE not in status:
            carry(status, before, _SINCE)

    def validate(self, volume: Object, old: Object | None) -> Iterator[FieldError]:
        root = Field(volume)
        spec, meta = root["spec"], root["metadata"]
        yield from validate_volume_spec(spec, old and old["spec"])
        portal = f"{meta['name'].text}:{spec['iscsi']['targetPortal'].text}"
        if "initiatorName" in spec["iscsi"] and byte_length(portal) > 64:
            yield spec["iscsi"]["targetportal"].invalid(
                "Total length of <volume name>:<iscsi.targetPortal> must be under 64 characters "
                "if iscsi.initiatorName is specified.",
                spec["iscsi"]["targetPortal"].text,
            )
        if _MOUNT_OPTIONS in meta["annotations"] and _TAKE_MOUNT_OPTIONS.isdisjoint(spec.value):
            yield meta["annotations"][_MOUNT_OPTIONS].forbidden(
                "may not specify mount options for this volume type"
            )
        if old:
            yield from _validate_change(spec, old["spec"])

    def warnings(self, volume: Object, old: Object | None) -> Iterator[str]:
        spec = Field(volume)["spec"]
        yield from claims.class_annotation_warnings(volume)
        if dig(volume, "metadata", "annotations", _MOUNT_OPTIONS) is not None:
            yield (
                f"metadata.annotations[{_MOUNT_OPTIONS}]: deprecated since v1.31; "
                'use "mountOptions" attribute instead'
            )
        if spec["persistentVolumeReclaimPolicy"].value == "Recycle":
            yield (
                "spec.persistentVolumeReclaimPolicy: The Recycle reclaim policy is deprecated. "
                "Instead, the recommended approach is to use dynamic provisioning."
            )
        for term in spec["nodeAffinity"]["required"]["nodeSelectorTerms"]:
            yield from node_term_warnings(term)
        for name, why in DEPRECATED_SOURCES.items():
            if name in spec and name not in ("flocker", "quobyte"):
                yield f"spec.{'storageOS' if name == 'storageos' else name}: {why}"


def _validate_change(spec: Field, old: Object) -> Iterator[FieldError]:
    source = {name: spec.value.get(name) for name in SOURCES}
    if source["csi"] and "controllerExpandSecretRef" not in old.get("csi", ()):
        source["csi"] = {k: v for k, v in source["csi"].items() if k != "controllerExpandSecretRef"}
    if changed := [name for name in SOURCES if source[name] != old.get(name)]:
        yield spec["persistentvolumesource"].forbidden(
            "spec.persistentvolumesource is immutable after creation\n"
            f"changed: {', '.join(changed)}"
        )
    yield from immutable(Field(spec["volumeMode"].value, "volumeMode"), old["volumeMode"])
    affinity = Field(spec["nodeAffinity"].value, "nodeAffinity")
    if "nodeAffinity" in old and not _same_but_for_beta_labels(affinity.value, old["nodeAffinity"]):
        yield affinity.invalid("field is immutable, except for updating from beta label to GA")
    if "volumeAttributesClassName" in old and "volumeAttributesClassName" not in spec:
        yield spec["volumeAttributesClassName"].forbidden(
            "update from non-nil value to nil is forbidden"
        )


def _same_but_for_beta_labels(new: object, old: object) -> bool:
    if isinstance(new, list) and isinstance(old, list):
        return len(new) == len(old) and all(map(_same_but_for_beta_labels, new, old))
    if isinstance(new, dict) and isinstance(old, dict) and new.keys() == old.keys():
        return all(
            (name == "key" and new[name] == _STABLE_LABELS.get(old[name], ""))
            or _same_but_for_beta_labels(new[name], old[name])
            for name in new
        )
    return new == old
