"""Validation of an autoscaler in its v2 form."""

from collections.abc import Iterator

from pinnace.kinds.autoscaling.metrics import SOURCES
from pinnace.kinds.core.resources import validate_container_resource_name
from pinnace.kinds.rules import optional_choice, path_segment
from pinnace.meta import names
from pinnace.meta.checks import not_negative, one_of, positive, required, required_name
from pinnace.meta.fields import Field, FieldError
from pinnace.meta.quantity import parse_quantity

_TARGET_TYPES = ("Utilization", "Value", "AverageValue")


def validate_spec(spec: Field, old: Field, features: frozenset[str]) -> Iterator[FieldError]:
    least, most = spec["minReplicas"], spec["maxReplicas"]
    floor = 0 if "HPAScaleToZero" in features or old["minReplicas"].value == 0 else 1
    if least.value < floor:
        yield least.invalid(f"must be greater than or equal to {floor}")
    yield from positive(most)
    if most.value < least.value:
        yield most.invalid("must be greater than or equal to `minReplicas`")
    target, was = spec["scaleTargetRef"], old["scaleTargetRef"]
    yield from _validate_reference(target)
    if not was or any(target[name].value != was[name].value for name in ("kind", "apiVersion")):
        yield from _validate_version(target, target["kind"].value != "ReplicationController")
    metrics = spec["metrics"]
    for metric in metrics:
        yield from _validate_metric(metric)
    if least.value == 0 and not any(m["type"].value in ("Object", "External") for m in metrics):
        yield metrics.forbidden(
            "must specify at least one Object or External metric to support scaling to zero "
            "replicas"
        )
    for name in ("scaleUp", "scaleDown"):
        if name in spec["behavior"]:
            yield from _validate_rules(spec["behavior"][name])


def validate_status(status: Field) -> Iterator[FieldError]:
    yield from not_negative(status["currentReplicas"])
    yield from not_negative(status["desiredReplicas"])


def _validate_reference(reference: Field) -> Iterator[FieldError]:
    yield from path_segment(reference["kind"])
    yield from path_segment(reference["name"])


def _validate_version(reference: Field, needs_group: bool) -> Iterator[FieldError]:
    version = reference["apiVersion"]
    if version.text.count("/") > 1:
        yield version.invalid(f"unexpected GroupVersion string: {version.text}")
    elif needs_group and not version.text.rpartition("/")[0]:
        yield version.invalid("apiVersion must specify API group", version.text)


def _validate_metric(metric: Field) -> Iterator[FieldError]:
    kind = metric["type"]
    yield from required(kind, "must specify a metric source type")
    yield from one_of(kind, sorted(SOURCES))
    given = [member for member in SOURCES.values() if member in metric]
    if given:
        yield from _validate_source(given[0], metric[given[0]])
    expected = SOURCES.get(kind.text)
    if expected and expected not in given:
        yield metric[expected].required("must populate information for the given metric source")
    if len(given) > 1:
        for member in given:
            if member != expected:
                yield metric[member].forbidden("must populate the given metric source only")


def _validate_source(member: str, source: Field) -> Iterator[FieldError]:
    target = source["target"]
    yield from _validate_target(target)
    if member in ("resource", "containerResource"):
        yield from _validate_resource(member, source)
        return
    yield from path_segment(source["metric"]["name"], "must specify a metric name")
    value, average = target["value"], target["averageValue"]
    if member == "object":
        yield from _validate_reference(source["describedObject"])
        yield from _validate_version(source["describedObject"], needs_group=False)
        if not value and not average:
            yield average.required("must set either a target value or averageValue")
    elif member == "pods":
        yield from required(average, "must specify a positive target averageValue")
    elif not value and not average:
        yield average.required("must set either a target value for metric or a per-pod target")
    elif value and average:
        yield value.forbidden("may not set both a target value for metric and a per-pod target")


def _validate_resource(member: str, source: Field) -> Iterator[FieldError]:
    yield from required(source["name"], "must specify a resource name")
    if member == "containerResource":
        if source["name"]:
            yield from validate_container_resource_name(source["name"])
        yield from required_name(source["container"], names.dns_label, "must specify a container")
    utilization, average = source["target"]["averageUtilization"], source["target"]["averageValue"]
    if not utilization.present and not average:
        yield utilization.required("must set either a target raw value or a target utilization")
    elif utilization.present and average:
        yield average.forbidden("may not set both a target raw value and a target utilization")


def _validate_target(target: Field) -> Iterator[FieldError]:
    kind = target["type"]
    yield from required(kind, "must specify a metric target type")
    if kind.value not in _TARGET_TYPES:
        yield kind.invalid("must be either Utilization, Value, or AverageValue")
    for name in ("value", "averageValue"):
        if name in target and parse_quantity(target[name].value).nanos <= 0:
            yield target[name].invalid("must be positive")
    yield from positive(target["averageUtilization"])


def _validate_rules(rules: Field) -> Iterator[FieldError]:
    window = rules["stabilizationWindowSeconds"]
    if window.number < 0:
        yield window.invalid("must be greater than or equal to zero")
    elif window.number > 3600:
        yield window.invalid("must be less than or equal to 3600")
    if (tolerance := rules["tolerance"]) and parse_quantity(tolerance.value).nanos < 0:
        yield tolerance.invalid("must be greater than or equal to 0")
    yield from optional_choice(rules["selectPolicy"], ("Disabled", "Max", "Min"))
    yield from required(rules["policies"], "must specify at least one Policy")
    for policy in rules["policies"]:
        yield from one_of(policy["type"], ("Percent", "Pods"))
        for name in ("value", "periodSeconds"):
            if policy[name].value <= 0:
                yield policy[name].invalid("must be greater than zero")
        if policy["periodSeconds"].value > 1800:
            yield policy["periodSeconds"].invalid("must be less than or equal to 1800")
