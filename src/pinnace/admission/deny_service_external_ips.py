"""DenyServiceExternalIPs: no Service gains an external IP, which could capture others' traffic."""

from pinnace.admission.plugin import Plugin
from pinnace.meta.objects import dig
from pinnace.registry.attempt import Attempt, Operation
from pinnace.registry.resource import Resource


class DenyServiceExternalIPs(Plugin):
    def handles(self, resource: Resource, subresource: str, operation: Operation) -> bool:
        is_service = (resource.group, resource.plural, subresource) == ("", "services", "")
        return is_service and operation in ("CREATE", "UPDATE")

    async def validate(self, attempt: Attempt) -> None:
        new, old = (set(dig(s, "spec", "externalIPs") or ()) for s in (attempt.obj, attempt.old))
        if new - old:
            raise attempt.forbidden("Use of external IPs is denied by admission control")
