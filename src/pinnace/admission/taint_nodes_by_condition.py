"""Keeps pods off a new Node until the node controller has seen that it is ready."""

from pinnace.admission.plugin import Plugin
from pinnace.registry.attempt import Attempt, Operation
from pinnace.registry.resource import Resource

_NOT_READY = {"key": "node.kubernetes.io/not-ready", "effect": "NoSchedule"}


class TaintNodesByCondition(Plugin):
    def handles(self, resource: Resource, subresource: str, operation: Operation) -> bool:
        return (resource.group, resource.plural, subresource, operation) == (
            "", "nodes", "", "CREATE",
        )  # fmt: skip

    async def mutate(self, attempt: Attempt) -> None:
        taints = attempt.obj["spec"].setdefault("taints", [])
        if not any(_NOT_READY.items() <= taint.items() for taint in taints):
            taints.append(dict(_NOT_READY))
