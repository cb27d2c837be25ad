"""Where a call to a Service goes: that of a webhook, or of an aggregated API."""

import random

from pinnace.meta import errors
from pinnace.meta.objects import Object
from pinnace.meta.selectors import LabelSelector
from pinnace.meta.text import quote
from pinnace.registry.registry import Registry
from pinnace.storage.selection import Selection

SLICES = "endpointslices.discovery.k8s.io"
SERVICE_LABEL = "kubernetes.io/service-name"


def service_address(registry: Registry, namespace: str, name: str, port: int) -> tuple[str, int]:
    """The host and port to dial. Raises an ApiError whose message says why there is none."""
    service = registry.peek("services", name, namespace)
    if service is None:
        raise errors.unavailable(f"service {quote(name)} not found")
    spec, direct = service["spec"], registry.settings.aggregator_routing
    if spec["type"] == "ExternalName":
        if direct:
            raise errors.unavailable('unsupported service type "ExternalName"')
        return spec["externalName"], port
    if spec.get("clusterIP") == "None" and not direct:
        raise errors.unavailable('cannot route to service with ClusterIP "None"')
    port_name = name_of_port(service, port)
    if not direct:
        return spec["clusterIP"], port
    if ready := ready_addresses(slices_of(registry, service), port_name):
        six = spec.get("ipFamilies", [])[:1] == ["IPv6"]
        return random.choice([each for each in ready if (":" in each[0]) == six] or ready)
    raise errors.unavailable(f"no endpoints available for service {quote(name)}")


def name_of_port(service: Object, number: int) -> str:
    """Raises an ApiError if the Service has no such port."""
    for port in service["spec"].get("ports", ()):
        if port["port"] == number:
            return str(port.get("name", ""))
    name = quote(service["metadata"]["name"])
    raise errors.unavailable(f"no service port {number} found for service {name}")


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
