"""The fields of a pod whose features are off. They are dropped, unless already stored."""

from collections.abc import Callable, Iterator

from pinnace.kinds.core.pods.rules import CONTAINER_LISTS, all_containers, is_sidecar
from pinnace.meta.objects import Object

Gated = Iterator[tuple[Object, str]]  # each as the object that holds it, and its name there

STATUS_LISTS = ("containerStatuses", "initContainerStatuses", "ephemeralContainerStatuses")


def _in_spec(spec: Object) -> Gated:
    if "hostnameOverride" in spec:
        yield spec, "hostnameOverride"
    for volume in spec.get("volumes", ()):
        if "projected" in volume:
            for source in volume["projected"].get("sources") or ():
                if "clusterTrustBundle" in source:
                    yield source, "clusterTrustBundle"
                if "podCertificate" in source:
                    yield source, "podCertificate"
    for kind in CONTAINER_LISTS:
        for container in spec.get(kind) or ():
            if "restartPolicy" in container and not (
                kind == "initContainers" and is_sidecar(container)
            ):
                yield container, "restartPolicy"
            if "restartPolicyRules" in container:
                yield container, "restartPolicyRules"
            if "stopSignal" in container.get("lifecycle", ()):
                alone = len(container["lifecycle"]) == 1
                yield (container, "lifecycle") if alone else (container["lifecycle"], "stopSignal")
            for variable in container.get("env", ()):
                if "valueFrom" in variable and "fileKeyRef" in variable["valueFrom"]:
                    yield variable["valueFrom"], "fileKeyRef"


def _image_volumes(spec: Object) -> set[str]:
    return {volume["name"] for volume in spec.get("volumes", ()) if "image" in volume}


def _in_status(status: Object) -> Gated:
    if "extendedResourceClaimStatus" in status:
        yield status, "extendedResourceClaimStatus"
    for kind in STATUS_LISTS:
        for container in status.get(kind, ()):
            if "allocatedResourcesStatus" in container:
                yield container, "allocatedResourcesStatus"


def _drop(find: Callable[[Object], Gated], value: Object, old: Object | None) -> None:
    if found := [*find(value)]:
        in_use = {name for _, name in find(old or {})}
        for holder, name in found:
            if name not in in_use:
                del holder[name]


def drop_from_spec(spec: Object, old: Object | None, features: frozenset[str]) -> None:
    _drop(_in_spec, spec, old)
    if images := _image_volumes(spec):
        if "ImageVolume" in features or (old and _image_volumes(old)):
            return
        spec["volumes"] = [volume for volume in spec["volumes"] if "image" not in volume]
        for container in all_containers(spec):
            mounts = container.get("volumeMounts", ())
            container["volumeMounts"] = [mount for mount in mounts if mount["name"] not in images]


def drop_from_status(status: Object, old: Object) -> None:
    _drop(_in_status, status, old)
