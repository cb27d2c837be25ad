"""PodDisruptionBudget."""

from collections.abc import Iterator

from pinnace.kinds.core.pods.shares import at_most_all, validate_share
from pinnace.kinds.core.pods.workload import count_column, counts_not_negative
from pinnace.meta import names
from pinnace.meta.checks import one_of
from pinnace.meta.fields import Field, FieldError
from pinnace.meta.metadata import validate_conditions, validate_selector
from pinnace.meta.objects import Object, dig
from pinnace.registry.columns import AGE, NAME, Column
from pinnace.registry.strategy import Strategy


class PodDisruptionBudgetStrategy(Strategy):
    unconditional_update = False
    name_rule = staticmethod(names.path_segment)
    standard_finalizers = False
    generation_follows = ("spec",)
    columns = (
        NAME,
        Column("Min Available", lambda obj: str(obj["spec"].get("minAvailable", "N/A"))),
        Column("Max Unavailable", lambda obj: str(obj["spec"].get("maxUnavailable", "N/A"))),
        count_column("Allowed Disruptions", "status", "disruptionsAllowed"),
        AGE,
    )

    def validate(self, budget: Object, old: Object | None) -> Iterator[FieldError]:
        spec = Field(budget)["spec"]
        if "minAvailable" in spec and "maxUnavailable" in spec:
            yield spec.invalid("minAvailable and maxUnavailable cannot be both set")
        for name in ("minAvailable", "maxUnavailable"):
            yield from validate_share(spec[name])
            yield from at_most_all(spec[name])
        if spec["selector"].value != dig(old, "spec", "selector"):
            yield from validate_selector(spec["selector"])
        if "unhealthyPodEvictionPolicy" in spec:
            yield from one_of(
                spec["unhealthyPodEvictionPolicy"], ("AlwaysAllow", "IfHealthyBudget")
            )

    def validate_status(self, budget: Object, old: Object) -> Iterator[FieldError]:
        status = Field(budget)["status"]
        yield from validate_conditions(status["conditions"])
        yield from counts_not_negative(
            status, "disruptionsAllowed", "currentHealthy", "desiredHealthy", "expectedPods"
        )
