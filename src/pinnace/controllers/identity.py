"""The Lease by which each API server says that it is there."""

import base64
import hashlib
import socket

from pinnace.meta import clock, names
from pinnace.meta.objects import Object, new_uid
from pinnace.registry.registry import Registry

RENEW_SECONDS = 10
LEASE_SECONDS = 3600
_NAMESPACE = "kube-system"
_LABEL, _COMPONENT = "apiserver.kubernetes.io/identity", "kube-apiserver"


class Identity:
    def __init__(self, registry: Registry) -> None:
        self._leases = registry.client("coordination.k8s.io/v1", "leases")
        host = socket.gethostname()
        self._labels = {_LABEL: _COMPONENT}
        if not names.label_value(host):
            self._labels["kubernetes.io/hostname"] = host
        parts = b"".join(len(part).to_bytes(2) + part.encode() for part in (host, _COMPONENT))
        digest = base64.b32encode(hashlib.sha256(parts).digest()[:16])
        self._name = f"apiserver-{digest.decode().rstrip('=').lower()}"
        self._holder = f"{self._name}_{new_uid()}"

    async def renew(self) -> None:
        held = self._leases.resource.collection.get(f"{_NAMESPACE}/{self._name}")
        fresh: Object = {"metadata": {"name": self._name, "namespace": _NAMESPACE}}
        lease = held.load() if held else fresh
        lease["metadata"]["labels"] = self._labels
        lease["spec"] = {
            "holderIdentity": self._holder,
            "leaseDurationSeconds": LEASE_SECONDS,
            "renewTime": clock.micro_timestamp(),
        }
        await self._leases.update(lease)

    async def collect_expired(self) -> None:
        for lease in await self._leases.list(_NAMESPACE, labels=f"{_LABEL}={_COMPONENT}"):
            meta, spec = lease["metadata"], lease["spec"]
            renewed = clock.parse_time(spec["renewTime"]) if "renewTime" in spec else 0
            if renewed + spec.get("leaseDurationSeconds", 0) < clock.now():
                unchanged = {"preconditions": {"resourceVersion": meta["resourceVersion"]}}
                await self._leases.delete(meta["name"], _NAMESPACE, unchanged)
