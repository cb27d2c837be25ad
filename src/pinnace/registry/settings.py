"""The server's options that kinds act on."""

from dataclasses import dataclass
from ipaddress import IPv4Network, IPv6Network


@dataclass(frozen=True)
class Settings:
    allow_privileged: bool
    service_ranges: tuple[IPv4Network | IPv6Network, ...]  # the primary family first
    node_ports: range
    event_ttl: float
    features: frozenset[str] = frozenset()  # the gates turned on that are off by default
    route_to_endpoints: bool = False  # dial a Service's endpoints rather than its cluster IP
