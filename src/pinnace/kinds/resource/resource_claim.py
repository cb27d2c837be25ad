"""ResourceClaim."""

from collections.abc import Iterator
from dataclasses import replace

from pinnace.kinds.core.pods.affinity import validate_node_selector
from pinnace.kinds.core.pods.sources import validate_csi_driver_name
from pinnace.kinds.empty_lists import EmptyListStrategy
from pinnace.kinds.resource import claim_spec
from pinnace.kinds.resource.rules import each, each_once, validate_pool_name, validate_raw_object
from pinnace.kinds.rules import ALL_BUT_STATUS, required_choice
from pinnace.meta import names
from pinnace.meta.addresses import interface_address
from pinnace.meta.checks import at_most_bytes, at_most_items, immutable, named, required
from pinnace.meta.fields import Field, FieldError
from pinnace.meta.metadata import validate_conditions
from pinnace.meta.objects import Object, carry
from pinnace.patch.ownership import Scope
from pinnace.registry.columns import AGE, NAME, Column
from pinnace.registry.parts import Part

# Of features that are off.
_UNUSED_IN_RESULT = ("bindingConditions", "bindingFailureConditions", "shareID", "consumedCapacity")

DeviceId = tuple[str, str, str]


def _state(claim: Object) -> str:
    deleted, status = "deletionTimestamp" in claim["metadata"], claim["status"]
    states = ["deleted"] * deleted
    if "allocation" in status:
        states += ["allocated", "reserved"] if "reservedFor" in status else ["allocated"]
    return ",".join(states) or "pending"


class ResourceClaimStrategy(EmptyListStrategy):
    empty_lists = ("spec.devices.requests",)
    returns_deleted = True
    status_keeps = ALL_BUT_STATUS
    columns = (NAME, Column("State", _state), AGE)

    def parts(self) -> dict[str, Part]:
        parts = super().parts()
        return parts | {"status": replace(parts["status"], scope=Scope.without("spec"))}

    def default(self, claim: Object) -> None:
        claim_spec.default_spec(claim["spec"])
        for result in _results(Field(claim)):
            for toleration in result["tolerations"]:
                toleration.value.setdefault("operator", "Equal")

    def prepare(self, claim: Object, old: Object | None) -> None:
        super().prepare(claim, old)
        claim_spec.drop_disabled(claim["spec"])

    def validate(self, claim: Object, old: Object | None) -> Iterator[FieldError]:
        spec = Field(claim)["spec"]
        if old:
            yield from immutable(spec, old["spec"])
        else:
            asked = claim_spec.admin_requests(spec.value)
            yield from claim_spec.validate_admin_access(self.registry, claim, asked)
        yield from claim_spec.validate_spec(spec, stored=old is not None)

    def prepare_status(self, claim: Object, old: Object) -> None:
        super().prepare_status(claim, old)
        status = claim["status"]
        status.get("allocation", {}).pop("allocationTimestamp", None)
        # The scheduler deallocates without knowing what drivers have reported about the devices.
        whole = (result for result in _results(Field(claim)) if not result["shareID"])
        released = _allocated(old) - {_id(result.value) for result in whole}
        status["devices"] = [d for d in status.get("devices", ()) if _id(d) not in released]
        for device in status["devices"]:
            device.pop("shareID", None)
        for result in _results(Field(claim)):
            carry(result.value, None, *_UNUSED_IN_RESULT)

    def validate_status(self, claim: Object, old: Object) -> Iterator[FieldError]:
        root = Field(claim)
        status, allocation = root["status"], root["status"]["allocation"]
        yield from _validate_reservations(root, old["status"].get("reservedFor", []))
        yield from _validate_devices(status["devices"], _allocated(claim))
        if allocation.present and "allocation" in old["status"]:
            yield from immutable(allocation, old["status"]["allocation"])
        elif allocation.present:
            yield from _validate_allocation(allocation, claim_spec.request_names(claim["spec"]))
        if not any(result["adminAccess"] for result in _results(Field(old))):
            asked = [result["adminAccess"] for result in _results(root)]
            yield from claim_spec.validate_admin_access(self.registry, claim, asked)


def _results(claim: Field) -> Field:
    return claim["status"]["allocation"]["devices"]["results"]


def _id(device: Object) -> DeviceId:
    return device["driver"], device["pool"], device["device"]


def _allocated(claim: Object) -> set[DeviceId]:
    return {_id(result.value) for result in _results(Field(claim))}


def _validate_reservations(claim: Field, before: list[Object]) -> Iterator[FieldError]:
    def validate_consumer(consumer: Field) -> Iterator[FieldError]:
        for name in ("resource", "name", "uid"):
            yield from required(consumer[name])

    consumers = claim["status"]["reservedFor"]
    yield from each_once(consumers, 256, validate_consumer, "uid")
    if consumers and "allocation" not in claim["status"]:
        yield consumers.forbidden("may not be specified when `allocated` is not set")
    elif "deletionTimestamp" in claim["metadata"] and any(c.value not in before for c in consumers):
        yield consumers.forbidden(
            "new entries may not be added while `deallocationRequested` or `deletionTimestamp` "
            "are set"
        )


def _validate_identity(device: Field) -> Iterator[FieldError]:
    yield from validate_csi_driver_name(device["driver"])
    yield from validate_pool_name(device["pool"])
    yield from named(device["device"], names.dns_label)


def _validate_allocation(allocation: Field, known: set[str]) -> Iterator[FieldError]:
    def validate_result(result: Field) -> Iterator[FieldError]:
        yield from claim_spec.validate_reference(result["request"], known)
        yield from _validate_identity(result)

    def validate_configuration(configuration: Field) -> Iterator[FieldError]:
        yield from required_choice(configuration["source"], ("FromClaim", "FromClass"))
        yield from claim_spec.validate_request_configuration(configuration, known)

    yield from each(allocation["devices"]["results"], 32, validate_result)
    yield from each(allocation["devices"]["config"], 64, validate_configuration)
    if "nodeSelector" in allocation:
        yield from validate_node_selector(allocation["nodeSelector"])


def _validate_devices(devices: Field, allocated: set[DeviceId]) -> Iterator[FieldError]:
    seen = set()
    for device in devices:
        identity = _id(device.value)
        shown = dict(zip(("driver", "pool", "device"), identity, strict=True))
        yield from _validate_identity(device)
        if identity not in allocated:
            yield device.invalid("must be an allocated device in the claim", shown)
        if identity in seen:
            yield device["deviceID"].duplicate(shown)
        seen.add(identity)
        yield from at_most_items(device["conditions"], 8)
        yield from validate_conditions(device["conditions"])
        if device["data"].present:
            yield from validate_raw_object(device["data"])
        network = device["networkData"]
        yield from at_most_bytes(network["interfaceName"], 256)
        yield from at_most_bytes(network["hardwareAddress"], 128)
        yield from each_once(network["ips"], 16, interface_address)
