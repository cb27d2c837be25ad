"""Each parser of pinnace's own: how to make it an input, and what must hold if it accepts one."""

import asyncio
import struct
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from typing import Any, NamedTuple

from pinnace.auth import jwt, pem
from pinnace.auth.login import Rejected
from pinnace.cel import string_formats
from pinnace.cel.errors import CompileError
from pinnace.cel.urls import parse_url
from pinnace.codec import envelope, json, protobuf, scalars, yaml
from pinnace.codec.canonical import canonical
from pinnace.codec.errors import DecodeError
from pinnace.crds.formats import FORMATS
from pinnace.endpoints.exchange import Exchange
from pinnace.endpoints.negotiation import ALL_MEDIA, OBJECT_VIEWS, negotiate, not_acceptable
from pinnace.kinds.batch.schedule import check_schedule
from pinnace.meta import addresses, clock
from pinnace.meta.durations import duration_nanos
from pinnace.meta.errors import ApiError
from pinnace.meta.jsonpath import JsonPath, NoMatch
from pinnace.meta.quantity import canonical_quantity, parse_quantity
from pinnace.meta.selectors import FieldSelector, LabelSelector
from pinnace.patch import fieldset
from pinnace.patch.apply import apply
from pinnace.patch.json_patch import json_patch
from pinnace.patch.merge import merge_patch
from pinnace.patch.ownership import Manager, Scope, track_update
from pinnace.patch.strategic import strategic_merge_patch
from pinnace.registry import options, paging
from pinnace.schema import facts
from pinnace.transport.http import Connection, Request
from pinnace.transport.spdy import Spdy
from tests.cases._machinery import container, deployment, env
from tests.codec.fixtures import SERVED, damaged, random_value
from tests.fuzz import inputs
from tests.fuzz.expressions import expression, run_expression
from tests.fuzz.mutation import copied, damaged_text, mutated

_DEPLOYMENT = facts.type_of("apps/v1", "Deployment")
_MANAGER = Manager("fuzz", "apps/v1")
_SENT = deployment("web", container("app", env=env(A="1", B="2"), ports=[{"containerPort": 80}]))
_SENT["metadata"] |= {"finalizers": ["a/b", "a/c"], "labels": {"app": "web"}}


class Parser(NamedTuple):
    make: Callable[..., Any]  # an input, from a Random
    use: Callable[[Any], object]
    refusals: Any = ValueError  # the exceptions that are planned


def _texts(*samples):
    def make(random):
        other = random.choice(samples)
        scraps = [other[at : at + random.randint(1, 4)] for at in range(len(other))]
        return damaged_text(random.choice(samples), random, scraps)

    return make


def _stays_readable(of, obj):
    """What is accepted can be written in each encoding, and read again."""
    assert json.parse(json.dump(obj)) == obj
    try:
        protobuf.decode(of, protobuf.encode(of, obj))
        assert json.dump(canonical(of, obj)) == json.dump(obj)
    except DecodeError as error:
        raise AssertionError("accepted once, and then refused") from error


def _object(random):
    name = random.choice(SERVED)
    of = facts.type_of(*name)
    return name, canonical(of, random_value(of, random))


def _protobuf(random):
    name, obj = _object(random)
    raw = protobuf.encode(facts.type_of(*name), obj)
    if random.random() < 0.2:
        return name, damaged(envelope.wrap(*name, raw), random)
    return name, envelope.wrap(*name, damaged(raw, random))


def _read_protobuf(given):
    of = facts.type_of(*given[0])
    _stays_readable(of, canonical(of, protobuf.decode(of, envelope.unwrap(given[1])[2], [])))


def _json(random):
    name, obj = _object(random)
    if random.random() < 0.5:
        return name, json.dump(mutated(obj, random))
    return name, damaged(json.dump(obj), random, b'{}[]",:\\ue-.019tnf \n\xff\xc3d8')


def _read_json(given):
    of, value = facts.type_of(*given[0]), json.parse(given[1])
    json.duplicate_keys(given[1], value)
    _stays_readable(of, canonical(of, value, []))


def _read_yaml(text):
    value = yaml.parse(text.encode(), [])
    assert json.parse(json.dump(value)) == value
    try:
        assert yaml.parse(yaml.dump({"value": value})) == {"value": value}
    except DecodeError as error:
        raise AssertionError("written, and then refused") from error


def _reads_back(parse, spell=str):
    def use(text):
        value = parse(text)
        try:
            assert parse(spell(value)) == value
        except ValueError as error:
            raise AssertionError("its own spelling is refused") from error

    return use


def _read_labels(text):
    _reads_back(LabelSelector.parse)(text)
    LabelSelector.parse(text).matches({"a": "1", "b": "x", "n": "9" * 63})


def _read_fields(text):
    _reads_back(lambda each: set(FieldSelector.parse(each).terms), _spell_terms)(text)


def _spell_terms(terms):
    return str(FieldSelector(tuple(terms)))


def _read_quantity(text):
    assert parse_quantity(text) == parse_quantity(canonical_quantity(text))


def _read_time(text):
    stored = scalars.time(text)
    assert stored is None or clock.age(stored)


def _read_formats(text):
    for test in FORMATS.values():
        test(text)
    addresses.parse_ip(text)
    addresses.parse_cidr(text)
    for parse in (string_formats.parse_date_time, string_formats.parse_bytes):
        with suppress(ValueError):
            parse(text)
    parse_url(text)


@cache
def _live():
    live = canonical(_DEPLOYMENT, _SENT)
    track_update(_DEPLOYMENT, None, live, _MANAGER._replace(name="first"), Scope.ALL)
    return live


def _patching(patcher):
    def use(patch):
        live = copied(_live())
        patched = canonical(_DEPLOYMENT, patcher(live, patch))
        track_update(_DEPLOYMENT, live, patched, _MANAGER, Scope.ALL)
        assert live == _live()
        _stays_readable(_DEPLOYMENT, canonical(_DEPLOYMENT, patched))

    return use


def _apply(live, configuration):
    return apply(_DEPLOYMENT, live, configuration, _MANAGER, Scope.ALL, True)


def _managed_fields(random):
    return mutated(_live()["metadata"]["managedFields"], random, inputs.field_set_keys(random))


def _use_managed_fields(entries):
    """As a client may set them, and as the next apply then meets them."""
    obj = canonical(_DEPLOYMENT, _SENT | {"metadata": {"name": "web", "managedFields": entries}})
    track_update(_DEPLOYMENT, _live(), obj, _MANAGER, Scope.ALL)
    _stays_readable(_DEPLOYMENT, obj := canonical(_DEPLOYMENT, obj))
    _apply(obj, _SENT | {"spec": {"replicas": 2}})


def _field_set(random):
    first, second = (random.choice(inputs.field_set_keys(random)) for _ in range(2))
    return mutated({"f:a": {first: {".": {}, second: {}}}}, random, inputs.field_set_keys(random))


def _read_field_set(value):
    _reads_back(fieldset.parse, copied)(value)
    list(fieldset.paths(fieldset.parse(value) or {}))


def _follow_path(text):
    with suppress(NoMatch):
        JsonPath(text).find({"a": [{"b": 1, "c": "x"}, {"b": 2.5}, None, [True]], "b.c": {"a": {}}})


def _token(random):
    header = mutated({"alg": "RS256", "kid": "a"}, random)
    claims = mutated({"iss": "a", "aud": ["b"], "exp": 1, "nbf": 1}, random)
    text = jwt.serialize(header, claims, lambda _: b"signature")
    return damaged_text(text, random) if random.random() < 0.5 else text


def _read_token(text):
    if not (token := jwt.parse(text)):
        raise Rejected("not a token")
    assert {type(each) for each in (token.algorithm, token.issuer, *token.audiences)} == {str}
    jwt.moment(token.claims, "exp", 0)


def _read_continue_token(text):
    revision, key = paging.read_token(text, "a")
    assert paging.read_token(paging.make_token(revision, key, "a"), "a")[0] == revision


def _read_target(target):
    exchange = Exchange(Request("GET", target, (), Connection(("127.0.0.1", 1))))
    options.write_options(exchange.query, "PatchOptions")
    options.check_delete_options(options.delete_options(exchange.query))
    options.int_of(exchange.query, "limit")


def _negotiate(accept):
    if not negotiate(accept, ALL_MEDIA, OBJECT_VIEWS):
        raise not_acceptable(accept, ALL_MEDIA)


def _frames(random):
    control = 1 << 31 | 3 << 16
    firsts = random.choices([1, 3, control | 2, control | 3, control | 6, control | 9], k=4)
    data = b"".join(struct.pack(">III", first, 4, random.randrange(4)) for first in firsts)
    data, size = damaged(data, random), random.randint(1, 20)
    return [data[at : at + size] for at in range(0, len(data), size)]


class _Tunnel(list):
    async def receive(self):
        return self.pop(0) if self else b""

    async def send(self, data):
        pass


def _read_frames(chunks):
    async def pieces(tunnel):
        return [piece async for piece in Spdy(tunnel).pieces()]

    async def both_ways():
        assert await pieces(_Tunnel(chunks)) == await pieces(_Tunnel([b"".join(chunks)]))

    asyncio.run(both_ways())


_REFUSED = ApiError, DecodeError
_CERTIFICATE = "-----BEGIN CERTIFICATE-----\nMAMCAQE=\n-----END CERTIFICATE-----\n"
PARSERS = {
    "protobuf": Parser(_protobuf, _read_protobuf, DecodeError),
    "json": Parser(_json, _read_json, DecodeError),
    "yaml": Parser(_texts(*inputs.YAML), _read_yaml, DecodeError),
    "label-selectors": Parser(_texts(*inputs.LABEL_SELECTORS), _read_labels),
    "field-selectors": Parser(_texts(*inputs.FIELD_SELECTORS), _read_fields),
    "quantities": Parser(_texts("1.5Gi", "-100m", "12e6", "+.5E-3", "9Ei", "1n"), _read_quantity),
    "durations": Parser(
        _texts("1h30m", "-1.5us", "2562047h47m16s", "0"), _reads_back(duration_nanos, "{}ns".format)
    ),
    "times": Parser(_texts(*inputs.TIMES), _read_time, DecodeError),
    "schedules": Parser(_texts(*inputs.SCHEDULES), check_schedule),
    "string-formats": Parser(_texts(*inputs.FORMATTED, *inputs.TIMES), _read_formats),
    "json-patch": Parser(partial(inputs.json_patch, _SENT), _patching(json_patch), _REFUSED),
    "merge-patch": Parser(partial(mutated, _SENT), _patching(merge_patch), _REFUSED),
    "strategic-patch": Parser(
        partial(inputs.strategic_patch, _SENT),
        _patching(partial(strategic_merge_patch, _DEPLOYMENT)),
        _REFUSED,
    ),
    "apply": Parser(partial(mutated, _SENT), _patching(_apply), _REFUSED),
    "field-sets": Parser(_field_set, _read_field_set),
    "managed-fields": Parser(_managed_fields, _use_managed_fields, _REFUSED),
    "cel": Parser(expression, run_expression, CompileError),
    "jsonpath": Parser(_texts(*inputs.JSON_PATHS), _follow_path),
    "tokens": Parser(_token, _read_token, Rejected),
    "pem": Parser(_texts(_CERTIFICATE), lambda text: pem.blocks(text.encode())),
    "continue-tokens": Parser(inputs.continue_token, _read_continue_token, ApiError),
    "urls": Parser(partial(inputs.target, "/apis/apps/v1/namespaces/a/b"), _read_target, ApiError),
    "accept-headers": Parser(_texts(*inputs.ACCEPTS), _negotiate, ApiError),
    "spdy": Parser(_frames, _read_frames, ()),
}
