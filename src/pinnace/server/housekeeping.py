"""Starts the loops by which the server keeps its own objects in order."""

import asyncio
from functools import partial

from pinnace.controllers import (
    default_roles,
    flow_schemas,
    identity,
    kubernetes_service,
    service_ranges,
    service_repair,
    system_objects,
)
from pinnace.controllers.background import Background
from pinnace.flowcontrol.gate import LEVELS, SCHEMAS
from pinnace.registry.registry import Registry
from pinnace.server.options.parser import Options


async def start_before_serving(registry: Registry, background: Background) -> None:
    """What a first request must find."""
    namespaces = partial(system_objects.ensure_namespaces, registry)
    await background.keep(
        "the system namespaces", namespaces, watching=[registry.store.collection("namespaces")]
    )
    await asyncio.gather(
        default_roles.ensure(registry),
        background.keep(
            "the default ServiceCIDR",
            partial(service_ranges.reconcile, registry),
            service_ranges.EVERY_SECONDS,
        ),
        _keep_flow_schemas(registry, background),
        background.keep(
            "the priority classes", partial(system_objects.ensure_priority_classes, registry), None
        ),
    )


async def _keep_flow_schemas(registry: Registry, background: Background) -> None:
    watched = [registry.store.collection(name) for name in (SCHEMAS, LEVELS)]
    for step in (flow_schemas.ensure_defaults, flow_schemas.mark_dangling):
        await background.keep("the flow schemas", partial(step, registry), watching=watched)


async def start_once_serving(
    options: Options, registry: Registry, background: Background, address: str, port: int
) -> None:
    """What tells others where the server is."""
    this_server = identity.Identity(registry)
    service = kubernetes_service.KubernetesService(
        registry, address, port, options.kubernetes_service_node_port
    )
    reconcile = partial(service.reconcile, options.endpoint_reconciler_type != "none")
    await asyncio.gather(
        background.keep("the identity lease", this_server.renew, identity.RENEW_SECONDS),
        background.keep("others' leases", this_server.collect_expired, identity.LEASE_SECONDS),
        background.keep("the kubernetes Service", reconcile, kubernetes_service.RENEW_SECONDS),
    )
    background.spawn(service_repair.run(registry))
    background.farewells.append(service.leave)
