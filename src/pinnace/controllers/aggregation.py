"""Follows each APIService that names a Service: its routes, its availability, its documents."""

import asyncio
import contextlib
from collections.abc import Callable
from functools import partial

from pinnace.controllers.api_services import API_VERSION
from pinnace.controllers.background import Background
from pinnace.endpoints.proxy.aggregated import AggregatedApi
from pinnace.endpoints.proxy.descriptions import Description
from pinnace.endpoints.router import Router
from pinnace.kinds.apiregistration.api_service import says, set_available
from pinnace.meta import log
from pinnace.meta.errors import ApiError
from pinnace.meta.metrics import counter
from pinnace.meta.objects import Object
from pinnace.meta.text import quote
from pinnace.registry import services
from pinnace.registry.registry import Registry
from pinnace.storage.record import Record
from pinnace.transport.remote import CallError

_CHECK_SECONDS = 30
_FIRST_RETRY = 0.1
_PROBES = 3  # one lost packet, or one bad replica, does not take an API away
_PASSED = {"status": "True", "reason": "Passed", "message": "all checks passed"}
_OUTAGES = counter(
    "aggregator_unavailable_apiservice_total", "Times that an APIService went down.", "name reason"
)


class Aggregator:
    def __init__(
        self,
        registry: Registry,
        router: Router,
        background: Background,
        make_api: Callable[[], AggregatedApi],
    ) -> None:
        self._registry, self._router, self._background = registry, router, background
        self._make_api = make_api
        self._followers: dict[str, _Follower] = {}
        registry.store.collection("services").observe(partial(self._wake, lambda r: r.name))
        registry.store.collection(services.SLICES).observe(
            partial(self._wake, lambda record: record.labels.get(services.SERVICE_LABEL))
        )

    def follow(self, name: str, api_service: Object | None) -> None:
        """`api_service` is None once it is gone, or is local."""
        follower = self._followers.get(name)
        if api_service and follower:
            follower.api.follow(api_service)
        elif api_service:
            api = self._make_api()
            api.follow(api_service)
            follower = self._followers[name] = _Follower(self._registry, api, self._publish)
            self._router.delegates[api.group, api.version] = api.serve
            self._router.paths[f"/openapi/v3{api.path}"] = api.serve
            self._background.spawn(follower.run())
        elif follower:
            del self._followers[name]
            del self._router.delegates[follower.api.group, follower.api.version]
            del self._router.paths[f"/openapi/v3{follower.api.path}"]
            follower.wanted = False
        if follower:
            follower.changed.set()
            self._publish()

    async def end_watches(self) -> None:
        for follower in list(self._followers.values()):
            await follower.api.end_watches()

    def _publish(self) -> None:
        entries = [follower.description.entry() for follower in self._followers.values()]
        self._router.discovery.set_external(entries)

    def _wake(
        self, service_of: Callable[[Record], str | None], old: Record | None, new: Record | None
    ) -> None:
        for record in filter(None, (old, new)):
            for follower in self._followers.values():
                service = follower.api.spec["service"]
                if (service["namespace"], service["name"]) == (
                    record.namespace,
                    service_of(record),
                ):
                    follower.changed.set()


class _Follower:
    def __init__(self, registry: Registry, api: AggregatedApi, publish: Callable[[], None]) -> None:
        self._registry, self._publish = registry, publish
        self.api = api
        self.description = Description(api)
        self.changed = asyncio.Event()
        self.wanted = True

    async def run(self) -> None:
        retry = _FIRST_RETRY
        while self.wanted:
            self.changed.clear()
            await self._record(await self._verdict())
            current = await self.description.refresh()
            self._publish()
            if current:
                await self.description.refresh_openapi()
                self._publish()
            retry = _FIRST_RETRY if current else min(2 * retry, _CHECK_SECONDS)
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self.changed.wait(), _CHECK_SECONDS if current else retry)

    async def _record(self, verdict: Object) -> None:
        if says(self.api.api_service, verdict) or self.changed.is_set():
            return  # after a change it may be out of date, and another check follows
        name = self.api.api_service["metadata"]["name"]
        if self.api.available and verdict is not _PASSED:
            _OUTAGES[name, verdict["reason"]].value += 1
        client = self._registry.client(API_VERSION, "apiservices")
        try:
            await client.modify(name, "", partial(set_available, verdict=verdict), "status")
        except ApiError as error:
            log.error("Failed to update the status of an APIService", name=name, err=error)
        else:
            log.info("changing APIService availability", name=name, reason=verdict["reason"])

    async def _verdict(self) -> Object:
        problem = self._service_problem()
        if problem is None:
            for _ in range(_PROBES):
                if not (failure := await self._probe()):
                    return _PASSED
            problem = "FailedDiscoveryCheck", failure
        return {"status": "False", "reason": problem[0], "message": problem[1]}

    def _service_problem(self) -> tuple[str, str] | None:
        named = self.api.spec["service"]
        subject = f"service/{named['name']} in {quote(named['namespace'])}"
        service = self._registry.peek("services", named["name"], named["namespace"])
        if service is None:
            return "ServiceNotFound", f"{subject} is not present"
        if service["spec"]["type"] != "ClusterIP":
            return None
        try:
            port = services.name_of_port(service, named["port"])
        except services.Unreachable:
            return "ServicePortError", f"{subject} is not listening on port {named['port']}"
        if not (slices := services.slices_of(self._registry, service)):
            return "EndpointsNotFound", f"cannot find endpointslices for {subject}"
        if not services.ready_addresses(slices, port):
            lack = f"have no addresses with port name {quote(port)}"
            return "MissingEndpoints", f"endpointslices for {subject} {lack}"
        return None

    async def _probe(self) -> str:
        """Why its discovery does not answer, or nothing if it does."""
        try:
            url = self.api.remote().url + self.api.path
            status = (await self.api.get(self.api.path, [], verify=False)).status
        except services.Unreachable as error:
            return str(error)
        except CallError as error:
            return f"failing or missing response from {url}: {error}"
        if 200 <= status < 300:
            return ""
        return f"failing or missing response from {url}: bad status from {url}: {status}"
