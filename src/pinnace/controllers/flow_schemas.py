"""Keeps the default flow schemas and priority levels, and marks schemas that lack a level."""

import asyncio
from dataclasses import replace

from pinnace.meta import clock
from pinnace.meta.objects import Object, condition
from pinnace.meta.text import quote
from pinnace.registry.client import Client
from pinnace.registry.registry import Registry
from pinnace.schema import facts

_VERSION = "flowcontrol.apiserver.k8s.io/v1"
_AUTO_UPDATE = "apf.kubernetes.io/autoupdate-spec"
_MANDATORY = ("exempt", "catch-all")


async def ensure_defaults(registry: Registry) -> None:
    await asyncio.gather(*(
        _ensure(_client(registry, plural, "producer"), wanted)
        for plural in ("prioritylevelconfigurations", "flowschemas")
        for wanted in facts.bootstrap_objects(plural)
    ))  # fmt: skip


def _client(registry: Registry, plural: str, role: str) -> Client:
    manager = f"api-priority-and-fairness-config-{role}-v1"
    return replace(registry.client(_VERSION, plural), manager=manager)


async def _ensure(client: Client, wanted: Object) -> None:
    name = wanted["metadata"]["name"]
    record = client.resource.collection.get(name)
    if record is None:
        await client.create(wanted)
        return
    current = record.load()
    meta = current["metadata"]
    annotations = meta.setdefault("annotations", {})
    # An operator takes a suggested object over by the annotation, or by editing one that has none.
    ours = annotations.get(_AUTO_UPDATE, str(meta.get("generation") == 1)).lower() == "true"
    ours = ours or name in _MANDATORY
    spec = wanted["spec"] if ours else current["spec"]
    if "exempt" in spec and "exempt" in current["spec"]:  # whose shares are the operator's to set
        spec = spec | {"exempt": current["spec"]["exempt"]}
    if (spec, str(ours).lower()) != (current["spec"], annotations.get(_AUTO_UPDATE)):
        annotations[_AUTO_UPDATE] = str(ours).lower()
        await client.update(current | {"spec": spec})


async def mark_dangling(registry: Registry) -> None:
    schemas = _client(registry, "flowschemas", "consumer")
    levels = registry.client(_VERSION, "prioritylevelconfigurations").resource.collection
    writes = []
    for schema in await schemas.list():
        level = schema["spec"]["priorityLevelConfiguration"]["name"]
        found = levels.get(level) is not None
        verdict = {
            "type": "Dangling",
            "status": str(not found),
            "reason": "Found" if found else "NotFound",
            "message": "This FlowSchema references the PriorityLevelConfiguration object named "
            f"{quote(level)} {'and it exists' if found else 'but there is no such object'}",
        }
        if not verdict.items() <= (condition(schema, "Dangling") or {}).items():
            status = {"conditions": [verdict | {"lastTransitionTime": clock.timestamp()}]}
            named = {"name": schema["metadata"]["name"]}
            writes.append(schemas.apply({"metadata": named, "status": status}, "status"))
    await asyncio.gather(*writes)
