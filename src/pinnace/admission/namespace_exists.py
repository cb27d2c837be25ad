"""NamespaceExists: nothing is written in a namespace that is missing."""

from pinnace.admission.namespaces import namespace_of
from pinnace.admission.plugin import Plugin
from pinnace.registry.attempt import Attempt, Operation
from pinnace.registry.resource import Resource


class NamespaceExists(Plugin):
    def handles(self, resource: Resource, subresource: str, operation: Operation) -> bool:
        return resource.namespaced and operation != "CONNECT"

    async def validate(self, attempt: Attempt) -> None:
        await namespace_of(attempt, self.registry)
