"""The fields of a pod whose features are off. They are dropped, unless already stored."""

from collections.abc import Callable, Iterator

from pinnace.kinds.core.pods.rules import CONTAINER_LISTS, is_sidecar
from pinnace.meta.objects import Object

Gated = Iterator[tuple[Object, str]]  # each as the object that holds it, and its name there

STATUS_LISTS = ("containerStatuses", "initContainerStatuses", "ephemeralContainerStatuses")


def _in_spec(spec: Object) -> Gated:
    if "hostnameOverride" in spec:
        yield spec, "hostnameOverride"
    for volume in spec.get("volumes", ()):
        if "image" in volume:
            yield volume, "image"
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


def _in_status(status: Object) -> Gated:
    if "extendedResourceClaimStatus" in status:
        yield status, "extendedResourceClaimStatus"
    for kind in STATUS_LISTS:
        for container in status.get(kind, ()):
            if "allocatedResourcesStatus" in container:
                yield container, "allocatedResourcesStatus"


def _drop(find: Callable[[Object], Gated], value: Object, old: Object | None) -> None:
    if found := list(find(value)):
        in_use = {name for _, name in find(old or {})}
        for holder, name in found:
            if name not in in_use:
                del holder[name]


def drop_from_spec(spec: Object, old: Object | None) -> None:
    _drop(_in_spec, spec, old)


def drop_from_status(status: Object, old: Object) -> None:
    _drop(_in_status, status, old)
