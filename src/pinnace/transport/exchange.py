"""A request and its answer under way: all that HTTP/1.1 and HTTP/2 do alike."""

import asyncio
import math
import re
from collections.abc import AsyncIterator, Callable
from functools import lru_cache

from pinnace.meta import log
from pinnace.transport.channel import NEVER, Site
from pinnace.transport.eager import Job, own_task
from pinnace.transport.http import BodyTooLarge, Headers, Request, Response, Upgrade, close_body

BODILESS_STATUSES = (204, 304)
_TURN_BYTES = 256 * 1024  # streamed in one go, before others get a turn
_PRECISE_SECONDS = 5  # a shorter limit gets a timer, since the listener's tick is too coarse
_TOKEN = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")
_CONTROLS_TO_SPACES = bytes(32 if byte < 32 or byte == 127 else byte for byte in range(256))


def safe_header(header: tuple[str, str]) -> tuple[bytes, bytes]:
    """A header as bytes that cannot end it early, whatever a user put into its value."""
    name, value = header
    if not _TOKEN.fullmatch(name):
        raise ValueError(f"invalid header name {name!r}")
    cleaned = value.encode("utf-8", "replace").translate(_CONTROLS_TO_SPACES).strip()
    return name.lower().encode(), cleaned


@lru_cache(maxsize=256)
def header_line(header: tuple[str, str]) -> bytes:
    name, value = safe_header(header)
    return b"%b: %b\r\n" % (name.title(), value)


class Exchange(Request):
    """Subclasses put its answer on the wire, and feed it its body."""

    __slots__ = (
        "_job", "_late", "_reader", "_writer", "answered", "begun", "deadline", "late_at",
        "received", "site",
    )  # fmt: skip

    def begin(self, site: Site, complete: bool) -> None:
        self.site = site
        self.begun = self.answered = False  # its answer's head is on its way; all of it is
        self.deadline = self.late_at = NEVER  # for the client's body; for the handler
        self.received = 0  # bytes of the body that came since more was last asked for
        self._complete = complete
        self._job: Job | None = None
        self._reader: asyncio.Future[None] | None = None
        self._writer: asyncio.Future[None] | None = None

    def start(self) -> None:
        self._job = job = Job(self._serve())
        job.step()

    def cancel(self) -> None:
        self.answered = True
        if self._job:
            self._job.cancel()

    def limit_time(self, seconds: float, late: Callable[[], Response]) -> None:
        self._late: Callable[[], Response] | None = late
        if seconds < _PRECISE_SECONDS:
            asyncio.get_running_loop().call_later(seconds, self.time_out)
        else:
            self.late_at = self.site.now + math.ceil(seconds)

    def time_out(self) -> None:
        if self.answered:
            return
        if self.begun:
            self._break_off()
        elif self._late:
            answer = self._late()
            assert isinstance(answer.body, bytes)
            self._send_whole(answer.status, answer.headers, answer.body)
        self.cancel()

    async def _serve(self) -> None:
        try:
            answer = await self.site.handler(self)
            if isinstance(answer, Upgrade):
                await self._switch(answer)
            elif not isinstance(answer.body, bytes):
                await self._stream(answer, answer.body)
            elif not self.answered:
                self._send_whole(answer.status, answer.headers, answer.body)
        except ConnectionError as error:
            if log.verbose(2):
                log.info("Answer cut short", verb=self.method, path=self.path, err=error)
        except Exception:
            log.exception("Handler failed", verb=self.method, path=self.path)
        finally:
            # Both lead back here, and only the garbage collector could free such a cycle.
            self._job = self._late = None
            if not self.answered:
                self._break_off()
            self.answered = True
            # A client that neither finishes nor reads keeps this object alive.
            self._chunks.clear()
            self.headers.clear()
            self._raw_headers = ()
            if not self._complete:
                self.deadline = self.site.now + self.site.limits.body_seconds
            self._finished()

    async def _stream(self, answer: Response, body: AsyncIterator[bytes]) -> None:
        try:
            await own_task()
            if self.answered:
                return
            if self.method == "HEAD" or answer.status in BODILESS_STATUSES:
                self._send_whole(answer.status, answer.headers, b"")
                return
            self._send_head(answer.status, answer.headers)
            self.begun = True
            unbroken = 0
            async for chunk in body:
                if self.answered:
                    return
                if chunk and self._send_chunk(chunk):
                    del chunk  # a client that does not read should not hold it twice
                    await self._drained()
                    unbroken = 0
                elif (unbroken := unbroken + len(chunk)) > _TURN_BYTES:
                    await asyncio.sleep(0)
                    unbroken = 0
            if not self.answered:
                self._send_end()
        finally:
            await close_body(body)

    async def _drained(self) -> None:
        if self._writer is None or self._writer.done():
            self._writer = asyncio.get_running_loop().create_future()
        await self._writer

    def wake_writer(self) -> None:
        if self._writer and not self._writer.done():
            self._writer.set_result(None)

    def feed(self, data: bytes, last: bool) -> None:
        if data and not self.answered:
            self._chunks.append(data)
        self.received += len(data)
        if last:
            self._complete = True
            self.deadline = NEVER
        if self._reader and not self._reader.done():
            self._reader.set_result(None)

    async def _more(self) -> None:
        self._reader = asyncio.get_running_loop().create_future()
        self._ask_for_body()
        await self._reader

    async def _arrival(self, limit: int) -> None:
        if int(self.headers.get("content-length", 0)) > limit:
            raise BodyTooLarge
        self.deadline = self.site.now + self.site.limits.body_seconds
        body = bytearray()  # as a list, a body sent byte by byte would take 40 times its size
        while not self._complete:
            body += await super()._next_chunk()
            if len(body) > limit:
                raise BodyTooLarge
            await self._more()
        if body:
            self._chunks.insert(0, bytes(body))

    async def _next_chunk(self) -> bytes:
        while not self._chunks and not self._complete:
            self.deadline = self.site.now + self.site.limits.body_seconds
            await self._more()
            self.deadline = NEVER
        return await super()._next_chunk()

    def _expects_continue(self) -> bool:
        """True once at most, for a client that waits for leave to send its body."""
        return self.headers.pop("expect", "").lower() == "100-continue"

    def _ask_for_body(self) -> None:
        raise NotImplementedError

    def _send_whole(self, status: int, headers: Headers, body: bytes) -> None:
        raise NotImplementedError

    def _send_head(self, status: int, headers: Headers) -> None:
        raise NotImplementedError

    def _send_chunk(self, chunk: bytes) -> bool:
        """Returns whether the client is behind, in which case `wake_writer` will be called."""
        raise NotImplementedError

    def _send_end(self) -> None:
        raise NotImplementedError

    async def _switch(self, upgrade: Upgrade) -> None:
        raise NotImplementedError

    def _break_off(self) -> None:
        """Shows the client that its answer will not be completed."""
        raise NotImplementedError

    def _finished(self) -> None:
        raise NotImplementedError
