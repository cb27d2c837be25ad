"""Where a call to a Service goes: that of a webhook, or of an aggregated API."""

from __future__ import annotations

import random
from typing import TYPE_CHECKING

from pinnace.meta.objects import Object
from pinnace.meta.selectors import LabelSelector
from pinnace.meta.text import quote
from pinnace.storage.selection import Selection

if TYPE_CHECKING:
    from pinnace.registry.registry import Registry

SLICES = "endpointslices.discovery.k8s.io"
SERVICE_LABEL = "kubernetes.io/service-name"


class Unreachable(Exception):
    """The message says why a Service has no address."""


def service_address(registry: Registry, namespace: str, name: str, port: int) -> tuple[str, int]:
    """The host and port to dial. Raises Unreachable."""
    service = registry.peek("services", name, namespace)
    if service is None:
        raise Unreachable(f"service {quote(name)} not found")
    spec, direct = service["spec"], registry.settings.route_to_endpoints
    if spec["type"] == "ExternalName":
        if direct:
            raise Unreachable('unsupported service type "ExternalName"')
        return spec["externalName"], port
    if spec.get("clusterIP") == "None" and not direct:
        raise Unreachable('cannot route to service with ClusterIP "None"')
    port_name = name_of_port(service, port)
    if not direct:
        return spec["clusterIP"], port
    if ready := ready_addresses(slices_of(registry, service), port_name):
        six = spec.get("ipFamilies", [])[:1] == ["IPv6"]
        return random.choice([each for each in ready if (":" in each[0]) == six] or ready)
    raise Unreachable(f"no endpoints available for service {quote(name)}")


def name_of_port(service: Object, number: int) -> str:
    """Raises Unreachable if the Service has no such port."""
    for port in service["spec"].get("ports", ()):
        if port["port"] == number:
            return str(port.get("name", ""))
    name = quote(service["metadata"]["name"])
    raise Unreachable(f"no service port {number} found for service {name}")


def slices_of(registry: Registry, service: Object) -> list[Object]:
    meta = service["metadata"]
    labels = LabelSelector.parse(f"{SERVICE_LABEL}={meta['name']}")
    page = registry.store.collection(SLICES).select(Selection(meta["namespace"], labels))
    return [record.load() for record in page.records]


def ready_addresses(slices: list[Object], port_name: str) -> list[tuple[str, int]]:
    return [
        (endpoint["addresses"][0], port["port"])
        for each in slices
        for port in each.get("ports") or ()
        if port.get("name") == port_name and "port" in port
        for endpoint in each.get("endpoints") or ()
        if endpoint["conditions"].get("ready", True)
    ]
