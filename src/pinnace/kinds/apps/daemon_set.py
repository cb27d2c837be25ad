"""DaemonSet."""

import re
from collections.abc import Iterator

from pinnace.codec.errors import DecodeError
from pinnace.kinds.core.pods import workload
from pinnace.kinds.core.pods.replicas import collisions_never_fall
from pinnace.kinds.core.pods.shares import at_most_all, magnitude, validate_share
from pinnace.kinds.core.pods.workload import Workload, count_column, counts_not_negative
from pinnace.kinds.rules import labels_text
from pinnace.meta.checks import immutable
from pinnace.meta.fields import Field, FieldError
from pinnace.meta.metadata import validate_selector
from pinnace.meta.objects import Object
from pinnace.meta.text import quote
from pinnace.registry.columns import AGE, NAME, Column

_TEMPLATE_GENERATION = "deprecated.daemonset.template.generation"
_COUNTS = (
    "currentNumberScheduled", "numberMisscheduled", "desiredNumberScheduled", "numberReady",
    "observedGeneration", "updatedNumberScheduled", "numberAvailable", "numberUnavailable",
    "collisionCount",
)  # fmt: skip


class DaemonSetStrategy(Workload):
    rechecks_prefix = False
    columns = (
        NAME,
        count_column("Desired", "status", "desiredNumberScheduled"),
        count_column("Current", "status", "currentNumberScheduled"),
        count_column("Ready", "status", "numberReady"),
        count_column("Up-to-date", "status", "updatedNumberScheduled"),
        count_column("Available", "status", "numberAvailable"),
        Column(
            "Node Selector",
            lambda obj: labels_text(obj["spec"]["template"]["spec"].get("nodeSelector")),
        ),
        AGE,
        *workload.CONTAINERS,
        workload.SELECTOR,
    )

    def default(self, daemon_set: Object) -> None:
        super().default(daemon_set)
        spec = daemon_set["spec"]
        if spec["updateStrategy"].setdefault("type", "RollingUpdate") == "RollingUpdate":
            spec["updateStrategy"].setdefault("rollingUpdate", {}).setdefault("maxUnavailable", 1)
        if (rolling := spec["updateStrategy"].get("rollingUpdate")) is not None:
            rolling.setdefault("maxUnavailable", 0)
            rolling.setdefault("maxSurge", 0)
        spec.setdefault("revisionHistoryLimit", 10)
        _set_template_generation(daemon_set, _template_generation(daemon_set))

    def prepare(self, daemon_set: Object, old: Object | None) -> None:
        super().prepare(daemon_set, old)
        if old is None:
            _set_template_generation(daemon_set, max(_template_generation(daemon_set), 1))
        else:
            changed = self.conform(daemon_set)["spec"]["template"] != old["spec"]["template"]
            _set_template_generation(daemon_set, _template_generation(old) + changed)

    def validate(self, daemon_set: Object, old: Object | None) -> Iterator[FieldError]:
        spec = Field(daemon_set)["spec"]
        selector, template = spec["selector"], spec["template"]
        if old is None or old["spec"]["selector"] != selector.value:
            yield from validate_selector(selector)
        if (parsed := workload.parsed_selector(selector)) is not None:
            yield from workload.template_mismatch(selector, parsed, template)
        if selector.present and not selector:
            yield selector.invalid("empty selector is invalid for daemonset")
        yield from self.validate_template(template, old)
        yield from workload.runs_forever(template, "DaemonSet")
        yield from counts_not_negative(spec, "minReadySeconds")
        yield from _validate_strategy(spec["updateStrategy"])
        yield from counts_not_negative(spec, "revisionHistoryLimit")
        if old is not None:
            yield from immutable(selector, old["spec"]["selector"])

    def warns_again(self, daemon_set: Object, old: Object) -> bool:
        return _template_generation(daemon_set) != _template_generation(old)

    def prepare_status(self, daemon_set: Object, old: Object) -> None:
        super().prepare_status(daemon_set, old)
        _set_template_generation(daemon_set, _template_generation(old))

    def validate_status(self, daemon_set: Object, old: Object) -> Iterator[FieldError]:
        status = Field(daemon_set)["status"]
        yield from counts_not_negative(status, *_COUNTS)
        yield from collisions_never_fall(status, old)


def _template_generation(daemon_set: Object) -> int:
    """A field of an older version, which lives on as an annotation."""
    text = daemon_set["metadata"].get("annotations", {}).get(_TEMPLATE_GENERATION, "0")
    if not re.fullmatch("[+-]?[0-9]{1,18}", text):
        raise DecodeError(f"strconv.ParseInt: parsing {quote(text)}: invalid syntax")
    return int(text)


def _set_template_generation(daemon_set: Object, generation: int) -> None:
    daemon_set["metadata"].setdefault("annotations", {})[_TEMPLATE_GENERATION] = str(generation)


def _validate_strategy(strategy: Field) -> Iterator[FieldError]:
    if strategy["type"].value == "OnDelete":
        return
    if strategy["type"].value != "RollingUpdate":
        yield strategy.unsupported(("RollingUpdate", "OnDelete"))
        return
    rolling = strategy["rollingUpdate"]
    unavailable, surge = rolling["maxUnavailable"], rolling["maxSurge"]
    for rule in (validate_share, at_most_all):
        yield from rule(unavailable)
        yield from rule(surge)
    if magnitude(unavailable) and magnitude(surge):
        yield surge.invalid("may not be set when maxUnavailable is non-zero")
    elif not magnitude(unavailable) and not magnitude(surge):
        yield unavailable.required("cannot be 0 when maxSurge is 0")
