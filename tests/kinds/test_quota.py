"""A quota is never overspent, and is spent to the last, by creates that race."""

from concurrent.futures import ThreadPoolExecutor

from tests.cases._objects import PODS, set_quota, sized_pod
from tests.support import cluster
from tests.support.api import Api
from tests.support.places import needs_reference


def assert_exactly_spent(*clients):
    quota = set_quota(clients[0], {"pods": "12", "requests.cpu": "1"})

    def create(number):
        body = sized_pod(f"web-{number}", requests={"cpu": "100m"})
        return clients[number % len(clients)].post(PODS, body)

    for client in clients:  # each replica must have heard of the quota
        probe = sized_pod(requests={"cpu": "2"})
        client.until("known", lambda c=client, p=probe: c.post(f"{PODS}?dryRun=All", p).code == 403)
    with ThreadPoolExecutor(16) as pool:
        codes = sorted(answer.code for answer in pool.map(create, range(32)))
    assert codes == [201] * 10 + [403] * 22
    assert len(clients[0].get(PODS).json["items"]) == 10
    assert clients[0].get(quota).json["status"]["used"] == {"pods": "10", "requests.cpu": "1"}


def test_on_one_server(api):
    assert_exactly_spent(api)


@needs_reference
def test_on_two_replicas():
    with (
        cluster.start("pinnace-etcd") as first,
        cluster.start("pinnace-etcd", beside=first) as second,
    ):
        one, two = Api(first, "replicas"), Api(second, "unused")
        two.ns = one.ns
        assert_exactly_spent(one, two)
