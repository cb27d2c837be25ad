"""Service."""

from collections.abc import Iterable
from functools import cached_property

from pinnace.kinds.core.services import spec as specs
from pinnace.kinds.core.services import validation
from pinnace.kinds.core.services.allocation import Allocator
from pinnace.kinds.rules import NONE, balancer_addresses, cell, labels_text
from pinnace.meta import log, names
from pinnace.meta.errors import ApiError
from pinnace.meta.fields import Errors
from pinnace.meta.objects import Object
from pinnace.registry.attempt import Attempt
from pinnace.registry.call import Call
from pinnace.registry.columns import AGE, NAME, Column
from pinnace.registry.strategy import Strategy


def _external_addresses(service: Object) -> str:
    spec = service["spec"]
    listed = spec.get("externalIPs", [])
    if specs.is_external_name(spec):
        return str(spec.get("externalName", ""))
    if specs.is_balanced(spec):
        return ",".join(balancer_addresses(service) + listed) or "<pending>"
    return ",".join(listed) or NONE


def _ports(service: Object) -> str:
    shown = (
        (
            "{port}:{nodePort}/{protocol}" if port.get("nodePort", 0) > 0 else "{port}/{protocol}"
        ).format_map(port)
        for port in service["spec"].get("ports", ())
    )
    return ",".join(shown) or NONE


class ServiceStrategy(Strategy):
    create_on_update = True
    rechecks_prefix = False
    name_rule = staticmethod(names.dns_1035_label)
    returns_deleted = True
    reserves = True
    selectable = {"spec.clusterIP": "", "spec.type": ""}
    columns = (
        NAME,
        Column("Type", cell("spec.type")),
        Column("Cluster-IP", cell("spec.clusterIP", NONE)),
        Column("External-IP", _external_addresses),
        Column("Port(s)", _ports),
        AGE,
        Column("Selector", lambda service: labels_text(service["spec"].get("selector")), wide=True),
    )

    @cached_property
    def allocator(self) -> Allocator:
        return Allocator(self.registry)

    def default(self, service: Object) -> None:
        specs.default_service(service)

    def initial_status(self) -> Object:
        return {"loadBalancer": {}}

    async def begin(self, attempt: Attempt) -> None:
        if not attempt.call.subresource:
            await self.allocator.allocate(attempt)

    def prepare(self, service: Object, old: Object | None) -> None:
        super().prepare(service, old)
        if old:
            specs.drop_outgrown_fields(service["spec"], old["spec"])
            if not specs.is_balanced(service["spec"]):
                service["status"] = old["status"] | {"loadBalancer": {}}

    def validate(self, service: Object, old: Object | None) -> Errors:
        return validation.validate_service(service, old)

    def warnings(self, service: Object, old: Object | None) -> Iterable[str]:
        return validation.service_warnings(service)

    def validate_status(self, service: Object, old: Object) -> Errors:
        return validation.validate_service_status(service)

    def status_warnings(self, service: Object, old: Object) -> Iterable[str]:
        return validation.balancer_warnings(service)

    async def store_form(self, service: Object) -> Object:
        if specs.is_external_name(service["spec"]):
            service["spec"].pop("internalTrafficPolicy", None)  # checked, but never shown
        return service

    async def deleted(self, call: Call, service: Object) -> None:
        await self.allocator.release(service)
        meta = service["metadata"]
        endpoints = self.registry.client("v1", "endpoints")
        try:
            await endpoints.delete(meta["name"], meta["namespace"], admit=False)
        except ApiError as error:
            if error.reason != "NotFound":
                log.error(f"cannot delete the Endpoints of {call.key(True)}: {error.message}")
