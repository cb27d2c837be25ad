"""HorizontalPodAutoscaler. It is stored as v2, and every rule is stated for that form."""

from collections.abc import Callable

from pinnace.kinds.autoscaling import conversion
from pinnace.kinds.autoscaling.metrics import targets_text
from pinnace.kinds.autoscaling.validation import validate_spec, validate_status
from pinnace.kinds.empty_lists import EmptyListStrategy
from pinnace.kinds.rules import UNSET, cell
from pinnace.meta.fields import Errors, Field
from pinnace.meta.objects import Object, carry, dig, key_of
from pinnace.registry.columns import AGE, NAME, Column
from pinnace.registry.resource import Resource
from pinnace.registry.strategy import Strategy

_CPU = {"name": "cpu", "target": {"type": "Utilization", "averageUtilization": 80}}
_DOUBLING = {"type": "Percent", "value": 100, "periodSeconds": 15}
_RULES: dict[str, Object] = {
    "scaleUp": {
        "stabilizationWindowSeconds": 0,
        "selectPolicy": "Max",
        "policies": [{"type": "Pods", "value": 4, "periodSeconds": 15}, _DOUBLING],
    },
    "scaleDown": {"selectPolicy": "Max", "policies": [_DOUBLING]},
}


def _reference(autoscaler: Object) -> str:
    return "{kind}/{name}".format_map(autoscaler["spec"]["scaleTargetRef"])


def _columns(targets: Callable[[Object], str]) -> tuple[Column, ...]:
    return (
        NAME,
        Column("Reference", _reference),
        Column("Targets", targets),
        Column("MinPods", lambda autoscaler: str(autoscaler["spec"].get("minReplicas", UNSET))),
        Column("MaxPods", cell("spec.maxReplicas")),
        Column("Replicas", cell("status.currentReplicas", 0)),
        AGE,
    )


def _default_targets(spec: Object) -> None:
    spec.setdefault("minReplicas", 1)
    spec.setdefault("metrics", [{"type": "Resource", "resource": _CPU}])


def _default(autoscaler: Object) -> None:
    spec = autoscaler["spec"]
    _default_targets(spec)
    if "behavior" in spec:
        given = spec["behavior"]
        spec["behavior"] = {name: rules | given.get(name, {}) for name, rules in _RULES.items()}


class _V2(EmptyListStrategy):
    empty_lists = (
        "spec.behavior.scaleUp.policies",
        "spec.behavior.scaleDown.policies",
        "status.currentMetrics",
    )
    rechecks_prefix = False
    columns = _columns(targets_text)

    def default(self, autoscaler: Object) -> None:
        conversion.drop_annotations(autoscaler["metadata"])
        _default(autoscaler)
        autoscaler["spec"] = self.conform(autoscaler)["spec"]  # shares nothing with the defaults

    def prepare(self, autoscaler: Object, old: Object | None) -> None:
        super().prepare(autoscaler, old)
        stored = any(
            "tolerance" in rules for rules in (dig(old, "spec", "behavior") or {}).values()
        )
        if not stored and "HPAConfigurableTolerance" not in self.registry.settings.features:
            for rules in autoscaler["spec"].get("behavior", {}).values():
                rules.pop("tolerance", None)

    def validate(self, autoscaler: Object, old: Object | None) -> Errors:
        return validate_spec(
            Field(autoscaler)["spec"], Field(old)["spec"], self.registry.settings.features
        )

    def validate_status(self, autoscaler: Object, old: Object) -> Errors:
        return validate_status(Field(autoscaler)["status"])


class _V1(Strategy):
    """What v1 has no field for, it shows and takes as annotations."""

    rechecks_prefix = False
    columns = _columns(lambda autoscaler: targets_text(conversion.to_v2(autoscaler)))

    def __init__(self, resource: Resource) -> None:
        super().__init__(resource)
        self.stored_version = conversion.V2.api_version

    def default(self, autoscaler: Object) -> None:
        converted = conversion.to_v2(autoscaler)
        _default_targets(converted["spec"])
        autoscaler |= conversion.to_v1(converted)

    def prepare(self, autoscaler: Object, old: Object | None) -> None:
        super().prepare(autoscaler, old)
        _carry_annotations(autoscaler, old, conversion.STATUS_ANNOTATIONS)

    def prepare_status(self, autoscaler: Object, old: Object) -> None:
        super().prepare_status(autoscaler, old)
        _carry_annotations(autoscaler, old, conversion.SPEC_ANNOTATIONS)

    def validate(self, autoscaler: Object, old: Object | None) -> Errors:
        before = old and conversion.to_v2(old)
        spec = Field(conversion.to_v2(autoscaler))["spec"]
        return validate_spec(spec, Field(before)["spec"], self.registry.settings.features)

    def validate_status(self, autoscaler: Object, old: Object) -> Errors:
        return validate_status(Field(conversion.to_v2(autoscaler))["status"])

    def to_stored(self, autoscaler: Object) -> Object:
        converted, meta = conversion.to_v2(autoscaler), autoscaler["metadata"]
        _default(converted)
        carry(converted["spec"], autoscaler["spec"], "minReplicas")  # an apply may have pruned it
        # The round trip loses a little, so a half that the write leaves alone stays as stored.
        if record := self.resource.collection.get(
            key_of(meta.get("namespace", ""), meta.get("name", ""))
        ):
            stored = record.load()
            seen = conversion.to_v2(conversion.to_v1(stored))
            carry(converted, stored, *(h for h in ("spec", "status") if seen[h] == converted[h]))
        return conversion.V2.conform(converted)

    def from_stored(self, stored: Object) -> Object:
        return conversion.to_v1(stored)


def _carry_annotations(autoscaler: Object, old: Object | None, keys: tuple[str, ...]) -> None:
    annotations = autoscaler["metadata"].setdefault("annotations", {})
    carry(annotations, old and old["metadata"].get("annotations"), *keys)


def HorizontalPodAutoscalerStrategy(resource: Resource) -> Strategy:
    return _V1(resource) if resource.version == "v1" else _V2(resource)
