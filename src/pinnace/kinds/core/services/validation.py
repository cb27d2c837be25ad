"""Validation of a Service, and its warnings."""

from collections.abc import Iterator

from pinnace.kinds.core.services.families import validate_cluster_ips, validate_family_change
from pinnace.kinds.core.services.spec import (
    has_health_check,
    has_node_ports,
    is_balanced,
    is_exposed,
    is_external_name,
    is_headless,
)
from pinnace.kinds.rules import optional_choice, optional_name, required_choice
from pinnace.meta import addresses, names
from pinnace.meta.addresses import PROTOCOLS, legacy_cidr, legacy_ip, port_number
from pinnace.meta.checks import named, one_of, required_name
from pinnace.meta.fields import Field, FieldError
from pinnace.meta.metadata import validate_labels
from pinnace.meta.objects import Object

_HINTS = "service.kubernetes.io/topology-aware-hints"
_TOPOLOGY_MODE = "service.kubernetes.io/topology-mode"
_SOURCE_RANGES = "service.beta.kubernetes.io/load-balancer-source-ranges"
_TYPES = ("ClusterIP", "ExternalName", "LoadBalancer", "NodePort")
_TRAFFIC_POLICIES = ("Cluster", "Local")
_DISTRIBUTIONS = ("PreferClose", "PreferSameZone", "PreferSameNode")
_BALANCERS_ONLY = "may only be used when `type` is 'LoadBalancer'"


def validate_service(service: Object, old: Object | None) -> Iterator[FieldError]:
    root = Field(service)
    spec, annotations = root["spec"], root["metadata"]["annotations"]
    if old:
        yield from _validate_change(spec, old["spec"])
    mode, hints = annotations.key(_TOPOLOGY_MODE), annotations.key(_HINTS)
    if mode.present and hints.present and mode.value != hints.value:
        yield mode.invalid(f"must match annotations[{_HINTS}] when both are specified")
    yield from _validate_type(spec)
    yield from _validate_ports(spec["ports"])
    yield from validate_labels(spec["selector"])
    yield from one_of(spec["sessionAffinity"], ("ClientIP", "None"))
    timeout = spec["sessionAffinityConfig"]["clientIP"]["timeoutSeconds"]
    if spec["sessionAffinity"].value == "ClientIP" and not 0 < timeout.value <= 86400:
        yield timeout.invalid("must be greater than 0 and less than 86400")
    yield from validate_cluster_ips(spec)
    for ip in spec["externalIPs"]:
        yield from legacy_ip(ip) or addresses.routable_ip(ip)
    yield from one_of(spec["type"], _TYPES)
    yield from _validate_port_reuse(spec)
    yield from _validate_balancer(spec, annotations)
    yield from _validate_traffic(spec)


def _validate_change(spec: Field, old: Object) -> Iterator[FieldError]:
    yield from validate_family_change(spec, old)
    balancer, health = spec["loadBalancerClass"], spec["healthCheckNodePort"]
    if is_balanced(spec.value) and is_balanced(old):
        if balancer.value != old.get("loadBalancerClass"):
            yield balancer.invalid("may not change once set")
        checked = has_health_check(spec.value) and has_health_check(old)
        if checked and health.value != old.get("healthCheckNodePort"):
            yield health.forbidden("field is immutable")


def _validate_type(spec: Field) -> Iterator[FieldError]:
    if is_external_name(spec.value):
        for name in ("clusterIPs", "ipFamilies", "ipFamilyPolicy"):
            if name in spec:
                yield spec[name].forbidden("may not be set for ExternalName services")
        target = spec["externalName"]
        yield from required_name(target.holding(target.text.removesuffix(".")), names.dns_subdomain)
    elif not is_headless(spec.value):
        if not spec["ports"]:
            yield spec["ports"].required()
    elif has_node_ports(spec.value):
        none = spec["clusterIPs"].child(0, "None")
        yield none.invalid(f"may not be set to 'None' for {spec['type'].value} services")


def _validate_ports(ports: Field) -> Iterator[FieldError]:
    seen = set()
    for port in ports:
        if name := port["name"]:
            yield from named(name, names.dns_label)
            if name.value in seen:
                yield name.duplicate()
            seen.add(name.value)
        elif len(ports) > 1:
            yield name.required()
        yield from port_number(port["port"])
        yield from one_of(port["protocol"], PROTOCOLS)
        target = port["targetPort"]
        by_name = isinstance(target.value, str)
        yield from named(target, names.port_name) if by_name else port_number(target)
        yield from optional_name(port["appProtocol"], names.qualified_name)


def _validate_port_reuse(spec: Field) -> Iterator[FieldError]:
    served, exposed = set(), set()
    for port in spec["ports"]:
        protocol, number, node_port = port["protocol"].value, port["port"].value, port["nodePort"]
        if node_port and spec["type"].value == "ClusterIP":
            yield node_port.forbidden("may not be used when `type` is 'ClusterIP'")
        if node_port and (protocol, node_port.value) in exposed:
            yield node_port.duplicate()
        if (protocol, number) in served:
            yield port.duplicate({"protocol": protocol, "port": number})
        served.add((protocol, number))
        exposed.add((protocol, node_port.value))


def _validate_balancer(spec: Field, annotations: Field) -> Iterator[FieldError]:
    balanced = is_balanced(spec.value)
    if listed := spec.child("LoadBalancerSourceRanges", spec["loadBalancerSourceRanges"].value):
        source, ranges = listed, list(listed)
    else:
        source = annotations.key(_SOURCE_RANGES)
        texts = source.text.split(",") if source.text.strip() else ()
        ranges = [source.holding(text) for text in texts]
    if source.present and not balanced:
        yield source.forbidden(_BALANCERS_ONLY)
    for cidr in ranges:
        yield from legacy_cidr(cidr.holding(cidr.text.strip()))
    if balanced:
        yield from optional_name(spec["loadBalancerClass"], names.qualified_name)
        return
    for name in ("allocateLoadBalancerNodePorts", "loadBalancerClass"):
        if name in spec:
            yield spec[name].forbidden(_BALANCERS_ONLY)


def _validate_traffic(spec: Field) -> Iterator[FieldError]:
    external, health = spec["externalTrafficPolicy"], spec["healthCheckNodePort"]
    if is_exposed(spec.value):
        yield from required_choice(external, _TRAFFIC_POLICIES)
    elif external:
        yield external.invalid("may only be set for externally-accessible services")
    if has_health_check(spec.value):
        yield from port_number(health) if health else (health.required(),)
    elif health:
        yield health.invalid(
            "may only be set when `type` is 'LoadBalancer' and `externalTrafficPolicy` is 'Local'"
        )
    yield from optional_choice(spec["internalTrafficPolicy"], _TRAFFIC_POLICIES)
    yield from optional_choice(spec["trafficDistribution"], _DISTRIBUTIONS)


def validate_service_status(service: Object) -> Iterator[FieldError]:
    points = Field(service)["status"]["loadBalancer"]["ingress"]
    if points and not is_balanced(service["spec"]):
        yield points.forbidden("may only be used when `spec.type` is 'LoadBalancer'")
        return
    for point in points:
        ip, mode = point["ip"], point["ipMode"]
        if ip:
            yield from legacy_ip(ip)
        if mode.present and not ip:
            yield mode.forbidden("may not be specified when `ip` is not set")
        else:
            yield from optional_choice(mode, ("Proxy", "VIP"))
        yield from validate_balancer_hostname(point["hostname"])


def validate_balancer_hostname(hostname: Field) -> Iterator[FieldError]:
    if hostname:
        yield from named(hostname, names.dns_subdomain)
        if addresses.parse_ip(hostname.value):
            yield hostname.invalid("must be a DNS name, not an IP address")


def balancer_warnings(obj: Object) -> Iterator[str]:
    """On the status of a Service or an Ingress."""
    for point in Field(obj)["status"]["loadBalancer"]["ingress"]:
        yield from addresses.ip_warnings(point.holding(point["ip"].value))


def service_warnings(service: Object) -> Iterator[str]:
    spec = Field(service)["spec"]
    if _HINTS in service["metadata"].get("annotations", ()):
        yield f"annotation {_HINTS} is deprecated, please use {_TOPOLOGY_MODE} instead"
    for ip in spec["clusterIPs"]:
        yield from addresses.ip_warnings(ip)
    if spec["type"].value == "ClusterIP" and is_headless(spec.value):
        for name in ("loadBalancerIP", "externalIPs"):
            if spec[name]:
                yield f"spec.{name} is ignored for headless services"
        if spec["sessionAffinity"].value != "None":
            yield "spec.SessionAffinity is ignored for headless services"
    for ip in (*spec["externalIPs"], spec["loadBalancerIP"]):
        yield from addresses.ip_warnings(ip)
    for cidr in spec["loadBalancerSourceRanges"]:
        yield from addresses.cidr_warnings(cidr)
    if not is_external_name(spec.value):
        if spec["externalName"]:
            yield 'spec.externalName is ignored when spec.type is not "ExternalName"'
    elif spec["externalIPs"]:
        yield 'spec.externalIPs is ignored when spec.type is "ExternalName"'
