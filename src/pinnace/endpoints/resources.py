"""Turns a request on a resource into one of the verbs, and its result into an answer."""

from functools import partial

import orjson

from pinnace.endpoints import bodies, watches
from pinnace.endpoints.answers import choose, encode
from pinnace.endpoints.exchange import Answer, Exchange, Handler
from pinnace.endpoints.lists import list_body
from pinnace.endpoints.negotiation import (
    JSON,
    METADATA_VIEWS,
    OBJECT_VIEWS,
    PROTOBUF,
    TABLE,
    Representation,
)
from pinnace.endpoints.views import STATUS, View, view_of
from pinnace.meta import errors
from pinnace.registry import deleting, reading, writing
from pinnace.registry.changes import Replacement
from pinnace.registry.options import ListOptions, bool_of, text_of
from pinnace.registry.parts import Action, Scaling
from pinnace.registry.resource import Resource
from pinnace.registry.scaling import read_scale
from pinnace.storage.record import Record
from pinnace.storage.selection import Page
from pinnace.transport import compress
from pinnace.transport.http import Response

_ON_COLLECTIONS = ("list", "watch", "create", "deletecollection")


class Resources:
    def __init__(self, watch_seconds: float) -> None:
        self._watch_seconds = watch_seconds
        # By resource and subresource, of the core group: log, exec, proxy ...
        self.connectors: dict[tuple[str, str], Handler] = {}

    async def serve(self, exchange: Exchange, resource: Resource) -> Answer:
        call = exchange.call
        _check_path(exchange, resource)
        if resource.deprecation:
            call.warnings.append(resource.deprecation)
        if not call.group and (connect := self.connectors.get((call.plural, call.subresource))):
            return await connect(exchange)
        _check_verb(exchange, resource)
        if call.verb == "watch":
            return await watches.watch(exchange, resource, self._watch_seconds)
        part = resource.parts[call.subresource]
        views = METADATA_VIEWS if isinstance(part, Action) else OBJECT_VIEWS
        how = choose(exchange, views, resource.custom)
        view = view_of(exchange, part.form, how, of_list=call.verb in ("list", "deletecollection"))
        answer = await _VERBS[call.verb](exchange, resource, view)
        large = not isinstance(answer.body, bytes) or len(answer.body) > compress.THRESHOLD
        if large and compress.accepts_gzip(exchange.request):
            return await compress.gzipped(answer)
        return answer


def _check_path(exchange: Exchange, resource: Resource) -> None:
    call = exchange.call
    if resource.namespaced:
        misplaced = not call.namespace and bool(call.name) and call.verb not in ("list", "watch")
    else:
        is_namespace = (call.group, call.plural, call.name) == ("", "namespaces", call.namespace)
        misplaced = bool(call.namespace) and not is_namespace
    unknown = call.subresource and call.subresource not in resource.subresources
    if unknown and resource.custom and not misplaced:
        raise errors.not_found(resource, call.name)
    if misplaced or unknown or call.verb == "proxy":
        raise errors.no_such_path()


def _check_verb(exchange: Exchange, resource: Resource) -> None:
    call, method = exchange.call, exchange.request.method
    if exchange.beyond or (call.subresource and call.subresource not in resource.parts):
        raise errors.no_such_path()
    if call.subresource and call.verb == "watch":
        raise errors.no_such_path()
    if call.name and call.verb not in _ON_COLLECTIONS and "get" not in resource.verbs:
        raise errors.no_such_path()  # a review or a Binding has no path of its own
    if call.subresource:
        allowed = call.verb in resource.subresources[call.subresource].verbs
    elif call.verb == "watch" and "watch" not in resource.verbs and "list" in resource.verbs:
        raise errors.method_not_supported(resource, "watch")
    elif call.verb in ("list", "watch"):
        allowed = call.verb in resource.verbs and method == "GET"
    else:
        allowed = (
            call.verb in resource.verbs
            and (call.verb in _ON_COLLECTIONS) != bool(call.name)
            and bool(call.namespace or not resource.namespaced)
        )
    if not allowed or method == "HEAD":
        if resource.custom:
            raise errors.method_not_supported(resource, call.verb)
        raise errors.method_not_allowed()


def _object_answer(exchange: Exchange, code: int, view: View, record: Record) -> Response:
    exchange.sent = record
    written, how = exchange.call.written, view.how
    body = view.whole(record, written[1] if written and written[0] is record else None)
    if how.media == JSON and not how.pretty:
        body += b"\n"
    elif how.media != PROTOBUF:
        body = encode(orjson.loads(body), how)
    return Response(code, [("Content-Type", how.media)], body)


async def _list_answer(
    exchange: Exchange, resource: Resource, view: View, page: Page, options: ListOptions
) -> Response:
    if view.how.kind == TABLE and (order := resource.strategy.row_order) and not page.more:
        page = page._replace(records=sorted(page.records, key=lambda each: order(each.load())))
    exchange.sent = partial(view.list_value, page)
    body = await list_body(resource.strategy, view, page, options.selection.namespace)
    return Response(200, [("Content-Type", view.how.media)], body)


async def _get(exchange: Exchange, resource: Resource, view: View) -> Response:
    call = exchange.call
    if bool_of(exchange.query, "export"):
        raise errors.bad_request(
            "the export parameter, deprecated since v1.14, is no longer supported"
        )
    record = await reading.get(call, resource, text_of(exchange.query, "resourceVersion"))
    call.step("About to write a response")
    if call.subresource and isinstance(part := resource.parts[call.subresource], Scaling):
        record = Record.of(read_scale(resource, part, record.load()))
    return _object_answer(exchange, 200, view, record)


async def _list(exchange: Exchange, resource: Resource, view: View) -> Response:
    options = ListOptions.of(exchange.call, resource, exchange.query)
    page = await reading.list_page(resource, options)
    exchange.call.step("Listed")
    return await _list_answer(exchange, resource, view, page, options)


async def _create(exchange: Exchange, resource: Resource, view: View) -> Response:
    body = await bodies.read_object(exchange, resource, "CreateOptions")
    record = await writing.create(exchange.call, resource, body)
    if record.data.startswith(b'{"kind":"Status","apiVersion":"v1"'):
        view = View(STATUS, Representation(view.how.media, pretty=view.how.pretty))
        return _object_answer(exchange, record.load().get("code", 201), view, record)
    return _object_answer(exchange, 201, view, record)


async def _update(exchange: Exchange, resource: Resource, view: View) -> Response:
    body = await bodies.read_object(exchange, resource, "UpdateOptions")
    change = Replacement(exchange.call, resource, body)
    record, created = await writing.update(exchange.call, resource, change)
    return _object_answer(exchange, 201 if created else 200, view, record)


async def _patch(exchange: Exchange, resource: Resource, view: View) -> Response:
    change = await bodies.read_patch(exchange, resource)
    record, created = await writing.update(exchange.call, resource, change)
    return _object_answer(exchange, 201 if created else 200, view, record)


async def _delete(exchange: Exchange, resource: Resource, view: View) -> Response:
    call = exchange.call
    bodies.set_options(exchange, await bodies.read_delete_options(exchange))
    deletion = await deleting.delete(call, resource)
    code = 202 if not deletion.gone and call.options.get("orphanDependents") is False else 200
    if deletion.marked or resource.strategy.returns_deleted:
        return _object_answer(exchange, code, view, deletion.record)
    uid = deletion.record.load()["metadata"]["uid"]
    details = errors.details_of(call.name, call.group, call.plural) | {"uid": uid}
    status = {"kind": "Status", "apiVersion": "v1", "metadata": {}, "status": "Success"}
    view = View(STATUS, view.how)
    return _object_answer(exchange, code, view, Record.of(status | {"details": details}))


async def _delete_collection(exchange: Exchange, resource: Resource, view: View) -> Response:
    options = ListOptions.of(exchange.call, resource, exchange.query)
    bodies.set_options(exchange, await bodies.read_delete_options(exchange))
    page = await deleting.delete_collection(exchange.call, resource, options)
    return await _list_answer(exchange, resource, view, page, options)


_VERBS = {
    "get": _get,
    "list": _list,
    "create": _create,
    "update": _update,
    "patch": _patch,
    "delete": _delete,
    "deletecollection": _delete_collection,
}
