"""The record of requests, and a hold on those that are still under way."""

import asyncio
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

from pinnace.endpoints.exchange import Answer, Exchange, Handler
from pinnace.meta.objects import Object
from pinnace.registry.call import Call
from pinnace.testing.host import OWN_AGENT
from pinnace.testing.host.pattern import Pattern
from pinnace.transport.eager import own_task

FAULTED = "pinnace/fault"  # among a call's annotations, so the audit log shows it too

_REMEMBERED = 50_000
_CUT_SECONDS = 1


@dataclass
class _Entry:
    call: Call
    status: int | None = None
    message: str = ""

    def update(self, exchange: Exchange) -> None:
        self.status = None if exchange.status == Exchange.status else exchange.status
        self.message = exchange.failure.message if exchange.failure else ""

    def describe(self) -> Object:
        call = self.call
        return {
            "verb": call.verb,
            "group": call.group,
            "resource": call.plural,
            "subresource": call.subresource,
            "namespace": call.namespace,
            "name": call.name,
            "user": call.user.name,
            "path": call.path,
            "status": self.status,
            "message": self.message,
            "faulted": FAULTED in call.annotations,
        }


def is_own(exchange: Exchange) -> bool:
    return exchange.request.headers.get("user-agent") == OWN_AGENT


class Traffic:
    def __init__(self) -> None:
        self._entries: deque[_Entry] = deque(maxlen=_REMEMBERED)
        self._under_way: dict[Exchange, tuple[_Entry, asyncio.Task[object]]] = {}

    async def follow(self, inner: Handler, exchange: Exchange) -> Answer:
        if not is_own(exchange):
            await own_task()
            task = asyncio.current_task()
            assert task
            self._entries.append(entry := _Entry(exchange.call))
            self._under_way[exchange] = entry, task
            exchange.on_end.append(lambda: self._under_way.pop(exchange)[0].update(exchange))
        return await inner(exchange)

    def matching(self, pattern: Pattern) -> list[Object]:
        for exchange, (entry, _) in self._under_way.items():
            entry.update(exchange)
        return [entry.describe() for entry in self._entries if pattern.matches(entry.call)]

    def forget(self) -> None:
        self._entries.clear()

    async def cut(self, chosen: Callable[[Exchange], bool]) -> None:
        """Breaks off these requests, as if their connections had failed."""
        tasks = [task for exchange, (_, task) in self._under_way.items() if chosen(exchange)]
        for task in tasks:
            task.cancel()
        if tasks:
            await asyncio.wait(tasks, timeout=_CUT_SECONDS)
