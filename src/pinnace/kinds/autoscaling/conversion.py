"""Between v2 and v1, which keeps all but one CPU target as JSON in annotations."""

from collections.abc import Callable
from typing import Any

from pinnace.codec import json
from pinnace.codec.errors import DecodeError
from pinnace.meta.objects import Object, dig
from pinnace.registry.form import Form

V1 = Form("autoscaling/v1", "HorizontalPodAutoscaler")
V2 = Form("autoscaling/v2", "HorizontalPodAutoscaler")

_PREFIX = "autoscaling.alpha.kubernetes.io/"
SPEC_ANNOTATIONS = _METRICS, _BEHAVIOR = (f"{_PREFIX}metrics", f"{_PREFIX}behavior")
STATUS_ANNOTATIONS = _READINGS, _CONDITIONS = (f"{_PREFIX}current-metrics", f"{_PREFIX}conditions")

# For each source, v1's members in order, each with its path in v2. `@` is "target" in a spec and
# "current" in a status. A member marked `!` is a quantity that is written even when it is zero.
_METRIC = {"metricName": "metric.name"}
_AVERAGES = {"@AverageUtilization": "@.averageUtilization", "@AverageValue": "@.averageValue"}
_LAYOUTS = {
    "object": {
        "target": "describedObject",
        **_METRIC,
        "@Value!": "@.value",
        "selector": "metric.selector",
        "averageValue": "@.averageValue",
    },
    "pods": {**_METRIC, "@AverageValue!": "@.averageValue", "selector": "metric.selector"},
    "resource": {"name": "name", **_AVERAGES},
    "containerResource": {"name": "name", **_AVERAGES, "container": "container"},
    "external": {
        **_METRIC,
        "metricSelector": "metric.selector",
        "@Value": "@.value",
        "@AverageValue": "@.averageValue",
    },
}
_ZERO_IN_STATUS = {
    ("resource", "@AverageValue"),
    ("containerResource", "@AverageValue"),
    ("external", "@Value"),
}
_RULE_MEMBERS = ("stabilizationWindowSeconds", "selectPolicy", "policies", "tolerance")


def drop_annotations(meta: Object) -> dict[str, str]:
    """Takes away, and returns, those that stand for fields."""
    annotations = meta.pop("annotations", {})
    ours = {k: v for k, v in annotations.items() if k in SPEC_ANNOTATIONS + STATUS_ANNOTATIONS}
    if rest := {key: text for key, text in annotations.items() if key not in ours}:
        meta["annotations"] = rest
    return ours


def to_v1(autoscaler: Object) -> Object:
    spec, status = dict(autoscaler["spec"]), dict(autoscaler["status"])
    metrics, readings = spec.get("metrics", ()), status["currentMetrics"] or ()
    targets = [_cpu_percentage(metric, "target") for metric in metrics]
    spec["targetCPUUtilizationPercentage"] = next((t for t in targets if t is not None), None)
    used = (_cpu_percentage(reading, "current") for reading in reversed(readings))
    status["currentCPUUtilizationPercentage"] = next((u for u in used if u is not None), None)
    behavior = spec.get("behavior")
    extra = {
        _METRICS: [_flat(m, "target") for m, t in zip(metrics, targets, strict=True) if t is None],
        _READINGS: [_flat(reading, "current") for reading in readings],
        _BEHAVIOR: behavior is not None and _go_behavior(behavior),
        _CONDITIONS: status.get("conditions"),
    }
    annotations = {key: json.dump(value).decode() for key, value in extra.items() if value}
    meta = autoscaler["metadata"]
    meta = meta | {"annotations": meta.get("annotations", {}) | annotations}
    return V1.accept({"metadata": meta, "spec": spec, "status": status})


def to_v2(autoscaler: Object) -> Object:
    """An annotation that cannot be read is dropped."""
    meta, spec, status = (dict(autoscaler[name]) for name in ("metadata", "spec", "status"))
    annotations = drop_annotations(meta)

    def read(key: str, half: str, member: str, convert: Callable[[Any], Any]) -> Any:
        try:
            value = convert(json.parse(annotations[key].encode())) if key in annotations else None
            return V2.conform({half: {member: value}})[half].get(member)
        except (DecodeError, AttributeError, TypeError):
            return None

    def nested(side: str) -> Callable[[Any], Any]:
        return lambda metrics: [_nested(metric, side) for metric in metrics]

    spec["metrics"] = read(_METRICS, "spec", "metrics", nested("target")) or []
    if (wanted := spec.get("targetCPUUtilizationPercentage")) is not None:
        spec["metrics"].append(
            _cpu("target", {"type": "Utilization", "averageUtilization": wanted})
        )
    spec["behavior"] = read(_BEHAVIOR, "spec", "behavior", _from_go) or None
    status["conditions"] = read(_CONDITIONS, "status", "conditions", list)
    status["currentMetrics"] = read(_READINGS, "status", "currentMetrics", nested("current"))
    used = status.get("currentCPUUtilizationPercentage")
    # An annotation that only repeats the percentage adds nothing, not even its zero value.
    repeated = [_cpu("current", {"averageValue": "0", "averageUtilization": used})]
    if status["currentMetrics"] in (None, repeated) and used is not None:
        status["currentMetrics"] = [_cpu("current", {"averageUtilization": used})]
    return V2.accept({"metadata": meta, "spec": spec, "status": status})


def _cpu(side: str, amount: Object) -> Object:
    return {"type": "Resource", "resource": {"name": "cpu", side: amount}}


def _cpu_percentage(metric: Object, side: str) -> int | None:
    is_cpu = metric["type"] == "Resource" and dig(metric, "resource", "name") == "cpu"
    return dig(metric, "resource", side, "averageUtilization") if is_cpu else None


def _members(source: str, side: str) -> list[tuple[str, list[str], str | None]]:
    """Each of v1's members, with its path in v2 and the value that stands for none."""
    found = []
    for name, path in _LAYOUTS[source].items():
        always = name.endswith("!") or (side == "current" and (source, name) in _ZERO_IN_STATUS)
        steps = path.replace("@", side).split(".")
        found.append((name.rstrip("!").replace("@", side), steps, "0" if always else None))
    return found


def _flat(metric: Object, side: str) -> Object:
    flat: Object = {"type": metric["type"]}
    for source in _LAYOUTS:
        if source in metric:
            flat[source] = {}
            for name, path, zero in _members(source, side):
                value = dig(metric[source], *path)
                if value is not None or zero:
                    flat[source][name] = zero if value is None else value
    return flat


def _nested(flat: Object, side: str) -> Object:
    metric: Object = {"type": flat.get("type")}
    for source in _LAYOUTS:
        if flat.get(source) is None:
            continue
        nested = metric[source] = dict[str, Any]()
        for name, (*above, last), zero in _members(source, side):
            holder = nested.setdefault(above[0], {}) if above else nested
            holder[last] = flat[source].get(name, zero)
        if side == "target":
            nested[side]["type"] = _target_type(source, nested[side])

    return metric


def _target_type(source: str, target: Object) -> str:
    if target.get("averageUtilization") is not None:
        return "Utilization"
    if source == "object":
        return "Value" if target["averageValue"] is None else "AverageValue"
    return "AverageValue" if target.get("value") is None else "Value"


def _go_behavior(behavior: Object) -> Object:
    """This one annotation is written with Go's own names for the members, and with every null."""

    def rules(given: Object | None) -> Object | None:
        if given is None:
            return None
        policies = [_capitalised(policy) for policy in given.get("policies", ())] or None
        return _capitalised(
            {name: given.get(name) for name in _RULE_MEMBERS} | {"policies": policies}
        )

    return {
        "ScaleUp": rules(behavior.get("scaleUp")),
        "ScaleDown": rules(behavior.get("scaleDown")),
    }


def _capitalised(members: Object) -> Object:
    return {name[0].upper() + name[1:]: value for name, value in members.items()}


def _from_go(value: Any) -> Any:
    if isinstance(value, list):
        return [_from_go(item) for item in value]
    if isinstance(value, dict):
        named = {name[:1].lower() + name[1:]: member for name, member in value.items()}
        return {name: _from_go(member) for name, member in named.items() if name != "tolerance"}
    return value
