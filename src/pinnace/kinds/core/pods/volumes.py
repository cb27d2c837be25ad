"""A pod's volumes, and where its containers mount them."""

from collections.abc import Iterator

from pinnace.kinds.core.claims import validate_claim_spec
from pinnace.kinds.core.pods import files
from pinnace.kinds.core.pods.rules import (
    Rule,
    Surroundings,
    descending_path,
    member_named,
    no_backsteps,
)
from pinnace.kinds.core.pods.sources import SOURCE_RULES
from pinnace.kinds.rules import validate_stamped_metadata
from pinnace.meta import names
from pinnace.meta.checks import one_of
from pinnace.meta.fields import Field, FieldError
from pinnace.meta.objects import Object, dig
from pinnace.meta.text import byte_length, quote

# Of several sources in one volume, the first in this order is checked and the rest are refused.
_PRECEDENCE = (
    "emptyDir", "hostPath", "gitRepo", "gcePersistentDisk", "awsElasticBlockStore", "secret", "nfs",
    "iscsi", "glusterfs", "flocker", "persistentVolumeClaim", "rbd", "cinder", "cephfs", "quobyte",
    "downwardAPI", "fc", "flexVolume", "configMap", "azureFile", "vsphereVolume",
    "photonPersistentDisk", "portworxVolume", "azureDisk", "storageos", "projected", "scaleIO",
    "csi", "ephemeral", "image",
)  # fmt: skip
# Errors name some members in spellings that the API does not have.
_CHECKED_AS = {"gcePersistentDisk": "persistentDisk"}
_REFUSED_AS = {"cephfs": "cephFS", "downwardAPI": "downwarAPI"}


def _ephemeral(source: Field) -> Iterator[FieldError]:
    template = source["volumeClaimTemplate"]
    if not template.present:
        yield template.required()
        return
    yield from validate_stamped_metadata(template["metadata"])
    yield from validate_claim_spec(template["spec"])


_RULES: dict[str, Rule] = SOURCE_RULES | {
    "secret": lambda source: files.validate_keyed_volume(source, "secretName"),
    "configMap": lambda source: files.validate_keyed_volume(source, "name"),
    "downwardAPI": files.validate_downward_volume,
    "projected": files.validate_projected_volume,
    "ephemeral": _ephemeral,
    "image": lambda source: one_of(source["pullPolicy"], ("Always", "IfNotPresent", "Never")),
}


def validate_volumes(volumes: Field, pod_name: str, valid: dict[str, Object]) -> list[FieldError]:
    """Puts each volume that has no error in `valid`. A template has no `pod_name`."""
    errors: list[FieldError] = []
    generated = {f"{pod_name}-{v['name']}" for v in volumes.value if pod_name and "ephemeral" in v}
    for volume in volumes:
        name = volume.value["name"]
        found = [*_source(volume, pod_name), *member_named(volume, "name", names.dns_label)]
        if name in valid:
            found.append(volume["name"].duplicate())
        if not found:
            valid[name] = volume.value
        errors += found
        if generated and (claim := volume["persistentVolumeClaim"]["claimName"]).text in generated:
            errors.append(
                claim.invalid("must not reference a PVC that gets created for an ephemeral volume")
            )
    return errors


def _source(volume: Field, pod_name: str) -> Iterator[FieldError]:
    values = volume.value
    kinds = sorted(values.keys() - {"name"}, key=_PRECEDENCE.index)
    if not kinds:
        yield volume.required("must specify a volume type")
        return
    first = kinds[0]
    yield from _RULES[first](volume.child(_CHECKED_AS.get(first, first), values[first]))
    name = values["name"]
    if first == "image" and pod_name and "reference" not in values["image"]:
        yield volume["image"]["reference"].required()
    if first == "ephemeral" and pod_name and name:
        claim = f"{pod_name}-{name}"
        for problem in names.dns_subdomain(claim):
            yield volume["name"].invalid(f"PVC name {quote(claim)}: {problem}")
    for kind in kinds[1:]:
        refused = volume[_REFUSED_AS.get(kind, kind)]
        yield refused.forbidden("may not specify more than 1 volume type")
    iscsi = values.get("iscsi")
    if iscsi and "initiatorName" in iscsi and byte_length(name + iscsi["targetPortal"]) > 63:
        yield volume["name"].invalid(
            "Total length of <volume name>:<iscsi.targetPortal> must be under 64 characters if "
            "iscsi.initiatorName is specified."
        )


def validate_mounts(container: Field, around: Surroundings) -> Iterator[FieldError]:
    mounts = container["volumeMounts"]
    devices = {d["name"]: d["devicePath"] for d in container.value.get("volumeDevices", ())}
    device_paths = set(devices.values())
    paths = set()
    for mount in mounts:
        values = mount.value
        name, path = values["name"], values["mountPath"]
        if not name:
            yield mount["name"].required()
        if name not in around.volumes:
            yield mount["name"].not_found()
        if not path:
            yield mount["mountPath"].required()
        if path in paths:
            yield mount["mountPath"].invalid("must be unique")
        paths.add(path)
        if name in devices:
            yield mount["name"].invalid("must not already exist in volumeDevices")
        if path in device_paths:
            yield mount["mountPath"].invalid("must not already exist as a path in volumeDevices")
        # These errors are put on the list, without the mount's index.
        if "subPath" in values:
            yield from descending_path(mounts.child("subPath", values["subPath"]))
        if "subPathExpr" in values:
            if "subPath" in values:
                yield mount["subPathExpr"].invalid("subPathExpr and subPath are mutually exclusive")
            yield from descending_path(mounts.child("subPathExpr", values["subPathExpr"]))
        if "mountPropagation" in values:
            yield from _propagation(mounts.holding(values)["mountPropagation"], container.value)
        if "recursiveReadOnly" in values:
            yield from _recursive_read_only(mounts.holding(values))


def _propagation(mode: Field, container: Object) -> Iterator[FieldError]:
    yield from one_of(mode, ("Bidirectional", "HostToContainer", "None"))
    if mode.value == "Bidirectional" and not dig(container, "securityContext", "privileged"):
        yield mode.forbidden(
            "Bidirectional mount propagation is available only to privileged containers"
        )


def _recursive_read_only(mount: Field) -> Iterator[FieldError]:
    mode = mount["recursiveReadOnly"]
    yield from one_of(mode, ("Disabled", "Enabled", "IfPossible"))
    if mode.value in ("Enabled", "IfPossible"):
        if not mount["readOnly"]:
            yield mode.forbidden("may only be specified when readOnly is true")
        if mount.value.get("mountPropagation", "None") != "None":
            yield mode.forbidden(
                "may only be specified when mountPropagation is None or not specified"
            )


def validate_devices(container: Field, around: Surroundings) -> Iterator[FieldError]:
    mounts = {m["name"]: m["mountPath"] for m in container.value.get("volumeMounts", ())}
    mount_paths = set(mounts.values())
    seen_names, seen_paths = set(), set()
    for device in container["volumeDevices"]:
        name, path = device["name"], device["devicePath"]
        volume = around.volumes.get(name.text)
        if not name:
            yield name.required()
        if name.text in seen_names:
            yield name.invalid("must be unique")
        if volume is None:
            yield name.not_found()
        elif "persistentVolumeClaim" not in volume and "ephemeral" not in volume:
            yield name.invalid(
                "can only use volume source type of PersistentVolumeClaim or Ephemeral for block "
                "mode"
            )
        if not path:
            yield path.required()
        if path.text in seen_paths:
            yield path.invalid("must be unique")
        if no_backsteps(path):
            yield path.invalid("can not contain backsteps ('..')")
        else:
            seen_paths.add(path.text)
        if name.text in mounts:
            yield name.invalid("must not already exist in volumeMounts")
        if path.text in mount_paths:
            yield path.invalid("must not already exist as a path in volumeMounts")
        if name:
            seen_names.add(name.text)
