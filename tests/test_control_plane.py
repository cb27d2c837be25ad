"""The real controller manager and scheduler, on pinnace and on the reference."""

import re

from tests.cases._machinery import CONFIGMAPS, DEPLOYMENTS, NAMESPACES, PODS, deployment, given
from tests.support import cluster
from tests.support.api import Api
from tests.support.places import needs_reference

LEADERS = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases"
# Losing a race is in the nature of controllers, and comes and goes on either server.
RACES = re.compile(
    r"has been modified|not found|being terminated|UID in precondition|already exists"
)


def errors_while_working(kind):
    """The places in their source from which they logged an error or a warning."""
    with cluster.start(kind) as server:
        api = Api(server, "control-plane")
        server.start_controllers()

        def items(path):
            return api.get(path, record=False).json["items"]

        room = {"cpu": "4", "memory": "8Gi", "pods": "10"}
        ready = [{"type": "Ready", "status": "True"}]
        node = {
            "metadata": {"name": "node-1"},
            "status": {"allocatable": room, "capacity": room, "conditions": ready},
        }
        given(api, "/api/v1/nodes", node)
        given(api, DEPLOYMENTS, deployment("web", replicas=3))
        api.until(
            "bound", lambda: [p["spec"].get("nodeName") for p in items(PODS)] == ["node-1"] * 3, 120
        )
        api.delete(f"{DEPLOYMENTS}/web")
        api.until(
            "collected", lambda: all("deletionTimestamp" in p["metadata"] for p in items(PODS)), 120
        )
        api.delete(f"{PODS}?gracePeriodSeconds=0")
        assert items(CONFIGMAPS)
        api.delete(f"{NAMESPACES}/{{ns}}")
        api.until("deleted", lambda: api.get(f"{NAMESPACES}/{{ns}}", record=False).code == 404, 120)
        for name in ("kube-controller-manager", "kube-scheduler"):
            spec = api.get(f"{LEADERS}/{name}").json["spec"]
            assert spec["leaseTransitions"] == 0
            assert spec["renewTime"] > spec["acquireTime"]
        lines = (server.log("controller-manager") + server.log("scheduler")).splitlines()
    complaints = [
        line for line in lines if re.match(r"[EW]\d{4} ", line) and not RACES.search(line)
    ]
    return {line.split()[3]: line for line in complaints}


@needs_reference
def test_they_do_their_work_with_no_error_that_the_reference_does_not_cause():
    actual = errors_while_working("pinnace")
    expected = errors_while_working("reference")
    assert [line for place, line in actual.items() if place not in expected] == []
