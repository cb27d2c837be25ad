"""Large answers, time limits and watches over WebSocket."""

import contextlib
import gzip
import json
import re

import websocket
import yaml

from pinnace.codec import envelope, protobuf
from pinnace.schema import facts
from tests.cases._machinery import CONFIGMAPS, accept, accept_as, config_map, given
from tests.support import cluster
from tests.support.api import Api

ADMIN = {"Authorization": "Bearer admin"}
PROTOBUF = "application/vnd.kubernetes.protobuf"


def test_a_list_in_protobuf_follows_each_change(api):
    of, one = facts.type_of("v1", "ConfigMapList"), f"{CONFIGMAPS}/one"
    given(api, CONFIGMAPS, config_map("one", {"a": "0"}), config_map("two"))
    for path, patch in (
        (one, {"data": {"a": "1"}}),
        (one, {"data": {"a": "1"}}),
        (f"{one}?dryRun=All", {"data": {"a": "2"}}),
        (one, {"metadata": {"finalizers": ["example.com/hold"]}}),
        (one, {"data": None}),
    ):
        assert api.patch(path, "merge", patch).code == 200
        listed = api.get(CONFIGMAPS, headers=accept(PROTOBUF), record=False)
        items = protobuf.decode(of, envelope.unwrap(listed.raw)[2])["items"]
        assert items == api.get(CONFIGMAPS).json["items"]


def test_a_list_of_many_pieces_is_whole_in_every_form(api):
    names = [f"c{number:02}" for number in range(12)]
    given(
        api, CONFIGMAPS, *(config_map(name, {"a": "x" * 100_000, "b": "y\n\n"}) for name in names)
    )
    plain = api.get(CONFIGMAPS).json
    assert [item["metadata"]["name"] for item in plain["items"]] == names

    packed = api.get(CONFIGMAPS, headers={"Accept-Encoding": "gzip"}, record=False)
    assert json.loads(gzip.decompress(packed.raw))["items"] == plain["items"]
    pretty = api.get(f"{CONFIGMAPS}?pretty=true")
    assert pretty.json["items"] == plain["items"]
    assert pretty.raw.decode() == json.dumps(pretty.json, indent=2)
    as_yaml = yaml.load(api.get(CONFIGMAPS, headers=accept("application/yaml")).raw, yaml.CLoader)
    assert (as_yaml["kind"], as_yaml["items"]) == ("ConfigMapList", plain["items"])
    raw = api.get(CONFIGMAPS, headers=accept(PROTOBUF)).raw
    decoded = protobuf.decode(facts.type_of("v1", "ConfigMapList"), envelope.unwrap(raw)[2])
    assert decoded["items"] == plain["items"]
    rows = api.get(CONFIGMAPS, headers=accept_as("Table")).json["rows"]
    assert [row["cells"][0] for row in rows] == names


def test_a_protobuf_list_too_long_to_hold_as_it_is_comes_whole(api):
    values = [f"{number:02}" * 500_000 for number in range(36)]
    given(api, CONFIGMAPS, *(config_map(f"c{value[:2]}", {"a": value}) for value in values))
    raw = api.get(CONFIGMAPS, headers=accept(PROTOBUF)).raw
    api.delete(CONFIGMAPS, record=False)
    decoded = protobuf.decode(facts.type_of("v1", "ConfigMapList"), envelope.unwrap(raw)[2])
    assert [item["data"]["a"] for item in decoded["items"]] == values


def test_the_age_in_a_row_goes_on_rising_though_the_object_stays_the_same(api):
    def age():
        row = api.get(CONFIGMAPS, headers=accept_as("Table"), record=False).json["rows"][0]
        return int(row["cells"][2].removesuffix("s"))

    given(api, CONFIGMAPS, config_map("a"))
    first = age()
    api.until("the age rises", lambda: age() > first)


def test_a_watch_over_websocket_sends_one_event_to_a_message(api, pinnace):
    given(api, CONFIGMAPS, config_map("a"), config_map("b"))
    url = f"wss://127.0.0.1:{pinnace.port}{CONFIGMAPS.format(ns=api.ns)}?watch=1"
    socket = websocket.create_connection(url, 30, header=ADMIN, sslopt={"context": pinnace.tls})
    with contextlib.closing(socket):
        api.delete(f"{CONFIGMAPS}/a")
        events = [json.loads(socket.recv()) for _ in range(3)]
    assert [(event["type"], event["object"]["metadata"]["name"]) for event in events] == [
        ("ADDED", "a"), ("ADDED", "b"), ("DELETED", "a"),
    ]  # fmt: skip


def test_a_slow_request_times_out_and_is_traced(api, pinnace):
    answer = api.get(f"{CONFIGMAPS}?resourceVersion={2**40}&timeout=600ms")
    assert (answer.code, answer.json["reason"]) == (504, "Timeout")
    assert "did not complete" in answer.json["message"]
    trace = rf'Trace\[\d+\]: "List" .*audit-id:{answer.headers["Audit-Id"]}.*total time: \d+ms'
    api.until("it is traced", lambda: re.search(trace, pinnace.log()))


def test_a_revision_from_before_a_restart_has_expired():
    with cluster.start("pinnace") as server:
        api = Api(server, "expiry")
        given(api, CONFIGMAPS, *map(config_map, "abc"))
        page = api.get(f"{CONFIGMAPS}?limit=1").json["metadata"]
        given(api, CONFIGMAPS, config_map("d"))
        server.restart()
        version = page["resourceVersion"]
        [event] = api.watch(f"{CONFIGMAPS}?watch=1&resourceVersion={version}", 2)
        assert (event["type"], event["object"]["code"]) == ("ERROR", 410)
        refused = api.get(f"{CONFIGMAPS}?continue={page['continue']}")
        assert (refused.code, refused.json["reason"]) == (410, "Expired")
        rest = api.get(f"{CONFIGMAPS}?continue={refused.json['metadata']['continue']}").json
        assert [item["metadata"]["name"] for item in rest["items"]] == ["b", "c", "d"]


def test_origins_and_strict_transport_security():
    flags = [
        r"--cors-allowed-origins=//app\.example$",
        "--strict-transport-security-directives=max-age=9",
    ]
    with cluster.start("pinnace", flags) as server:
        api = Api(server, "cors")
        allowed, other = (
            api.request("OPTIONS", "/api", user=None, headers={"Origin": origin})
            for origin in ("https://app.example", "https://app.example.org")
        )
    assert (allowed.code, allowed.headers["Access-Control-Allow-Origin"]) == (
        204,
        "https://app.example",
    )
    assert (other.code, other.headers["Access-Control-Allow-Origin"]) == (403, None)
    assert other.headers["Strict-Transport-Security"] == "max-age=9"
