"""URLs."""

from operator import attrgetter

from pinnace.cel.functions import function, method, parsers, same, scans
from pinnace.cel.types import BOOL, STRING, URL, list_of, map_of
from pinnace.cel.urls import Url, parse_url

_PARTS = {
    "getScheme": "scheme",
    "getHost": "host",
    "getHostname": "hostname",
    "getPort": "port",
    "getEscapedPath": "escaped_path",
}


def _absolute(text: str) -> Url:
    try:
        parse_url(text, request=True)
        return parse_url(text)
    except ValueError as error:
        raise ValueError(f"URL parse error during conversion from string: {error}") from None


def _reading_cost(url: Url) -> int:
    return 1 + len(url.host) // 100


_CONVERT, _TEST = parsers("url", "isURL", URL, _absolute, **scans(size=same))

OVERLOADS = [
    _CONVERT,
    function("isURL", [STRING], BOOL, _TEST.run, cost=_TEST.cost),  # estimated at one unit
    *(
        method(name, [URL], STRING, attrgetter(part), cost=_reading_cost)
        for name, part in _PARTS.items()
    ),
    method(
        "getQuery",
        [URL],
        map_of(STRING, list_of(STRING)),
        Url.parameters,
        cost=lambda url: 1 + len(url.query) // 2,
    ),
]
