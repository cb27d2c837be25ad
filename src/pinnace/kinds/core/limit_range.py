"""LimitRange."""

from collections.abc import Iterator

from pinnace.kinds.core import resources
from pinnace.kinds.core.resources import amounts, round_resources
from pinnace.kinds.empty_lists import EmptyListStrategy
from pinnace.meta import names
from pinnace.meta.checks import named
from pinnace.meta.fields import Field, FieldError
from pinnace.meta.objects import Object, new_uid
from pinnace.meta.quantity import NANO
from pinnace.registry.attempt import Attempt

_LISTS = ("max", "min", "default", "defaultRequest", "maxLimitRequestRatio")
# The first may not exceed the second. An error is put on the third, and quotes the fourth.
_ORDER = (
    ("min", "max", "min", "min"),
    ("min", "defaultRequest", "defaultRequest", "defaultRequest"),
    ("defaultRequest", "max", "defaultRequest", "defaultRequest"),
    ("defaultRequest", "default", "defaultRequest", "defaultRequest"),
    ("min", "default", "default", "min"),
    ("default", "max", "default", "max"),
)


class LimitRangeStrategy(EmptyListStrategy):
    empty_lists = ("spec.limits",)
    create_on_update = True

    def default(self, limit_range: Object) -> None:
        for limit in limit_range["spec"]["limits"] or ():
            if limit["type"] == "Container":
                limit["default"] = limit.get("max", {}) | limit.get("default", {})
                limit["defaultRequest"] = (
                    limit.get("min", {}) | limit["default"] | limit.get("defaultRequest", {})
                )
            for name in _LISTS:
                round_resources(limit.get(name))
                if not limit.get(name):
                    limit.pop(name, None)

    async def begin(self, attempt: Attempt) -> None:
        meta = attempt.obj["metadata"]
        if attempt.old is None and "name" not in meta:  # alone among the kinds, it needs none
            attempt.call.name = meta["name"] = new_uid()

    def validate(self, limit_range: Object, old: Object | None) -> Iterator[FieldError]:
        seen = set()
        for limit in Field(limit_range)["spec"]["limits"]:
            kind = limit["type"]
            if problems := named(kind, names.qualified_name):
                yield from problems
            elif "/" not in kind.text and kind.text not in (
                "Pod",
                "Container",
                "PersistentVolumeClaim",
            ):
                yield kind.invalid("must be a standard limit type or fully qualified")
            if kind.value in seen:
                yield kind.duplicate()
            seen.add(kind.value)
            yield from _validate_limit(limit)


def _validate_limit(limit: Field) -> Iterator[FieldError]:
    kind = limit.value["type"]
    lists = {name: amounts(limit[name].value) for name in _LISTS}
    for name in _LISTS:
        if kind == "Pod" and name.startswith("default"):
            if lists[name]:
                yield limit[name].forbidden("may not be specified when `type` is 'Pod'")
            lists[name] = {}
        for resource in lists[name]:
            key = limit[name].child((resource,), resource)
            if kind in ("Pod", "Container"):
                yield from resources.validate_container_resource_name(key)
            else:
                yield from resources.validate_resource_name(key)
    if kind == "PersistentVolumeClaim" and "storage" not in lists["min"] | lists["max"]:
        yield limit["limits"].required(
            "either minimum or maximum storage value is required, but neither was provided"
        )
    for resource in sorted({resource for given in lists.values() for resource in given}):
        of = {name: given[resource] for name, given in lists.items() if resource in given}
        for low, high, blamed, shown in _ORDER:
            if low in of and high in of and of[low] > of[high]:
                upper = "default limit" if (low, high) == ("defaultRequest", "default") else high
                detail = f"{low} value {of[low]} is greater than {upper} value {of[high]}"
                yield (
                    limit[blamed]
                    .key(resource)
                    .invalid(detail.replace("defaultRequest", "default request"), str(of[shown]))
                )
        if (ratio := of.get("maxLimitRequestRatio")) is not None:
            field = limit["maxLimitRequestRatio"].key(resource)
            if ratio.nanos < NANO:
                yield field.invalid(f"ratio {ratio} is less than 1")
            if of.get("min") and "max" in of:
                widest = of["max"].nanos / of["min"].nanos
                if ratio.nanos / NANO > widest:
                    yield field.invalid(f"ratio {ratio} is greater than max/min = {widest:f}")
        fixed = resources.is_huge_pages(resource) or not resources.is_native(resource)
        if fixed and "default" in of and of.get("defaultRequest", of["default"]) != of["default"]:
            yield (
                limit["defaultRequest"]
                .key(resource)
                .invalid(
                    f"default value {of['default']} must equal to defaultRequest value "
                    f"{of['defaultRequest']} in {resource}"
                )
            )
