"""The port: accepts connections, keeps their time, and stops gracefully."""

import asyncio
import contextlib
import resource
import socket
import time
from wsgiref.handlers import format_date_time

from pinnace.meta import log
from pinnace.transport.channel import Channel, Session, Site
from pinnace.transport.http import Connection, Handler
from pinnace.transport.http1 import Http1
from pinnace.transport.http2 import Http2
from pinnace.transport.limits import Limits
from pinnace.transport.link import keep_alive
from pinnace.transport.tls import ServerTls

_MOST_DESCRIPTORS = 1 << 20
_BACKLOG = 4096
_KEEP_ALIVE_SECONDS = 180
_DEFAULT_LIMITS = Limits()


class Listener:
    def __init__(self, handler: Handler, tls: ServerTls, limits: Limits = _DEFAULT_LIMITS) -> None:
        self._site = Site(handler, tls, limits, _open_session, self._make_room)
        self._capacity = min(limits.connections, _connections_possible())
        self._tick_seconds = min(1, limits.head_seconds / 4)
        self._crowded = False
        self.port = 0

    async def start(self, host: str, port: int) -> None:
        """Raises OSError if the address cannot be had. Port 0 takes any that is free."""
        # As in Go, the unspecified address of either family means both.
        both = host in ("0.0.0.0", "::") and socket.has_dualstack_ipv6()
        family = socket.AF_INET6 if both or ":" in host else socket.AF_INET
        address = ("::" if both else host, port)
        listening = socket.create_server(address, family=family, dualstack_ipv6=both)
        keep_alive(listening, _KEEP_ALIVE_SECONDS)
        self.port = listening.getsockname()[1]
        self._tick()
        self._server = await asyncio.get_running_loop().create_server(
            lambda: Channel(self._site), sock=listening, backlog=_BACKLOG
        )

    async def stop(self, grace: float) -> None:
        """Refuses new requests, gives the rest `grace` seconds, and then cancels them."""
        self._server.close()
        channels = self._site.channels
        for channel in list(channels):
            channel.wind_down()
        deadline = time.monotonic() + grace
        while time.monotonic() < deadline and not all(each.flushed for each in channels):
            await asyncio.sleep(0.005)
        for channel in list(channels):
            channel.abort()
        self._timer.cancel()
        await asyncio.sleep(0)  # for the cancelled handlers

    def _tick(self) -> None:
        """One timer for all connections, since one for each request would cost more than it."""
        site = self._site
        self._timer = asyncio.get_running_loop().call_later(self._tick_seconds, self._tick)
        site.now += self._tick_seconds
        site.date = format_date_time(time.time()).encode()
        for channel in list(site.channels):
            channel.expire(site.now)
        self._drop_the_stuck()
        site.tls.refresh()
        if self._crowded:
            self._crowded = False
            log.warning("Too many connections: closing idle ones", limit=self._capacity)

    def _drop_the_stuck(self) -> None:
        """Each connection's memory is bounded, but a client may open any number."""
        stuck = {each: size for each in self._site.channels if (size := each.stuck_bytes())}
        room, dropped = self._site.limits.stuck_bytes, 0
        for channel in sorted(stuck, key=stuck.__getitem__):
            if room < 0:  # so that one alone is kept, however large its answer
                channel.abort()
                dropped += 1
            room -= stuck[channel]
        if dropped:
            log.warning("Too much memory is held for stalled clients", closed=dropped)

    def _make_room(self) -> bool:
        channels = self._site.channels
        if len(channels) < self._capacity:
            return True
        self._crowded = True
        oldest_idle = next((channel for channel in channels if channel.idle), None)
        if oldest_idle:
            oldest_idle.abort()
        return oldest_idle is not None


def _open_session(channel: Channel, connection: Connection, protocol: str | None) -> Session:
    return Http2(channel, connection) if protocol == "h2" else Http1(channel, connection)


def _connections_possible() -> int:
    """Takes all the descriptors allowed, and leaves some for storage and for outgoing calls."""
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _MOST_DESCRIPTORS if hard == resource.RLIM_INFINITY else hard
    with contextlib.suppress(ValueError, OSError):
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
    return resource.getrlimit(resource.RLIMIT_NOFILE)[0] * 3 // 4
