"""What is over a limit of docs/limits.md is refused, under caps on memory and time."""

import pytest
import websocket

from tests.cases._machinery import accept_as, config_map
from tests.cases._objects import CRDS, PODS, container, named, pod, temporary
from tests.support.api import PATCH_TYPES
from tests.transport.peers import MIB, Http1, Http2, flood, read_to_end, until
from tests.transport.product import ADMIN

CONFIG_MAPS = "/api/v1/namespaces/{ns}/configmaps"
REVISIONS = "/apis/apps/v1/namespaces/{ns}/controllerrevisions"
JSON, YAML = "application/json", "application/yaml"


def revision(data):
    """A ControllerRevision holds any value."""
    return b'{"metadata": {"name": "a"}, "revision": 1, "data": {"a": %b}}' % data


def nested(depth):
    return b"[" * depth + b"]" * depth


def aliases(levels, leaf):
    lines = [f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]" for n in range(1, levels)]
    return "\n".join([f"a0: &a0 {leaf}", *lines]).encode()


def definition(schema):
    version = {"name": "v1", "served": True, "storage": True}
    version["schema"] = {"openAPIV3Schema": {"type": "object", "properties": {"spec": schema}}}
    names = {"plural": "things", "kind": "Thing"}
    spec = {"group": "limits.example", "scope": "Cluster", "names": names, "versions": [version]}
    return named("things.limits.example", spec=spec)


def with_rule(rule):
    strings = {"type": "array", "items": {"type": "string"}}
    return definition(strings | {"x-kubernetes-validations": [{"rule": rule}]})


def post(path, body, media=JSON):
    return "POST", f"{path}?dryRun=All", body, media


def json_patch(operations):
    return "PATCH", f"{CONFIG_MAPS}/there", operations, PATCH_TYPES["json"]


def cpu(quantity):
    return pod(containers=[container("a", resources={"limits": {"cpu": quantity}})])


COSTLY = {
    "type": "array",
    "maxItems": 900,
    "items": {"type": "integer"},
    "x-kubernetes-validations": [{"rule": "self.all(a, self.all(b, a == b))"}],
}
DEFAULTED = {"type": "object", "properties": {"a": {"type": "string", "default": "x" * 100_000}}}
COPY = {"op": "copy", "from": "/data", "path": "/data/"}
# Each makes its request when asked, and has the code and the words of its refusal.
REFUSALS = {
    "body": (lambda: post(CONFIG_MAPS, bytes(3 * MIB + 1)), 413, "limit is 3145728"),
    "stored object": (
        lambda: ("POST", REVISIONS, revision(b'"%b"' % (b"x" * 1_600_000)), JSON), 500, "too large",
    ),
    "ConfigMap": (
        lambda: post(CONFIG_MAPS, config_map("a", {"a": "x" * (MIB + 1)})), 422, "1048576 bytes",
    ),
    "annotations": (
        lambda: post(CONFIG_MAPS, {"metadata": {"name": "a", "annotations": {"a": "x" * 262_144}}}),
        422, "262144 bytes",
    ),
    "JSON depth": (lambda: post(REVISIONS, revision(nested(199))), 400, "max depth"),
    "JSON depth, by far": (lambda: post(REVISIONS, nested(1_500_000)), 400, "max depth"),
    "YAML depth": (lambda: post(REVISIONS, b"a: " + nested(200), YAML), 400, "max depth"),
    "YAML depth, by far": (lambda: post(REVISIONS, nested(1_500_000), YAML), 400, "depth"),
    "YAML aliases": (lambda: post(CONFIG_MAPS, aliases(30, "x"), YAML), 400, "aliasing"),
    "YAML aliases of a long text": (
        lambda: post(CONFIG_MAPS, aliases(3, "x" * MIB), YAML), 400, "aliasing",
    ),
    "patch depth": (
        lambda: ("PATCH", f"{CONFIG_MAPS}/there", b'{"a":' * 9999 + b"1" + b"}" * 9999,
                 PATCH_TYPES["merge"]),
        400, "max depth",
    ),
    "patch operations": (
        lambda: json_patch([{"op": "test", "path": "/kind", "value": "ConfigMap"}] * 10_001),
        413, "maximum operations",
    ),
    "patch copies": (
        lambda: json_patch([COPY | {"path": f"/data/{n}"} for n in range(60)]),
        422, "the server rejected our request",
    ),
    "quantity length": (lambda: post(PODS, cpu("9" * 1001)), 400, "quantities must match"),
    "quantity exponent": (lambda: post(PODS, cpu("1e999999999")), 400, "quantit"),
    "CEL length": (lambda: post(CRDS, with_rule("true".ljust(100_001))), 422, "limit 100000"),
    "CEL nesting": (
        lambda: post(CRDS, with_rule("(" * 40_000 + "true" + ")" * 40_000)), 422, "recursion limit",
    ),
    "CEL height": (lambda: post(CRDS, with_rule("1" + "+1" * 40_000 + ">0")), 422, "recursion"),
    "CEL estimate": (
        lambda: post(CRDS, with_rule("self.all(a, self.all(b, a.contains(b)))")),
        422, "exceeds budget",
    ),
    "pattern": (
        lambda: post(CRDS, definition({"type": "string", "pattern": "((a{999}){999}){999}"})),
        422, "regular expression",
    ),
}  # fmt: skip


@pytest.mark.parametrize("limit", REFUSALS)
def test_a_request_over_a_limit_is_refused(product, limit):
    make, code, words = REFUSALS[limit]
    method, path, body, media = make()
    product.api.post(CONFIG_MAPS, config_map("there", {"a": "x" * 1000}))
    with product.unharmed(128):
        answer = product.api.request(method, path, body, headers={"Content-Type": media})
    assert (answer.code, answer.json["kind"]) == (code, "Status"), answer.raw[-500:]
    assert words in answer.json["message"], answer.raw[-500:]


@pytest.mark.parametrize(
    ("schema", "spec", "code", "words"),
    [
        (COSTLY, [1] * 900, 422, "cost limit"),
        ({"type": "array", "items": DEFAULTED}, [{}] * 100_000, 413, "defaults add over"),
    ],
    ids=["CEL cost", "defaults"],
)
def test_a_small_custom_object_cannot_ask_for_much_work(product, schema, spec, code, words):
    api, things = product.api, "/apis/limits.example/v1/things"
    thing = named("a", apiVersion="limits.example/v1", kind="Thing", spec=spec)
    with temporary(api, CRDS, definition(schema)) as defined:
        until(lambda: api.get(things).code == 200)
        with product.unharmed(128):
            answer = api.post(things, thing)
    until(lambda: api.get(defined).code == 404)
    assert (answer.code, words in answer.json["message"]) == (code, True), answer.raw[-500:]


def test_a_small_role_cannot_name_billions_of_rights(product):
    api, rbac = product.api, "/apis/rbac.authorization.k8s.io/v1/namespaces/{ns}"
    group = "rbac.authorization.k8s.io"
    rule = {"apiGroups": [group], "resources": ["roles"], "verbs": ["create"]}
    api.post(f"{rbac}/roles", named("maker", rules=[rule]))
    subjects, role = [{"kind": "User", "name": "alice"}], {"kind": "Role", "name": "maker"}
    api.post(f"{rbac}/rolebindings", named("maker", subjects=subjects, roleRef=role))
    many = [f"a{number}" for number in range(1000)]
    wide = dict.fromkeys(("apiGroups", "resources", "resourceNames", "verbs"), many)
    with product.unharmed(32):
        answer = api.post(f"{rbac}/roles", named("wide", rules=[wide]), user="alice")
    assert (answer.code, "more than 20000 rights" in answer.json["message"]) == (403, True)


def test_evictions_stop_while_too_many_are_unconfirmed(product):
    api, budgets = product.api, "/apis/policy/v1/namespaces/{ns}/poddisruptionbudgets"
    api.post(PODS, pod("a"))
    ready = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
    api.patch(f"{PODS}/a/status", "merge", {"status": ready})
    api.post(budgets, named("all", spec={"selector": {}, "maxUnavailable": 1}))
    unconfirmed = {f"p{number}": "2020-01-01T00:00:00Z" for number in range(2001)}
    status = {"observedGeneration": 1, "disruptionsAllowed": 1, "disruptedPods": unconfirmed}
    api.patch(f"{budgets}/all/status", "merge", {"status": status})
    with product.unharmed(32):
        answer = api.post(f"{PODS}/a/eviction", named("a", apiVersion="policy/v1", kind="Eviction"))
    assert (answer.code, "too many evictions" in answer.json["message"]) == (403, True)


def test_a_column_whose_results_multiply_is_left_empty(product):
    api, things = product.api, "/apis/limits.example/v1/things"
    crd = definition({"x-kubernetes-preserve-unknown-fields": True})
    column = {"name": "A", "type": "integer", "jsonPath": ".spec" + "[0,0,0,0,0,0,0,0]" * 12}
    crd["spec"]["versions"][0]["additionalPrinterColumns"] = [column]
    thing = named("a", apiVersion="limits.example/v1", kind="Thing", spec=[[[[[[[[[[[[1]]]]]]]]]]]])
    with temporary(api, CRDS, crd) as defined:
        until(lambda: api.post(things, thing).code == 201)
        with product.unharmed(32):
            table = api.get(things, headers=accept_as("Table")).json
    until(lambda: api.get(defined).code == 404)
    assert table["rows"][0]["cells"] == ["a", None]


def test_what_is_just_within_the_limits_is_taken_and_listed(product):
    api = product.api
    assert api.post(REVISIONS, revision(nested(198)), record=False).code == 201
    assert api.post(CONFIG_MAPS, b'{"metadata":{"name":"a"}}'.ljust(3 * MIB)).code == 201
    assert api.get(REVISIONS, headers={"Long": "x" * 250_000}, record=False).code == 200


def test_a_body_of_unstated_length_is_refused_without_being_kept(product):
    with product.unharmed(32):
        assert Http2(product).call("POST", product.config_maps, ADMIN, bytes(4 * MIB))[0] == 413
        chunked = Http1(product)
        chunked.send("POST", product.config_maps, [*ADMIN, ("transfer-encoding", "chunked")])
        flood(chunked.sock, [b"100000\r\n%b\r\n" % bytes(MIB)] * 100)
        assert chunked.answer()[0] == 413


@pytest.mark.parametrize(
    "head",
    [b"/" + b"a" * MIB, b"/ HTTP/1.1\r\nA: " + b"a" * MIB, b"/ HTTP/1.1\r\n" + b"a:\r\n" * 20_000],
    ids=["target", "value", "count"],
)
def test_a_head_that_is_too_large_is_refused(product, head):
    with product.unharmed(16):
        sock = product.socket()
        sock.sendall(b"GET " + head)
        assert read_to_end(sock).startswith(b"HTTP/1.1 431 ")


def test_a_connection_is_told_how_many_streams_it_may_have(product):
    client = Http2(product)
    with product.unharmed(32):
        streams = [client.open("GET", f"{product.config_maps}?watch=1", ADMIN) for _ in range(251)]
        with pytest.raises(ConnectionResetError):
            client.answer(streams[-1])
    assert client.wire.remote_settings.max_concurrent_streams == 250


def watch_over_websocket(product):
    url = f"wss://127.0.0.1:{product.port}{product.config_maps}?watch=1"
    return websocket.create_connection(url, 30, socket=product.socket(), header=dict(ADMIN))


def test_a_watch_hears_pings_whatever_else_its_websocket_is_sent(product):
    peer = watch_over_websocket(product)
    for _ in range(5):
        peer.send("still here")
    peer.ping("there?")
    assert peer.recv_frame().data == b"there?"


def test_a_websocket_message_that_is_too_large_closes_it(product):
    with product.unharmed(32):
        peer = watch_over_websocket(product)
        peer.send_binary(bytes(4 * MIB + 1))
        assert peer.recv_frame().data == (1009).to_bytes(2)


def test_requests_beyond_the_queues_are_told_to_come_back(product):
    """Bodies that never come hold the seats. Another user keeps hers."""
    api, alice = product.api, [("authorization", "Bearer alice")]
    review = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews"
    with product.unharmed(64):
        clients = [Http2(product) for _ in range(4)]
        for client in clients:
            for _ in range(250):
                client.open("POST", review, alice, end=False)
            client.flush()
        until(lambda: client.pump() or client.heads)
        assert {(head[":status"], head["retry-after"]) for head in client.heads.values()} == {
            ("429", "1")
        }
        assert api.get("/version", user="node-1").code == 200
