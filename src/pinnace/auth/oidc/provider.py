"""A provider's keys: found by discovery, and fetched again when a token fits none of them."""

from __future__ import annotations

import asyncio
import time
from dataclasses import replace
from typing import TYPE_CHECKING

from pinnace.auth.jwt import Token
from pinnace.auth.login import Rejected
from pinnace.codec import json
from pinnace.codec.errors import DecodeError
from pinnace.meta.objects import Object
from pinnace.meta.text import quote
from pinnace.transport.client import Client
from pinnace.transport.remote import CallError, Remote

if TYPE_CHECKING:
    from pinnace.auth.keys import PublicKey

_TIMEOUT_SECONDS = 30
_SPACING_SECONDS = 1  # anyone can send a token that fits no key; the provider must not feel it
_FRESH_SECONDS = 3600  # older keys are fetched again once used, in case one was withdrawn
_ANSWER_BYTES = 1 << 20


class Provider:
    def __init__(self, issuer: str, discovery: Remote, client: Client) -> None:
        self.issuer = issuer
        self._discovery = discovery
        self._client = client
        self._keys: list[PublicKey] = []
        self._fetching: asyncio.Task[str] | None = None
        self._fetched_at = -float(_FRESH_SECONDS)

    async def verify(self, token: Token) -> None:
        """Raises Rejected. While the provider is down, the keys that it last gave still serve."""
        if self._fits(token):
            if time.monotonic() > self._fetched_at + _FRESH_SECONDS:
                self._fetch()
            return
        problem = await asyncio.shield(self._fetch())
        if not self._fits(token):
            raise Rejected(
                problem or "failed to verify signature: failed to verify id token signature"
            )

    def _fits(self, token: Token) -> bool:
        wanted = token.header.get("kid")
        return any(key.signed(token) for key in self._keys if not wanted or key.id == wanted)

    def _fetch(self) -> asyncio.Task[str]:
        """One fetch serves all who wait. Its result is what went wrong, if anything did."""
        if self._fetching is None or self._fetching.done():
            self._fetching = asyncio.create_task(self._replace_keys())
        return self._fetching

    async def _replace_keys(self) -> str:
        from pinnace.auth.keys import PublicKey

        await asyncio.sleep(max(0, self._fetched_at + _SPACING_SECONDS - time.monotonic()))
        try:
            document = await self._get(self._discovery)
            if document.get("issuer") != self.issuer:
                raise ValueError(f"the provider is {quote(str(document.get('issuer')))}")
            url = document.get("jwks_uri")
            if not isinstance(url, str) or not url.startswith("https://"):
                raise ValueError("its jwks_uri is not an https URL")
            listed = (await self._get(replace(self._discovery, url=url))).get("keys")
            if not isinstance(listed, list):
                raise ValueError("its key set lists no keys")
        except (CallError, DecodeError, ValueError) as error:
            return f"fetching the keys of {self.issuer}: {error}"
        finally:
            self._fetched_at = time.monotonic()
        self._keys = list(filter(None, map(PublicKey.from_jwk, listed)))
        return ""

    async def _get(self, remote: Remote) -> Object:
        reply = await self._client.call(
            remote, "GET", timeout=_TIMEOUT_SECONDS, limit=_ANSWER_BYTES
        )
        if reply.status != 200:
            raise ValueError(f"{remote.url} answered with status {reply.status}")
        document = json.parse(reply.body)
        if not isinstance(document, dict):
            raise ValueError(f"{remote.url} did not answer with an object")
        return document
