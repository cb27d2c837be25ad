"""The helpers' own line to the server, as its admin. Any thread may use it."""

import time
from http.client import HTTPException, HTTPSConnection
from typing import Any, NamedTuple
from urllib.parse import quote, urlsplit

import orjson

from pinnace.testing.errors import ApiError
from pinnace.testing.host import CONTROL_PATH, OWN_AGENT
from pinnace.testing.process import Process

_JSON = "application/json"
_ANSWER_SECONDS = 120
_REUSE_SECONDS = 30  # well before the server closes an idle connection


class Resource(NamedTuple):
    group: str
    version: str
    plural: str
    namespaced: bool

    def path(self, namespace: str | None, *steps: str) -> str:
        root = ("apis", self.group) if self.group else ("api",)
        within = ("namespaces", namespace) if self.namespaced and namespace else ()
        parts = (*root, self.version, *within, self.plural, *steps)
        return "".join(f"/{quote(str(part), safe=':')}" for part in parts if part)


class Connection:
    def __init__(self, process: Process) -> None:
        self._process = process
        self._tls = process.login.ssl_context()
        self._idle: list[tuple[HTTPSConnection, float]] = []

    def request(self, method: str, path: str, body: object = None, media: str = _JSON) -> Any:
        """The answer's JSON. Raises ApiError or ServerError."""
        __tracebackhide__ = True
        data = None if body is None else orjson.dumps(body)
        line = self._take()
        try:
            line.request(method, path, data, {"Content-Type": media, "User-Agent": OWN_AGENT})
            answer = line.getresponse()
            content = answer.read()
        except (OSError, HTTPException) as error:
            line.close()
            raise self._process.failure(f"the server did not answer: {error}") from None
        self._idle.append((line, time.monotonic()))
        value = orjson.loads(content) if answer.headers.get_content_type() == _JSON else None
        if answer.status >= 400:
            raise ApiError(value or {"code": answer.status, "message": content.decode().strip()})
        return value

    def control(self, control: str, /, **arguments: object) -> Any:
        """Raises ValueError for arguments that make no sense to the server."""
        __tracebackhide__ = True
        try:
            return self.request("POST", CONTROL_PATH + control, arguments)["result"]
        except ApiError as error:
            if error.code == 400:
                raise ValueError(error.message) from None
            raise

    def find(self, **named: str) -> Resource:
        """By its `name`, or by `apiVersion` and `kind`."""
        __tracebackhide__ = True
        return Resource(*self.control("resource", **named))

    def close(self) -> None:
        while self._idle:
            self._idle.pop()[0].close()

    def _take(self) -> HTTPSConnection:
        try:
            line, since = self._idle.pop()
        except IndexError:
            address = urlsplit(self._process.url).netloc
            return HTTPSConnection(address, context=self._tls, timeout=_ANSWER_SECONDS)
        if time.monotonic() - since > _REUSE_SECONDS:
            line.close()  # its next request connects again
        return line
