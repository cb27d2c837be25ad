"""A request's body, decoded."""

import asyncio
import re
from typing import Any

from pinnace.codec import envelope, json, protobuf
from pinnace.codec.errors import DecodeError
from pinnace.endpoints.exchange import Exchange, manager_of
from pinnace.endpoints.negotiation import (
    ALL_MEDIA,
    JSON,
    PROTOBUF,
    TEXT_MEDIA,
    YAML,
    unsupported_media,
)
from pinnace.meta import errors
from pinnace.meta.objects import Object, split_api_version
from pinnace.meta.text import quote
from pinnace.registry import changes
from pinnace.registry.call import Call
from pinnace.registry.form import Form
from pinnace.registry.options import delete_options, write_options
from pinnace.registry.resource import Resource
from pinnace.registry.strictness import is_lenient, judge_fields
from pinnace.transport.http import BodyTooLarge

BODY_BYTES = 3 * 1024 * 1024
_ON_LOOP_BYTES = 128 * 1024  # a body of tiny values takes up to 1.5 µs a byte to decode

_CUSTOM_PATCHES = (changes.JSON_PATCH, changes.MERGE_PATCH, changes.APPLY_PATCH)
_PATCHES = (changes.JSON_PATCH, changes.MERGE_PATCH, changes.STRATEGIC_PATCH, changes.APPLY_PATCH)
# In these, 2.0 will do for an integer.
_LOOSE_NUMBERS = (YAML, changes.APPLY_PATCH, changes.STRATEGIC_PATCH)
_WHOLE_FLOAT = re.compile(rb"\.0+\s*[,}\]]").search
_DELETE_OPTIONS = Form("meta.k8s.io/v1", "DeleteOptions")
_AUDITED_AS = "meta.k8s.io/__internal"  # as the real server's audit log has them


async def _read(exchange: Exchange, accepted: tuple[str, ...], default: str) -> tuple[str, bytes]:
    media = exchange.request.headers.get("content-type") or default
    if media not in accepted:
        media = media.partition(";")[0].strip().lower()
        if media not in accepted:
            raise unsupported_media(accepted)
    try:
        data = await exchange.request.read(BODY_BYTES)
    except BodyTooLarge:
        raise errors.too_large(f"limit is {BODY_BYTES}") from None
    exchange.call.step("Read the request body")
    return media, data


async def read_object(exchange: Exchange, resource: Resource, options_kind: str) -> changes.Body:
    call = exchange.call
    text_only = resource.custom and call.subresource != "scale"
    media, data = await _read(exchange, TEXT_MEDIA if text_only else ALL_MEDIA, JSON)
    set_options(exchange, write_options(exchange.query, options_kind))
    ahead = []
    if len(data) > _ON_LOOP_BYTES:
        form = resource.parts[call.subresource].form
        ahead.append(await asyncio.to_thread(_decode, call, form, media, data))

    def decode(form: Form) -> Object:
        obj = ahead.pop() if ahead else _decode(call, form, media, data)
        meta = obj["metadata"]
        exchange.identity = meta.get("name"), meta.get("uid"), meta.get("resourceVersion")
        exchange.received = lambda: _decode(call, form, media, data)
        return obj

    return decode


def _parse(call: Call, media: str, data: bytes) -> tuple[Any, list[str]]:
    """A JSON or YAML value, and a complaint about each duplicate key."""
    if media.endswith("json") or _is_json(data):
        try:
            value = json.parse(data)
        except DecodeError:
            if media.endswith("json"):
                raise
        else:
            paths = () if is_lenient(call) else json.duplicate_keys(data, value)
            if media in _LOOSE_NUMBERS and _WHOLE_FLOAT(data):
                value = json.untyped(value)
            return value, [f"duplicate field {quote(path)}" for path in paths]
    from pinnace.codec import yaml

    duplicates: list[str] = []
    return yaml.parse(data, duplicates), duplicates


def _is_json(data: bytes) -> bool:
    """Most clients send JSON where they say YAML, of which it is a part."""
    return data.startswith(b'{"')


def _decode(call: Call, form: Form, media: str, data: bytes) -> Object:
    try:
        if media == PROTOBUF:
            api_version, kind, raw = envelope.unwrap(data)
        else:
            value, duplicates = _parse(call, media, data)
            value = {} if value is None else value
            api_version, kind = _type_of(value)
    except DecodeError as error:
        step = "couldn't get version/kind; json parse error: " * (media == JSON)
        raise errors.bad_request(
            f"the object provided is unrecognized (must be of type {form.kind}): {step}{error} "
            f"({_summary(data)})"
        ) from None
    try:
        form.check_kind(api_version, kind)
        if media == PROTOBUF:
            obj = {"kind": form.kind, "apiVersion": form.api_version}
            obj |= protobuf.decode(form.type, raw)
            form.default(obj)
        else:
            unknown: list[str] = []
            obj = form.accept(value, unknown)
            judge_fields(call, duplicates, unknown)
    except DecodeError as error:
        version = quote(split_api_version(api_version)[1] or form.version)
        raise errors.bad_request(
            f"{kind or form.kind} in version {version} cannot be handled as a {form.kind}: {error}"
        ) from None
    return obj


def _summary(data: bytes) -> str:
    start = data[:30].decode(errors="replace") if data.startswith(b"{") else data[:30].hex()
    return (start or "<empty>") + " ..." * (len(data) > 30)


def _type_of(value: Any) -> tuple[str, str]:
    if not isinstance(value, dict):
        raise DecodeError("the body is not an object")
    api_version, kind = value.get("apiVersion") or "", value.get("kind") or ""
    if not (isinstance(api_version, str) and isinstance(kind, str)):
        raise DecodeError("apiVersion and kind must be strings")
    return api_version, kind


async def read_patch(exchange: Exchange, resource: Resource) -> changes.Change:
    call = exchange.call
    media, data = await _read(exchange, _CUSTOM_PATCHES if resource.custom else _PATCHES, "")
    applying = media == changes.APPLY_PATCH
    set_options(exchange, write_options(exchange.query, "PatchOptions", applying))
    try:
        if len(data) > _ON_LOOP_BYTES:
            patch, duplicates = await asyncio.to_thread(_parse, call, media, data)
        else:
            patch, duplicates = _parse(call, media, data)
        if applying and not isinstance(patch, dict):
            raise DecodeError("the configuration is not an object")
        exchange.received = lambda: patch
        if not applying:
            return changes.Patch(call, resource, media, patch, duplicates)
        judge_fields(call, duplicates, ())
        return changes.Apply(call, resource, patch)
    except DecodeError as error:
        raise errors.bad_request(
            f"error decoding {'YAML' if applying else 'patch'}: {error}"
        ) from None


async def read_delete_options(exchange: Exchange) -> Object:
    media, data = (
        await _read(exchange, ALL_MEDIA, JSON) if exchange.request.has_body else (JSON, b"")
    )
    if not data:
        return delete_options(exchange.query)
    try:
        if media == PROTOBUF:
            options = protobuf.decode(_DELETE_OPTIONS.type, envelope.unwrap(data)[2])
        else:
            options = _DELETE_OPTIONS.conform(_parse(exchange.call, media, data)[0])
        if options.get("kind", "DeleteOptions") != "DeleteOptions":
            raise DecodeError(f"its kind is {quote(options['kind'])}")
    except DecodeError as error:
        raise errors.unexplained(f"the body does not hold DeleteOptions: {error}") from None
    exchange.received = lambda: {"kind": "DeleteOptions", "apiVersion": _AUDITED_AS} | options
    for name in ("kind", "apiVersion", "ignoreStoreReadErrorWithClusterBreakingPotential"):
        options.pop(name, None)
    return options


def set_options(exchange: Exchange, options: Object) -> None:
    call = exchange.call
    call.options = options
    agent = exchange.request.headers.get("user-agent", "")
    call.manager = options.get("fieldManager") or manager_of(agent)
