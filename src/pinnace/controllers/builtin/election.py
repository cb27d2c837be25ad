"""Among replicas, runs a controller only on the one that holds its Lease."""

import asyncio
import contextlib
import time
from collections.abc import Callable
from typing import Any

from pinnace.controllers.builtin.controller import Controller
from pinnace.meta import clock, log
from pinnace.meta.errors import ApiError
from pinnace.meta.objects import Object, new_uid
from pinnace.registry.registry import Registry

LEASE_SECONDS = 15
_RENEW_SECONDS = 2
_GIVE_UP_SECONDS = 10  # without a renewal, which is well before another may take over
_NAMESPACE = "kube-system"


class Election:
    def __init__(self, registry: Registry, name: str, make: Callable[[], Controller[Any]]) -> None:
        self._leases = registry.client("coordination.k8s.io/v1", "leases")
        self._name = f"pinnace-{name}"
        self._make = make
        self._holder = new_uid()
        self._seen = ("", 0.0)  # the lease's version and when we first saw it: clocks may differ

    async def run(self) -> None:
        while True:
            if await self._claim():
                log.info("Leading", lease=self._name)
                await self._lead()
                log.warning("No longer leading", lease=self._name)
            await asyncio.sleep(_RENEW_SECONDS)

    async def resign(self) -> None:
        lease = self._leases.resource.collection.get(f"{_NAMESPACE}/{self._name}")
        if lease and (held := lease.load())["spec"].get("holderIdentity") == self._holder:
            await self._leases.update(held | {"spec": held["spec"] | {"holderIdentity": ""}})

    async def _lead(self) -> None:
        controller = self._make()
        controller.start()
        try:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(_GIVE_UP_SECONDS) as deadline:
                    while True:
                        await asyncio.sleep(_RENEW_SECONDS)
                        asked = asyncio.get_running_loop().time()
                        if await self._claim():
                            deadline.reschedule(asked + _GIVE_UP_SECONDS)
        finally:
            controller.stop()

    async def _claim(self) -> bool:
        record = self._leases.resource.collection.get(f"{_NAMESPACE}/{self._name}")
        named = {"metadata": {"name": self._name, "namespace": _NAMESPACE}, "spec": {}}
        lease: Object = record.load() if record else named
        spec, now = lease["spec"], clock.micro_timestamp()
        if (holder := spec.get("holderIdentity")) != self._holder:
            if self._seen[0] != (version := lease["metadata"].get("resourceVersion", "")):
                self._seen = version, time.monotonic()
            if holder and time.monotonic() - self._seen[1] < LEASE_SECONDS:
                return False
            spec |= {"acquireTime": now, "leaseTransitions": spec.get("leaseTransitions", -1) + 1}
        spec |= {
            "holderIdentity": self._holder,
            "leaseDurationSeconds": LEASE_SECONDS,
            "renewTime": now,
        }
        try:
            await self._leases.update(lease)
        except ApiError:
            return False
        return True
