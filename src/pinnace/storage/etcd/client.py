"""Calls to an etcd cluster: one member at a time, and the next when that one fails."""

from __future__ import annotations

import asyncio
import math
import os
import ssl
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Sequence
from contextlib import aclosing
from functools import partial
from time import monotonic
from typing import Any
from urllib.parse import urlsplit

from pinnace.codec.messages import message_classes
from pinnace.storage.errors import NoSpace, OutcomeUnknown, StorageError, TooLarge, Unavailable
from pinnace.storage.etcd.grpc import CallError, Code, Connection

pb = message_classes("etcd", "etcdserverpb", "mvccpb")

ATTEMPT_SECONDS = 2.0  # for a small read from one member
READ_SECONDS = 5.0  # for one from any member: long enough for an election
WRITE_SECONDS = 7.0  # etcd's own limit
_RANGE_SECONDS = 60.0
_RANGE_KEYS = 1000  # of the largest values, that is still under the 2 GiB that a message may hold
_LEASE_REUSES = 1000

_PASSING = (Code.UNAVAILABLE, Code.DEADLINE_EXCEEDED, Code.CANCELLED, Code.UNKNOWN, Code.INTERNAL)
_METHODS = {
    "Range": (b"/etcdserverpb.KV/Range", pb.RangeResponse),
    "Txn": (b"/etcdserverpb.KV/Txn", pb.TxnResponse),
    "Compaction": (b"/etcdserverpb.KV/Compact", pb.CompactionResponse),
    "LeaseGrant": (b"/etcdserverpb.Lease/LeaseGrant", pb.LeaseGrantResponse),
}
_WATCH = b"/etcdserverpb.Watch/Watch"

# Asked for each new connection, which thus takes up renewed certificates. Raises OSError.
TlsFor = Callable[[str], ssl.SSLContext | None]


class Compacted(StorageError):
    """etcd does not have the revision that was asked for."""


class _Member:
    def __init__(self, url: str, tls_for: TlsFor) -> None:
        self.url = url
        self._tls_for = tls_for
        self._connection: Connection | None = None
        self._dialing: asyncio.Task[str] | None = None

    @property
    def connected(self) -> bool:
        return self._connection is not None and self._connection.usable

    async def connection(self) -> Connection:
        if not self.connected:
            if self._dialing is None or self._dialing.done():
                self._dialing = asyncio.create_task(self._dial())
            failure = await asyncio.shield(self._dialing)
            if not self.connected:
                raise CallError(Code.UNAVAILABLE, failure or "it closed the connection at once")
        assert self._connection is not None
        return self._connection

    async def call(self, method: str, request: Any, timeout: float) -> Any:
        path, response = _METHODS[method]
        connection = await self.connection()
        try:
            return response.FromString(
                await connection.call(path, request.SerializeToString(), timeout)
            )
        except CallError as error:
            if error.code == Code.DEADLINE_EXCEEDED:
                connection.retire()  # a machine that has vanished closes nothing
            raise

    def close(self) -> None:
        if self._dialing:
            self._dialing.cancel()
        if self._connection:
            self._connection.close()

    async def _dial(self) -> str:
        """Returns why it failed: by then, there may be nobody left to raise that to."""
        if self._connection:
            self._connection.retire()
        loop = asyncio.get_running_loop()
        where = urlsplit(self.url if "://" in self.url else f"//{self.url}")
        try:
            tls = self._tls_for(self.url)
            make = partial(Connection, where.netloc or "localhost", tls is not None)
            async with asyncio.timeout(ATTEMPT_SECONDS):
                if where.scheme == "unix":
                    opened = await loop.create_unix_connection(make, where.netloc + where.path)
                else:
                    host, port = str(where.hostname), where.port or 0
                    opened = await loop.create_connection(make, host, port, ssl=tls)
        except OSError as error:
            return _reason(error)
        self._connection = opened[1]
        return ""


def _reason(error: OSError) -> str:
    if isinstance(error, ssl.SSLError) or (error.errno or 0) <= 0:
        return str(error) or "no connection in time"
    return os.strerror(error.errno or 0)


class Client:
    def __init__(
        self, urls: Sequence[str], tls_for: TlsFor, on_failover: Callable[[], None]
    ) -> None:
        self._on_failover = on_failover
        self.cluster_id = 0  # of the member that last gave its revision
        self._members = [_Member(url, tls_for) for url in urls]  # the first is in use
        self._lease = (0.0, 0.0, 0, 0)  # for which TTL, until when, how many more times, its ID

    def close(self) -> None:
        for member in self._members:
            member.close()

    async def revision(self, patience: float = READ_SECONDS) -> int:
        """Linearizable: no write acknowledged before this call has a later revision."""
        request = pb.RangeRequest(key=b"\0", count_only=True)
        header = (await self._read("Range", request, ATTEMPT_SECONDS, patience)).header
        self.cluster_id = header.cluster_id
        return int(header.revision)

    async def pages(
        self, low: bytes, high: bytes, revision: int, size: int = 0
    ) -> AsyncIterator[Any]:
        """Range responses for the keys from `low` up to, but not, `high`. Raises Compacted."""
        size = min(size or _RANGE_KEYS, _RANGE_KEYS)
        while True:
            request = pb.RangeRequest(key=low, range_end=high, revision=revision, limit=size)
            page = await self._read("Range", request, _RANGE_SECONDS, READ_SECONDS)
            yield page
            if not page.more:
                return
            low = page.kvs[-1].key + b"\0"

    async def lease(self, ttl: float) -> int:
        """A lease that lasts at least this long. Writes close in time share one."""
        for_ttl, until, uses, lease = self._lease
        if for_ttl != ttl or monotonic() > until or not uses:
            slack = int(min(60, ttl / 20))
            until, uses = monotonic() + slack, _LEASE_REUSES
            request = pb.LeaseGrantRequest(TTL=max(1, math.ceil(ttl)) + slack)
            lease = (await self._read("LeaseGrant", request, ATTEMPT_SECONDS, READ_SECONDS)).ID
        self._lease = ttl, until, uses - 1, lease
        return lease

    async def compact(self, revision: int) -> None:
        await self._read("Compaction", pb.CompactionRequest(revision=revision), _RANGE_SECONDS, 0)

    async def put(self, key: bytes, value: bytes | None) -> None:
        """Whatever the key holds. With no value, deletes it."""
        request = compare_and_swap(key, 0, value)
        del request.compare[:]
        await self.txn(request)

    async def txn(self, request: Any) -> Any:
        """Sent once. A second try could meet the first one's result, and take it for a conflict."""
        while not self._members[0].connected:
            await self.revision()  # finds a member that answers
        member = self._members[0]
        try:
            return await member.call("Txn", request, WRITE_SECONDS)
        except CallError as error:
            if error.code not in _PASSING:
                self._lease = (0.0, 0.0, 0, 0)  # somebody may have revoked it
                raise _refusal(error) from None
            self._leave(member)
            why = _trouble(member, error)
            if str(error) == "etcdserver: no leader":  # said before anything is proposed
                raise Unavailable(why) from None
            raise OutcomeUnknown(f"the write may or may not have been stored: {why}") from None

    async def watch(self, revision: int) -> AsyncGenerator[list[Any], None]:
        """Every key's events from this revision on, until the member fails."""
        member = self._members[0]
        everything = pb.WatchCreateRequest(key=b"\0", range_end=b"\0", start_revision=revision)
        request = pb.WatchRequest(create_request=everything).SerializeToString()
        try:
            async with aclosing((await member.connection()).stream(_WATCH, request)) as batches:
                async for messages in batches:
                    yield [event for message in messages for event in _events(message)]
        except CallError:
            self._leave(member)

    async def _read(self, method: str, request: Any, timeout: float, patience: float) -> Any:
        """For what is harmless to repeat."""
        deadline = monotonic() + patience
        while True:
            member = self._members[0]
            try:
                return await member.call(method, request, timeout)
            except CallError as error:
                if error.code not in _PASSING:
                    raise _refusal(error) from None
                self._leave(member)
                if monotonic() >= deadline:
                    raise Unavailable(_trouble(member, error)) from None
            await asyncio.sleep(0.05)

    def _leave(self, member: _Member) -> None:
        if member is self._members[0] and len(self._members) > 1:
            self._members.append(self._members.pop(0))
            self._on_failover()


def _events(message: bytes) -> Any:
    response = pb.WatchResponse.FromString(message)
    if response.compact_revision:
        raise Compacted(f"etcd has compacted up to {response.compact_revision}")
    if response.canceled:
        raise StorageError(f"etcd refused to watch: {response.cancel_reason}")
    return response.events


def _trouble(member: _Member, error: CallError) -> str:
    return f"etcd at {member.url} is unavailable: {error}"


def _refusal(error: CallError) -> StorageError:
    details = str(error) or f"etcd answered with gRPC status {error.code}"
    if error.code == Code.OUT_OF_RANGE:
        return Compacted(details)
    if "request is too large" in details or "larger than max" in details:
        return TooLarge()
    if "too many requests" in details or "lease not found" in details:
        return Unavailable(details)
    if "database space exceeded" in details:
        return NoSpace(details)
    return StorageError(details)


def compare_and_swap(path: bytes, revision: int, value: bytes | None, lease: int = 0) -> Any:
    """Puts, or with no value deletes, if the key was last changed at `revision` (0: is absent)."""
    request = pb.TxnRequest()
    request.compare.add(key=path, target=pb.Compare.MOD, mod_revision=revision)
    action = request.success.add()
    if value is None:
        action.request_delete_range.key = path
    else:
        put = action.request_put
        put.key, put.value, put.lease = path, value, lease
    return request
