"""Two whole servers on one etcd: what they must share, and what only one of them may do."""

import re
import time
from concurrent.futures import ThreadPoolExecutor
from ipaddress import ip_network

import pytest

from pinnace.server.options.cluster import CONTROLLERS
from pinnace.storage.etcd.client import WRITE_SECONDS
from tests.cases import _machinery as machinery
from tests.cases import _objects as make
from tests.cases.crd_serving import convert_address, webhook
from tests.storage.etcd_cluster import etcdctl
from tests.storage.every_kind import eventually, read
from tests.support import cluster
from tests.support.api import Api
from tests.support.places import needs_reference

pytestmark = needs_reference
PORTS = range(30000, 30008)
ADDRESSES = ip_network("127.96.0.0/28")
RUNNING = [name for name in CONTROLLERS if name != "resourcequota"]  # tests set quotas' statuses


def replica(number, beside=None):
    flags = [
        f"--advertise-address=192.0.2.{number}",
        f"--service-node-port-range={PORTS[0]}-{PORTS[-1]}",
        f"--service-cluster-ip-range={ADDRESSES}",
        f"--controllers={','.join(RUNNING)}",
    ]
    return cluster.start("pinnace-etcd", flags, beside=beside)


@pytest.fixture(scope="module")
def servers():
    with replica(1) as first, replica(2, first) as second:
        yield first, second
        for server in (first, second):
            assert "Traceback" not in server.log(), server.log()[-5000:]


@pytest.fixture
def apis(servers, request):
    """A client of each, in one namespace."""
    one = Api(servers[0], request.node.name)
    other = Api(servers[1], f"beside {request.node.name}")
    other.ns = one.ns
    return one, other


def race(apis, path, bodies):
    """Creates them all at once, through each replica by turns. Returns those made, and refusals."""
    with ThreadPoolExecutor(12) as pool:
        posts = [pool.submit(apis[n % 2].post, path, body) for n, body in enumerate(bodies)]
    answers = [post.result() for post in posts]
    made = [answer.json for answer in answers if answer.code == 201]
    return made, [answer.json["message"] for answer in answers if answer.code != 201]


@pytest.mark.parametrize(
    ("service_type", "drawn", "free"),
    [
        ("NodePort", lambda spec: spec["ports"][0]["nodePort"], list(PORTS)),
        ("ClusterIP", lambda spec: spec["clusterIP"], list(map(str, ADDRESSES.hosts()))[1:]),
    ],
    ids=["ports", "addresses"],
)
def test_each_port_and_address_is_given_out_once(apis, service_type, drawn, free):
    wanted = [make.service(f"s{n}", type=service_type) for n in range(len(free) + 3)]
    made, refusals = race(apis, machinery.SERVICES, wanted)
    for service in made:
        apis[1].delete(f"{machinery.SERVICES}/{service['metadata']['name']}")
    assert sorted(drawn(service["spec"]) for service in made) == sorted(free)
    assert all("range is full" in refusal for refusal in refusals)


def test_no_quota_is_overspent(apis):
    counted = "count/roles.rbac.authorization.k8s.io"
    quota = make.set_quota(apis[0], {counted: "10"})
    assert apis[1].get(quota).code == 200
    made, refusals = race(apis, make.ROLES, [make.named(f"r{n}") for n in range(40)])
    assert (len(made), apis[1].get(quota).json["status"]["used"]) == (10, {counted: "10"})
    assert all("exceeded quota" in refusal for refusal in refusals)


def test_roles_reach_the_other_and_so_does_their_end(apis):
    one, other = apis

    def alice_gets(code):
        other.until(code, lambda: other.get(machinery.SECRETS, user="alice").code == code)

    alice_gets(403)
    make.grant(one, "alice", make.rule("list", "secrets"))
    alice_gets(200)
    one.delete(f"{make.ROLES}/granted")
    alice_gets(403)


def test_webhooks_reach_the_other_and_so_does_their_end(apis):
    one, other = apis
    with make.webhooks(one, "validating", make.hook("never", make.deny(code=451))):
        make.await_dry_run(other, machinery.CONFIGMAPS, make.named("m"), 451)
    make.await_dry_run(other, machinery.CONFIGMAPS, make.named("m"), 201)


def test_definitions_reach_the_other_which_selects_through_their_webhook(apis):
    one, other = apis
    versions = [
        machinery.crd_version(
            machinery.object_of(**{member: machinery.STRING}),
            name,
            selectableFields=[{"jsonPath": f".spec.{member}"}],
        )
        for name, member in (("v1", "address"), ("v2", "host"))
    ]
    with make.Backend(one, make.reviewer(convert_address)) as backend:
        path = machinery.install(one, *versions, conversion=webhook(backend.client_config()))
        selected = f"{machinery.widgets(one, 'v2')}?fieldSelector=spec.host=x"
        other.until("served", lambda: other.get(selected).code == 200)
        since = other.get(selected).json["metadata"]["resourceVersion"]
        for name, address in (("a", "x"), ("b", "y")):
            machinery.given(one, path, machinery.widget(one, name, {"address": address}))
        assert [item["metadata"]["name"] for item in other.get(selected).json["items"]] == ["a"]
        for name, address in (("a", "y"), ("b", "x")):
            machinery.merge(one, f"{path}/{name}", {"spec": {"address": address}})
        events = other.watch(f"{selected}&watch=1&resourceVersion={since}", 3)
        told = [(event["type"], event["object"]["metadata"]["name"]) for event in events]
        assert told == [("ADDED", "a"), ("DELETED", "a"), ("ADDED", "b")]
        one.delete(machinery.crd_path(one))
        other.until("gone", lambda: other.get(path).code == 404, 30)


def test_one_replica_runs_each_controller(servers):
    def led():
        logs = "".join(server.log() for server in servers)
        begun, ended = (
            re.findall(rf'"{word}" lease="pinnace-(.*)"', logs)
            for word in ("Leading", "No longer leading")
        )
        return {name: begun.count(name) - ended.count(name) for name in begun}

    eventually(lambda: led() == dict.fromkeys(RUNNING, 1))


def test_the_kubernetes_endpoints_follow_replicas_as_they_come_and_go(servers):
    def listed(*numbers):
        endpoints = read(servers[0], "/api/v1/namespaces/default/endpoints/kubernetes")
        slices = "/apis/discovery.k8s.io/v1/namespaces/default/endpointslices"
        in_slice = read(servers[0], f"{slices}/kubernetes")["endpoints"]
        return (
            [address["ip"] for address in endpoints["subsets"][0]["addresses"]]
            == [endpoint["addresses"][0] for endpoint in in_slice]
            == [f"192.0.2.{number}" for number in numbers]
        )

    with replica(3, servers[0]) as third:
        eventually(lambda: listed(1, 2, 3))
        third.processes["server"].terminate()
        third.processes["server"].wait()
        assert not etcdctl(third.etcd_url, "get", "/registry/masterleases/192.0.2.3")
        eventually(lambda: listed(1, 2))
    with replica(4, servers[0]):
        eventually(lambda: listed(1, 2, 4))
    eventually(lambda: listed(1, 2))  # it was killed, so its lease has to run out


def test_a_recount_leaves_a_charge_that_another_replicas_write_may_yet_use():
    counted = "count/roles.rbac.authorization.k8s.io"
    with cluster.start("pinnace-etcd", ["--controllers=resourcequota"]) as server:
        api, quota = Api(server, "recount"), f"{make.CORE}/resourcequotas/a"

        def used():
            return api.get(quota).json["status"].get("used", {}).get(counted)

        api.post(f"{make.CORE}/resourcequotas", make.named("a", spec={"hard": {counted: "1"}}))
        api.until("it is counted", lambda: used() == "0")
        charged_at = time.monotonic()
        api.patch(f"{quota}/status", "merge", {"status": {"used": {counted: "1"}}})
        api.until("the unused charge is given back", lambda: used() == "0", seconds=60)
        assert time.monotonic() - charged_at > WRITE_SECONDS
