"""Node ports: one stored bitmap, which every replica changes by compare-and-swap."""

import asyncio
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterable, Iterator
from itertools import count

from pinnace.kinds.core.services.cluster_ips import Unavailable, drawing_order
from pinnace.meta.objects import Object
from pinnace.registry.registry import Registry
from pinnace.storage.errors import Stale

_NAME = "servicenodeports"


class PortMap:
    """Which ports are taken, as of one version of the stored bitmap."""

    def __init__(self, ports: range, stored: Object | None) -> None:
        self.ports = ports
        self._bits = 0  # bit N is port N
        if stored and stored["range"]:
            first = int(stored["range"].partition("-")[0])
            self._bits = int.from_bytes(b64decode(stored.get("data") or "")) << first

    def __contains__(self, port: int) -> bool:
        return port > 0 and bool(self._bits >> port & 1)

    def __iter__(self) -> Iterator[int]:
        return (port for port in self.ports if port in self)

    def take(self, port: int) -> None:
        if port not in self.ports:
            raise Unavailable(
                f"provided port is not in the valid range. The range of valid ports is {self._span}"
            )
        if port in self:
            raise Unavailable("provided port is already allocated")
        self._bits |= 1 << port

    def draw(self) -> int:
        size = len(self.ports)
        reserved = min(max(16, size // 32), 128) if size > 16 else 0
        for port in drawing_order(self.ports, reserved):
            if port not in self:
                self.take(port)
                return port
        raise Unavailable("range is full")

    def release(self, ports: Iterable[int]) -> None:
        for port in ports:
            if port in self:
                self._bits ^= 1 << port

    def stored(self) -> Object:
        bits = self._bits >> self.ports.start & ((1 << len(self.ports)) - 1)
        return {
            "kind": "RangeAllocation",
            "apiVersion": "v1",
            "metadata": {"name": _NAME},
            "range": self._span,
            "data": b64encode(bits.to_bytes((bits.bit_length() + 7) // 8)).decode(),
        }

    @property
    def _span(self) -> str:
        return f"{self.ports.start}-{self.ports.stop - 1}"


class Rehearsal(PortMap):
    """For a dry run. As on the real server it checks no range, and its draws only look real."""

    def __init__(self, ports: range, stored: Object | None) -> None:
        super().__init__(ports, stored)
        self._taken: set[int] = set()
        self._last = 32768

    def __contains__(self, port: int) -> bool:
        return port in self._taken or super().__contains__(port)

    def take(self, port: int) -> None:
        if port in self:
            raise Unavailable("provided port is already allocated")
        self._taken.add(port)
        self._last = port

    def draw(self) -> int:
        following = (number % 2**31 for number in count(self._last + 1))  # a port is an int32
        self.take(next(port for port in following if port and port not in self))
        return self._last


class NodePorts:
    def __init__(self, registry: Registry) -> None:
        self._store = registry.store
        self._ranges = registry.store.collection("ranges")
        self._ports = registry.settings.node_ports
        self._turn = asyncio.Lock()  # writers here queue, rather than all retry on each commit

    async def change(self, edit: Callable[[PortMap], object], dry_run: bool = False) -> None:
        """Stores all that `edit` does or none of it. It runs again after a conflict."""
        async with self._turn:
            while True:
                await self._store.catch_up()
                record = self._ranges.get(_NAME)
                stored = record.load() if record else None
                ports = (Rehearsal if dry_run else PortMap)(self._ports, stored)
                edit(ports)
                try:
                    if not dry_run:
                        await self._ranges.put(ports.stored(), {}, record)
                except Stale:
                    continue
                return
