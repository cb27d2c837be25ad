"""Posts a review to the webhook that a clientConfig names, for admission or for conversion."""

from __future__ import annotations

import base64
import posixpath
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any
from urllib.parse import quote as escape

from pinnace.cel.urls import parse_url
from pinnace.codec import json
from pinnace.codec.errors import DecodeError
from pinnace.meta.objects import Object, dig
from pinnace.meta.text import quote
from pinnace.registry.services import Unreachable, service_address
from pinnace.transport.client import Reply
from pinnace.transport.remote import CallError, Remote

if TYPE_CHECKING:
    from pinnace.registry.registry import Registry

_HEADERS = (
    ("Accept", "application/json, */*"),
    ("Content-Type", "application/json"),
    ("User-Agent", "kube-apiserver-admission"),
)
_MAX_QUOTED = 2048
_REFUSALS = {
    400: "the server rejected our request for an unknown reason",
    401: "the server has asked for the client to provide credentials",
    404: "the server could not find the requested resource",
    405: "the server does not allow this method on the requested resource",
    429: "the server has received too many requests and has asked us to try again later",
    503: "the server is currently unable to handle the request",
}


class WebhookError(Exception):
    """The webhook gave no answer that can be used."""


class WebhookClient:
    def __init__(
        self, registry: Registry, config: Object, credentials: Mapping[str, Remote] | None = None
    ) -> None:
        """`credentials` are a kubeconfig's users, named after the hosts that they are for."""
        self._registry = registry
        self._service = service = config.get("service")
        if service:
            host = f"{service['name']}.{service['namespace']}.svc:{service.get('port', 443)}"
            authority, path = host, escape(service.get("path", ""))
        else:
            parts = parse_url(config["url"])
            host = parts.host if parts.port else f"{parts.host}:443"
            authority, path = parts.host, parts.escaped_path
        url = f"https://{authority}{posixpath.normpath('/' + path.lstrip('/'))}"
        base = _credentials_for(host, credentials or {}) or Remote(url)
        trust = replace(base.tls, ca=base64.b64decode(config.get("caBundle", "")))
        self._remote = replace(base, url=url, tls=trust)

    async def post(self, review: Object, seconds: int) -> Object:
        """The answer's JSON object. Raises WebhookError."""
        remote, query = self._remote, f"?timeout={seconds}s"
        try:
            if service := self._service:
                place = service["namespace"], service["name"], service.get("port", 443)
                remote = replace(remote, address=service_address(self._registry, *place))
            reply = await self._registry.outgoing.call(
                remote, "POST", query, _HEADERS, json.dump(review), timeout=seconds
            )
        except Unreachable as error:
            raise WebhookError(CallError("POST", remote.url + query, str(error))) from None
        except CallError as error:
            raise WebhookError(error) from None
        return _read(reply)


def _credentials_for(host: str, users: Mapping[str, Remote]) -> Remote | None:
    """a.b.svc:443 takes the first of that name, *.b.svc:443, *.svc:443, a.b.svc ... and *."""
    for target in (host, host.removesuffix(":443")):
        labels = target.split(".")
        for name in [target, *(".".join(["*", *labels[i:]]) for i in range(1, len(labels)))]:
            if name in users:
                return users[name]
    return users.get("*")


def _read(reply: Reply) -> Object:
    answer: Any
    try:
        answer, fault = json.parse(reply.body), "the answer is not a JSON object"
    except DecodeError as error:
        answer, fault = None, f"couldn't get version/kind; json parse error: {error}"
    if dig(answer, "kind") == "Status" and answer.get("status") == "Failure":
        raise WebhookError(str(answer.get("message", ""))[:_MAX_QUOTED])
    if not 200 <= reply.status <= 206:
        raise WebhookError(_REFUSALS.get(reply.status) or _describe(reply))
    if not isinstance(answer, dict):
        raise WebhookError(fault)
    return answer


def _describe(reply: Reply) -> str:
    if reply.status < 500:
        code = f"the status code {reply.status}"
        return f"the server responded with {code} but did not return more information"
    textual = (reply.header("content-type") or "text/").startswith("text/")
    text = reply.body[:_MAX_QUOTED].decode(errors="replace").strip() if textual else "unknown"
    return f"an error on the server ({quote(text)}) has prevented the request from succeeding"
