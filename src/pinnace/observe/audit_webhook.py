"""Sends audit events to a server of the operator's, in order and one batch at a time."""

import asyncio
import contextlib
from typing import NamedTuple

from pinnace.observe.audit import Receipt, report_loss
from pinnace.transport.client import Client
from pinnace.transport.remote import CallError, Remote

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
    """When `blocking`, an event goes at once, with any that came during the call before it."""

    def __init__(self, remote: Remote, backoff: float, batching: Batching, blocking: bool) -> None:
        self._remote = remote
        self._client = Client()
        self._backoff = backoff
        self._batching = batching
        self._blocking = blocking
        self._waiting: list[tuple[bytes, Receipt]] = []
        self._due = asyncio.Event()
        self._closing = False
        self._sender = asyncio.create_task(self._send_batches())

    def send(self, event: bytes) -> Receipt:
        if len(self._waiting) >= self._batching.buffered:
            report_loss("webhook", 1, "the buffer is full")
            return False
        receipt: Receipt = asyncio.Future() if self._blocking else True
        self._waiting.append((event, receipt))
        if self._blocking or len(self._waiting) >= self._batching.size:
            self._due.set()
        return receipt

    async def close(self) -> None:
        self._closing = True
        self._due.set()
        try:
            await asyncio.wait_for(self._sender, _CLOSING_SECONDS)
        except TimeoutError:
            report_loss("webhook", len(self._waiting), "the server is stopping")
        await self._client.close()

    async def _send_batches(self) -> None:
        while self._waiting or not self._closing:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(self._batching.wait):
                    await self._due.wait()
            while batch := self._waiting[: self._batching.size]:
                kept = await self._post([event for event, _ in batch])
                del self._waiting[: len(batch)]
                for _, receipt in batch:
                    if not isinstance(receipt, bool) and not receipt.cancelled():
                        receipt.set_result(kept)
            self._due.clear()

    async def _post(self, events: list[bytes]) -> bool:
        """Any failure is tried again: no reason is good enough to give an event up early."""
        body = _HEAD + b",".join(events) + b"]}"
        for tried in range(_TRIES):
            if tried:
                await asyncio.sleep(self._backoff * 1.5 ** (tried - 1))
            try:
                reply = await self._client.call(
                    self._remote, "POST", "", _JSON, body, timeout=_CALL_SECONDS
                )
            except CallError as error:
                problem = error.reason  # the URL may hold a password
            else:
                if reply.status < 300:
                    return True
                problem = f"it answered {reply.status}"
        report_loss("webhook", len(events), problem)
        return False
