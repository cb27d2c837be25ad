"""Keeps an APIService for each group version that this server serves itself."""

import asyncio
from collections.abc import Awaitable, Iterator
from functools import partial

from pinnace.controllers.background import Background
from pinnace.endpoints.discovery import local_priorities
from pinnace.kinds.apiregistration.api_service import LOCAL, says, set_available
from pinnace.meta.errors import ApiError
from pinnace.meta.metrics import Labels, gauge
from pinnace.meta.objects import Object, dig
from pinnace.registry.registry import Registry

API_VERSION = "apiregistration.k8s.io/v1"
COLLECTION = "apiservices.apiregistration.k8s.io"

_DEFINITIONS = "customresourcedefinitions.apiextensions.k8s.io"
_MANAGED = "kube-aggregator.kubernetes.io/automanaged"
_AT_START, _ALWAYS = "onstart", "true"  # for built-in groups, and for those of definitions
_UNAVAILABLE = gauge(
    "aggregator_unavailable_apiservice", "1 for an APIService that is down.", "name"
)


async def start(registry: Registry, background: Background) -> None:
    watching = map(registry.store.collection, (COLLECTION, _DEFINITIONS))
    await background.keep("local APIServices", _Registrar(registry).reconcile, 60, watching)


class _Registrar:
    def __init__(self, registry: Registry) -> None:
        self._table = registry.resources
        self._client = registry.client(API_VERSION, "apiservices")
        self._stored = registry.mirror(COLLECTION, lambda api_service: api_service)
        # Built-in groups are seen to once only: servers of two releases would undo each other.
        self._managed = {_AT_START, _ALWAYS}
        _UNAVAILABLE.read = self._unavailable

    def _unavailable(self) -> Iterator[tuple[Labels, float]]:
        for name, api_service in self._stored.within("").items():
            yield (name,), int(not says(api_service, {"status": "True"}))

    async def reconcile(self) -> None:
        wanted, stored = self._wanted(), self._stored.within("")
        names = [*wanted, *(stored.keys() - wanted.keys())]
        steps = [self._step(wanted.get(name), stored.get(name)) for name in names]
        await asyncio.gather(*(step for step in steps if step))
        self._managed = {_ALWAYS}

    def _step(self, wanted: Object | None, stored: Object | None) -> Awaitable[object] | None:
        """The next write that one of them needs, if any."""
        if stored is None:
            return self._client.create(wanted) if wanted and self._manages(wanted) else None
        name = stored["metadata"]["name"]
        if self._manages(stored):
            if wanted is None and "deletionTimestamp" not in stored["metadata"]:
                return self._delete(stored)
            if wanted and self._manages(wanted) and wanted["spec"] != stored["spec"]:
                return self._client.update(stored | {"spec": wanted["spec"]})
        if "service" in stored["spec"] or says(stored, LOCAL):
            return None
        return self._client.modify(name, "", partial(set_available, verdict=LOCAL), "status")

    async def _delete(self, stored: Object) -> None:
        meta = stored["metadata"]
        try:
            await self._client.delete(meta["name"], options={"preconditions": {"uid": meta["uid"]}})
        except ApiError as error:
            if error.code != 404:
                raise

    def _manages(self, api_service: Object) -> bool:
        return dig(api_service, "metadata", "labels", _MANAGED) in self._managed

    def _wanted(self) -> dict[str, Object]:
        wanted = {}
        for group, version in self._table.group_versions():
            if group != self._client.resource.group:
                custom = all(each.custom for each in self._table.within(group, version))
                labels = {_MANAGED: _ALWAYS if custom else _AT_START}
                first, second = local_priorities(group, version)
                spec = {
                    "version": version,
                    "groupPriorityMinimum": first,
                    "versionPriority": second,
                }
                wanted[f"{version}.{group}"] = {
                    "metadata": {"name": f"{version}.{group}", "labels": labels},
                    "spec": spec | ({"group": group} if group else {}),
                }
        return wanted
