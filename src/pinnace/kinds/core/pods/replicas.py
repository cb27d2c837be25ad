"""The kinds that keep a number of pods running."""

from collections.abc import Iterator

from pinnace.kinds.core.pods.workload import (
    Workload,
    count_column,
    counts_not_negative,
    counts_within,
    parsed_selector,
    runs_forever,
    selector_text,
    template_mismatch,
)
from pinnace.meta.fields import Field, FieldError
from pinnace.meta.metadata import validate_selector
from pinnace.meta.objects import Object
from pinnace.registry.columns import Column
from pinnace.registry.parts import Part, Scaling

DESIRED_CURRENT_READY = (
    count_column("Desired", "spec", "replicas"),
    count_column("Current", "status", "replicas"),
    count_column("Ready", "status", "readyReplicas"),
)
READY = Column(
    "Ready", lambda obj: f"{obj['status'].get('readyReplicas', 0)}/{obj['spec']['replicas']}"
)


class Replicated(Workload):
    names_its_pods = True
    partial_counts: tuple[str, ...] = ("fullyLabeledReplicas", "readyReplicas", "availableReplicas")

    def parts(self) -> dict[str, Part]:
        return super().parts() | {"scale": Scaling(self.selector_text)}

    def selector_text(self, obj: Object) -> str:
        return selector_text(obj)

    def default(self, obj: Object) -> None:
        super().default(obj)
        obj["spec"].setdefault("replicas", 1)

    def validate_selection(self, spec: Field, old: Object | None) -> Iterator[FieldError]:
        """The selector, and the template that it must match."""
        selector, template = spec["selector"], spec["template"]
        kind = "StatefulSet" if self.kind == "StatefulSet" else "ReplicaSet"
        if not selector.present:
            yield selector.required()
        elif not selector:
            called = "statefulset" if kind == "StatefulSet" else "deployment"
            yield selector.invalid(f"empty selector is invalid for {called}")
        elif old is None or old["spec"]["selector"] != selector.value:
            yield from validate_selector(selector)
        if (parsed := parsed_selector(selector)) is None:
            yield selector.invalid("" if kind == "StatefulSet" else "invalid label selector")
        else:
            yield from template_mismatch(selector, parsed, template)
            yield from self.validate_template(template, old)
        if parsed is not None or kind == "StatefulSet":
            yield from runs_forever(template, kind)

    def prepare_status(self, obj: Object, old: Object) -> None:
        super().prepare_status(obj, old)
        if "terminatingReplicas" not in old["status"]:  # its feature is off
            obj["status"].pop("terminatingReplicas", None)

    def validate_status(self, obj: Object, old: Object) -> Iterator[FieldError]:
        status = Field(obj)["status"]
        yield from counts_not_negative(
            status,
            "replicas",
            *self.partial_counts,
            "unavailableReplicas",
            "observedGeneration",
            "collisionCount",
        )
        yield from counts_within(status, "replicas", *self.partial_counts)
        ready = "status.readyReplicas" if self.kind == "StatefulSet" else "readyReplicas"
        yield from counts_within(status, "readyReplicas", "availableReplicas", called=ready)
        yield from collisions_never_fall(status, old)


def collisions_never_fall(status: Field, old: Object) -> Iterator[FieldError]:
    count, had = status["collisionCount"], old["status"].get("collisionCount")
    if had is not None and (not count.present or count.number < had):
        yield count.invalid("cannot be decremented", count.number)
