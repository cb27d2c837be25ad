"""What a pod asks for in all, and the quality of service that follows."""

from collections.abc import Mapping

from pinnace.kinds.core.pods.rules import is_sidecar, lasting_containers
from pinnace.kinds.core.resources import Amounts, add_to, amounts, is_huge_pages, raise_to
from pinnace.meta.objects import Object
from pinnace.meta.quantity import parse_quantity

SIDES = ("requests", "limits")
RESIZABLE = ("cpu", "memory")


def is_pod_level(name: str) -> bool:
    """Whether a resource may be set for the pod as a whole."""
    return name in RESIZABLE or is_huge_pages(name)


def has_pod_level_resources(spec: Object) -> bool:
    resources = spec.get("resources")
    return bool(resources) and any(
        is_pod_level(name) for side in SIDES for name in spec["resources"].get(side, ())
    )


def of_containers(spec: Object, side: str, actual: Mapping[str, Amounts] | None = None) -> Amounts:
    """The most that runs at once. `actual` overrides the spec for the containers that it names."""

    def of(container: Object) -> Amounts:
        if actual and container["name"] in actual:
            return dict(actual[container["name"]])
        return amounts(container["resources"].get(side))

    total: Amounts = {}
    for container in spec.get("containers") or ():
        add_to(total, of(container))
    sidecars: Amounts = {}
    peak: Amounts = {}
    for container in spec.get("initContainers", ()):
        own = of(container)
        if is_sidecar(container):
            add_to(total, own)
            add_to(sidecars, own)
            own = sidecars
        else:
            add_to(own, sidecars)
        raise_to(peak, own)
    raise_to(total, peak)
    return total


def of_pod(spec: Object, side: str, actual: Mapping[str, Amounts] | None = None) -> Amounts:
    """What is set for the pod as a whole wins over the sum of its containers."""
    whole = amounts(spec.get("resources", {}).get(side))
    return of_containers(spec, side, actual) | {n: a for n, a in whole.items() if is_pod_level(n)}


def qos_class(spec: Object) -> str:
    whole = "resources" in spec
    sized = [spec["resources"]] if whole else [c["resources"] for c in lasting_containers(spec)]
    asks, guaranteed = False, True
    for name in RESIZABLE:
        requested = limited = 0
        for resources in sized:
            requested += _positive_nanos(resources.get("requests"), name)
            limited += (limit := _positive_nanos(resources.get("limits"), name))
            guaranteed = guaranteed and limit > 0
        asks = asks or requested + limited > 0
        guaranteed = guaranteed and requested == limited
        if asks and not guaranteed:
            return "Burstable"
    return "Guaranteed" if asks else "BestEffort"


def _positive_nanos(sizes: Object | None, name: str) -> int:
    nanos = parse_quantity(sizes[name]).nanos if sizes and name in sizes else 0
    return nanos if nanos > 0 else 0
