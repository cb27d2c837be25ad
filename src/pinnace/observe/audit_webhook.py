"""Sends audit events to a server of the operator's, one by one or in batches."""

import asyncio
import contextlib
from typing import NamedTuple

from pinnace.meta import log
from pinnace.transport.client import Client
from pinnace.transport.remote import Remote

_HEAD = b'{"kind":"EventList","apiVersion":"audit.k8s.io/v1","metadata":{},"items":['
_JSON = [("Content-Type", "application/json")]
_TRIES = 5
_CALL_SECONDS = 30
_CLOSING_SECONDS = 5


class Batching(NamedTuple):
    buffered: int  # events past this many are dropped
    size: int
    wait: float


class AuditWebhook:
    name = "webhook"

    def __init__(self, remote: Remote, backoff: float, batching: Batching) -> None:
        self._remote = remote
        self._client = Client()
        self._backoff = backoff
        self._batching = batching
        self._waiting: list[bytes] = []
        self._due = asyncio.Event()
        self._closing = False
        self._sender = asyncio.create_task(self._send_batches())

    def send(self, event: bytes) -> None:
        if len(self._waiting) >= self._batching.buffered:
            raise OSError("the audit buffer is full")
        self._waiting.append(event)
        if len(self._waiting) >= self._batching.size:
            self._due.set()

    async def confirm(self, event: bytes) -> None:
        await self._post([event])

    async def close(self) -> None:
        self._closing = True
        self._due.set()
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._sender, _CLOSING_SECONDS)
        await self._client.close()

    async def _send_batches(self) -> None:
        while not self._closing:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(self._batching.wait):
                    await self._due.wait()
            self._due.clear()
            while batch := self._waiting[: self._batching.size]:
                try:
                    await self._post(batch)
                except OSError as error:
                    log.error(
                        "Audit events were lost", plugin=self.name, count=len(batch), err=error
                    )
                del self._waiting[: len(batch)]

    async def _post(self, events: list[bytes]) -> None:
        body = _HEAD + b",".join(events) + b"]}"
        for tried in range(_TRIES):
            if tried:
                await asyncio.sleep(self._backoff * 1.5 ** (tried - 1))
            reply = await self._client.call(
                self._remote, "POST", "", _JSON, body, timeout=_CALL_SECONDS
            )
            if reply.status < 300:
                return
            if reply.status not in (429, 500, 504):
                break
        raise OSError(f"the audit webhook answered {reply.status}")
