"""Fairness by result: what one user holds up, and what they cannot."""

import contextlib
import time

from pinnace.observe.trace import SLOW_SECONDS
from tests.cases._identities import keeping_open
from tests.cases._objects import CONFIGMAPS, LEASES, grant, named, rule
from tests.cases.fairness import unfinished_post
from tests.observe.test_metrics import scrape
from tests.support import cluster
from tests.support.api import Api


def total(api, name):
    return sum(value for _, value in scrape(api)[f"apiserver_flowcontrol_{name}"])


def test_a_flood_of_lists_waits_while_another_users_lease_is_renewed():
    with cluster.start("pinnace") as server, contextlib.ExitStack() as flood:
        api = Api(server, "flood")
        grant(api, "alice", rule("list", "configmaps"))
        grant(api, "bob", rule("update", "leases", "coordination.k8s.io"), name="leases")
        lease = api.post(LEASES, named("leader")).json
        # A list takes many seats, and is too long for the sockets' buffers, so it keeps them.
        with keeping_open(api) as filler:
            for n in range(1000):
                filler.post(CONFIGMAPS, named(f"a{n}", data={"a": "x" * 20_000}), record=False)
        lists = [flood.enter_context(contextlib.closing(server.connect())) for _ in range(20)]
        for each in lists:
            each.request(
                "GET", CONFIGMAPS.format(ns=api.ns), None, {"Authorization": "Bearer alice"}
            )
        api.until("most wait", lambda: total(api, "current_inqueue_requests") == 14)

        for n in range(20):
            renewed = lease | {"spec": {"leaseTransitions": n}}
            answer = api.put(f"{LEASES}/leader", renewed, user="bob")
            assert answer.code == 200
            lease = answer.json
        time.sleep(SLOW_SECONDS)
        for each in lists:
            each.close()
        api.until("every seat is back", lambda: total(api, "current_executing_seats") == 1)
        assert total(api, "current_inqueue_requests") == 0
        assert '---"Waited in a priority and fairness queue"' in server.log()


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
