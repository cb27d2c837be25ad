"""NamespaceAutoProvision: the first object created in a namespace brings it into being."""

from pinnace.admission.plugin import Plugin
from pinnace.meta.errors import ApiError
from pinnace.registry.attempt import Attempt, Operation
from pinnace.registry.resource import Resource


class NamespaceAutoProvision(Plugin):
    def handles(self, resource: Resource, subresource: str, operation: Operation) -> bool:
        return resource.namespaced and operation == "CREATE"

    async def mutate(self, attempt: Attempt) -> None:
        name = attempt.call.namespace
        if attempt.call.dry_run or self.registry.peek("namespaces", name):
            return
        try:
            await self.registry.client("v1", "namespaces").create({"metadata": {"name": name}})
        except ApiError as error:
            if error.reason != "AlreadyExists":
                raise attempt.forbidden(str(error)) from None
