"""HTTP/2 over a channel."""

import asyncio
import contextlib
from functools import cache, lru_cache
from itertools import chain
from typing import Any

import ngh2
from ngh2 import DataReceived, ErrorCode, RequestReceived, Setting, StreamClosed

from pinnace.transport.channel import NEVER, Channel
from pinnace.transport.exchange import BODILESS_STATUSES, Exchange, safe_header
from pinnace.transport.http import Connection, Headers, Upgrade
from pinnace.transport.limits import (
    FIELD_BYTES,
    HEAD_BYTES,
    HEAD_FIELDS,
    UNREAD_BYTES,
    UNSENT_BYTES,
)

_CONFIGURATION = ngh2.Configuration(
    auto_window_update=False,
    max_inbound_header_list_size=HEAD_BYTES,
    max_inbound_header_count=HEAD_FIELDS,
    max_send_header_block_length=4 * HEAD_BYTES,
    max_continuations=HEAD_BYTES // 16_384 + 1,
    stream_reset_rate_limit=(5_000, 1_000),  # a client may cancel all its watches at once
)
_WRITE_BYTES = 64 * 1024
_UNANSWERED_BYTES = 1024 * 1024  # read from a client that is itself reading nothing
_QUEUED_BYTES = 32 * 1024 * 1024  # of answers, beyond which new requests wait
_USUAL_HEAD_BYTES = 16 * 1024  # a few bytes can repeat a header from HPACK's table many times
_LARGEST_WINDOW = 2**31 - 1
_AFTER_WHOLE_ANSWERS = ngh2.Priority(urgency=4, incremental=True)

_header = lru_cache(maxsize=256)(safe_header)


@cache
def _status(status: int) -> tuple[bytes, bytes]:
    return b":status", b"%d" % status


class Http2:
    def __init__(self, channel: Channel, connection: Connection) -> None:
        self._channel = channel
        self._connection = connection
        self._site = site = channel.site
        self._loop = asyncio.get_running_loop()
        self._streams: dict[int, _Stream] = {}
        self._fresh: dict[int, _Stream] = {}  # not started, so that a reset still costs nothing
        self.behind: set[_Stream] = set()  # waiting for the client to take what they have queued
        self.due = False  # `advance` is running or about to
        self._closing = False
        self._unanswered = 0
        self._head_bytes = 0  # of all open streams
        self._head_room = 8 * HEAD_BYTES + _USUAL_HEAD_BYTES * site.limits.streams
        self._deadline = site.now + site.limits.head_seconds
        self.wire = ngh2.Connection(ngh2.Role.SERVER, _CONFIGURATION)
        self.wire.initiate_connection(
            {
                Setting.MAX_CONCURRENT_STREAMS: site.limits.streams,
                Setting.INITIAL_WINDOW_SIZE: UNREAD_BYTES,
                Setting.MAX_HEADER_LIST_SIZE: HEAD_BYTES,
                Setting.NO_RFC7540_PRIORITIES: 1,
            }
        )
        # Room for every stream, or those that wait their turn would starve the ones being read.
        self.wire.set_local_window_size(min(UNREAD_BYTES * site.limits.streams, _LARGEST_WINDOW))

    @property
    def idle(self) -> bool:
        # Anyone can keep an answered stream open, by neither ending nor reading it.
        return all(stream.answered for stream in self._streams.values())

    @property
    def held(self) -> int:
        return self._head_bytes + self.wire.queued_body_size()

    def receive(self, data: bytes) -> None:
        try:
            self.wire.receive_data(data)
        except ngh2.NGH2Error:
            self._channel.abort()
            return
        self._take_events()
        if self._channel.blocked:
            self._unanswered += len(data)
            if self._unanswered > _UNANSWERED_BYTES:
                self._channel.pause(True)

    def _take_events(self) -> None:
        streams = self._streams
        event: Any
        for event in self.wire.events():
            kind = type(event)
            if kind is RequestReceived:
                self._open(event)
                if self._head_bytes > self._head_room:
                    self._channel.abort()
                    return
            elif kind is StreamClosed:
                if stream := streams.pop(event.stream_id, None):
                    self._head_bytes -= stream.head_bytes
                    self._fresh.pop(stream.id, None)
                    if not stream.answered:
                        stream.cancel()
                    if stream.received:
                        stream.acknowledge()
                    self._deadline = self._site.now + self._site.limits.idle_seconds
            elif kind is DataReceived:
                stream = streams[event.stream_id]
                stream.feed(event.data, event.end_stream)
                if stream.answered:
                    stream.acknowledge()
            elif kind is ngh2.TrailersReceived:
                streams[event.stream_id].feed(b"", True)
            elif kind is ngh2.ConnectionClosed:
                self._channel.close()

    def _open(self, event: RequestReceived) -> None:
        headers = event.headers
        stream = _Stream("", "", headers, self._connection, "HTTP/2.0")
        named = stream.headers
        stream.method = named.pop(":method")
        stream.path, _, stream.query = named.pop(":path", "").partition("?")
        named.pop(":scheme", None)
        if ":authority" in named:
            named["host"] = named.pop(":authority")
        stream.begin(self._site, event.end_stream)
        stream.session = self
        stream.head_bytes = len(b"".join(chain(*headers))) + len(headers) * FIELD_BYTES
        self._head_bytes += stream.head_bytes
        stream.id = number = event.stream_id
        self._streams[number] = self._fresh[number] = stream

    def schedule(self) -> None:
        """Has all that this turn of the loop produces sent together."""
        if not self.due:
            self.due = True
            self._loop.call_soon(self.advance)

    def advance(self) -> None:
        channel, fresh, queued = self._channel, self._fresh, self.wire.queued_body_size
        self.due = True
        while fresh and queued() < _QUEUED_BYTES:
            fresh.pop(next(iter(fresh))).start()
        self.due = False
        if channel.blocked or channel.closed:
            return
        if self._unanswered:
            self._unanswered = 0
            channel.pause(False)
        while data := self.wire.data_to_send(_WRITE_BYTES):
            channel.write(data)
            if len(data) < _WRITE_BYTES or channel.blocked:
                break
        self._take_events()
        if self.behind:
            self._wake_writers()
        if fresh and queued() < _QUEUED_BYTES:
            self.schedule()
        if self._closing and not self._streams:
            channel.close()

    def _wake_writers(self) -> None:
        queued = self.wire.queued_body_size
        for stream in [each for each in self.behind if queued(each.id) <= UNSENT_BYTES]:
            self.behind.remove(stream)
            stream.wake_writer()

    def expire(self, now: float) -> None:
        if not self._streams:
            if now > self._deadline:
                self.wind_down()
            return
        any_queued = self.wire.queued_body_size()
        for stream in self._streams.values():
            if now > stream.late_at:
                stream.time_out()
            if now > stream.deadline or (any_queued and stream.stalled(now)):
                stream.reset(ErrorCode.NO_ERROR if stream.delivered else ErrorCode.CANCEL)

    def wind_down(self) -> None:
        if not self._closing:
            self._closing = True
            self.wire.send_goaway()
            self.schedule()

    def lost(self) -> None:
        for stream in self._streams.values():
            stream.cancel()
        self._streams.clear()
        self._fresh.clear()
        self.behind.clear()


class _Stream(Exchange):
    __slots__ = ("_progress", "head_bytes", "id", "session")

    session: Http2
    id: int
    head_bytes: int
    _progress: tuple[int, float]  # the bytes last seen queued, and since when

    def header_items(self) -> Headers:
        return [header for header in super().header_items() if header[0][0] != ":"]

    @property
    def delivered(self) -> bool:
        return self.answered and not self.session.wire.queued_body_size(self.id)

    def stalled(self, now: float) -> bool:
        queued = self.session.wire.queued_body_size(self.id)
        before, since = getattr(self, "_progress", (0, now))
        if not queued or queued != before:
            self._progress = queued, now
            return False
        return now - since > self.site.limits.stall_seconds

    def acknowledge(self) -> None:
        """Lets the client send as much again as it has sent."""
        with contextlib.suppress(ngh2.ConnectionStateError):
            self.session.wire.acknowledge_received_data(self.received, self.id)
        self.received = 0

    def reset(self, code: ErrorCode) -> None:
        self.deadline = NEVER
        self.cancel()
        self.session.wire.reset_stream(self.id, code)
        self.session.schedule()

    def _ask_for_body(self) -> None:
        if self.answered:
            return
        if self._expects_continue():
            self.session.wire.send_informational_response(self.id, [_status(100)])
            self.session.schedule()
        if self.received:
            self.acknowledge()
            self.session.schedule()

    def _send_whole(self, status: int, headers: Headers, body: bytes) -> None:
        session = self.session
        head = [_status(status), *map(_header, headers), (b"date", self.site.date)]
        if status in BODILESS_STATUSES:
            body = b""
        else:
            head.append((b"content-length", b"%d" % len(body)))
        if body and self.method != "HEAD":
            session.wire.send_response(self.id, head)
            session.wire.send_data(self.id, body, end_stream=True)
        else:
            session.wire.send_response(self.id, head, end_stream=True)
        self.answered = True
        if not session.due:
            session.schedule()

    def _send_head(self, status: int, headers: Headers) -> None:
        self._expects_continue()  # too late for that now
        wire = self.session.wire
        head = [_status(status), *map(_header, headers), (b"date", self.site.date)]
        wire.send_response(self.id, head)
        wire.set_stream_priority(self.id, _AFTER_WHOLE_ANSWERS)
        self.session.schedule()

    def _send_chunk(self, chunk: bytes) -> bool:
        session = self.session
        session.wire.send_data(self.id, chunk)
        if not session.due:
            session.schedule()
        if session.wire.queued_body_size(self.id) <= UNSENT_BYTES:
            return False
        session.behind.add(self)
        return True

    def _send_end(self) -> None:
        self.session.wire.end_stream(self.id)
        self.answered = True
        self.session.schedule()

    async def _switch(self, upgrade: Upgrade) -> None:
        self.reset(ErrorCode.HTTP_1_1_REQUIRED)

    def _break_off(self) -> None:
        self.reset(ErrorCode.INTERNAL_ERROR)

    def _finished(self) -> None:
        if self.received and not self._complete:
            self.acknowledge()  # the rest is dropped as it comes, so that the client can finish
