"""Which requests a fault strikes, or a test asks about."""

from dataclasses import dataclass

from pinnace.meta import errors
from pinnace.meta.objects import Object
from pinnace.registry.call import Call
from pinnace.registry.resource import ResourceTable
from pinnace.testing.host.names import resolve

WRITES = ("create", "update", "patch", "delete", "deletecollection")
VERBS = ("get", "list", "watch", *WRITES)


@dataclass(frozen=True)
class Pattern:
    """What is None matches anything."""

    verbs: tuple[str, ...] | None = None
    resource: tuple[str, str] | None = None  # group and plural
    subresource: str | None = None
    namespace: str | None = None
    name: str | None = None
    user: str | None = None

    @classmethod
    def of(cls, asked: Object, table: ResourceTable) -> "Pattern":
        verb = asked.get("verb")
        verbs = None if verb is None else (verb,) if isinstance(verb, str) else tuple(verb)
        for each in verbs or ():
            if each not in VERBS:
                raise errors.bad_request(f"there is no verb {each!r}: use {', '.join(VERBS)}")
        place = subresource = None
        if asked.get("resource") is not None:
            name, _, subresource = asked["resource"].partition("/")
            resource = resolve(table, name)
            if subresource and subresource not in resource.subresources:
                raise errors.bad_request(f"{resource.plural} has no subresource {subresource!r}")
            place = resource.group, resource.plural
        return cls(
            verbs, place, subresource or None, *map(asked.get, ("namespace", "name", "user"))
        )

    def matches(self, call: Call) -> bool:
        return (
            (self.verbs is None or call.verb in self.verbs)
            and self.resource in (None, (call.group, call.plural))
            and self.subresource in (None, call.subresource)
            and self.namespace in (None, call.namespace)
            and self.name in (None, call.name)
            and self.user in (None, call.user.name)
        )
