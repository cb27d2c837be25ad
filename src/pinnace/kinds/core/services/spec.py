"""What a Service's type implies: its defaults, and the fields that come and go with it."""

from pinnace.meta.objects import Object, carry


def is_headless(spec: Object) -> bool:
    return spec.get("clusterIPs") == ["None"]


def is_external_name(spec: Object) -> bool:
    return bool(spec["type"] == "ExternalName")


def is_balanced(spec: Object) -> bool:
    return bool(spec["type"] == "LoadBalancer")


def has_node_ports(spec: Object) -> bool:
    return spec["type"] in ("NodePort", "LoadBalancer")


def draws_node_ports(spec: Object) -> bool:
    """Whether a port that asks for no node port gets one."""
    if is_balanced(spec):
        return bool(spec.get("allocateLoadBalancerNodePorts", True))
    return has_node_ports(spec)


def has_health_check(spec: Object) -> bool:
    return is_balanced(spec) and spec.get("externalTrafficPolicy") == "Local"


def is_exposed(spec: Object) -> bool:
    return has_node_ports(spec) or (spec["type"] == "ClusterIP" and "externalIPs" in spec)


def node_ports_of(spec: Object) -> set[int]:
    """Those that its ports name, without the health check's."""
    return {port["nodePort"] for port in spec.get("ports", ()) if "nodePort" in port}


def held_ports(spec: Object) -> set[int]:
    held = node_ports_of(spec) if has_node_ports(spec) else set()
    if has_health_check(spec) and "healthCheckNodePort" in spec:
        held.add(spec["healthCheckNodePort"])
    return held


def held_addresses(spec: Object) -> list[str]:
    return [] if is_external_name(spec) or is_headless(spec) else spec.get("clusterIPs", [])


def default_service(service: Object) -> None:
    spec = service["spec"]
    if spec.setdefault("sessionAffinity", "None") == "None":
        spec.pop("sessionAffinityConfig", None)
    elif spec["sessionAffinity"] == "ClientIP":
        config = spec.setdefault("sessionAffinityConfig", {}).setdefault("clientIP", {})
        config.setdefault("timeoutSeconds", 10800)
    spec.setdefault("type", "ClusterIP")
    for port in spec.get("ports", ()):
        port.setdefault("protocol", "TCP")
        if not port.get("targetPort"):
            port["targetPort"] = port["port"]
    if is_exposed(spec):
        spec.setdefault("externalTrafficPolicy", "Cluster")
    if is_external_name(spec):
        return
    spec.setdefault("internalTrafficPolicy", "Cluster")
    if is_balanced(spec):
        spec.setdefault("allocateLoadBalancerNodePorts", True)
        for point in service["status"]["loadBalancer"].get("ingress", ()):
            if "ip" in point:
                point.setdefault("ipMode", "VIP")


def keep_allocations(spec: Object, old: Object) -> None:
    """An update that leaves out what the server gave the Service keeps it."""
    if not is_external_name(spec) and not is_external_name(old):
        carry(spec, old, *(name for name in ("clusterIP", "clusterIPs") if name not in spec))
    if draws_node_ports(spec) and draws_node_ports(old):
        claimed = node_ports_of(spec)
        by_name = {port.get("name"): port.get("nodePort") for port in old.get("ports", ())}
        for port in spec.get("ports", ()):
            if (number := by_name.get(port.get("name"))) and number not in claimed:
                port.setdefault("nodePort", number)
    if has_health_check(spec) and has_health_check(old) and "healthCheckNodePort" not in spec:
        carry(spec, old, "healthCheckNodePort")


def align_cluster_ips(spec: Object, old: Object) -> None:
    """Makes clusterIPs follow clusterIP, for clients that know only that. `old` may be empty."""
    if spec.get("clusterIP") == old.get("clusterIP"):
        if "clusterIPs" not in spec:
            carry(spec, old, "clusterIPs")
    elif spec.get("clusterIPs") == old.get("clusterIPs"):
        spec.pop("clusterIPs", None)
        if "clusterIP" in spec:
            spec["clusterIPs"] = [spec["clusterIP"]]


def drop_outgrown_fields(spec: Object, old: Object) -> None:
    """What only the old type had a use for goes, unless the update itself changes it."""

    def drop_unchanged(*members: str) -> None:
        if all(spec.get(name) == old.get(name) for name in members):
            carry(spec, None, *members)

    if is_external_name(spec) and not is_external_name(old):
        drop_unchanged("clusterIP", "clusterIPs")
        drop_unchanged("ipFamilies")
        drop_unchanged("ipFamilyPolicy")
        drop_unchanged("internalTrafficPolicy")
    if has_node_ports(old) and not has_node_ports(spec):  # noqa: SIM102
        if node_ports_of(spec) <= node_ports_of(old):
            for port in spec.get("ports", ()):
                port.pop("nodePort", None)
    if has_health_check(old) and not has_health_check(spec):
        drop_unchanged("healthCheckNodePort")
    if is_balanced(old) and not is_balanced(spec):
        drop_unchanged("allocateLoadBalancerNodePorts")
        drop_unchanged("loadBalancerClass")
    if is_exposed(old) and not is_exposed(spec):
        drop_unchanged("externalTrafficPolicy")
