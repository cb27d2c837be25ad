"""NamespaceLifecycle: nothing new goes into a namespace that is missing or going away."""

from pinnace.admission.plugin import Plugin
from pinnace.meta import errors
from pinnace.meta.objects import Object, dig
from pinnace.registry.attempt import Attempt, Operation
from pinnace.registry.call import Call
from pinnace.registry.registry import Registry
from pinnace.registry.resource import Resource

_IMMORTAL = ("default", "kube-system", "kube-public")


class NamespaceLifecycle(Plugin):
    def __init__(self, registry: Registry) -> None:
        super().__init__(registry)
        self._terminating = registry.mirror("namespaces", _is_terminating)

    def handles(self, resource: Resource, subresource: str, operation: Operation) -> bool:
        named = resource.group, resource.plural
        if named == ("", "namespaces"):
            return operation == "DELETE"
        # A review must not tell its asker whether a namespace exists.
        if named == ("authorization.k8s.io", "localsubjectaccessreviews"):
            return False
        return resource.namespaced and operation in ("CREATE", "UPDATE")

    async def mutate(self, attempt: Attempt) -> None:
        if attempt.operation == "DELETE":
            if attempt.name in _IMMORTAL:
                raise attempt.forbidden("this namespace may not be deleted")
            return
        namespace = attempt.call.namespace
        terminating = self._terminating.get(namespace)
        if terminating is None:
            await self.registry.store.catch_up()
            terminating = self._terminating.get(namespace)
        if terminating is None:
            raise errors.not_found(Call(attempt.call.user, "get", plural="namespaces"), namespace)
        if terminating and attempt.operation == "CREATE":
            refusal = attempt.forbidden(
                f"unable to create new content in namespace {namespace} because it is being "
                "terminated"
            )
            cause = errors.cause(
                "NamespaceTerminating",
                f"namespace {namespace} is being terminated",
                "metadata.namespace",
            )
            refusal.details = {**(refusal.details or {}), "causes": [cause]}
            raise refusal


def _is_terminating(namespace: Object) -> bool:
    return bool(dig(namespace, "status", "phase") == "Terminating")
