"""How the kubelet of a Node is reached."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from pinnace.endpoints.proxy.connecting import look_up
from pinnace.meta import errors
from pinnace.meta.objects import dig
from pinnace.registry.call import Call
from pinnace.registry.registry import Registry
from pinnace.transport.http import join_host_port
from pinnace.transport.remote import ClientTls, Remote


@dataclass(frozen=True)
class Kubelets:
    registry: Registry
    tls: Callable[[], ClientTls]
    address_types: Sequence[str]
    default_port: int

    async def address(self, call: Call, node_name: str) -> tuple[str, int]:
        status = (await look_up(self.registry, call, "nodes", node_name))["status"]
        addresses = status.get("addresses", [])
        port = dig(status, "daemonEndpoints", "kubeletEndpoint", "Port") or 0
        for wanted in self.address_types:
            for each in addresses:
                if each["type"] == wanted:
                    return each["address"], port if port > 0 else self.default_port
        known = " ".join(f"{{{each['type']} {each['address']}}}" for each in addresses)
        raise errors.unexplained(f"no preferred addresses found; known addresses: [{known}]")

    async def remote(self, call: Call, node_name: str) -> Remote:
        address = await self.address(call, node_name)
        return Remote(f"https://{authority(*address)}", self.tls(), address)


def authority(host: str, port: int) -> str:
    """A Node names its own address, which must not be able to choose the rest of a URL."""
    if not all(each.isascii() and (each.isalnum() or each in ".-_:") for each in host):
        raise errors.unexplained("the node's address is neither a host name nor an IP address")
    return join_host_port(host, port)
