"""Deployment."""

from collections.abc import Iterator

from pinnace.kinds.core.pods.replicas import READY, Replicated
from pinnace.kinds.core.pods.shares import at_most_all, magnitude, validate_share
from pinnace.kinds.core.pods.workload import CONTAINERS, SELECTOR, counts_not_negative
from pinnace.meta.checks import immutable
from pinnace.meta.fields import Field, FieldError
from pinnace.meta.objects import Object
from pinnace.registry.columns import AGE, NAME, Column


class DeploymentStrategy(Replicated):
    rechecks_prefix = False
    status_keeps = ("spec", "metadata.labels")
    partial_counts = ("updatedReplicas", "readyReplicas", "availableReplicas")
    columns = (
        NAME,
        READY,
        Column("Up-to-date", lambda obj: obj["status"].get("updatedReplicas", 0)),
        Column("Available", lambda obj: obj["status"].get("availableReplicas", 0)),
        AGE,
        *CONTAINERS,
        SELECTOR,
    )

    def default(self, deployment: Object) -> None:
        super().default(deployment)
        spec = deployment["spec"]
        if spec["strategy"].setdefault("type", "RollingUpdate") == "RollingUpdate":
            rolling = spec["strategy"].setdefault("rollingUpdate", {})
            rolling.setdefault("maxUnavailable", "25%")
            rolling.setdefault("maxSurge", "25%")
        spec.setdefault("revisionHistoryLimit", 10)
        spec.setdefault("progressDeadlineSeconds", 600)

    def prepare(self, deployment: Object, old: Object | None) -> None:
        super().prepare(deployment, old)
        meta = deployment["metadata"]
        # Annotations are copied to its ReplicaSets, so the controller must notice them.
        if old is not None and meta.get("annotations") != old["metadata"].get("annotations"):
            meta["generation"] = old["metadata"].get("generation", 0) + 1

    def validate(self, deployment: Object, old: Object | None) -> Iterator[FieldError]:
        spec = Field(deployment)["spec"]
        yield from counts_not_negative(spec, "replicas")
        yield from self.validate_selection(spec, old)
        yield from _validate_strategy(spec["strategy"])
        yield from counts_not_negative(
            spec, "minReadySeconds", "revisionHistoryLimit", "progressDeadlineSeconds"
        )
        if spec["progressDeadlineSeconds"].number <= spec["minReadySeconds"].number:
            yield spec["progressDeadlineSeconds"].invalid("must be greater than minReadySeconds")
        if old is not None:
            yield from immutable(spec["selector"], old["spec"]["selector"])


def _validate_strategy(strategy: Field) -> Iterator[FieldError]:
    rolling = strategy["rollingUpdate"]
    if strategy["type"].value == "RollingUpdate":
        unavailable, surge = rolling["maxUnavailable"], rolling["maxSurge"]
        yield from validate_share(unavailable)
        yield from validate_share(surge)
        if not magnitude(unavailable) and not magnitude(surge):
            yield unavailable.invalid("may not be 0 when `maxSurge` is 0")
        yield from at_most_all(unavailable)
    elif strategy["type"].value != "Recreate":
        yield strategy.unsupported(("Recreate", "RollingUpdate"))
    elif rolling.present:
        yield rolling.forbidden("may not be specified when strategy `type` is 'Recreate'")
