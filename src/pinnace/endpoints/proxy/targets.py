"""The proxy subresource of Pods, Services and Nodes."""

import asyncio
import posixpath
import random
import socket
from dataclasses import dataclass
from ipaddress import IPv4Address

from pinnace.endpoints.exchange import Answer, Exchange
from pinnace.endpoints.proxy.connecting import admit, check_route, look_up
from pinnace.endpoints.proxy.kubelets import Kubelets, authority
from pinnace.endpoints.proxy.links import Links
from pinnace.endpoints.proxy.relay import Relay, escape_path, with_query
from pinnace.meta import errors
from pinnace.meta.addresses import parse_ip
from pinnace.meta.objects import Object
from pinnace.meta.text import quote
from pinnace.registry.call import Call
from pinnace.registry.registry import Registry
from pinnace.registry.services import Unreachable, name_of_port
from pinnace.transport.http import Response, wants_upgrade
from pinnace.transport.remote import ClientTls, Remote, route_to

_METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE", "HEAD", "OPTIONS")
_ANYONE = ClientTls(insecure=True)  # a Pod's certificate cannot be known to name its address
_BROADCAST = IPv4Address("255.255.255.255")


@dataclass(frozen=True)
class Target:
    """`[scheme:]name[:port]`"""

    text: str
    scheme: str
    name: str
    port: str

    def at(self, host: str, port: str | int, dial: str = "") -> Remote:
        """`dial` is the host's address, if it is a name: what is checked is what is dialled."""
        check_address(dial or host)
        scheme = self.scheme or "http"
        if not port:
            port = 443 if scheme == "https" else 80
        elif not (str(port).isascii() and str(port).isdigit() and int(str(port)[:6]) < 65536):
            raise errors.unavailable(
                f"error trying to reach service: invalid port {quote(str(port))}"
            )
        address = dial or host, int(str(port)[:6])
        return Remote(f"{scheme}://{authority(host, address[1])}", _ANYONE, address)


def _parse_target(text: str, kind: str) -> Target:
    match text.split(":"):
        case [name]:
            return Target(text, "", name, "")
        case [name, port] if name:
            return Target(text, "", name, port)
        case ["" | "http" | "https" as scheme, name, port] if name:
            return Target(text, scheme, name, port)
    raise errors.bad_request(f"invalid {kind} request {quote(text)}")


def check_address(host: str) -> None:
    """Whoever writes a Pod's or a Node's address must not reach this machine or its link by it."""
    address = parse_ip(host)
    if (
        address is None
        or address == _BROADCAST
        or address.is_unspecified
        or address.is_loopback
        or address.is_link_local
        or address.is_multicast
    ):
        raise errors.bad_request("address not allowed")


class Proxies:
    def __init__(self, registry: Registry, relay: Relay, kubelets: Kubelets) -> None:
        self._registry = registry
        self._relay = relay
        self._kubelets = kubelets

    async def serve(self, exchange: Exchange) -> Answer:
        check_route(exchange, _METHODS)
        call, request = exchange.call, exchange.request
        below = "/".join(["", *exchange.beyond]) + "/" * call.path.endswith("/")
        prefix = escape_path(call.path.rstrip("/").removesuffix(below.rstrip("/")))
        path = (await admit(self._registry, exchange, {"path": below})).get("path", "")
        target = _parse_target(call.name, call.plural.removesuffix("s"))
        find = {"pods": self._pod, "services": self._service, "nodes": self._node}[call.plural]
        remote = await find(target, call)
        if not path and request.method in ("GET", "HEAD") and not wants_upgrade(request):
            return Response(301, [("Location", with_query(f"{prefix}/", request.query))])
        path = escape_path(_cleaned(path))
        added = [("x-forwarded-uri", prefix + path)]
        answer = await self._relay.forward(exchange, remote, with_query(path, request.query), added)
        if wants_upgrade(request) or not isinstance(answer, Response):
            return answer
        hosts = route_to(remote).authority, request.headers.get("host", "")
        return await Links(prefix, hosts).rewrite(answer)

    async def _pod(self, target: Target, call: Call) -> Remote:
        pod = await look_up(self._registry, call, "pods", target.name)
        ports = (port for each in pod["spec"]["containers"] for port in each.get("ports", ()))
        port = target.port or next((each["containerPort"] for each in ports), "")
        return target.at(pod["status"].get("podIP", ""), port)

    async def _service(self, target: Target, call: Call) -> Remote:
        port_name = target.port
        if port_name.isascii() and port_name.isdigit() and len(port_name) < 19:
            service = await look_up(self._registry, call, "services", target.name)
            try:
                port_name = name_of_port(service, int(port_name))
            except Unreachable as error:
                raise errors.unavailable(str(error)) from None
        endpoints = await look_up(self._registry, call, "endpoints", target.name)
        offered = [
            (address, port["port"])
            for subset in endpoints.get("subsets", ())
            for port in subset.get("ports", ())
            if port.get("name", "") == port_name
            for address in subset.get("addresses", ())
        ]
        for address, port in random.sample(offered, len(offered)):
            if self._belongs_to_its_pod(address, call.namespace):
                return target.at(address["ip"], port)
        named = target.text if "subsets" in endpoints else target.name
        raise errors.unavailable(f"no endpoints available for service {quote(named)}")

    def _belongs_to_its_pod(self, address: Object, namespace: str) -> bool:
        """Anyone who may edit Endpoints can write any address there."""
        owner = address.get("targetRef", {})
        if owner.get("namespace") != namespace:
            return False
        pod = self._registry.peek("pods", owner.get("name", ""), namespace)
        return pod is not None and {"ip": address["ip"]} in pod["status"].get("podIPs", ())

    async def _node(self, target: Target, call: Call) -> Remote:
        host, kubelet_port = await self._kubelets.address(call, target.name)
        try:
            found = await asyncio.get_running_loop().getaddrinfo(
                host, None, type=socket.SOCK_STREAM
            )
        except (OSError, ValueError):
            raise errors.bad_request(f"lookup {host}: no such host") from None
        addresses = [str(each[4][0]) for each in found]
        for address in addresses:
            check_address(address)
        if target.port not in ("", str(kubelet_port)):
            return target.at(host, target.port, addresses[0])
        url = f"https://{authority(host, kubelet_port)}"
        return Remote(url, self._kubelets.tls(), (addresses[0], kubelet_port))


def _cleaned(path: str) -> str:
    clean = posixpath.normpath("/" + path.lstrip("/"))
    return clean + "/" * (path.endswith("/") and clean != "/")
