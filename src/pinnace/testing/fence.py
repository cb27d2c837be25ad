"""Stops a client that was configured before the test from calling the user's own clusters."""

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, wraps
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from pinnace.codec import yaml
from pinnace.codec.errors import DecodeError
from pinnace.meta.objects import dig
from pinnace.transport.http import join_host_port

UrlOf = Callable[..., object]  # given a method's arguments, the URL that it is about to call


def _of_request(client: object, request: Any, *rest: object, **named: object) -> object:
    return request.url


# Where the Kubernetes clients' HTTP libraries send each request. The socket would be too low:
# a client that has been used before holds a connection that is open already.
GATES: dict[str, list[tuple[str, str, UrlOf]]] = {
    "urllib3.connectionpool": [
        (
            "HTTPConnectionPool",
            "urlopen",
            lambda pool, *_, **__: join_host_port(pool.host, pool.port),
        )
    ],
    "httpx": [("Client", "send", _of_request), ("AsyncClient", "send", _of_request)],
    "httpx2": [("Client", "send", _of_request), ("AsyncClient", "send", _of_request)],
    "aiohttp.client": [
        ("ClientSession", "_request", lambda _, method, str_or_url, **__: str_or_url)
    ],
    "websocket._core": [("WebSocket", "connect", lambda _, url, **__: url)],
}

# The test servers that have been the default. KUBECONFIG may name one while another takes over.
_ours: set[str] = set()


class Fence:
    def __init__(self, kubeconfigs: str, allowed: str) -> None:
        _ours.add(_address(allowed))
        self.addresses = set(_clusters(kubeconfigs)) - _ours
        if host := os.environ.get("KUBERNETES_SERVICE_HOST"):
            port = os.environ.get("KUBERNETES_SERVICE_PORT", "443")
            self.addresses |= {join_host_port(host, port), "kubernetes.default.svc:443"}

    def around(self, send: Callable[..., Any], url_of: UrlOf) -> Callable[..., Any]:
        @wraps(send)
        def checked(*arguments: object, **named: object) -> Any:
            # Not an OSError, which clients would retry and then wrap in words of their own.
            if (address := _address(str(url_of(*arguments, **named)))) in self.addresses:
                raise RuntimeError(
                    f"this test tried to reach {address}, one of your own clusters. Its client "
                    "was configured before the test began: make it in the test, or in a fixture "
                    "that asks for `kube`"
                )
            return send(*arguments, **named)

        return checked


@cache
def _clusters(kubeconfigs: str) -> list[str]:
    paths = (*kubeconfigs.split(os.pathsep), "~/.kube/config")
    return [address for path in paths for address in _clusters_in(path) if address]


def _clusters_in(path: str) -> Iterator[str]:
    with suppress(OSError, DecodeError, TypeError):  # no client could use it either
        for each in dig(yaml.parse(Path(os.path.expanduser(path)).read_bytes()), "clusters") or ():
            if isinstance(server := dig(each, "cluster", "server"), str):
                yield _address(server)


def _address(url: str) -> str:
    """Its host and port, or nothing if it has none."""
    with suppress(ValueError):
        parts = urlsplit(url if "://" in url else f"https://{url}")
        if parts.hostname:
            port = parts.port or (80 if parts.scheme in ("http", "ws") else 443)
            return join_host_port(parts.hostname, port)
    return ""
