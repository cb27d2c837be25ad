"""Puts the built-in resources in a registry's table."""

from pinnace.kinds.catalog import strategy_for
from pinnace.registry.registry import Registry
from pinnace.registry.resource import Resource
from pinnace.schema import facts

_DEPRECATIONS = {
    ("", "componentstatuses"): "v1 ComponentStatus is deprecated in v1.19+",
    (
        "",
        "endpoints",
    ): "v1 Endpoints is deprecated in v1.33+; use discovery.k8s.io/v1 EndpointSlice",
}
_SEVERAL_VERSIONS = {
    "events": frozenset({"v1", "events.k8s.io/v1"}),
    "horizontalpodautoscalers": frozenset({"autoscaling/v1", "autoscaling/v2"}),
}


def install_built_in(registry: Registry) -> None:
    resources = [
        Resource(
            registry,
            strategy_for,
            **vars(row),
            list_kind=f"{row.kind}List",
            deprecation=_DEPRECATIONS.get((row.group, row.plural), ""),
            versions=_SEVERAL_VERSIONS.get(row.plural),
        )
        for row in facts.resources()
    ]
    registry.resources.replace([], resources)
