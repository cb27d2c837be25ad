"""Hands each write by a node to the check for its resource."""

from collections.abc import Awaitable, Callable

from pinnace.admission.node_restriction import nodes, pods, tokens
from pinnace.admission.plugin import Plugin
from pinnace.meta.text import quote
from pinnace.registry.attempt import Attempt, Operation
from pinnace.registry.resource import Resource

_CHECKS: dict[tuple[str, str], Callable[[str, Attempt], Awaitable[None]]] = {
    ("", "nodes"): nodes.check_node,
    ("", "persistentvolumeclaims"): pods.check_claim,
    ("", "pods"): pods.check_pod,
    ("", "serviceaccounts"): tokens.check_token_request,
    ("certificates.k8s.io", "certificatesigningrequests"): nodes.check_signing_request,
    ("coordination.k8s.io", "leases"): nodes.check_lease,
    ("resource.k8s.io", "resourceslices"): nodes.check_slice,
    ("storage.k8s.io", "csinodes"): nodes.check_csi_node,
}


class NodeRestriction(Plugin):
    def handles(self, resource: Resource, subresource: str, operation: Operation) -> bool:
        return (resource.group, resource.plural) in _CHECKS and operation != "CONNECT"

    async def mutate(self, attempt: Attempt) -> None:
        """It changes nothing, but must see the object before other plugins add to it."""
        user, resource = attempt.call.user, attempt.resource
        node = user.node_name
        if node == "":
            raise attempt.forbidden(f"could not determine node from user {quote(user.name)}")
        if node:
            await _CHECKS[resource.group, resource.plural](node, attempt)
