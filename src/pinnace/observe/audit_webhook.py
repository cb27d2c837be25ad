"""Sends audit events to a server of the operator's."""

import asyncio

from pinnace.observe.audit import report_loss
from pinnace.transport.client import Client
from pinnace.transport.remote import CallError, Remote

_HEAD = b'{"kind":"EventList","apiVersion":"audit.k8s.io/v1","metadata":{},"items":['
_JSON = [("Content-Type", "application/json")]
_TRIES = 5
_CALL_SECONDS = 30


class AuditWebhook:
    name = "webhook"

    def __init__(self, remote: Remote, backoff: float) -> None:
        self._remote = remote
        self._client = Client()
        self._backoff = backoff

    async def close(self) -> None:
        await self._client.close()

    async def take(self, events: list[bytes]) -> bool:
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
        report_loss(self.name, len(events), problem)
        return False
