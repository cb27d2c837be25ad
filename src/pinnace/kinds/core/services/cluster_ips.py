"""Cluster IPs. Whoever creates the IPAddress of that name has the address, on any replica."""

import random
from collections.abc import Iterator
from contextlib import suppress

from pinnace.meta.addresses import Address, Network, family_of, parse_cidr
from pinnace.meta.errors import ApiError
from pinnace.meta.objects import Object, condition
from pinnace.registry.registry import Registry

ADDRESSES = "ipaddresses.networking.k8s.io"
MANAGED_BY = "ipaddress.kubernetes.io/managed-by"
ALLOCATOR = "ipallocator.k8s.io"


class Unavailable(Exception):
    """An address or a port cannot be given out."""


class ClusterIPs:
    def __init__(self, registry: Registry) -> None:
        self._store = registry.store
        self._taken = registry.store.collection(ADDRESSES)
        self._client = registry.client("networking.k8s.io/v1", "ipaddresses")
        self._ranges = registry.mirror("servicecidrs.networking.k8s.io", _open_networks)

    async def take(self, address: Address, service: Object, dry_run: bool) -> None:
        networks = await self._networks(family_of(address))
        if not any(n.version == address.version and int(address) in _hosts(n) for n in networks):
            raise Unavailable(
                f"the provided IP ({address}) is not in the valid range. "
                f"The range of valid IPs is {networks[0]}"
                if dry_run and networks
                else "the provided network does not match the current range"
            )
        if not dry_run and not await self.record(address, service):
            raise Unavailable("provided IP is already allocated")

    async def draw(self, family: str, service: Object, dry_run: bool) -> Address:
        for network in await self._networks(family):
            if dry_run:
                return network.network_address
            for address in _candidates(network):
                if not self._taken.get(str(address)) and await self.record(address, service):
                    return address
        raise Unavailable("range is full")

    async def record(self, address: Address, service: Object) -> bool:
        """Says whether the address was free."""
        labels = {"ipaddress.kubernetes.io/ip-family": family_of(address), MANAGED_BY: ALLOCATOR}
        try:
            await self._client.create({
                "metadata": {"name": str(address), "labels": labels},
                "spec": {"parentRef": parent_reference(service)},
            })  # fmt: skip
        except ApiError as error:
            if error.reason != "AlreadyExists":
                raise
            return False
        return True

    async def release(self, address: Address, service: Object) -> None:
        """Leaves alone an address that has since gone to another."""
        record = self._taken.get(str(address))
        if record and (held := record.load())["spec"].get("parentRef") == parent_reference(service):
            await self.erase(held)

    async def erase(self, held: Object) -> None:
        meta = held["metadata"]
        with suppress(ApiError):  # what is left behind, the repair loop finds
            await self._client.delete(meta["name"], options={"preconditions": {"uid": meta["uid"]}})

    async def _networks(self, family: str) -> list[Network]:
        await self._store.catch_up()
        return [n for networks in self._ranges for n in networks if family_of(n) == family]


def parent_reference(service: Object) -> Object:
    meta = service["metadata"]
    return {"resource": "services", "namespace": meta["namespace"], "name": meta["name"]}


def _open_networks(service_cidr: Object) -> list[Network]:
    # With no condition it counts as ready, so that ranges work without a controller manager.
    ready = condition(service_cidr, "Ready")
    if "deletionTimestamp" in service_cidr["metadata"] or (ready and ready["status"] != "True"):
        return []
    return [network for cidr in service_cidr["spec"]["cidrs"] if (network := parse_cidr(cidr))]


def _hosts(network: Network) -> range:
    last = int(network.broadcast_address)
    return range(int(network.network_address) + 1, last if network.version == 4 else last + 1)


def _candidates(network: Network) -> Iterator[Address]:
    size = network.num_addresses
    reserved = min(max(16, size // 16), 256) if size > 16 else 0
    return map(type(network.network_address), drawing_order(_hosts(network), reserved))


def drawing_order(numbers: range, reserved: int) -> Iterator[int]:
    """Every number, from a random start. The lowest, which people ask for by name, come last."""
    for band in (numbers[reserved:], numbers[:reserved]):
        if band:
            start = random.randrange(band.start, band.stop)
            yield from range(start, band.stop)
            yield from range(band.start, start)
