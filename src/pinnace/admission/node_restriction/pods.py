"""What a node may do to pods and their claims."""

from collections.abc import Iterator

from pinnace.kinds.core import references
from pinnace.meta import errors
from pinnace.meta.objects import Object, dig
from pinnace.meta.text import quote
from pinnace.registry.attempt import Attempt
from pinnace.registry.call import Call

_TO_ITSELF = "spec.nodeName set to itself"
_NOT_THROUGH_STATUS = {
    ("metadata", "labels"): "labels through pod status",
    ("status", "resourceClaimStatuses"): "resource claim statues",  # sic
    ("status", "extendedResourceClaimStatus"): "extended resource claim status",
}
_CLAIM_STATUS = ("capacity", "conditions", "allocatedResources", "allocatedResourceStatuses")
_API_VOLUMES = {
    "secret": "secrets (via secret volumes)",
    "configMap": "configmaps (via configmap volumes)",
    "persistentVolumeClaim": "persistentvolumeclaims",
    "ephemeral": "persistentvolumeclaims (via ephemeral volumes)",
    "csi": "csidrivers (via CSI volumes)",
    "glusterfs": "endpoints (via glusterFS volumes)",
    "azureFile": "secrets (via azureFile volumes)",
}
_API_PROJECTIONS = {
    "serviceAccountToken": "serviceaccounts (via projected volumes)",
    "clusterTrustBundle": "clustertrustbundles",
    "podCertificate": "podcertificates",
}


async def look_up(attempt: Attempt, plural: str, name: str, namespace: str = "") -> Object:
    registry = attempt.resource.registry
    await registry.store.catch_up()
    if found := registry.peek(plural, name, namespace):
        return found
    raise errors.not_found(Call(attempt.call.user, "get", plural=plural.removesuffix("s")), name)


async def check_pod(node: str, attempt: Attempt) -> None:
    call, who = attempt.call, f"node {quote(node)}"
    bound_here = dig(attempt.old, "spec", "nodeName") == node
    match call.subresource, attempt.operation:
        case "", "CREATE":
            await _check_mirror(node, attempt)
        case "", "DELETE":
            if not bound_here:
                raise attempt.forbidden(f"{who} can only delete pods with {_TO_ITSELF}")
        case "", operation:
            raise attempt.forbidden(
                f'unexpected operation "{operation}", {who} can only create and delete mirror pods'
            )
        case "status", _:
            if not bound_here:
                raise attempt.forbidden(
                    f"{who} can only update pod status for pods with {_TO_ITSELF}"
                )
            for path, what in _NOT_THROUGH_STATUS.items():
                if dig(attempt.obj, *path) != dig(attempt.old, *path):
                    raise attempt.forbidden(f"{who} cannot update {what}")
        case "eviction", _:
            pod = await look_up(attempt, "pods", attempt.name, call.namespace)
            if pod["spec"].get("nodeName") != node:
                raise attempt.forbidden(f"node {node} can only evict pods with {_TO_ITSELF}")
        case subresource, _:
            raise attempt.forbidden(
                f"unexpected pod subresource {quote(subresource)}, only 'status' and 'eviction' "
                "are allowed"
            )


async def _check_mirror(node: str, attempt: Attempt) -> None:
    pod, who = attempt.obj, f"node {quote(node)}"
    if not references.is_mirror(pod):
        raise attempt.forbidden(
            f'pod does not have "{references.MIRROR_ANNOTATION}" annotation, {who} can only create '
            "mirror pods"
        )
    if pod["spec"].get("nodeName") != node:
        raise attempt.forbidden(f"{who} can only create pods with {_TO_ITSELF}")
    if problem := await _owner_problem(node, attempt):
        raise attempt.forbidden(f"{who} {problem}")
    if used := next(_api_references(pod["spec"]), None):
        raise attempt.forbidden(f"{who} can not create pods that reference {used}")


async def _owner_problem(node: str, attempt: Attempt) -> str:
    owners = attempt.obj["metadata"].get("ownerReferences", ())
    if len(owners) > 1:
        return "can only create pods with a single owner reference set to itself"
    if not owners or [owners[0][m] for m in ("apiVersion", "kind", "name")] != ["v1", "Node", node]:
        return "can only create pods with an owner reference set to itself"
    if not owners[0].get("controller"):
        return "can only create pods with a controller owner reference set to itself"
    if owners[0].get("blockOwnerDeletion"):
        return "must not set blockOwnerDeletion on an owner reference"
    uid = (await look_up(attempt, "nodes", node))["metadata"]["uid"]
    if owners[0]["uid"] != uid:
        raise attempt.forbidden(f"node {node} UID mismatch: expected {owners[0]['uid']} got {uid}")
    return ""


def _api_references(spec: Object) -> Iterator[str]:
    if "serviceAccountName" in spec:
        yield "serviceaccounts"
    if any(references.pod_secrets(spec)):
        yield "secrets"
    if any(references.pod_config_maps(spec)):
        yield "configmaps"
    if "resourceClaims" in spec:
        yield "resourceclaims"
    for volume in spec.get("volumes", ()):
        yield from (what for source, what in _API_VOLUMES.items() if source in volume)
    for source, what in _API_PROJECTIONS.items():
        yield from (what for _ in references.projections(spec, source))


async def check_claim(node: str, attempt: Attempt) -> None:
    if attempt.call.subresource != "status" or attempt.old is None:
        raise attempt.forbidden("may only update PVC status")
    new, old = _guarded_parts(attempt.obj), _guarded_parts(attempt.old)
    if changed := sorted({path for path in new | old if new.get(path) != old.get(path)}):
        raise attempt.forbidden(
            f"node {quote(node)} is not allowed to update fields other than status.quantity and "
            f"status.conditions: {', '.join(changed)}"
        )


def _guarded_parts(claim: Object) -> Object:
    free = {"metadata": ("resourceVersion", "managedFields"), "spec": (), "status": _CLAIM_STATUS}
    return {
        f"{part}.{member}": value
        for part, exempt in free.items()
        for member, value in claim[part].items()
        if member not in exempt
    }
