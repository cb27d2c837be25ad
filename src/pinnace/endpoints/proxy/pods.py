"""A Pod's log, exec, attach and portforward, which its kubelet answers."""

from collections.abc import Iterator
from dataclasses import replace
from urllib.parse import urlencode

from pinnace.codec.errors import DecodeError
from pinnace.endpoints.answers import choose
from pinnace.endpoints.exchange import Answer, Exchange
from pinnace.endpoints.proxy import logs, streams
from pinnace.endpoints.proxy.connecting import admit, check_route, look_up
from pinnace.endpoints.proxy.kubelets import Kubelets
from pinnace.endpoints.proxy.relay import Relay, with_query
from pinnace.meta import errors
from pinnace.meta.checks import not_negative, positive
from pinnace.meta.fields import Field, FieldError
from pinnace.meta.objects import Object
from pinnace.meta.text import quote
from pinnace.registry.form import Form
from pinnace.registry.options import Query, bool_of, int_of, text_of
from pinnace.registry.registry import Registry
from pinnace.transport.client import read_at_most
from pinnace.transport.http import Response, wants_upgrade
from pinnace.transport.remote import CallError, Remote
from pinnace.transport.websocket import is_websocket

_UPGRADING = ("GET", "POST")
_LOG_SWITCHES = ("follow", "previous", "timestamps", "insecureSkipTLSVerifyBackend")
_LOG_NUMBERS = ("sinceSeconds", "tailLines", "limitBytes")
_STREAMS = {"stdin": "input", "stdout": "output", "stderr": "error", "tty": "tty"}  # to a kubelet
_REDIRECTS = (301, 302, 303, 307, 308)
_REFUSAL_BYTES = 50_000
_REFUSALS = {  # a kubelet's status, as the reason and the words that follow "the server"
    401: ("Unauthorized", "has asked for the client to provide credentials"),
    404: ("NotFound", "could not find the requested resource"),
    405: ("MethodNotAllowed", "does not allow this method on the requested resource"),
    409: ("Conflict", "reported a conflict"),
    429: ("TooManyRequests", "has received too many requests and has asked us to try again later"),
    503: ("ServiceUnavailable", "is currently unable to handle the request"),
    504: (
        "Timeout",
        "was unable to return a response in the time allotted, but may still be processing the "
        "request",
    ),
}


class Pods:
    def __init__(self, registry: Registry, relay: Relay, kubelets: Kubelets) -> None:
        self._registry = registry
        self._relay = relay
        self._kubelets = kubelets

    async def log(self, exchange: Exchange) -> Answer:
        check_route(exchange, ("GET",))
        call, options = exchange.call, _log_options(exchange.query)
        if problems := list(_validate_log_options(Field(options))):
            raise errors.invalid("", "PodLogOptions", call.name, problems)
        pod = await self._pod(exchange)
        container = _container(pod, options.pop("container", ""))
        choose(exchange)
        if "nodeName" not in pod["spec"]:
            return Response(204, [])
        remote = await self._kubelets.remote(call, pod["spec"]["nodeName"])
        if options.pop("insecureSkipTLSVerifyBackend", False):
            remote = replace(remote, tls=replace(remote.tls, insecure=True))
        query = urlencode(sorted((k, "true" if v is True else v) for k, v in options.items()))
        path = with_query(f"/containerLogs/{call.namespace}/{call.name}/{container}", query)
        try:
            answer = await self._relay.client.stream(remote, "GET", path)
            if not 200 <= answer.status <= 206:
                text = (await read_at_most(answer.body, _REFUSAL_BYTES))[:_REFUSAL_BYTES]
                if answer.status in _REDIRECTS and (to := dict(answer.headers).get("location")):
                    raise CallError("GET", to, "redirects forbidden")
                raise _refusal(answer.status, text.decode(errors="replace"), call.name)
        except CallError as error:
            raise errors.unexplained(str(error)) from None
        if is_websocket(exchange.request):
            assert not isinstance(answer.body, bytes)
            return await logs.over_websocket(exchange.request, answer.body)
        return Response(200, [("Content-Type", "text/plain")], answer.body)

    async def run(self, exchange: Exchange) -> Answer:
        """Both exec and attach."""
        check_route(exchange, _UPGRADING)
        call, query = exchange.call, exchange.query
        options: Object = {name: bool_of(query, name) for name in _STREAMS}
        options |= {"container": text_of(query, "container"), "command": query.get("command")}
        options = await admit(self._registry, exchange, options)
        pod = await self._pod(exchange)
        container = _container(pod, options.get("container", ""))
        remote = await self._kubelet_of(exchange, pod)
        sent = [("command", word) for word in options.get("command") or ()]
        sent += sorted((theirs, "1") for ours, theirs in _STREAMS.items() if options.get(ours))
        path = f"/{call.subresource}/{call.namespace}/{call.name}/{container}"
        path = with_query(path, urlencode(sent))
        if streams.wants_translation(exchange.request):
            return streams.translate(self._relay, exchange.request, remote, path, options)
        return await self._relay.forward(exchange, remote, path)

    async def port_forward(self, exchange: Exchange) -> Answer:
        check_route(exchange, _UPGRADING)
        call = exchange.call
        options = await admit(self._registry, exchange, {"ports": _ports(exchange.query)})
        remote = await self._kubelet_of(exchange, await self._pod(exchange))
        ports = ",".join(map(str, options.get("ports", ())))
        query = urlencode({"port": ports}) if ports else ""
        path = with_query(f"/portForward/{call.namespace}/{call.name}", query)
        if streams.wants_tunnel(exchange.request):
            return await streams.tunnel(self._relay, exchange.request, remote, path)
        return await self._relay.forward(exchange, remote, path)

    async def _pod(self, exchange: Exchange) -> Object:
        call = exchange.call
        return await look_up(self._registry, call, "pods", call.name)

    async def _kubelet_of(self, exchange: Exchange, pod: Object) -> Remote:
        call = exchange.call
        if "nodeName" not in pod["spec"]:
            raise errors.bad_request(f"pod {call.name} does not have a host assigned")
        remote = await self._kubelets.remote(call, pod["spec"]["nodeName"])
        if not wants_upgrade(exchange.request):
            raise errors.bad_request("Upgrade request required")
        return remote


def _container(pod: Object, wanted: str) -> str:
    spec, name = pod["spec"], pod["metadata"]["name"]
    kinds = ("initContainers", "containers", "ephemeralContainers")
    known = [each["name"] for kind in kinds for each in spec.get(kind, ())]
    if wanted in known:
        return wanted
    if wanted:
        raise errors.bad_request(f"container {wanted} is not valid for pod {name}")
    if len(spec["containers"]) > 1:
        raise errors.bad_request(
            f"a container name must be specified for pod {name}, choose one of: [{' '.join(known)}]"
        )
    return str(spec["containers"][0]["name"])


def _log_options(query: Query) -> Object:
    options: Object = {name: bool_of(query, name) for name in _LOG_SWITCHES}
    options |= {name: int_of(query, name) for name in _LOG_NUMBERS}
    options |= {name: text_of(query, name) or None for name in ("container", "sinceTime", "stream")}
    try:
        return Form("v1", "PodLogOptions").conform(options)
    except DecodeError as error:
        raise errors.bad_request(str(error)) from None


def _validate_log_options(options: Field) -> Iterator[FieldError]:
    yield from not_negative(options["tailLines"])
    yield from positive(options["limitBytes"])
    if "sinceSeconds" in options and "sinceTime" in options:
        yield FieldError(
            "[]",
            "FieldValueForbidden",
            "Forbidden: at most one of `sinceTime` or `sinceSeconds` may be specified",
        )
    else:
        yield from positive(options["sinceSeconds"])
    if "stream" in options:
        yield options["stream"].forbidden("may not be specified")  # its feature is off


def _ports(query: Query) -> list[int]:
    ports = [port for listed in query.get("ports", ()) for port in listed.split(",")]
    for port in ports:
        if not (port.isascii() and port.isdigit() and len(port) < 6 and int(port) < 65536):
            raise errors.bad_request(f"cannot convert to []int32: invalid port {quote(port)}")
    return [int(port) for port in ports]


def _refusal(code: int, text: str, name: str) -> errors.ApiError:
    if code == 400:
        return errors.bad_request(text)
    if code == 500:
        return errors.internal(text)
    if code in _REFUSALS:
        reason, message = _REFUSALS[code][0], f"the server {_REFUSALS[code][1]}"
    elif code == 403:
        reason, message = "Forbidden", text
    elif code > 500:
        reason = "InternalError"
        message = (
            f"an error on the server ({quote(text)}) has prevented the request from succeeding"
        )
    else:
        reason = ""
        message = (
            f"the server responded with the status code {code} but did not return more information"
        )
    details = errors.details_of(name, "", "pods/log")
    return errors.ApiError(code, reason, f"{message} ( pods/log {name})", details)
