"""No address or node port is given out twice or lost: under contention, crashes and replicas."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.cases._objects import NETWORKING, SERVICES, field, service, table
from tests.cases._rules import tell, tell_updates
from tests.support import cluster
from tests.support.api import Api
from tests.support.compare import assert_same_answers
from tests.support.places import needs_reference

# 14 addresses, of which the `kubernetes` Service has one, and 10 ports.
SMALL = ["--service-cluster-ip-range=127.96.0.0/28", "--service-node-port-range=30000-30009"]
DUAL_STACK = ["--service-cluster-ip-range=127.96.0.0/16,2001:db8:96::/112"]
ADDRESSES = f"{NETWORKING}/ipaddresses"


def create_at_once(clients, count, **spec):
    def create(number):
        client = clients[number % len(clients)]
        return client.post(
            SERVICES, service(f"{spec['type'].lower()}-{number}", **spec), record=False
        )

    with ThreadPoolExecutor(8) as pool:
        answers = list(pool.map(create, range(count)))
    refusals = {answer.json["message"] for answer in answers if answer.code != 201}
    return [answer.json["spec"] for answer in answers if answer.code == 201], refusals


def assert_everything_is_given_out_once(*clients):
    exposed, refusals = create_at_once(clients, 12, type="NodePort")
    assert sorted(spec["ports"][0]["nodePort"] for spec in exposed) == list(range(30000, 30010))
    assert refusals == {"Internal error occurred: failed to allocate a nodePort: range is full"}
    # The two that got no port gave their addresses back.
    inner, refusals = create_at_once(clients, 6, type="ClusterIP")
    given = sorted(spec["clusterIP"] for spec in exposed + inner)
    assert given == sorted(f"127.96.0.{number}" for number in range(2, 15))
    assert refusals == {"Internal error occurred: failed to allocate a serviceIP: range is full"}


def test_small_ranges_fill_exactly_and_stay_full_after_a_crash():
    with cluster.start("pinnace", SMALL) as server:
        api = Api(server, "small")
        assert_everything_is_given_out_once(api)
        assert f'"allocated clusterIPs" service="{api.ns}/' in server.log()
        server.restart()
        freed = api.get(SERVICES).json["items"][-1]
        assert api.post(SERVICES, service("late", type="NodePort")).code == 500
        api.delete(f"{SERVICES}/{freed['metadata']['name']}")
        spec = api.post(SERVICES, service("late", type="NodePort")).json["spec"]
        assert (spec["clusterIP"], spec["ports"]) == (
            freed["spec"]["clusterIP"],
            freed["spec"]["ports"],
        )


@needs_reference
@pytest.mark.parametrize("other", ["pinnace-etcd", "reference"])
def test_replicas_share_the_ranges(other):
    with (
        cluster.start("pinnace-etcd", SMALL) as first,
        cluster.start(other, SMALL, beside=first) as second,
    ):
        one, two = Api(first, "replicas"), Api(second, "unused")
        two.ns = one.ns
        assert_everything_is_given_out_once(one, two)


def test_an_address_erased_from_under_its_service_comes_back(api):
    address = api.post(SERVICES, service()).json["spec"]["clusterIP"]
    api.delete(f"{ADDRESSES}/{address}")
    api.until("it is back", lambda: api.get(f"{ADDRESSES}/{address}").code == 200)
    assert api.post(SERVICES, service("rival", clusterIP=address)).code == 422
    events = "/api/v1/namespaces/{ns}/events?fieldSelector=reason=ClusterIPNotAllocated"
    api.until("the repair is reported", lambda: api.get(events).json["items"])


WEB, V4, V6 = f"{SERVICES}/web", "127.96.0.9", "2001:db8:96::9"
BOTH = {"spec.ipFamilyPolicy": "RequireDualStack", "spec.clusterIPs": [V6, V4]}
FAMILY_CHANGES = (
    {"spec.clusterIPs": [V6, V4]},
    BOTH,
    {"spec.clusterIPs": [V6]},
    {"spec.ipFamilies": ["IPv6"]},
    {"spec.clusterIPs": [V6, "127.96.0.10"]},
    {"spec.clusterIP": V4, "spec.clusterIPs": [V4, V6], "spec.ipFamilies": ["IPv4", "IPv6"]},
    {"spec.clusterIPs": None, "spec.ipFamilies": None},
    {"spec.ipFamilyPolicy": "SingleStack"},
    BOTH,
    {"spec.ipFamilyPolicy": "SingleStack", "spec.clusterIPs": [V6]},
    {"spec.ipFamilyPolicy": "PreferDualStack"},
    {"spec.type": "ExternalName", "spec.externalName": "a.example"},
)


def dual_stack(api):
    for spec in (
        {"ipFamilyPolicy": "PreferDualStack"},
        {"ipFamilyPolicy": "RequireDualStack", "ipFamilies": ["IPv6"]},
        {"ipFamilies": ["IPv6"]},
        {"ipFamilyPolicy": "PreferDualStack", "clusterIP": "None"},
        {"clusterIP": V6, "clusterIPs": [V6, V4]},
        {"clusterIP": "2001:db8:97::9"},
    ):
        tell(api, api.post(f"{SERVICES}?dryRun=All", service(**spec), record=False))
    tell(api, api.post(SERVICES, service(clusterIP=V6), record=False))
    for changes in FAMILY_CHANGES:
        tell_updates(api, WEB, changes)
        table(api, WEB)
    api.get(f"{NETWORKING}/servicecidrs/kubernetes", keep=field("spec", "status"))
    api.get("/api/v1/namespaces/default/services/kubernetes", keep=field("spec.clusterIPs"))


@needs_reference
def test_dual_stack():
    with (
        cluster.start("reference", DUAL_STACK) as reference,
        cluster.start("pinnace", DUAL_STACK) as pinnace,
    ):
        assert_same_answers(reference, pinnace, "dual stack", dual_stack)


def test_the_ip_addresses_follow_every_update():
    """The reference is no guide here: its repair loop may erase an address that an update has just
    taken, if it sees the IPAddress before it sees the updated Service."""
    with cluster.start("pinnace", DUAL_STACK) as server:
        api, counts = Api(server, "updates"), []
        parent = {"resource": "services", "namespace": api.ns, "name": "web"}
        api.post(SERVICES, service(clusterIP=V6))
        for changes in (*FAMILY_CHANGES, {"spec.type": "ClusterIP", "spec.clusterIP": V4}):
            tell_updates(api, WEB, changes)
            records = api.get(ADDRESSES).json["items"]
            held = {r["metadata"]["name"] for r in records if r["spec"]["parentRef"] == parent}
            assert held == set(api.get(WEB).json["spec"].get("clusterIPs", ())), changes
            counts.append(len(held))
        assert counts == [1, 2, 2, 2, 2, 2, 2, 1, 2, 1, 2, 0, 1]
