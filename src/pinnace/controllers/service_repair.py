"""Makes the records of addresses and node ports agree with the Services, as after a crash.

A Service is stored after what it was given, so a crash can only leak. What looks leaked may also
belong to a write that is still under way, and is therefore left alone for a while.
"""

import asyncio
from collections import Counter
from contextlib import suppress
from typing import cast

from pinnace.kinds.core.service import ServiceStrategy
from pinnace.kinds.core.services import cluster_ips
from pinnace.kinds.core.services.node_ports import PortMap
from pinnace.kinds.core.services.spec import held_addresses, held_ports
from pinnace.meta import clock, log
from pinnace.meta.addresses import Address, parse_ip
from pinnace.meta.errors import ApiError
from pinnace.meta.objects import Object, dig, key_of
from pinnace.registry.registry import Registry
from pinnace.storage.record import Record
from pinnace.storage.selection import EVERYTHING

_INTERVAL = 180
_ADDRESS_GRACE = 60  # seconds
_PORT_GRACE = 3  # sweeps


async def run(registry: Registry) -> None:
    repair = Repair(registry)
    stop = registry.store.collection(cluster_ips.ADDRESSES).observe(repair.notice)
    try:
        while True:
            try:
                await repair.sweep()
                await repair.restore_erased(_INTERVAL)
            except ApiError as error:
                log.error("cannot repair the allocations of Services", err=error)
                await asyncio.sleep(10)
    finally:
        stop()


class Repair:
    def __init__(self, registry: Registry) -> None:
        self._registry = registry
        strategy = registry.client("v1", "services").resource.strategy
        self._allocator = cast(ServiceStrategy, strategy).allocator
        self._erased: asyncio.Queue[Record] = asyncio.Queue()
        self._unused: Counter[int] = Counter()  # for how many sweeps each port has been

    def notice(self, old: Record | None, new: Record | None) -> None:
        if old and not new:
            self._erased.put_nowait(old)

    async def restore_erased(self, seconds: float) -> None:
        """An IPAddress that someone deletes from under its Service is back at once."""
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while True:
                    if service := self._parent_of((await self._erased.get()).load()):
                        await self._restore_addresses(service)

    async def sweep(self) -> None:
        await self._registry.store.catch_up()
        users: dict[int, Object] = {}
        for record in self._records("services"):
            await asyncio.sleep(0)
            if service := self._registry.peek("services", record.name, record.namespace):
                await self._restore_addresses(service)
                for port in held_ports(service["spec"]):
                    if users.setdefault(port, service) is not service:
                        await self._report(service, "PortAlreadyAllocated", f"Port {port} was "
                            "assigned to multiple services; please recreate service")  # fmt: skip
        for record in self._records(cluster_ips.ADDRESSES):
            await asyncio.sleep(0)
            await self._erase_if_leaked(record.load())
        await self._repair_ports(users)

    def _records(self, collection: str) -> list[Record]:
        return list(self._registry.store.collection(collection).select(EVERYTHING).records)

    def _parent_of(self, held: Object) -> Object | None:
        parent = held["spec"].get("parentRef", {})
        if parent.get("group") or parent.get("resource") != "services":
            return None
        return self._registry.peek("services", parent["name"], parent.get("namespace", ""))

    async def _restore_addresses(self, service: Object) -> None:
        for address in _addresses_of(service):
            held = self._registry.peek(cluster_ips.ADDRESSES, str(address))
            if held and dig(held, "spec", "parentRef") == cluster_ips.parent_reference(service):
                continue
            about = f"Cluster IP [IPv{address.version}]: {address}"
            if held and address in _addresses_of(self._parent_of(held)):
                await self._report(service, "ClusterIPAlreadyAllocated", f"{about} was assigned "
                    "to multiple services; please recreate service")  # fmt: skip
                continue
            if held:
                await self._allocator.cluster_ips.erase(held)
            if await self._allocator.cluster_ips.record(address, service):
                await self._report(
                    service, "ClusterIPNotAllocated", f"{about} is not allocated; repairing"
                )

    async def _erase_if_leaked(self, held: Object) -> None:
        meta = held["metadata"]
        if (
            dig(meta, "labels", cluster_ips.MANAGED_BY) == cluster_ips.ALLOCATOR
            and clock.now() - clock.parse_time(meta["creationTimestamp"]) > _ADDRESS_GRACE
            and parse_ip(meta["name"]) not in _addresses_of(self._parent_of(held))
        ):
            log.info("releasing a cluster IP that no Service holds", ip=meta["name"])
            await self._allocator.cluster_ips.erase(held)

    async def _repair_ports(self, users: dict[int, Object]) -> None:
        unused: list[int] = []
        restored: list[int] = []

        def repair(ports: PortMap) -> None:
            unused[:] = (port for port in ports if port not in users)
            ports.release(port for port in unused if self._unused[port] + 1 >= _PORT_GRACE)
            missing = (port for port in users if port in ports.ports and port not in ports)
            restored[:] = (port for port in missing if self._is_current(users[port]))
            for port in restored:
                ports.take(port)

        await self._allocator.node_ports.change(repair)
        self._unused = Counter({port: (self._unused[port] + 1) % _PORT_GRACE for port in unused})
        for port in restored:
            await self._report(
                users[port], "PortNotAllocated", f"Port {port} is not allocated; repairing"
            )

    def _is_current(self, service: Object) -> bool:
        meta = service["metadata"]
        return self._registry.peek("services", meta["name"], meta["namespace"]) == service

    async def _report(self, service: Object, reason: str, note: str) -> None:
        meta = service["metadata"]
        log.warning(note, service=key_of(meta["namespace"], meta["name"]))
        regarding = {name: meta[name] for name in ("namespace", "name", "uid")}
        with suppress(ApiError):  # its namespace may be going
            await self._registry.client("events.k8s.io/v1", "events").create({
                "metadata": {"generateName": f"{meta['name']}.x", "namespace": meta["namespace"]},
                "regarding": {"apiVersion": "v1", "kind": "Service", **regarding},
                "eventTime": clock.micro_timestamp(), "type": "Warning", "action": "Repair",
                "reason": reason, "note": note,
                "reportingController": "service-repair-controller", "reportingInstance": "pinnace",
            })  # fmt: skip


def _addresses_of(service: Object | None) -> list[Address]:
    texts = held_addresses(service["spec"]) if service else ()
    return [address for text in texts if (address := parse_ip(text))]
