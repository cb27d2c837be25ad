"""Stops a client that was configured before the test from dialling the user's own clusters."""

import os
import socket
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from pinnace.codec import yaml
from pinnace.codec.errors import DecodeError
from pinnace.meta.objects import dig

Address = tuple[str, str]  # a host as it is written, and a port

# Test servers that this process has used: one may be the default while another starts.
_ours: set[Address] = set()


def fence_off_own_clusters(
    kubeconfigs: str, allowed: str, replace: Callable[[object, str, object], None]
) -> None:
    """`replace` sets an attribute, and puts it back when the fence is to go."""
    _ours.add(_address(allowed))
    fenced = set(_clusters(kubeconfigs)) - _ours
    if host := os.environ.get("KUBERNETES_SERVICE_HOST"):
        fenced.add((host, os.environ.get("KUBERNETES_SERVICE_PORT", "443")))
        fenced.add(("kubernetes.default.svc", "443"))
    if not fenced:
        return
    look_up, connect = socket.getaddrinfo, socket.socket.connect

    def check(host: object, port: object) -> None:
        name = host.decode() if isinstance(host, bytes) else str(host)
        # Not an OSError, which clients would retry and then wrap in words of their own.
        if (name, str(port)) in fenced:
            raise RuntimeError(
                f"this test tried to reach {name}:{port}, one of your own clusters. Its client "
                "was configured before the test began: make it in the test, or in a fixture "
                "that asks for `kube`"
            )

    def checked_look_up(host: Any, port: Any, *arguments: Any, **named: Any) -> Any:
        check(host, port)
        return look_up(host, port, *arguments, **named)

    def checked_connect(self: socket.socket, address: Any) -> None:
        if isinstance(address, tuple):
            check(*address[:2])
        connect(self, address)

    replace(socket, "getaddrinfo", checked_look_up)
    replace(socket.socket, "connect", checked_connect)


@cache
def _clusters(kubeconfigs: str) -> list[Address]:
    paths = (*kubeconfigs.split(os.pathsep), "~/.kube/config")
    return [address for path in paths for address in _clusters_in(path)]


def _clusters_in(path: str) -> Iterator[Address]:
    with suppress(OSError, DecodeError, TypeError, ValueError):  # no client could use it either
        for each in dig(yaml.parse(Path(os.path.expanduser(path)).read_bytes()), "clusters") or ():
            if isinstance(server := dig(each, "cluster", "server"), str):
                yield _address(server)


def _address(url: str) -> Address:
    parts = urlsplit(url if "://" in url else f"https://{url}")
    return parts.hostname or "", str(parts.port or (80 if parts.scheme == "http" else 443))
