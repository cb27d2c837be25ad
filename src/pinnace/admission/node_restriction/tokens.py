"""Which tokens a node may ask for: those that its own pods mount."""

from collections.abc import Iterator

from pinnace.admission.node_restriction.pods import look_up
from pinnace.kinds.authentication.token_request import uid_mismatch
from pinnace.kinds.core import references
from pinnace.kinds.rbac.rules import UNNAMED
from pinnace.meta.objects import Object, dig
from pinnace.meta.text import quote
from pinnace.registry.attempt import Attempt
from pinnace.registry.call import Call
from pinnace.registry.registry import Registry

# Volumes that a CSI driver serves in place of the kubelet.
_MIGRATED = {
    "awsElasticBlockStore": "ebs.csi.aws.com",
    "azureDisk": "disk.csi.azure.com",
    "azureFile": "file.csi.azure.com",
    "cinder": "cinder.csi.openstack.org",
    "gcePersistentDisk": "pd.csi.storage.gke.io",
    "portworxVolume": "pxd.portworx.com",
    "vsphereVolume": "csi.vsphere.vmware.com",
}


async def check_token_request(node: str, attempt: Attempt) -> None:
    if attempt.call.subresource != "token":
        return
    bound = attempt.obj["spec"].get("boundObjectRef") or {}
    if (bound.get("apiVersion"), bound.get("kind")) != ("v1", "Pod") or "name" not in bound:
        raise attempt.forbidden("node requested token not bound to a pod")
    if "uid" not in bound:
        raise attempt.forbidden("node requested token with a pod binding without a uid")
    pod = await look_up(attempt, "pods", bound["name"], attempt.call.namespace)
    if bound["uid"] != pod["metadata"]["uid"]:
        raise attempt.forbidden(uid_mismatch(bound))
    if pod["spec"].get("nodeName") != node:
        raise attempt.forbidden("node requested token bound to a pod scheduled on a different node")
    await _check_audience(attempt, pod)


async def _check_audience(attempt: Attempt, pod: Object) -> None:
    call, registry = attempt.call, attempt.resource.registry
    audience, *more = attempt.obj["spec"].get("audiences") or [""]
    if more:
        raise attempt.forbidden("node may only request 0 or 1 audiences")
    if audience in _audiences_of(pod, registry):
        return
    verb = "request-serviceaccounts-token-audience"
    question = Call(call.user, verb, "", "v1", audience or UNNAMED, call.namespace, call.name)
    if not (await registry.authorizer.authorize(question)).allowed:
        raise attempt.forbidden(
            f"audience {quote(audience)} not found in pod spec volume, {call.user.name} is not "
            "authorized to request tokens for this audience"
        )


def _audiences_of(pod: Object, registry: Registry) -> Iterator[str]:
    for projection in references.projections(pod["spec"], "serviceAccountToken"):
        yield projection.get("audience", "")
    sources = list(pod["spec"].get("volumes", ()))
    for name in references.pod_claims(pod):
        claim = registry.peek("persistentvolumeclaims", name, pod["metadata"]["namespace"])
        volume = registry.peek("persistentvolumes", dig(claim, "spec", "volumeName") or "")
        sources.append(dig(volume, "spec") or {})
    for source in sources:
        migrated = (driver for member, driver in _MIGRATED.items() if member in source)
        name = dig(source, "csi", "driver") or next(migrated, "")
        driver = registry.peek("csidrivers.storage.k8s.io", name)
        yield from (each["audience"] for each in dig(driver, "spec", "tokenRequests") or ())
