"""Gathers audit events, and hands them on in order and one batch at a time."""

import asyncio
import contextlib
from typing import NamedTuple, Protocol

from pinnace.observe.audit import Receipt, report_loss

_CLOSING_SECONDS = 5


class Batching(NamedTuple):
    buffered: int  # events past this many are dropped
    size: int
    wait: float


class Destination(Protocol):
    name: str

    async def take(self, events: list[bytes]) -> bool:
        """Whether all were kept. It reports those that it loses."""

    async def close(self) -> None: ...


class Batches:
    """When `blocking`, an event goes at once, with any that came during the batch before it."""

    def __init__(self, destination: Destination, batching: Batching, blocking: bool) -> None:
        self._destination = destination
        self._batching = batching
        self._blocking = blocking
        self._waiting: list[tuple[bytes, Receipt]] = []
        self._due = asyncio.Event()
        self._closing = False
        self._sender = asyncio.create_task(self._send_batches())

    def send(self, event: bytes) -> Receipt:
        if len(self._waiting) >= self._batching.buffered:
            report_loss(self._destination.name, 1, "the buffer is full")
            return False
        receipt: Receipt = asyncio.Future() if self._blocking else True
        self._waiting.append((event, receipt))
        if self._is_urgent():
            self._due.set()
        return receipt

    async def close(self) -> None:
        self._closing = True
        self._due.set()
        try:
            await asyncio.wait_for(self._sender, _CLOSING_SECONDS)
        except TimeoutError:
            report_loss(self._destination.name, len(self._waiting), "the server is stopping")
        await self._destination.close()

    async def _send_batches(self) -> None:
        while self._waiting or not self._closing:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(self._batching.wait):
                    await self._due.wait()
            await self._send_batch()
            if not self._waiting or not self._is_urgent():
                self._due.clear()

    def _is_urgent(self) -> bool:
        return self._blocking or self._closing or len(self._waiting) >= self._batching.size

    async def _send_batch(self) -> None:
        if batch := self._waiting[: self._batching.size]:
            kept = await self._destination.take([event for event, _ in batch])
            del self._waiting[: len(batch)]
            for _, receipt in batch:
                if not isinstance(receipt, bool) and not receipt.cancelled():
                    receipt.set_result(kept)
