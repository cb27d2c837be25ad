"""The volume sources that are disks and shares. Several serve PersistentVolumes too."""

import re
from collections.abc import Iterator

from pinnace.kinds.core.pods.rules import Rule, all_required, descending_path, no_backsteps
from pinnace.kinds.core.resources import not_negative_quantity
from pinnace.meta import names
from pinnace.meta.checks import at_most_bytes, between, one_of, required, required_name
from pinnace.meta.fields import Errors, Field, FieldError
from pinnace.meta.text import byte_length

_HOST_PATH_TYPES = (
    "", "BlockDevice", "CharDevice", "Directory", "DirectoryOrCreate", "File", "FileOrCreate",
    "Socket",
)  # fmt: skip
_ISCSI_NAMES = {
    "iqn": r"iqn\.[0-9]{4}-[0-9]{2}\.[A-Za-z0-9.-]+:[^,;*&$|\s]+$",
    "eui": r"^eui.[A-Za-z0-9]{16}$",
    "naa": r"^naa.[A-Za-z0-9]{32}$",
}
_AZURE_BLOB = "https://{account-name}.blob.core.windows.net/{container-name}/{disk-name}.vhd"
_AZURE_MANAGED = (
    "/subscriptions/{sub-id}/resourcegroups/{group-name}/providers/microsoft.compute/disks/"
    "{disk-id}"
)


def _needs(*members: str) -> Rule:
    return lambda source: all_required(source, *members)


def _empty_dir(source: Field) -> Errors:
    if "sizeLimit" in source.value and not_negative_quantity(source["sizeLimit"]):
        return (source["sizeLimit"].forbidden("SizeLimit field must be a valid resource quantity"),)
    return ()


def _host_path(source: Field) -> Errors:
    if not source["path"]:
        return (source["path"].required(),)
    return (*no_backsteps(source["path"]), *one_of(source["type"], _HOST_PATH_TYPES))


def _git_repo(source: Field) -> Errors:
    return (*required(source["repository"]), *descending_path(source["directory"]))


def _partitioned_disk(source: Field, name: str) -> Iterator[FieldError]:
    yield from required(source[name])
    if source["partition"]:
        yield from between(source["partition"], 1, 255)


def _nfs(source: Field) -> Iterator[FieldError]:
    yield from all_required(source, "server", "path")
    if not source["path"].text.startswith("/"):
        yield source["path"].invalid("must be an absolute path")


def iscsi_name(name: Field) -> Errors:
    pattern = _ISCSI_NAMES.get(name.text[:3])
    if pattern is None:
        return (name.invalid("must be valid format starting with iqn, eui, or naa"),)
    import re2

    matches = re2.search(pattern, name.text)
    return () if matches else (name.invalid("must be valid format"),)


def _iscsi(source: Field) -> Iterator[FieldError]:
    yield from required(source["targetPortal"])
    yield from iscsi_name(source["iqn"]) if source["iqn"] else (source["iqn"].required(),)
    yield from between(source["lun"], 0, 255)
    if (source["chapAuthDiscovery"] or source["chapAuthSession"]) and "secretRef" not in source:
        yield source["secretRef"].required()
    if "initiatorName" in source:
        yield from iscsi_name(source.child("initiatorname", source["initiatorName"].value))


def _flocker(source: Field) -> Iterator[FieldError]:
    name, uuid = source["datasetName"], source["datasetUUID"]
    if not name and not uuid:
        yield source.required("one of datasetName and datasetUUID is required")
    if name and uuid:
        yield source.invalid(
            "datasetName and datasetUUID can not be specified simultaneously", "resource"
        )
    if "/" in name.text:
        yield name.invalid("must not contain '/'")


def _secret_name(source: Field) -> Errors:
    return required(source["secretRef"]["name"]) if "secretRef" in source else ()


def _quobyte(source: Field) -> Iterator[FieldError]:
    form = "must be a host:port pair or multiple pairs separated by commas"
    registry = source["registry"]
    if not registry:
        yield registry.required(form)
    elif byte_length(source["tenant"].text) > 64:
        yield source["tenant"].required(
            "must be a UUID and may not exceed a length of 64 characters"
        )
    else:
        for pair in registry.text.split(","):
            if not re.fullmatch(r"(\[[^\[\]]*\]|[^\[\]:]*):[^\[\]:]*", pair):
                yield registry.invalid(form)
    yield from required(source["volume"])


def _fibre_channel(source: Field) -> Iterator[FieldError]:
    targets = source["targetWWNs"]
    if not targets and not source["wwids"]:
        yield targets.required("must specify either targetWWNs or wwids, but not both")
    if targets and source["wwids"]:
        yield targets.invalid("targetWWNs and wwids can not be specified simultaneously")
    if targets and "lun" not in source:
        yield source["lun"].required("lun is required if targetWWNs is specified")
    elif targets:
        yield from between(source["lun"], 0, 255)


def _flex_volume(source: Field) -> Iterator[FieldError]:
    yield from required(source["driver"])
    for key, option in source["options"].entries():
        if f".{key.partition('/')[0].lower()}".endswith((".kubernetes.io", ".k8s.io")):
            yield option.invalid("kubernetes.io and k8s.io namespaces are reserved", key)


def _azure_disk(source: Field) -> Iterator[FieldError]:
    yield from all_required(source, "diskName", "diskURI")
    yield from one_of(source["cachingMode"], ("None", "ReadOnly", "ReadWrite"))
    yield from one_of(source["kind"], ("Dedicated", "Managed", "Shared"))
    managed = source["kind"].value == "Managed"
    if not source["diskURI"].text.startswith("/subscriptions/" if managed else "https://"):
        yield source["diskURI"].unsupported([_AZURE_MANAGED if managed else _AZURE_BLOB])


def _storage_os(source: Field) -> Iterator[FieldError]:
    yield from required_name(source["volumeName"], names.dns_label)
    if source["volumeNamespace"]:
        yield from required_name(source["volumeNamespace"], names.dns_label)
    yield from _secret_name(source)


def validate_csi_driver_name(name: Field) -> Iterator[FieldError]:
    if not name:
        yield name.required()
    yield from at_most_bytes(name, 63)
    for problem in names.dns_subdomain(name.text.lower()):
        yield name.invalid(problem)


def _csi(source: Field) -> Iterator[FieldError]:
    yield from validate_csi_driver_name(source["driver"])
    if "nodePublishSecretRef" in source:
        secret = source["nodePublishSecretRef"]["name"]
        if not secret:
            yield secret.required()
        else:
            yield from (
                source.child("name").invalid(p, secret.text)
                for p in names.dns_subdomain(secret.text)
            )


SOURCE_RULES: dict[str, Rule] = {
    "emptyDir": _empty_dir,
    "hostPath": _host_path,
    "gitRepo": _git_repo,
    "gcePersistentDisk": lambda source: _partitioned_disk(source, "pdName"),
    "awsElasticBlockStore": lambda source: _partitioned_disk(source, "volumeID"),
    "nfs": _nfs,
    "iscsi": _iscsi,
    "glusterfs": _needs("endpoints", "path"),
    "flocker": _flocker,
    "persistentVolumeClaim": _needs("claimName"),
    "rbd": _needs("monitors", "image"),
    "cinder": lambda source: (*required(source["volumeID"]), *_secret_name(source)),
    "cephfs": _needs("monitors"),
    "quobyte": _quobyte,
    "fc": _fibre_channel,
    "flexVolume": _flex_volume,
    "azureFile": _needs("secretName", "shareName"),
    "vsphereVolume": _needs("volumePath"),
    "photonPersistentDisk": _needs("pdID"),
    "portworxVolume": _needs("volumeID"),
    "azureDisk": _azure_disk,
    "storageos": _storage_os,
    "scaleIO": _needs("gateway", "system", "volumeName"),
    "csi": _csi,
}
