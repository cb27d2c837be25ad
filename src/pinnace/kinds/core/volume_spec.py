"""The spec of a PersistentVolume, which a VolumeAttachment may hold too."""

import posixpath
from collections.abc import Callable, Iterator

from pinnace.kinds.core import claims
from pinnace.kinds.core.pods.affinity import validate_node_selector
from pinnace.kinds.core.pods.defaults import default_source
from pinnace.kinds.core.pods.rules import no_backsteps
from pinnace.kinds.core.pods.sources import SOURCE_RULES, validate_csi_driver_name
from pinnace.kinds.core.resources import round_resources
from pinnace.kinds.rules import optional_choice, optional_name
from pinnace.meta import names
from pinnace.meta.checks import named, required, required_name
from pinnace.meta.fields import Errors, Field, FieldError
from pinnace.meta.objects import Object

# Of several, the first counts and the others are refused.
SOURCES = (
    "hostPath", "gcePersistentDisk", "awsElasticBlockStore", "glusterfs", "flocker", "nfs", "rbd",
    "quobyte", "cephfs", "iscsi", "cinder", "fc", "flexVolume", "azureFile", "vsphereVolume",
    "photonPersistentDisk", "portworxVolume", "azureDisk", "scaleIO", "local", "storageos", "csi",
)  # fmt: skip
_CSI_SECRETS = (
    "controllerPublishSecretRef",
    "controllerExpandSecretRef",
    "nodePublishSecretRef",
    "nodeExpandSecretRef",
)
_INLINE = "in the context of inline volumes"


def default_volume_spec(spec: Object) -> None:
    round_resources(spec.get("capacity"))
    default_source(spec)


def validate_volume_spec(spec: Field, old: Object | None = None) -> Iterator[FieldError]:
    yield from _validate_capacity(spec["capacity"])
    policy = spec["persistentVolumeReclaimPolicy"]
    yield from optional_choice(policy, ("Delete", "Recycle", "Retain"))
    affinity = spec["nodeAffinity"]
    if "required" in affinity:
        lenient = any(validate_node_selector(Field(old)["nodeAffinity"]["required"])) and bool(
            old and "nodeAffinity" in old
        )
        yield from validate_node_selector(affinity["required"], lenient)
    elif affinity.present:
        yield affinity["required"].required("must specify required node constraints")
    yield from _validate_common(spec)
    yield from optional_name(spec["storageClassName"], names.dns_subdomain)
    yield from optional_choice(spec["volumeMode"], claims.VOLUME_MODES)
    if (attributes := spec["volumeAttributesClassName"]).present:
        yield from required_name(attributes, names.dns_subdomain, "an empty string is disallowed")
        if "csi" not in spec:
            yield spec["csi"].required("has to be specified when using volumeAttributesClassName")


def validate_inline_volume_spec(spec: Field) -> Iterator[FieldError]:
    for name in ("claimRef", "capacity", "nodeAffinity", "storageClassName"):
        if name in spec:
            yield spec[name].forbidden(f"may not be specified {_INLINE}")
    if "csi" not in spec:
        yield spec["csi"].required(f"has to be specified {_INLINE}")
    policy, mode = spec["persistentVolumeReclaimPolicy"], spec["volumeMode"]
    if policy.value not in (None, "Retain"):
        yield policy.forbidden(f"may only be Retain {_INLINE}")
    if mode.value not in (None, "Filesystem"):
        yield mode.forbidden(f"may not specify volumeMode other than Filesystem {_INLINE}")
    yield from _validate_common(spec)


def _validate_capacity(capacity: Field) -> Iterator[FieldError]:
    yield from required(capacity)
    if list(capacity.value or ()) != ["storage"]:
        yield capacity.unsupported(("storage",))
    for _, size in capacity.entries():
        yield from claims.valid_size(size)
        yield from claims.positive_quantity(size)


def _validate_common(spec: Field) -> Iterator[FieldError]:
    yield from required(spec["accessModes"])
    yield from claims.validate_access_modes(spec["accessModes"])
    given = [name for name in SOURCES if name in spec]
    if given:
        step = "persistentDisk" if given[0] == "gcePersistentDisk" else given[0]
        yield from _RULES[given[0]](spec.child(step, spec.value[given[0]]))
    else:
        yield spec.required("must specify a volume type")
    for name in given[1:]:
        if name == "flexVolume":  # the real server lets this one stand beside an earlier source
            yield from _RULES[name](spec[name])
        else:
            extra = spec["cephFS" if name == "cephfs" else name]
            yield extra.forbidden("may not specify more than 1 volume type")
    if given[:1] == ["local"] and "nodeAffinity" not in spec:
        yield spec["nodeAffinity"].required("Local volume requires node affinity")
    policy = spec["persistentVolumeReclaimPolicy"]
    is_root = posixpath.normpath(spec["hostPath"]["path"].text) in ("/", "//")
    if is_root and policy.value == "Recycle":
        yield policy.forbidden("may not be 'recycle' for a hostPath mount of '/'")


def _glusterfs(source: Field) -> Iterator[FieldError]:
    yield from SOURCE_RULES["glusterfs"](source)
    namespace = source["endpointsNamespace"]
    if namespace:
        yield from named(namespace, names.dns_label)
    elif namespace.present:
        yield namespace.invalid(
            "if the endpointnamespace is set, it must be a valid namespace name"
        )


def _azure_file(source: Field) -> Iterator[FieldError]:
    yield from SOURCE_RULES["azureFile"](source)
    if source["secretNamespace"].present:
        yield from required(source["secretNamespace"])


def _with_placed_secret(name: str) -> Callable[[Field], Errors]:
    """A volume belongs to no namespace, so it must name its Secret's."""

    def check(source: Field) -> Iterator[FieldError]:
        yield from SOURCE_RULES[name](source)
        if "secretRef" in source:
            yield from required(source["secretRef"]["namespace"])

    return check


def _iscsi(source: Field) -> Iterator[FieldError]:
    for error in SOURCE_RULES["iscsi"](source):
        yield error._replace(message=error.message.removesuffix(" starting with iqn, eui, or naa"))
    if "secretRef" in source:
        yield from required(source["secretRef"]["name"])


def _local(source: Field) -> Errors:
    return required(source["path"]) or no_backsteps(source["path"])


def _csi(source: Field) -> Iterator[FieldError]:
    yield from validate_csi_driver_name(source["driver"])
    yield from required(source["volumeHandle"])
    for name in _CSI_SECRETS:
        if name in source:
            yield from required_name(source[name]["name"], names.dns_subdomain)
            yield from required_name(source[name]["namespace"], names.dns_label)


_RULES = SOURCE_RULES | {
    "glusterfs": _glusterfs,
    "azureFile": _azure_file,
    "cinder": _with_placed_secret("cinder"),
    "storageos": _with_placed_secret("storageos"),
    "iscsi": _iscsi,
    "local": _local,
    "csi": _csi,
}
