"""The door: a request goes through the filters to the router, and any failure becomes a Status."""

from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from functools import partial

from pinnace.endpoints.answers import error_answer
from pinnace.endpoints.exchange import Answer, Exchange, Filter, Handler
from pinnace.meta import log
from pinnace.meta.errors import ApiError, internal
from pinnace.meta.text import quote
from pinnace.transport.http import Headers, Request, Tunnel, Upgrade, close_body

_WARNING_CHARACTERS = 4096  # past this in all, each warning is cut short
_CUT_WARNING = 256
_NOT_CACHED = ("Cache-Control", "no-cache, private")


class Front:
    def __init__(self, filters: Sequence[Filter], route: Handler, headers: Headers) -> None:
        """`filters` are outermost first. `headers` go on every answer."""
        self._headers = [("X-Content-Type-Options", "nosniff"), *headers]
        self._handler = route
        for each in reversed(filters):
            self._handler = partial(each, self._handler)

    async def handle(self, request: Request) -> Answer:
        exchange = Exchange(request)
        try:
            answer = await self._handler(exchange)
        except ApiError as error:
            exchange.failure = error
            answer = error_answer(exchange, error)
        except Exception:
            call, audit_id = exchange.call, exchange.audit_id
            log.exception("Request failed", verb=call.verb, path=call.path, auditID=audit_id)
            exchange.failure = internal(f"see the server's log for audit ID {audit_id}")
            answer = error_answer(exchange, exchange.failure)
        except BaseException:
            exchange.end()
            raise
        if exchange.call.plural or all(name != "Cache-Control" for name, _ in answer.headers):
            exchange.headers.append(_NOT_CACHED)
        if exchange.call.warnings:
            exchange.headers += _warning_headers(exchange.call.warnings)
        answer.headers = answer.headers + exchange.headers + self._headers
        _end_after(exchange, answer)
        return answer


def _end_after(exchange: Exchange, answer: Answer) -> None:
    if isinstance(answer, Upgrade):
        exchange.status = 101
        answer.run = partial(_tunnel, exchange, answer.run)
        return
    exchange.status = answer.status
    if isinstance(answer.body, bytes):
        exchange.size = len(answer.body)
        exchange.end()
    else:
        answer.body = _Followed(exchange, answer.body)


async def _tunnel(
    exchange: Exchange, run: Callable[[Tunnel], Awaitable[None]], tunnel: Tunnel
) -> None:
    try:
        await run(tunnel)
    finally:
        exchange.end()


class _Followed(AsyncIterator[bytes]):
    """Not a generator, which would not notice being closed before its first step."""

    def __init__(self, exchange: Exchange, body: AsyncIterator[bytes]) -> None:
        self._exchange = exchange
        self._body = body

    async def __anext__(self) -> bytes:
        chunk = await anext(self._body)
        self._exchange.size += len(chunk)
        return chunk

    async def aclose(self) -> None:
        self._exchange.end()
        await close_body(self._body)


def _warning_headers(warnings: list[str]) -> Headers:
    texts = [text for text in dict.fromkeys(warnings) if text.isprintable()]
    if sum(map(len, texts)) > _WARNING_CHARACTERS:
        room, cut = _WARNING_CHARACTERS, []
        for text in texts:
            if room > 0:
                cut.append(text[:_CUT_WARNING])
                room -= len(cut[-1])
        texts = cut
    return [("Warning", f"299 - {quote(text)}") for text in texts]
