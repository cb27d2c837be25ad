"""Keeps the default ServiceCIDR, which holds the ranges of --service-cluster-ip-range."""

from dataclasses import replace

from pinnace.meta import log
from pinnace.meta.clock import timestamp
from pinnace.meta.objects import condition
from pinnace.registry.registry import Registry

_NAME = "kubernetes"
EVERY_SECONDS = 10


async def reconcile(registry: Registry) -> None:
    """No Service can be given an address before this has run."""
    client = registry.client("networking.k8s.io/v1", "servicecidrs")
    cidrs = [str(network) for network in registry.settings.service_ranges]
    found = registry.peek("servicecidrs.networking.k8s.io", _NAME)
    if found is None:
        found = await client.create({"metadata": {"name": _NAME}, "spec": {"cidrs": cidrs}})
    elif len(cidrs) == 2 and found["spec"]["cidrs"] == cidrs[:1]:
        found = await client.update(found | {"spec": {"cidrs": cidrs}})
    if found["spec"]["cidrs"] != cidrs:
        log.warning(
            "the default ServiceCIDR differs from --service-cluster-ip-range, and takes precedence",
            stored=found["spec"]["cidrs"],
            flag=cidrs,
        )
    elif "deletionTimestamp" not in found["metadata"] and not condition(found, "Ready"):
        client = replace(client, manager="kubernetes-service-cidr-controller")
        ready = {
            "type": "Ready",
            "status": "True",
            "lastTransitionTime": timestamp(),
            "message": "Kubernetes default Service CIDR is ready",
        }
        await client.apply(
            {"metadata": {"name": _NAME}, "status": {"conditions": [ready]}}, "status"
        )
