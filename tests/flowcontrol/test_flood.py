"""Fairness by result: what one user holds up, and what they cannot."""

import asyncio
import contextlib
import time

import pytest

from pinnace.meta.turns import next_turn
from pinnace.observe.trace import SLOW_SECONDS
from tests.cases._identities import keeping_open
from tests.cases._objects import CONFIGMAPS, LEASES, grant, named, rule
from tests.cases.fairness import unfinished_post
from tests.observe.test_metrics import scrape
from tests.support import cluster
from tests.support.api import Api

pytestmark = pytest.mark.xdist_group("flood")
STREAMING = "?watch=1&sendInitialEvents=true&resourceVersionMatch=NotOlderThan"


def total(api, name):
    return sum(value for _, value in scrape(api)[f"apiserver_flowcontrol_{name}"])


@pytest.fixture(scope="module")
def crowded():
    """A list takes many seats, and is too long for the sockets' buffers, so it keeps them."""
    with cluster.start("pinnace") as server:
        api = Api(server, "flood")
        grant(api, "alice", rule("list watch", "configmaps"))
        grant(api, "bob", rule("update", "leases", "coordination.k8s.io"), name="leases")
        api.post(LEASES, named("leader"))
        with keeping_open(api) as filler:
            for n in range(1000):
                filler.post(CONFIGMAPS, named(f"a{n}", data={"a": "x" * 20_000}), record=False)
        yield api


def ask(api, query, accept="application/json"):
    connection = api.server.connect()
    headers = {"Authorization": "Bearer alice", "Accept": accept}
    connection.request("GET", CONFIGMAPS.format(ns=api.ns) + query, None, headers)
    return contextlib.closing(connection)


def await_seats(api, count):
    """Besides that of the scrape."""
    api.until(f"{count} in use", lambda: total(api, "current_executing_seats") == count + 1)


@pytest.mark.parametrize(
    ("query", "accept"),
    [
        ("", "application/json"),
        ("", "application/vnd.kubernetes.protobuf"),
        ("", "application/yaml"),
        ("?includeObject=Object", "application/json;as=Table;v=v1;g=meta.k8s.io"),
        (STREAMING, "application/json"),
        ("?watch=1", "application/vnd.kubernetes.protobuf"),
    ],
)
def test_a_flood_of_lists_waits_while_another_users_lease_is_renewed(crowded, query, accept):
    api, lease = crowded, crowded.get(f"{LEASES}/leader").json
    with contextlib.ExitStack() as flood:
        for _ in range(20):
            flood.enter_context(ask(api, query, accept))
        api.until("most wait", lambda: total(api, "current_inqueue_requests") == 14)
        for n in range(20):
            renewed = lease | {"spec": {"leaseTransitions": n}}
            answer = api.put(f"{LEASES}/leader", renewed, user="bob")
            assert answer.code == 200
            lease = answer.json
        time.sleep(SLOW_SECONDS)
        assert total(api, "current_inqueue_requests") == 14
    await_seats(api, 0)
    assert total(api, "current_inqueue_requests") == 0
    assert query or '---"Waited in a priority and fairness queue"' in api.server.log()


def test_a_watch_keeps_its_seats_until_it_has_listed(crowded):
    with ask(crowded, STREAMING) as connection:
        answer = connection.getresponse()
        await_seats(crowded, 8)
        for _ in range(1000):
            answer.readline()
        await_seats(crowded, 0)


def test_a_watch_that_is_never_read_gives_its_seats_back():
    with cluster.start("pinnace", ["--request-timeout=5s"]) as server:
        api = Api(server, "unread")
        grant(api, "alice", rule("watch", "configmaps"))
        for n in range(20):
            api.post(CONFIGMAPS, named(f"a{n}", data={"a": "x" * 1_000_000}), record=False)
        with ask(api, STREAMING) as connection:
            assert connection.getresponse().status == 200
            await_seats(api, 0)


async def test_long_answers_take_turns_with_the_loop_between():
    order = []

    async def answer(name):
        for _ in range(2):
            await next_turn()
            order.append(name)
            asyncio.get_running_loop().call_soon(order.append, ".")

    await asyncio.gather(*map(answer, "abc"))
    assert "".join(order) == "a.b.c.a.b.c."


def test_without_fairness_reads_and_writes_have_a_limit_each():
    flags = ["--enable-priority-and-fairness=false", "--max-mutating-requests-inflight=1"]
    with cluster.start("pinnace", flags) as server:
        api = Api(server, "limits")
        grant(api, "alice", rule("create list", "configmaps"))

        def create(user):
            return api.post(f"{CONFIGMAPS}?dryRun=All", named("one"), user=user)

        with unfinished_post(api, "alice"):
            api.until("it is full", lambda: create("alice").code == 429)
            assert create("alice").headers["Retry-After"] == "1"
            assert (create("admin").code, api.get(CONFIGMAPS, user="alice").code) == (201, 200)
        api.until("there is room", lambda: create("alice").code == 201)
