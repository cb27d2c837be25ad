"""Calls to an etcd cluster: one member at a time, and the next when that one fails."""

from __future__ import annotations

import asyncio
import math
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from time import monotonic
from typing import Any

import grpc
from grpc import ChannelConnectivity, StatusCode

from pinnace.codec.messages import message_classes
from pinnace.storage.errors import OutcomeUnknown, StorageError, TooLarge, Unavailable

pb = message_classes("etcd", "etcdserverpb", "mvccpb")

ATTEMPT_SECONDS = 2.0  # for a small read from one member
READ_SECONDS = 5.0  # for one from any member: long enough for an election
WRITE_SECONDS = 7.0  # etcd's own limit
_RANGE_SECONDS = 60.0
_RANGE_KEYS = 2000
_LEASE_REUSES = 1000

# A member that has lost its leader then refuses, instead of letting a watch fall silent.
_NEED_LEADER = (("hasleader", "true"),)
_PASSING = (
    StatusCode.UNAVAILABLE, StatusCode.DEADLINE_EXCEEDED, StatusCode.CANCELLED, StatusCode.UNKNOWN,
    StatusCode.INTERNAL,
)  # fmt: skip
_CHANNEL_OPTIONS = (
    ("grpc.enable_http_proxy", 0),
    ("grpc.enable_retries", 0),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1000),
    ("grpc.max_receive_message_length", -1),
    ("grpc.use_local_subchannel_pool", 1),
)
_METHODS = {
    "KV/Range": "Range",
    "KV/Txn": "Txn",
    "KV/Compact": "Compaction",
    "Lease/LeaseGrant": "LeaseGrant",
}


class Compacted(StorageError):
    """etcd does not have the revision that was asked for."""


@dataclass(frozen=True)
class Credentials:
    ca: Path | None = None
    key: Path | None = None
    certificate: Path | None = None

    def read(self) -> list[bytes | None]:
        try:
            return [p.read_bytes() if p else None for p in (self.ca, self.key, self.certificate)]
        except OSError as error:
            raise StorageError(f"cannot read {error.filename}: {error.strerror}") from None


class _Member:
    def __init__(self, url: str, pems: list[bytes | None]) -> None:
        self.url, self.pems = url, pems
        scheme, _, address = url.rstrip("/").rpartition("://")
        target = f"unix:{address}" if scheme == "unix" else f"dns:///{address}"
        if scheme == "https" or (not scheme and any(pems)):
            secure = grpc.ssl_channel_credentials(*pems)
            self.channel = grpc.aio.secure_channel(target, secure, _CHANNEL_OPTIONS)
        else:
            self.channel = grpc.aio.insecure_channel(target, _CHANNEL_OPTIONS)
        self.methods: dict[str, Any] = {
            message: self.channel.unary_unary(f"/etcdserverpb.{path}", *_coders(message))
            for path, message in _METHODS.items()
        }
        self.watch: Any = self.channel.stream_stream("/etcdserverpb.Watch/Watch", *_coders("Watch"))


def _coders(message: str) -> tuple[Any, Any]:
    request, response = getattr(pb, f"{message}Request"), getattr(pb, f"{message}Response")
    return request.SerializeToString, response.FromString


class Client:
    def __init__(
        self, urls: Sequence[str], credentials: Credentials, on_failover: Callable[[], None]
    ) -> None:
        self._on_failover = on_failover
        self._credentials = credentials
        pems = credentials.read()
        self._members = [_Member(url, pems) for url in urls]  # the first is in use
        self._lease = (0.0, 0.0, 0, 0)  # for which TTL, until when, how many more times, its ID

    async def close(self) -> None:
        for member in self._members:
            await member.channel.close()

    async def revision(self, patience: float = READ_SECONDS) -> int:
        """Linearizable: no write acknowledged before this call has a later revision."""
        request = pb.RangeRequest(key=b"\0", count_only=True)
        revision: int = (
            await self._read("Range", request, ATTEMPT_SECONDS, patience)
        ).header.revision
        return revision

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
        if self._members[0].channel.get_state() is not ChannelConnectivity.READY:
            await self.revision()  # finds a member that answers
        member = self._members[0]
        try:
            return await member.methods["Txn"](
                request, timeout=WRITE_SECONDS, metadata=_NEED_LEADER
            )
        except grpc.aio.AioRpcError as error:
            if error.code() not in _PASSING:
                self._lease = (0.0, 0.0, 0, 0)  # somebody may have revoked it
                raise _refusal(error) from None
            await self._leave(member)
            if error.details() == "etcdserver: no leader":
                raise Unavailable(_trouble(member, error)) from None
            why = _trouble(member, error)
            raise OutcomeUnknown(f"the write may or may not have been stored: {why}") from None

    async def watch(self, revision: int) -> AsyncGenerator[Any, None]:
        """Every key's events from this revision on, until the member fails."""
        member = self._members[0]
        everything = pb.WatchCreateRequest(key=b"\0", range_end=b"\0", start_revision=revision)
        call = member.watch(metadata=_NEED_LEADER)
        try:
            await call.write(pb.WatchRequest(create_request=everything))
            async for response in call:
                if response.compact_revision:
                    raise Compacted(f"etcd has compacted up to {response.compact_revision}")
                if response.canceled:
                    raise StorageError(f"etcd refused to watch: {response.cancel_reason}")
                if response.events:
                    yield response.events
        except (grpc.aio.AioRpcError, asyncio.InvalidStateError):
            await self._leave(member)
        finally:
            call.cancel()

    async def _read(self, method: str, request: Any, timeout: float, patience: float) -> Any:
        """For what is harmless to repeat."""
        deadline = monotonic() + patience
        while True:
            member = self._members[0]
            try:
                return await member.methods[method](request, timeout=timeout, metadata=_NEED_LEADER)
            except grpc.aio.AioRpcError as error:
                if error.code() not in _PASSING:
                    raise _refusal(error) from None
                await self._leave(member)
                if monotonic() >= deadline:
                    raise Unavailable(_trouble(member, error)) from None
            await asyncio.sleep(0.05)

    async def _leave(self, member: _Member) -> None:
        if member is not self._members[0]:
            return
        self._members.append(self._members.pop(0))
        if len(self._members) > 1:
            self._on_failover()
        failing = member.channel.get_state() is ChannelConnectivity.TRANSIENT_FAILURE
        if failing and (pems := self._credentials.read()) != member.pems:  # they were renewed
            self._members[-1] = _Member(member.url, pems)
            await member.channel.close(grace=WRITE_SECONDS)


def _trouble(member: _Member, error: grpc.aio.AioRpcError) -> str:
    return f"etcd at {member.url} is unavailable: {' '.join(str(error.details()).split())}"


def _refusal(error: grpc.aio.AioRpcError) -> StorageError:
    details = error.details() or error.code().name
    if error.code() is StatusCode.OUT_OF_RANGE:
        return Compacted(details)
    if "request is too large" in details or "larger than max" in details:
        return TooLarge()
    if "too many requests" in details or "lease not found" in details:
        return Unavailable(details)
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
