"""Flags for the cluster that the server is part of."""

from ipaddress import IPv4Network, IPv6Network, ip_network

from pinnace.server.options.flag import Words, choice, flag

Networks = list[IPv4Network | IPv6Network]

_SERVICE_RANGE = "10.0.0.0/24"

# Named as the controller manager names them.
CONTROLLERS = (
    "garbagecollector", "namespace", "serviceaccount", "root-ca-cert-publisher",
    "clusterrole-aggregation", "resourcequota", "pvc-protection", "pv-protection",
)  # fmt: skip


def _parse_controllers(text: str) -> Words:
    words = tuple(word.strip() for word in text.split(",") if word)
    if any(word != "*" and word.removeprefix("-") not in CONTROLLERS for word in words):
        raise ValueError(f"expected * or some of {', '.join(CONTROLLERS)}")
    return words


def _parse_networks(text: str) -> Networks:
    words = (text or _SERVICE_RANGE).split(",")
    networks = [ip_network(word.strip(), strict=False) for word in words]
    if len({network.version for network in networks}) != len(networks):
        raise ValueError("expected one range, or one for IPv4 and one for IPv6")
    if any(network.num_addresses < 8 for network in networks):
        raise ValueError("a range must hold at least 8 addresses")
    return networks


def _parse_ports(text: str) -> range:
    low, _, high = text.partition("-")
    if not 0 <= int(low) <= int(high or low) <= 65535:
        raise ValueError("expected a range such as 30000-32767")
    return range(int(low), int(high or low) + 1)


class Cluster:
    """The cluster"""

    controllers: Words = flag(
        (),
        f"* runs all built-in controllers, and -NAME leaves one out: {', '.join(CONTROLLERS)}.",
        _parse_controllers,
        "LIST",
    )
    allow_privileged: bool = flag(False, "Admit privileged containers.")
    service_cluster_ip_range: Networks = flag(
        [IPv4Network(_SERVICE_RANGE)], "Services' addresses.", _parse_networks, "CIDR[,CIDR]"
    )
    service_node_port_range: range = flag(
        range(30000, 32768), "Services' node ports.", _parse_ports, "LOW-HIGH"
    )
    kubernetes_service_node_port: int = flag(0, "Makes the kubernetes Service a NodePort.")
    endpoint_reconciler_type: str = flag(
        "lease", "lease, or none to leave its Endpoints alone.", choice("lease", "none")
    )
