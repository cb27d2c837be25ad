"""The other objects that a Pod or a PersistentVolume names."""

from collections.abc import Iterator

from pinnace.meta.objects import Object, dig

MIRROR_ANNOTATION = "kubernetes.io/config.mirror"

_WITH_SECRET_REF = ("cephfs", "cinder", "flexVolume", "iscsi", "rbd", "scaleIO", "storageos")


def is_mirror(pod: Object) -> bool:
    """Whether the pod stands for one that a kubelet runs from a file."""
    return MIRROR_ANNOTATION in pod["metadata"].get("annotations", ())


def pod_secrets(spec: Object) -> Iterator[str]:
    paths = [
        ("secret", "secretName"),
        ("azureFile", "secretName"),
        ("csi", "nodePublishSecretRef", "name"),
        *((source, "secretRef", "name") for source in _WITH_SECRET_REF),
    ]
    pulled = (reference.get("name") for reference in spec.get("imagePullSecrets", ()))
    return filter(None, (*pulled, *_from_environment(spec, "secret"), *_mounted(spec, paths)))


def pod_config_maps(spec: Object) -> Iterator[str]:
    mounted = _mounted(spec, [("configMap", "name")])
    return filter(None, (*_from_environment(spec, "configMap"), *mounted))


def pod_claims(pod: Object) -> Iterator[str]:
    for volume in pod["spec"].get("volumes", ()):
        if "persistentVolumeClaim" in volume:
            yield volume["persistentVolumeClaim"]["claimName"]
        elif "ephemeral" in volume:
            yield f"{pod['metadata']['name']}-{volume['name']}"


def pod_resource_claims(pod: Object) -> Iterator[str]:
    statuses = dig(pod, "status", "resourceClaimStatuses") or ()
    generated = {status["name"]: status.get("resourceClaimName") for status in statuses}
    for claim in pod["spec"].get("resourceClaims", ()):
        if name := claim.get("resourceClaimName") or generated.get(claim["name"]):
            yield name


def projections(spec: Object, kind: str) -> Iterator[Object]:
    """The sources of this kind in the pod's projected volumes."""
    for volume in spec.get("volumes", ()):
        for source in dig(volume, "projected", "sources") or ():
            if kind in source:
                yield source[kind]


def volume_secrets(spec: Object) -> Iterator[tuple[str, str]]:
    """Namespace and name of each secret that a kubelet needs for a PersistentVolume."""
    claimed_in = dig(spec, "claimRef", "namespace") or ""
    references = [dig(spec, source, "secretRef") for source in _WITH_SECRET_REF]
    references += [
        dig(spec, "csi", f"node{use}SecretRef") for use in ("Publish", "Stage", "Expand")
    ]
    if azure := spec.get("azureFile"):
        references.append({"name": azure["secretName"], "namespace": azure.get("secretNamespace")})
    for reference in filter(None, references):
        yield reference.get("namespace") or claimed_in, reference.get("name", "")


def _from_environment(spec: Object, kind: str) -> Iterator[str | None]:
    for group in ("initContainers", "containers", "ephemeralContainers"):
        for container in spec.get(group) or ():
            for source in container.get("envFrom", ()):
                yield dig(source, f"{kind}Ref", "name")
            for variable in container.get("env", ()):
                yield dig(variable, "valueFrom", f"{kind}KeyRef", "name")


def _mounted(spec: Object, paths: list[tuple[str, ...]]) -> Iterator[str | None]:
    """The first path starts with the member by which a projection names the same kind."""
    yield from (source.get("name") for source in projections(spec, paths[0][0]))
    for volume in spec.get("volumes", ()):
        yield from (dig(volume, *path) for path in paths if path[0] in volume)
