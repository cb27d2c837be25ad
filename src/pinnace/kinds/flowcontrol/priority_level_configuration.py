"""PriorityLevelConfiguration."""

import math
from collections.abc import Iterator

from pinnace.kinds.flowcontrol.common import FlowControlStrategy
from pinnace.kinds.rules import NONE, cell
from pinnace.meta.checks import one_of
from pinnace.meta.fields import Field, FieldError
from pinnace.meta.objects import Object
from pinnace.registry.columns import AGE, NAME, Column

_QUEUING = {"queues": 64, "handSize": 8, "queueLengthLimit": 50}
_ZERO_SHARES = "flowcontrol.k8s.io/v1beta3-preserve-zero-concurrency-shares"
_MOST_QUEUES = 10_000_000
_HASH_BITS = 60


class PriorityLevelConfigurationStrategy(FlowControlStrategy):
    columns = (
        NAME,
        Column("Type", cell("spec.type")),
        Column("NominalConcurrencyShares", cell("spec.limited.nominalConcurrencyShares", NONE)),
        Column("Queues", cell("spec.limited.limitResponse.queuing.queues", NONE)),
        Column("HandSize", cell("spec.limited.limitResponse.queuing.handSize", NONE)),
        Column(
            "QueueLengthLimit", cell("spec.limited.limitResponse.queuing.queueLengthLimit", NONE)
        ),
        AGE,
    )

    def default(self, level: Object) -> None:
        for name, shares in (("limited", 30), ("exempt", 0)):
            if (settings := level["spec"].get(name)) is not None:
                if settings.get("nominalConcurrencyShares") is None:
                    settings["nominalConcurrencyShares"] = shares
                settings.setdefault("lendablePercent", 0)
        if queuing := Field(level)["spec"]["limited"]["limitResponse"]["queuing"].value:
            queuing |= {name: queuing[name] or value for name, value in _QUEUING.items()}

    def validate(self, level: Object, old: Object | None) -> Iterator[FieldError]:
        spec, name = Field(level)["spec"], level["metadata"].get("name")
        kind, limited, exempt = spec["type"], spec["limited"], spec["exempt"]
        if _ZERO_SHARES in (annotations := Field(level)["metadata"]["annotations"]):
            yield annotations.forbidden(f"annotation '{_ZERO_SHARES}' is forbidden")
        if (name == "exempt") != (kind.value == "Exempt"):
            yield kind.invalid("must be 'Exempt' if and only if `name` is 'exempt'")
        yield from one_of(kind, ("Exempt", "Limited"))
        if kind.value == "Exempt":
            if limited.present:
                yield limited.forbidden("must be nil if the type is not Limited")
            yield from _validate_shares(exempt)
        elif kind.value == "Limited":
            if exempt.present:
                yield exempt.forbidden("must be nil if the type is Limited")
            if limited.present:
                yield from _validate_shares(limited)
                yield from _validate_response(limited["limitResponse"])
            else:
                yield limited.required("must not be empty when type is Limited")
        fixed = self.fixed_spec(level)
        if fixed and name == "exempt":
            if fixed | {"exempt": None} != spec.value | {"exempt": None}:
                yield spec.invalid(
                    "spec of 'exempt' except the 'spec.exempt' field must equal the fixed value"
                )
        elif fixed and fixed != spec.value:
            yield spec.invalid(f"spec of '{name}' must equal the fixed value")


def _validate_shares(settings: Field) -> Iterator[FieldError]:
    for name in ("nominalConcurrencyShares", "borrowingLimitPercent"):
        if settings[name].number < 0:
            condition = "if specified, " if name == "borrowingLimitPercent" else ""
            yield settings[name].invalid(f"{condition}must be a non-negative integer")
    if not 0 <= settings["lendablePercent"].number <= 100:
        yield settings["lendablePercent"].invalid("must be between 0 and 100, inclusive")


def _validate_response(response: Field) -> Iterator[FieldError]:
    kind, queuing = response["type"], response["queuing"]
    yield from one_of(kind, ("Queue", "Reject"))
    if kind.value == "Reject" and queuing.present:
        yield queuing.forbidden("must be nil if limited.limitResponse.type is not Limited")
    elif kind.value == "Queue" and queuing.present:
        yield from _validate_queuing(queuing)
    elif kind.value == "Queue":
        yield queuing.required("must not be empty if limited.limitResponse.type is Limited")


def _validate_queuing(queuing: Field) -> Iterator[FieldError]:
    queues, hand = queuing["queues"], queuing["handSize"]
    for name in _QUEUING:
        if queuing[name].value <= 0:
            yield queuing[name].invalid("must be positive")
    if queues.value > _MOST_QUEUES:
        yield queues.invalid(f"must not be greater than {_MOST_QUEUES}")
    if hand.value <= 0:
        return
    if hand.value > queues.value:
        yield hand.invalid(f"should not be greater than queues ({queues.value})")
    elif math.ceil(math.log2(queues.value) * hand.value) > _HASH_BITS:
        yield hand.invalid(
            f"required entropy bits of deckSize {queues.value} and handSize {hand.value} "
            f"should not be greater than {_HASH_BITS}"
        )
