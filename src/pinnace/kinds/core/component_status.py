"""ComponentStatus: never stored, but found out on each read."""

import asyncio
from collections.abc import Callable

from pinnace.meta.objects import Object
from pinnace.registry.columns import NAME, Column
from pinnace.registry.resource import Resource
from pinnace.registry.strategy import Strategy
from pinnace.transport.client import Client
from pinnace.transport.eager import own_task
from pinnace.transport.remote import CallError, ClientTls, Remote

_PORTS = {"scheduler": 10259, "controller-manager": 10257}
_PATIENCE = 20
_SHOWN_BYTES = 10 * 1024


def _health(name: str) -> Callable[[Object], str]:
    return lambda component: component["conditions"][0].get(name, "")


def _status(component: Object) -> str:
    return "Healthy" if _health("status")(component) == "True" else "Unhealthy"


class ComponentStatusStrategy(Strategy):
    columns = (
        NAME,
        Column("Status", _status),
        Column("Message", _health("message")),
        Column("Error", _health("error")),
    )

    def __init__(self, resource: Resource) -> None:
        super().__init__(resource)
        self.compute = self._inspect

    async def _inspect(self) -> list[Object]:
        await own_task()
        client = Client()
        try:
            found = await asyncio.gather(*(_probe(client, name) for name in _PORTS))
        finally:
            await client.close()
        problem = self.registry.store.backend.problem
        return [*found, _component("etcd-0", problem is None, str(problem or "ok"))]


async def _probe(client: Client, name: str) -> Object:
    # These programs make their own certificates, and nothing is sent to them.
    remote = Remote(f"https://127.0.0.1:{_PORTS[name]}", ClientTls(insecure=True))
    try:
        reply = await client.call(remote, "GET", "/healthz", timeout=_PATIENCE, limit=_SHOWN_BYTES)
    except CallError as error:
        return _component(name, False, str(error))
    if 200 <= reply.status < 400:
        return _component(name, True, reply.body.decode(errors="replace"))
    return _component(name, False, f"HTTP probe failed with statuscode: {reply.status}")


def _component(name: str, healthy: bool, message: str) -> Object:
    health = {"type": "Healthy", "status": str(healthy), "message": message}
    return {"metadata": {"name": name}, "conditions": [health]}
