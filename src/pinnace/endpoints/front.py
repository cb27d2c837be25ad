"""The door: a request goes through the filters to the router, and any failure becomes a Status."""

from collections.abc import Sequence
from functools import partial

from pinnace.endpoints.answers import error_answer
from pinnace.endpoints.exchange import Answer, Exchange, Filter, Handler
from pinnace.meta import errors, log
from pinnace.meta.text import quote
from pinnace.transport.http import Headers, Request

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
        answer = await self._handler(exchange)
        if exchange.call.plural or all(name != "Cache-Control" for name, _ in answer.headers):
            exchange.headers.append(_NOT_CACHED)
        if exchange.call.warnings:
            exchange.headers += _warning_headers(exchange.call.warnings)
        answer.headers = answer.headers + exchange.headers + self._headers
        return answer


async def answer_errors(inner: Handler, exchange: Exchange) -> Answer:
    try:
        return await inner(exchange)
    except errors.ApiError as error:
        exchange.failure = error
    except Exception:
        call = exchange.call
        log.exception("Request failed", verb=call.verb, path=call.path, auditID=exchange.audit_id)
        exchange.failure = errors.internal(f"see the server's log for audit ID {exchange.audit_id}")
    return error_answer(exchange, exchange.failure)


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
