"""A write as a webhook or a policy is shown it, in the version that it asked for."""

from typing import NamedTuple

from pinnace.meta.objects import Object
from pinnace.registry.attempt import Attempt
from pinnace.registry.resource import Resource
from pinnace.storage.record import Record

_OPTION_KINDS = {"CREATE": "CreateOptions", "UPDATE": "UpdateOptions", "DELETE": "DeleteOptions"}


async def convert(obj: Object, source: Resource, target: Resource) -> Object:
    if source is target:
        return obj
    stored = Record.of(await source.strategy.store_form(obj), {})
    return (await target.strategy.present([stored]))[0].load()


class View(NamedTuple):
    attempt: Attempt
    resource: Resource  # that the rule matched
    holder: Resource  # whose version the objects are in; a Scale or a Binding has only one
    obj: Object | None
    old: Object | None

    @classmethod
    async def of(cls, attempt: Attempt, resource: Resource) -> "View":
        own, obj, old = attempt.resource, attempt.obj or None, attempt.old
        if resource is own or attempt.form is not own.strategy:
            return cls(attempt, resource, own, obj, old)
        obj, old = [each and await convert(each, own, resource) for each in (obj, old)]
        return cls(attempt, resource, resource, obj, old)

    def request(self) -> Object:
        """An AdmissionRequest, less its uid and its objects."""
        attempt, resource = self.attempt, self.resource
        call, form, own = attempt.call, attempt.form, attempt.resource
        asked = {"group": form.group, "version": form.version, "kind": form.kind}
        converted = {"group": resource.group, "version": resource.version}
        request: Object = {
            "kind": asked if self.holder is own else asked | converted,
            "resource": converted | {"resource": resource.plural},
            "requestKind": asked,
            "requestResource": {"group": own.group, "version": own.version, "resource": own.plural},
        }
        if call.subresource:
            request["subResource"] = request["requestSubResource"] = call.subresource
        if call.verb != "deletecollection" and (name := attempt.name):
            request["name"] = name
        if call.namespace:
            request["namespace"] = call.namespace
        request["operation"] = attempt.operation
        request["userInfo"] = call.user.info()
        request["dryRun"] = call.dry_run
        request["options"] = None
        if kind := _OPTION_KINDS.get(attempt.operation):
            request["options"] = {"kind": kind, "apiVersion": "meta.k8s.io/v1", **call.options}
            request["options"].pop("force", None)
        return request
