"""The namespaces and priority classes that every cluster has."""

import asyncio

from pinnace.meta import log
from pinnace.meta.objects import Object
from pinnace.registry.registry import Registry
from pinnace.schema import facts

SYSTEM_NAMESPACES = ("kube-system", "kube-public", "default", "kube-node-lease")


async def ensure_namespaces(registry: Registry) -> None:
    namespaces = registry.client("v1", "namespaces")
    missing = [name for name in SYSTEM_NAMESPACES if not namespaces.resource.collection.get(name)]
    await asyncio.gather(*(namespaces.create({"metadata": {"name": name}}) for name in missing))


async def ensure_priority_classes(registry: Registry) -> None:
    async def create(wanted: Object) -> None:
        await registry.client("scheduling.k8s.io/v1", "priorityclasses").create(wanted)
        log.info(f"created PriorityClass {wanted['metadata']['name']} with value {wanted['value']}")

    stored = registry.store.collection("priorityclasses.scheduling.k8s.io")
    wanted = facts.bootstrap_objects("priorityclasses")
    await asyncio.gather(*(create(w) for w in wanted if not stored.get(w["metadata"]["name"])))
    log.info("all system priority classes are created successfully or already exist.")
