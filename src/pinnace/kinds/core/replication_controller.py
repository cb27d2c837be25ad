"""ReplicationController."""

from collections.abc import Iterable, Iterator

from pinnace.kinds.core.pods.replicas import DESIRED_CURRENT_READY, Replicated
from pinnace.kinds.core.pods.workload import (
    CONTAINERS,
    MISMATCH,
    counts_not_negative,
    runs_forever,
)
from pinnace.kinds.rules import labels_text
from pinnace.meta.fields import Field, FieldError
from pinnace.meta.objects import Object, dig
from pinnace.registry.columns import AGE, NAME, Column


class ReplicationControllerStrategy(Replicated):
    default_propagation = "Orphan"
    selectable = {"status.replicas": "0"}
    columns = (
        NAME,
        *DESIRED_CURRENT_READY,
        AGE,
        *CONTAINERS,
        Column("Selector", lambda obj: labels_text(obj["spec"].get("selector")), wide=True),
    )

    def selector_text(self, controller: Object) -> str:
        return labels_text(controller["spec"]["selector"])

    def default(self, controller: Object) -> None:
        super().default(controller)
        if labels := dig(controller, "spec", "template", "metadata", "labels"):
            controller["spec"].setdefault("selector", dict(labels))
            controller["metadata"].setdefault("labels", dict(labels))

    def validate(self, controller: Object, old: Object | None) -> Iterator[FieldError]:
        spec = Field(controller)["spec"]
        selector, template = spec["selector"], spec["template"]
        yield from counts_not_negative(spec, "minReadySeconds")
        if not selector:
            yield selector.required()
        yield from counts_not_negative(spec, "replicas")
        if not template.present:
            yield template.required()
            return
        labels = template["metadata"]["labels"]
        if not (selector.value or {}).items() <= (labels.value or {}).items():
            yield labels.invalid(MISMATCH)
        yield from self.validate_template(template, old)
        yield from runs_forever(template, "ReplicationController")

    def warnings(self, controller: Object, old: Object | None) -> Iterable[str]:
        return () if old else super().warnings(controller, old)
