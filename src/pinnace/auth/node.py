"""The Node authorizer: a kubelet may touch only what its own pods need."""

from collections.abc import Callable
from functools import cached_property

from pinnace.auth.authorization import ALLOW, NO_OPINION
from pinnace.auth.node_graph import NodeGraph
from pinnace.kinds.rbac.rules import permits_resource
from pinnace.meta.objects import Object, key_of
from pinnace.meta.selectors import FieldSelector
from pinnace.meta.text import quote
from pinnace.registry.call import Call
from pinnace.registry.protocols import Decision, Rules
from pinnace.registry.user import User
from pinnace.schema import facts
from pinnace.storage.store import Store

_READS = ("get", "list", "watch")
_SINGLE_VERBS = ("get", "create", "update", "patch", "delete")


class NodeAuthorizer:
    """It never denies: another authorizer may still allow what it does not."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._judges: dict[tuple[str, str], Callable[[str, Call], Decision]] = {
            ("", "secrets"): self._read,
            ("", "configmaps"): self._read,
            ("", "persistentvolumeclaims"): self._claim,
            ("", "persistentvolumes"): self._get,
            ("", "serviceaccounts"): self._account,
            ("", "nodes"): _own_node,
            ("", "pods"): self._pod,
            ("coordination.k8s.io", "leases"): _own_lease,
            ("resource.k8s.io", "resourceclaims"): self._get,
            ("resource.k8s.io", "resourceslices"): self._slice,
            ("storage.k8s.io", "volumeattachments"): self._get,
            ("storage.k8s.io", "csinodes"): _own_csi_node,
        }

    @cached_property
    def _graph(self) -> NodeGraph:
        return NodeGraph(self._store)

    @cached_property
    def _common_rules(self) -> list[Object]:
        """As the default role has them, whatever has since been done to that role."""
        roles = facts.bootstrap_objects("clusterroles")
        return next(list(r["rules"]) for r in roles if r["metadata"]["name"] == "system:node")

    async def authorize(self, call: Call) -> Decision:
        node = call.user.node_name
        if node is None:
            return NO_OPINION
        if not node:
            return Decision(False, f"unknown node for user {quote(call.user.name)}")
        if judge := self._judges.get((call.group, call.plural)):
            return judge(node, call)
        asked = call.verb, call.group, call.plural, call.subresource
        allowed = any(permits_resource(rule, *asked) for rule in self._common_rules)
        return ALLOW if allowed else NO_OPINION

    def rules_for(self, user: User, namespace: str) -> Rules:
        if user.node_name is None:
            return Rules([])
        return Rules([], True, "node authorizer does not support user rule resolution")

    def _related(self, node: str, call: Call) -> Decision:
        if not call.name:
            return Decision(False, "No Object name found")
        if self._graph.relates(node, call.plural, key_of(call.namespace, call.name)):
            return ALLOW
        return Decision(False, f"no relationship found between node '{node}' and this object")

    def _get(self, node: str, call: Call) -> Decision:
        if call.verb != "get":
            return Decision(False, "can only get individual resources of this type")
        if call.subresource:
            return Decision(False, "cannot get subresource")
        return self._related(node, call)

    def _read(self, node: str, call: Call) -> Decision:
        if call.verb not in _READS:
            return Decision(False, "can only read resources of this type")
        if call.subresource:
            return Decision(False, "cannot read subresource")
        if not call.namespace:
            return Decision(False, "can only read namespaced object of this type")
        return self._related(node, call)

    def _claim(self, node: str, call: Call) -> Decision:
        if call.subresource != "status":
            return self._get(node, call)
        if call.verb not in ("update", "patch"):
            return Decision(False, "can only get/update/patch this type")
        return self._related(node, call)

    def _account(self, node: str, call: Call) -> Decision:
        if call.verb == "get" and not call.subresource:
            return self._related(node, call)
        if call.verb != "create" or not call.name:
            return Decision(False, "can only create tokens for individual service accounts")
        if call.subresource != "token":
            return Decision(False, "can only create token subresource of serviceaccount")
        return self._related(node, call)

    def _pod(self, node: str, call: Call) -> Decision:
        """NodeRestriction sees to it that only the node's own pods are written."""
        match call.subresource, call.verb:
            case "", "get":
                return self._get(node, call)
            case "", "list" | "watch":
                if _selects_node(call, node):
                    return ALLOW
                if call.name:
                    return self._related(node, call)
                return Decision(False, "can only list/watch pods with spec.nodeName field selector")
            case (
                ("", "create" | "delete") | ("status", "update" | "patch") | ("eviction", "create")
            ):
                return ALLOW
        return NO_OPINION

    def _slice(self, node: str, call: Call) -> Decision:
        if call.subresource:
            return Decision(False, "cannot authorize ResourceSlice subresources")
        if call.verb in _SINGLE_VERBS:
            return ALLOW if call.verb == "create" else self._related(node, call)
        if call.verb not in ("list", "watch", "deletecollection"):
            return Decision(
                False,
                "only the following verbs are allowed for a ResourceSlice: get, watch, list, "
                "create, update, patch, delete, deletecollection",
            )
        if _selects_node(call, node):
            return ALLOW
        return Decision(
            False,
            "can only list/watch/deletecollection resourceslices with nodeName field selector",
        )


def _selects_node(call: Call, node: str) -> bool:
    try:
        return FieldSelector.parse(call.field_selector).exactly("spec.nodeName") == node
    except ValueError:
        return False


def _own_node(node: str, call: Call) -> Decision:
    match call.subresource, call.verb:
        case ("", "create") | ("" | "status", "update" | "patch"):
            return ALLOW  # NodeRestriction checks the name
        case "", "get" | "list" | "watch":
            if call.name == node:
                return ALLOW
            others = f"'{call.name}'" if call.name else "all nodes"
            return Decision(False, f"node '{node}' cannot read {others}, only its own Node object")
    return NO_OPINION


def _own_lease(node: str, call: Call) -> Decision:
    if call.verb not in _SINGLE_VERBS:
        return Decision(False, "can only get, create, update, patch, or delete a node lease")
    if call.namespace != "kube-node-lease":
        return Decision(False, 'can only access leases in the "kube-node-lease" system namespace')
    return _same_name(node, call, "node lease")


def _own_csi_node(node: str, call: Call) -> Decision:
    if call.verb not in _SINGLE_VERBS:
        return Decision(False, "can only get, create, update, patch, or delete a CSINode")
    if call.subresource:
        return Decision(False, "cannot authorize CSINode subresources")
    return _same_name(node, call, "CSINode")


def _same_name(node: str, call: Call, what: str) -> Decision:
    """The name of a new object is not known yet: NodeRestriction checks that."""
    if call.verb == "create" or call.name == node:
        return ALLOW
    return Decision(False, f"can only access {what} with the same name as the requesting node")
