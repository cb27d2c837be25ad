"""LimitRanger: pods and claims get the defaults of their namespace, and keep to its bounds."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from pinnace.admission.plugin import Plugin
from pinnace.kinds.core.pods import sizing
from pinnace.kinds.core.resources import Amounts, amounts
from pinnace.meta.objects import Object
from pinnace.meta.text import join_messages
from pinnace.registry.attempt import Attempt, Operation
from pinnace.registry.registry import Registry
from pinnace.registry.resource import Resource

_ANNOTATION = "kubernetes.io/limit-ranger"
_CLAIM = "PersistentVolumeClaim"
_LISTS = {"containers": "container", "initContainers": "init container"}


class _Limit(NamedTuple):
    type: str
    least: Amounts
    most: Amounts
    ratio: Amounts
    defaults: Mapping[str, Mapping[str, str]]  # by side


def _digest(limit_range: Object) -> list[_Limit]:
    return [
        _Limit(
            limit["type"],
            amounts(limit.get("min")),
            amounts(limit.get("max")),
            amounts(limit.get("maxLimitRequestRatio")),
            {"requests": limit.get("defaultRequest", {}), "limits": limit.get("default", {})},
        )
        for limit in limit_range["spec"]["limits"] or ()
    ]


class LimitRanger(Plugin):
    def __init__(self, registry: Registry) -> None:
        super().__init__(registry)
        self.rules = self._ranges = registry.mirror("limitranges", _digest)

    def handles(self, resource: Resource, subresource: str, operation: Operation) -> bool:
        return not resource.group and (resource.plural, subresource, operation) in (
            ("pods", "", "CREATE"),
            ("pods", "resize", "UPDATE"),
            ("persistentvolumeclaims", "", "CREATE"),
            ("persistentvolumeclaims", "", "UPDATE"),
        )

    def _applying(self, attempt: Attempt) -> list[list[_Limit]]:
        ranges = self._ranges.within(attempt.call.namespace)
        if not ranges or (attempt.old and "deletionTimestamp" in attempt.old["metadata"]):
            return []
        return [ranges[name] for name in sorted(ranges)]

    async def mutate(self, attempt: Attempt) -> None:
        for limits in self._applying(attempt):
            for limit in limits:
                if limit.type == "Container" and attempt.resource.kind == "Pod":
                    _fill_in(attempt.obj, limit)

    async def validate(self, attempt: Attempt) -> None:
        for limits in self._applying(attempt):
            problems = [
                problem
                for limit in limits
                for requests, caps in _measured(attempt, limit.type)
                for problem in _breaches(limit, requests, caps)
            ]
            if problems:
                raise attempt.forbidden(join_messages(problems))


def _fill_in(pod: Object, limit: _Limit) -> None:
    notes = []
    for kind, called in _LISTS.items():
        for container in pod["spec"].get(kind) or ():
            resources = container["resources"]
            for side, defaults in limit.defaults.items():
                if missing := sorted(defaults.keys() - resources.get(side, ())):
                    resources[side] = {**defaults, **resources.get(side, {})}
                    notes.append(
                        f"{', '.join(missing)} {side[:-1]} for {called} {container['name']}"
                    )
    if notes:
        annotations = pod["metadata"].setdefault("annotations", {})
        annotations[_ANNOTATION] = f"LimitRanger plugin set: {'; '.join(notes)}"


def _measured(attempt: Attempt, limit_type: str) -> Iterator[tuple[Amounts, Amounts]]:
    """The requests and limits of each thing in the object that this type of limit is about."""
    spec = attempt.obj["spec"]
    if attempt.resource.kind == _CLAIM:
        if limit_type == _CLAIM:
            yield amounts(spec["resources"].get("requests")), {}
    elif limit_type == "Pod":
        yield sizing.of_pod(spec, "requests"), sizing.of_pod(spec, "limits")
    elif limit_type == "Container":
        for container in (*spec["containers"], *spec.get("initContainers", ())):
            resources = container["resources"]
            yield amounts(resources.get("requests")), amounts(resources.get("limits"))


def _breaches(limit: _Limit, requests: Amounts, caps: Amounts) -> Iterator[str]:
    # A bound is held against the first of these, which must be there, and then the other.
    low = ("request", requests), ("limit", caps)
    high = low if limit.type == _CLAIM else low[::-1]
    for word, sign, bounds, sides in (
        ("minimum", -1, limit.least, low),
        ("maximum", 1, limit.most, high),
    ):
        for name, bound in bounds.items():
            rule = f"{word} {name} usage per {limit.type} is {bound}"
            if name not in sides[0][1]:
                yield f"{rule}.  No {sides[0][0]} is specified"
                continue
            for side, given in sides:
                if name in given and sign * (given[name].nanos - bound.nanos) > 0:
                    yield f"{rule}, but {side} is {given[name]}"
                    break
    for name, ratio in limit.ratio.items() if limit.type != _CLAIM else ():
        rule = f"{name} max limit to request ratio per {limit.type} is {ratio}"
        if side := next((side for side, given in low if not given.get(name)), ""):
            yield f"{rule}, but no {side} is specified or {side} is 0"
        elif caps[name].nanos * 1000 > ratio.millis * requests[name].nanos:
            yield f"{rule}, but provided ratio is {caps[name].nanos / requests[name].nanos:f}"
