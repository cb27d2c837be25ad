"""Lists of resources, such as {"cpu": "100m"}: their names, amounts and sums."""

from collections.abc import Iterator, Mapping
from functools import lru_cache

from pinnace.meta import names
from pinnace.meta.checks import named
from pinnace.meta.fields import Errors, Field, FieldError
from pinnace.meta.quantity import NANO, Quantity, parse_quantity

Amounts = dict[str, Quantity]

HUGE_PAGES = "hugepages-"
COMPUTE = ("cpu", "memory", "ephemeral-storage")
COUNTED = frozenset((
    "pods", "resourcequotas", "services", "replicationcontrollers", "secrets", "configmaps",
    "persistentvolumeclaims", "services.nodeports", "services.loadbalancers",
))  # fmt: skip
_QUOTA = COUNTED | {
    *COMPUTE,
    *(f"{side}.{name}" for side in ("requests", "limits") for name in COMPUTE),
    "requests.storage",
}


def is_huge_pages(name: str) -> bool:
    return name.startswith(HUGE_PAGES)


def is_native(name: str) -> bool:
    return "/" not in name or "kubernetes.io/" in name


def is_extended(name: str) -> bool:
    """Named by a third party, in a way that a quota can put "requests." before."""
    if is_native(name) or name.startswith("requests."):
        return False
    return not names.qualified_name(f"requests.{name}")


def is_quota_resource(name: str) -> bool:
    return name in _QUOTA or name.startswith((HUGE_PAGES, f"requests.{HUGE_PAGES}"))


@lru_cache(maxsize=4096)
def _rounded(text: str) -> str:
    return str(parse_quantity(text).rounded_to_millis())


def round_resources(resources: dict[str, str] | None) -> None:
    """Nothing finer than a thousandth is kept."""
    if resources:
        for name, text in resources.items():
            resources[name] = _rounded(text)


def amounts(resources: Mapping[str, str] | None) -> Amounts:
    return {name: parse_quantity(text) for name, text in (resources or {}).items()}


def spelt(resources: Amounts) -> dict[str, str]:
    return {name: str(resources[name]) for name in sorted(resources)}


def add_to(total: Amounts, more: Amounts) -> None:
    for name, amount in more.items():
        total[name] = total[name] + amount if name in total else amount


def raise_to(total: Amounts, floor: Amounts) -> None:
    for name, amount in floor.items():
        if name not in total or amount > total[name]:
            total[name] = amount


def validate_resource_name(name: Field) -> Errors:
    text = name.text
    if problems := named(name, names.qualified_name):
        return problems
    standard = (
        is_quota_resource(text) or text == "storage" or text.startswith("attachable-volumes-")
    )
    if "/" not in text and not standard:
        return (name.invalid("must be a standard resource type or fully qualified"),)
    return ()


def validate_container_resource_name(name: Field) -> Iterator[FieldError]:
    text = name.text
    yield from validate_resource_name(name)
    if "/" not in text:
        if text not in COMPUTE and not is_huge_pages(text):
            yield name.invalid("must be a standard resource for containers")
    elif not is_native(text) and not is_extended(text):
        yield name.invalid("doesn't follow extended resource name standard")


def not_negative_quantity(amount: Field) -> Errors:
    if amount.text.startswith("-"):
        return (amount.invalid("must be greater than or equal to 0"),)
    return ()


def validate_quantity(name: str, amount: Field) -> Iterator[FieldError]:
    """An amount of the named resource."""
    yield from not_negative_quantity(amount)
    if (name in COUNTED or is_extended(name)) and parse_quantity(amount.text).nanos % NANO:
        yield amount.invalid("must be an integer")
