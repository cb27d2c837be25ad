"""Answers that hold one plain value: a Status, a discovery document, a line of text."""

import orjson

from pinnace.codec import envelope, protobuf
from pinnace.endpoints.exchange import Exchange
from pinnace.endpoints.negotiation import (
    ALL_MEDIA,
    JSON,
    PROTOBUF,
    YAML,
    Representation,
    negotiate,
    not_acceptable,
)
from pinnace.meta.errors import ApiError
from pinnace.meta.objects import Object
from pinnace.registry.options import text_of
from pinnace.schema import facts
from pinnace.transport.http import Response

_READ_BY_PEOPLE = ("curl", "Wget", "Mozilla")


def choose(exchange: Exchange, views: tuple[str, ...] = (), custom: bool = False) -> Representation:
    """Raises a 406."""
    headers = exchange.request.headers
    chosen = negotiate(headers.get("accept", ""), ALL_MEDIA, views, custom)
    if chosen is None:
        raise not_acceptable(headers.get("accept", ""), ALL_MEDIA)
    if "pretty" in exchange.query:
        pretty = text_of(exchange.query, "pretty").lower() in ("1", "t", "true")
    else:
        pretty = headers.get("user-agent", "").startswith(_READ_BY_PEOPLE)
    return chosen._replace(pretty=True) if pretty and chosen.media == JSON else chosen


def encode(value: Object, how: Representation) -> bytes:
    """Of a value that names its kind, and for protobuf a built-in one."""
    if how.media == PROTOBUF:
        api_version, kind = value.get("apiVersion", "v1"), value["kind"]
        raw = protobuf.encode(facts.type_of(api_version, kind), value)
        return envelope.wrap(api_version, kind, raw)
    if how.media == YAML:
        from pinnace.codec import yaml

        return yaml.dump(value)
    layout = orjson.OPT_INDENT_2 if how.pretty else orjson.OPT_APPEND_NEWLINE
    return orjson.dumps(value, option=layout)


def value_answer(code: int, value: Object, how: Representation) -> Response:
    return Response(code, [("Content-Type", how.media)], encode(value, how))


def error_answer(exchange: Exchange, error: ApiError) -> Response:
    try:
        how = choose(exchange)
    except ApiError:
        how = Representation(JSON)
    answer = value_answer(error.code, error.status(), how)
    if seconds := (error.details or {}).get("retryAfterSeconds"):
        answer.headers.append(("Retry-After", str(seconds)))
    return answer


def json_answer(value: Object) -> Response:
    return value_answer(200, value, Representation(JSON, pretty=True))


def text_answer(code: int, text: str) -> Response:
    return Response(code, [("Content-Type", "text/plain; charset=utf-8")], text.encode())


def page_not_found() -> Response:
    return text_answer(404, "404 page not found\n")
