"""OwnerReferencesPermissionEnforcement: an owner reference deletes things, so it takes rights."""

from pinnace.admission.plugin import Plugin
from pinnace.meta.objects import Object, dig
from pinnace.meta.text import quote
from pinnace.registry.attempt import Attempt, Operation
from pinnace.registry.call import Call
from pinnace.registry.protocols import Decision
from pinnace.registry.resource import Resource


class OwnerReferencesPermissionEnforcement(Plugin):
    def handles(self, resource: Resource, subresource: str, operation: Operation) -> bool:
        pod_status = (resource.group, resource.plural, subresource) == ("", "pods", "status")
        return operation in ("CREATE", "UPDATE") and not pod_status

    async def validate(self, attempt: Attempt) -> None:
        owners, before = _owners(attempt.obj), _owners(attempt.old)
        if owners == before:
            return
        call, authorize = attempt.call, self.registry.authorizer.authorize
        # Whoever creates an object may as well have it collected.
        if attempt.old is not None:
            question = Call(
                call.user, "delete", call.group, call.version, call.plural, call.namespace,
                attempt.name, call.subresource,
            )  # fmt: skip
            if not (decision := await authorize(question)).allowed:
                raise attempt.forbidden(
                    f"cannot set an ownerRef on a resource you can't delete: {_why(decision)}"
                )
        blocked = {owner["uid"] for owner in before if owner.get("blockOwnerDeletion")}
        blocking = [o for o in owners if o.get("blockOwnerDeletion") and o["uid"] not in blocked]
        anything = Call(call.user, "update", "*", "*", "*", "", "*", "finalizers")
        if blocking and not (await authorize(anything)).allowed:
            for owner in blocking:
                await self._require_finalizers(attempt, owner)

    async def _require_finalizers(self, attempt: Attempt, owner: Object) -> None:
        version, kind = owner["apiVersion"], owner["kind"]
        resource = self.registry.resources.find_kind(version, kind)
        if resource is None:
            raise attempt.forbidden(
                "cannot set blockOwnerDeletion in this case because cannot find RESTMapping for "
                f"APIVersion {version} Kind {kind}: no matches for kind {quote(kind)} in version "
                + quote(version)
            )
        question = Call(
            attempt.call.user, "update", resource.group, resource.version, resource.plural,
            attempt.call.namespace if resource.namespaced else "", owner["name"], "finalizers",
        )  # fmt: skip
        if not (decision := await self.registry.authorizer.authorize(question)).allowed:
            raise attempt.forbidden(
                "cannot set blockOwnerDeletion if an ownerReference refers to a resource you can't "
                f"set finalizers on: {_why(decision)}"
            )


def _owners(obj: Object | None) -> list[Object]:
    return dig(obj, "metadata", "ownerReferences") or []


def _why(decision: Decision) -> str:
    return f"{decision.reason}, {decision.error or '<nil>'}"
