"""The API server with its controls for tests, each a POST of JSON to /testing/NAME."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

import orjson

from pinnace.endpoints.answers import json_answer, page_not_found
from pinnace.endpoints.bodies import BODY_BYTES
from pinnace.endpoints.exchange import Answer, Exchange
from pinnace.meta import errors
from pinnace.meta.objects import Object
from pinnace.registry.user import MASTERS
from pinnace.server.options.controllers_on import turn_controllers_on
from pinnace.server.options.parser import Options
from pinnace.server.server import Server
from pinnace.storage.collection import Collection
from pinnace.storage.store import Snapshot
from pinnace.testing.host import CONTROL_PATH
from pinnace.testing.host.faults import Faults
from pinnace.testing.host.names import resolve
from pinnace.testing.host.pattern import Pattern
from pinnace.testing.host.traffic import Traffic
from pinnace.transport.eager import own_task

_SETTLE_SECONDS = 2  # a test's own operator may never leave the server alone
_QUIET_TURNS = 10  # of the loop, in which whatever a change has woken gets to its write


class Host(Server):
    def __init__(self, options: Options) -> None:
        turn_controllers_on(options)
        super().__init__(options)
        self._traffic, self._faults = Traffic(), Faults()
        self.outermost, self.innermost = self._traffic.follow, self._faults.inject
        self._snapshots: list[Snapshot] = []
        self._controls: dict[str, Callable[[Object], Awaitable[object]]] = {
            "settle": self._settle,
            "snapshot": self._snapshot,
            "restore": self._restore,
            "reset": self._reset,
            "resource": self._resource,
            "kubeconfig": self._kubeconfig,
            "requests": self._requests,
            "faults/add": self._add_fault,
            "faults/hits": self._hits,
            "faults/remove": self._remove_faults,
            "watches/drop": self._drop_watches,
            "watches/expire": self._expire_watches,
        }

    async def start(self) -> None:
        await super().start()
        self._faults.table = self.registry.resources
        self.router.paths[CONTROL_PATH] = self._control
        await self._snapshot({})  # number 0, the empty cluster

    async def stop(self) -> None:
        await self._traffic.cut(_may_yet_act)
        await super().stop()

    async def _control(self, exchange: Exchange) -> Answer:
        call = exchange.call
        # Roles do not count: a test may give its operator every right that RBAC can.
        if MASTERS not in exchange.sender.groups or MASTERS not in call.user.groups:
            raise errors.forbidden(call, "", "only the test server's admin may control it")
        control = self._controls.get(call.path.removeprefix(CONTROL_PATH))
        if control is None or call.verb != "post":
            return page_not_found()
        await own_task()
        asked = orjson.loads(await exchange.request.read(BODY_BYTES))
        return json_answer({"result": await control(asked)})

    async def _settle(self, asked: Object) -> None:
        """Waits for the server's own loops to finish what the last changes gave them to do."""
        store, seen = self.registry.store, None
        with suppress(TimeoutError):
            async with asyncio.timeout(_SETTLE_SECONDS):
                while seen != store.revision:
                    seen = store.revision
                    for _ in range(_QUIET_TURNS):
                        await asyncio.sleep(0)
                    if self.options.controllers:
                        await self.controllers.settle()

    async def _snapshot(self, asked: Object) -> int:
        await self._settle(asked)
        self._snapshots.append(self.registry.store.snapshot())
        return len(self._snapshots) - 1

    async def _restore(self, asked: Object) -> None:
        # A write that waits for a webhook or a delay must not land afterwards.
        await self._traffic.cut(_may_yet_act)
        await self._settle(asked)
        await self.registry.store.restore(self._snapshots[asked["snapshot"]])
        await self._settle(asked)

    async def _reset(self, asked: Object) -> None:
        await self._restore(asked)
        self._faults.numbered.clear()
        self._traffic.forget()

    async def _resource(self, asked: Object) -> tuple[str, str, str, bool]:
        table = self.registry.resources
        if "name" in asked:
            resource = resolve(table, asked["name"])
        elif found := table.find_kind(asked["apiVersion"], asked["kind"]):
            resource = found
        else:
            others = [each.api_version for each in table if each.kind == asked["kind"]]
            hint = f"it is in {', '.join(others)}" if others else "apply its definition too"
            raise errors.bad_request(
                f"there is no {asked['kind']} in {asked['apiVersion']}: {hint}"
            )
        return resource.group, resource.version, resource.plural, resource.namespaced

    async def _kubeconfig(self, asked: Object) -> str:
        return self.credentials.kubeconfig(self.url, asked["user"], asked["groups"]).decode()

    async def _requests(self, asked: Object) -> list[Object]:
        return self._traffic.matching(Pattern.of(asked, self.registry.resources))

    async def _add_fault(self, asked: Object) -> int:
        return self._faults.add(asked)

    async def _hits(self, asked: Object) -> int:
        if asked["fault"] not in self._faults.numbered:
            raise errors.bad_request("the server has been reset since this fault was added")
        return self._faults.numbered[asked["fault"]].hits

    async def _remove_faults(self, asked: Object) -> None:
        for number, fault in self._faults.numbered.items():
            fault.removed |= asked.get("fault", number) == number

    async def _drop_watches(self, asked: Object) -> None:
        if asked["abruptly"]:
            pattern = Pattern.of(asked | {"verb": "watch"}, self.registry.resources)
            await self._traffic.cut(lambda exchange: pattern.matches(exchange.call))
        else:
            for collection in self._collections(asked):
                collection.end_watches()

    async def _expire_watches(self, asked: Object) -> None:
        for collection in self._collections(asked):
            collection.expire_history()

    def _collections(self, asked: Object) -> list[Collection]:
        if asked["resource"] is None:
            return list(self.registry.store.collections.values())
        return [resolve(self.registry.resources, asked["resource"]).collection]


def _may_yet_act(exchange: Exchange) -> bool:
    """All but the watches, which end by themselves with a last word to their clients."""
    return exchange.call.verb != "watch"
