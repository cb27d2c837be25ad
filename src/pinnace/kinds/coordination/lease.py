"""Lease."""

from collections.abc import Iterator

from pinnace.meta.checks import not_negative, positive
from pinnace.meta.fields import Field, FieldError
from pinnace.meta.objects import Object
from pinnace.registry.columns import AGE, NAME, Column
from pinnace.registry.strategy import Strategy


class LeaseStrategy(Strategy):
    create_on_update = True
    unconditional_update = False
    standard_finalizers = False
    rechecks_prefix = False
    columns = (NAME, Column("Holder", lambda lease: lease["spec"].get("holderIdentity", "")), AGE)

    def prepare(self, lease: Object, old: Object | None) -> None:
        # Coordinated leader election is off.
        for name in ("strategy", "preferredHolder"):
            lease["spec"].pop(name, None)

    def validate(self, lease: Object, old: Object | None) -> Iterator[FieldError]:
        spec = Field(lease["spec"], "spec")
        yield from positive(spec["leaseDurationSeconds"])
        yield from not_negative(spec["leaseTransitions"])
