"""A pod's volumes, and where its containers mount them."""

from collections.abc import Container, Iterator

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
    generated = set()
    for values in volumes.value if pod_name else ():
        if "ephemeral" in values:
            generated.add(f"{pod_name}-{values['name']}")
    for volume in volumes:
        name = volume.value["name"]
        found = _source(volume, pod_name)
        found += member_named(volume, "name", names.dns_label)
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


def _source(volume: Field, pod_name: str) -> list[FieldError]:
    values = volume.value
    kinds = [*values]
    kinds.remove("name")
    if not kinds:
        return [volume.required("must specify a volume type")]
    if len(kinds) > 1:
        kinds.sort(key=_PRECEDENCE.index)
    first, name = kinds.pop(0), values["name"]
    errors = [*_RULES[first](volume.child(_CHECKED_AS.get(first, first), values[first]))]
    if first == "image" and pod_name and "reference" not in values["image"]:
        errors.append(volume["image"]["reference"].required())
    if first == "ephemeral" and pod_name and name:
        claim = f"{pod_name}-{name}"
        for problem in names.dns_subdomain(claim):
            errors.append(volume["name"].invalid(f"PVC name {quote(claim)}: {problem}"))
    for kind in kinds:
        refused = volume[_REFUSED_AS.get(kind, kind)]
        errors.append(refused.forbidden("may not specify more than 1 volume type"))
    iscsi = values.get("iscsi")
    if iscsi and "initiatorName" in iscsi and byte_length(name + iscsi["targetPortal"]) > 63:
        detail = (
            "Total length of <volume name>:<iscsi.targetPortal> must be under 64 characters if "
            "iscsi.initiatorName is specified."
        )
        errors.append(volume["name"].invalid(detail))
    return errors


def validate_mounts(container: Field, around: Surroundings) -> Iterator[FieldError]:
    mounts = container["volumeMounts"]
    devices: Container[str] = ()
    device_paths: Container[str] = ()
    if "volumeDevices" in container.value:
        devices = {d["name"]: d["devicePath"] for d in container.value["volumeDevices"]}
        device_paths = set(devices.values())
    paths = set()
    for index, mount in enumerate(mounts.value):
        name, path = mount["name"], mount["mountPath"]
        if not name:
            yield mounts.at(index, "name").required()
        if name not in around.volumes:
            yield mounts.at(index, "name").not_found()
        if not path:
            yield mounts.at(index, "mountPath").required()
        if path in paths:
            yield mounts.at(index, "mountPath").invalid("must be unique")
        paths.add(path)
        if name in devices:
            yield mounts.at(index, "name").invalid("must not already exist in volumeDevices")
        if path in device_paths:
            yield mounts.at(index, "mountPath").invalid(
                "must not already exist as a path in volumeDevices"
            )
        # These errors are put on the list, without the mount's index.
        if "subPath" in mount:
            yield from descending_path(mounts.child("subPath", mount["subPath"]))
        if "subPathExpr" in mount:
            if "subPath" in mount:
                yield mounts.at(index, "subPathExpr").invalid(
                    "subPathExpr and subPath are mutually exclusive"
                )
            yield from descending_path(mounts.child("subPathExpr", mount["subPathExpr"]))
        if "mountPropagation" in mount:
            yield from _propagation(mounts.holding(mount)["mountPropagation"], container.value)
        if "recursiveReadOnly" in mount:
            yield from _recursive_read_only(mounts.holding(mount))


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
