"""The `kubernetes` Service, whose endpoints are the replicas that hold a lease."""

from ipaddress import ip_address

from pinnace.meta import log
from pinnace.meta.objects import Object
from pinnace.registry.client import Client
from pinnace.registry.registry import Registry
from pinnace.storage.errors import Stale
from pinnace.storage.selection import EVERYTHING

RENEW_SECONDS = 10
_LEASE_SECONDS = 15
_NAME = {"name": "kubernetes", "namespace": "default"}


class KubernetesService:
    def __init__(self, registry: Registry, address: str, port: int, node_port: int) -> None:
        self._registry = registry
        self._address = address
        self._port = port
        self._node_port = node_port
        self._leases = registry.store.collection("masterleases")
        # Ports are set at a start only, or replicas on different ones would undo each other.
        self._starting = True

    async def reconcile(self, with_endpoints: bool) -> None:
        await self._ensure_service()
        if with_endpoints:
            # No Pod can reach a loopback address, and Endpoints may not hold one.
            if not ip_address(self._address).is_loopback:
                await self._renew_lease()
            await self._publish()
        self._starting = False

    async def _ensure_service(self) -> None:
        port = {"name": "https", "protocol": "TCP", "port": 443, "targetPort": self._port}
        exposed = {"nodePort": self._node_port} if self._node_port else {}
        spec = {"ports": [port | exposed], "type": "NodePort" if exposed else "ClusterIP"}
        services = self._registry.client("v1", "services")
        service = self._registry.peek("services", **_NAME)
        if service is None:
            first_address = str(self._registry.settings.service_ranges[0][1])
            labels = {"component": "apiserver", "provider": "kubernetes"}
            await services.create({
                "metadata": _NAME | {"labels": labels},
                "spec": spec | {"clusterIP": first_address, "ipFamilyPolicy": "SingleStack"},
            })  # fmt: skip
        elif self._starting and service["spec"] | spec != service["spec"]:
            await services.update(service | {"spec": service["spec"] | spec})

    async def leave(self) -> None:
        if lease := await self._leases.latest(self._address):
            await self._leases.delete(lease)
            await self._publish()

    async def _renew_lease(self) -> None:
        held = await self._leases.latest(self._address)
        # Only a write that changes something gets a new time to live.
        generation = held.load()["metadata"].get("generation", 0) + 1 if held else 1
        lease = {
            "kind": "Endpoints",
            "apiVersion": "v1",
            "metadata": {"name": self._address, "generation": generation},
            "subsets": [{"addresses": [{"ip": self._address}]}],
        }
        try:
            await self._leases.put(lease, {}, held, _LEASE_SECONDS)
        except Stale:
            log.warning("Another server renews the lease of this address", address=self._address)

    async def _publish(self) -> None:
        await self._registry.store.catch_up()
        leases = self._leases.select(EVERYTHING).records
        addresses = sorted(lease.name for lease in leases)
        ports = [{"name": "https", "port": self._port, "protocol": "TCP"}]
        endpoints = self._registry.client("v1", "endpoints")
        current = self._registry.peek("endpoints", **_NAME)
        if not self._starting and current and current.get("subsets"):
            ports = current["subsets"][0].get("ports", ports)
        subsets = [{"addresses": [{"ip": address} for address in addresses], "ports": ports}]
        if await _ensure(
            endpoints,
            {"endpointslice.kubernetes.io/skip-mirror": "true"},
            {"subsets": subsets if addresses else None},
        ):
            log.warning(
                f'Resetting endpoints for master service "kubernetes" to [{" ".join(addresses)}]'
            )
        ready = [{"addresses": [address], "conditions": {"ready": True}} for address in addresses]
        await _ensure(
            self._registry.client("discovery.k8s.io/v1", "endpointslices"),
            {"kubernetes.io/service-name": "kubernetes"},
            {
                "addressType": f"IPv{ip_address(self._address).version}",
                "endpoints": ready or None,
                "ports": ports if addresses else None,
            },
        )


async def _ensure(client: Client, labels: dict[str, str], members: Object) -> bool:
    """Says whether it had to write."""
    record = client.resource.collection.get("default/kubernetes")
    if record is None:
        await client.create({"metadata": _NAME | {"labels": labels}} | members)
        return True
    current = record.load()
    if labels.items() <= record.labels.items() and all(
        current.get(name) == value for name, value in members.items()
    ):
        return False
    current["metadata"]["labels"] = {**record.labels, **labels}
    await client.update(current | members)
    return True
