"""What a node may do to the objects that stand for it."""

from pinnace.kinds.certificates.x509 import parse_request
from pinnace.meta.objects import Object, dig
from pinnace.meta.text import quote
from pinnace.registry.attempt import Attempt

_KUBELET_SIGNERS = ("kubernetes.io/kubelet-serving", "kubernetes.io/kube-apiserver-client-kubelet")
_KUBELET_LABELS = {
    *(f"kubernetes.io/{name}" for name in ("hostname", "os", "arch")),
    *(f"beta.kubernetes.io/{name}" for name in ("instance-type", "os", "arch")),
    *(f"topology.kubernetes.io/{name}" for name in ("zone", "region")),
    *(f"failure-domain.beta.kubernetes.io/{name}" for name in ("zone", "region")),
}


async def check_node(node: str, attempt: Attempt) -> None:
    def refuse(what: str) -> Exception:
        return attempt.forbidden(f"node {quote(node)} is not allowed to {what}")

    new, old = attempt.obj, attempt.old
    if attempt.operation == "CREATE":
        if "configSource" in new["spec"]:
            raise refuse("create pods with a non-nil configSource")
        if labels := _reserved_changes(new, {"metadata": {}}):
            raise refuse(f"set the following labels: {labels}")
    if attempt.name != node:
        raise refuse(f"modify node {quote(attempt.name)}")
    if attempt.operation == "UPDATE" and old:
        if new["spec"].get("configSource") not in (None, old["spec"].get("configSource")):
            raise refuse("update configSource to a new non-nil configSource")
        # Taints and labels steer pods, and with them their secrets, to the node.
        if new["spec"].get("taints") != old["spec"].get("taints"):
            raise refuse("modify taints")
        if new["metadata"].get("ownerReferences") != old["metadata"].get("ownerReferences"):
            raise refuse("modify ownerReferences")
        if labels := _reserved_changes(new, old):
            raise attempt.forbidden(f"is not allowed to modify labels: {labels}")


def _reserved_changes(new: Object, old: Object) -> str:
    now, before = (node["metadata"].get("labels", {}).items() for node in (new, old))
    return ", ".join(sorted({key for key, _ in now ^ before if _is_reserved(key)}))


def _is_reserved(label: str) -> bool:
    prefix, slash, _ = label.partition("/")
    domain = f".{prefix}" if slash else ""
    return (
        domain.endswith((".kubernetes.io", ".k8s.io"))
        and not domain.endswith((".kubelet.kubernetes.io", ".node.kubernetes.io"))
        and label not in _KUBELET_LABELS
    )


async def check_lease(node: str, attempt: Attempt) -> None:
    if attempt.call.namespace != "kube-node-lease":
        raise attempt.forbidden('can only access leases in the "kube-node-lease" system namespace')
    _require_own_name(node, attempt, "node lease")


async def check_csi_node(node: str, attempt: Attempt) -> None:
    _require_own_name(node, attempt, "CSINode")


def _require_own_name(node: str, attempt: Attempt, what: str) -> None:
    if attempt.name != node:
        raise attempt.forbidden(f"can only access {what} with the same name as the requesting node")


async def check_slice(node: str, attempt: Attempt) -> None:
    """An update cannot change the node, and the authorizer has seen to whose slice it is."""
    owner = dig(attempt.obj or attempt.old, "spec", "nodeName")
    if attempt.operation != "UPDATE" and owner != node:
        raise attempt.forbidden(
            f"can only {attempt.operation.lower()} ResourceSlice with the same NodeName as the "
            "requesting node"
        )


async def check_signing_request(node: str, attempt: Attempt) -> None:
    if attempt.operation != "CREATE" or attempt.obj["spec"]["signerName"] not in _KUBELET_SIGNERS:
        return
    try:
        requester = parse_request(attempt.obj["spec"]["request"])
    except ValueError as error:
        raise attempt.forbidden(f"unable to parse csr: {error}") from None
    if requester.common_name != f"system:node:{node}":
        raise attempt.forbidden(f"can only create a node CSR with CN=system:node:{node}")
