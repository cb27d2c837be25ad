"""CSIDriver."""

from collections.abc import Iterator

from pinnace.kinds.rules import NONE, UNSET, cell, raise_generation
from pinnace.meta.checks import immutable, one_of
from pinnace.meta.fields import Field, FieldError
from pinnace.meta.objects import Object
from pinnace.registry.columns import AGE, NAME, Column
from pinnace.registry.strategy import Strategy

_DEFAULTS = {
    "attachRequired": True,
    "podInfoOnMount": False,
    "storageCapacity": False,
    "fsGroupPolicy": "ReadWriteOnceWithFSType",
    "requiresRepublish": False,
    "seLinuxMount": False,
}


def _audiences(driver: Object) -> str:
    requests = driver["spec"].get("tokenRequests")
    return ",".join(request["audience"] for request in requests) if requests else UNSET


def _flag(name: str) -> Column:
    return Column(name[0].upper() + name[1:], cell(f"spec.{name}"), "boolean")


class CSIDriverStrategy(Strategy):
    rechecks_prefix = False
    unconditional_update = False
    returns_deleted = True
    columns = (
        NAME,
        _flag("attachRequired"),
        _flag("podInfoOnMount"),
        _flag("storageCapacity"),
        Column("TokenRequests", _audiences),
        _flag("requiresRepublish"),
        Column("Modes", lambda driver: ",".join(driver["spec"]["volumeLifecycleModes"]) or NONE),
        AGE,
    )

    def default(self, driver: Object) -> None:
        driver["spec"] = _DEFAULTS | {"volumeLifecycleModes": ["Persistent"]} | driver["spec"]

    def prepare(self, driver: Object, old: Object | None) -> None:
        driver["spec"].pop("nodeAllocatableUpdatePeriodSeconds", None)  # its feature is off
        if old and driver["spec"] != old["spec"]:
            raise_generation(driver, old)

    def validate(self, driver: Object, old: Object | None) -> Iterator[FieldError]:
        spec = Field(driver)["spec"]
        yield from one_of(spec["fsGroupPolicy"], ("File", "None", "ReadWriteOnceWithFSType"))
        yield from _validate_token_requests(spec["tokenRequests"])
        modes = spec["volumeLifecycleModes"]
        for mode in modes.value:
            yield from one_of(modes.holding(mode), ("Persistent", "Ephemeral"))
        if old:
            attach = spec.child("attachedRequired", spec["attachRequired"].value)
            yield from immutable(attach, old["spec"]["attachRequired"])
            yield from immutable(modes, old["spec"]["volumeLifecycleModes"])


def _validate_token_requests(requests: Field) -> Iterator[FieldError]:
    seen = set()
    for request in requests:
        audience, lifetime = request["audience"], request["expirationSeconds"]
        if audience.value in seen:
            yield audience.duplicate()
        elif lifetime.present and lifetime.value < 600:
            yield lifetime.invalid("may not specify a duration less than 10 minutes")
        elif lifetime.number > 2**32:
            yield lifetime.invalid("may not specify a duration larger than 2^32 seconds")
        seen.add(audience.value)
