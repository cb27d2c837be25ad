"""ReplicaSet."""

from collections.abc import Iterator

from pinnace.kinds.core.pods.replicas import DESIRED_CURRENT_READY, Replicated
from pinnace.kinds.core.pods.workload import CONTAINERS, SELECTOR, counts_not_negative
from pinnace.meta.checks import immutable
from pinnace.meta.fields import Field, FieldError
from pinnace.meta.objects import Object
from pinnace.registry.columns import AGE, NAME


class ReplicaSetStrategy(Replicated):
    rechecks_prefix = False
    columns = (NAME, *DESIRED_CURRENT_READY, AGE, *CONTAINERS, SELECTOR)

    def validate(self, replica_set: Object, old: Object | None) -> Iterator[FieldError]:
        spec = Field(replica_set)["spec"]
        yield from counts_not_negative(spec, "replicas", "minReadySeconds")
        yield from self.validate_selection(spec, old)
        if old is not None:
            yield from immutable(spec["selector"], old["spec"]["selector"])
