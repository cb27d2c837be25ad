"""The real controller manager and scheduler, on pinnace and on the reference."""

import re

from tests.cases._machinery import given
from tests.cases._objects import (
    APPS,
    BATCH,
    CLAIMS,
    CORE,
    DEPLOYMENTS,
    NODES,
    PODS,
    SELECTOR,
    SERVICES,
    VOLUMES,
    claim,
    condition,
    job,
    named,
    service,
    set_status,
    volume,
    workload,
)
from tests.support import cluster
from tests.support.api import Api
from tests.support.places import needs_reference

LEADERS = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases"
SLICES = "/apis/discovery.k8s.io/v1/namespaces/{ns}/endpointslices"
BUDGETS = "/apis/policy/v1/namespaces/{ns}/poddisruptionbudgets"
# Losing a race is in the nature of controllers, and comes and goes on either server.
RACES = re.compile(
    r'has been modified|\\?" not found|being terminated|UID in precondition|already exists'
)
PATIENCE = 120


def wait(api, label, path, holds):
    api.until(label, lambda: holds(api.get(path, record=False).json), PATIENCE)


def pods_of(listed, owner):
    return [pod for pod in listed["items"] if pod["metadata"]["name"].startswith(f"{owner}-")]


def add_node(api):
    room = {"cpu": "4", "memory": "8Gi", "pods": "20"}
    # Its heartbeat never comes, and pods that tolerate everything are placed all the same.
    given(api, NODES, named("one", status={"capacity": room, "conditions": [condition("Ready")]}))


def tolerant(body):
    body["spec"]["template"]["spec"]["tolerations"] = [{"operator": "Exists"}]
    return body


def run_a_deployment(api):
    def all_bound(listed):
        return [pod["spec"].get("nodeName") for pod in pods_of(listed, "web")] == ["one"] * 3

    given(api, f"{CORE}/resourcequotas", named("quota", spec={"hard": {"pods": "20"}}))
    wait(api, "counted", f"{CORE}/resourcequotas/quota", lambda quota: "used" in quota["status"])
    given(api, SERVICES, service())
    given(api, BUDGETS, named("web", spec={"selector": SELECTOR, "minAvailable": 1}))
    given(api, DEPLOYMENTS, tolerant(workload(replicas=3)))
    wait(api, "bound", PODS, all_bound)
    wait(api, "budgeted", f"{BUDGETS}/web", lambda budget: budget["status"]["desiredHealthy"])
    wait(api, "sliced", SLICES, lambda listed: listed["items"])
    api.delete(f"{BUDGETS}/web")
    api.delete(f"{DEPLOYMENTS}/web")
    wait(
        api,
        "collected",
        PODS,
        lambda listed: all("deletionTimestamp" in pod["metadata"] for pod in listed["items"]),
    )


def run_a_job_with_a_pause(api):
    path = f"{BATCH}/jobs/work"

    def has(kind, status):
        wanted = {"type": kind, "status": status}.items()
        return lambda job: any(wanted <= c.items() for c in job["status"].get("conditions", ()))

    given(api, f"{BATCH}/jobs", tolerant(job(suspend=True)))
    wait(api, "suspended", path, has("Suspended", "True"))
    api.patch(path, "merge", {"spec": {"suspend": False}})
    wait(api, "resumed", path, has("Suspended", "False"))
    wait(api, "started", PODS, lambda listed: pods_of(listed, "work"))
    [pod] = pods_of(api.get(PODS).json, "work")
    set_status(api, f"{PODS}/{pod['metadata']['name']}", {"phase": "Succeeded"})
    wait(api, "complete", path, has("Complete", "True"))


def run_the_others(api):
    given(api, VOLUMES, volume("disk"))
    given(api, CLAIMS, claim())
    given(api, f"{APPS}/statefulsets", tolerant(workload("store")))
    given(api, f"{APPS}/daemonsets", tolerant(workload("agent")))
    wait(api, "claimed", f"{CLAIMS}/data", lambda claim: claim["status"]["phase"] == "Bound")
    wait(api, "made", PODS, lambda listed: pods_of(listed, "store") and pods_of(listed, "agent"))


def delete_the_namespace(api):
    def is_gone():
        api.delete(f"{PODS}?gracePeriodSeconds=0", record=False)  # as their kubelet would
        return api.get(CORE, record=False).code == 404

    api.delete(CORE)
    api.until("deleted", is_gone, PATIENCE)


def complaints_while_working(kind):
    """What they logged as an error or a warning, by the place in their source."""
    with cluster.start(kind) as server:
        api = Api(server, "control-plane")
        (server.folder / "volume-plugins").mkdir()
        server.start_controllers()
        for step in (
            add_node,
            run_a_deployment,
            run_a_job_with_a_pause,
            run_the_others,
            delete_the_namespace,
        ):
            step(api)
        for name in ("kube-controller-manager", "kube-scheduler"):
            spec = api.get(f"{LEADERS}/{name}").json["spec"]
            assert spec["leaseTransitions"] == 0
            assert spec["renewTime"] > spec["acquireTime"]
        assert "Traceback" not in server.log()
        lines = (server.log("controller-manager") + server.log("scheduler")).splitlines()
    return {
        line.split()[3]: line
        for line in lines
        if re.match(r"[EW]\d{4} ", line) and not RACES.search(line)
    }


@needs_reference
def test_they_do_their_work_with_no_error_that_the_reference_does_not_cause():
    actual = complaints_while_working("pinnace")
    expected = complaints_while_working("reference") if actual else {}
    assert [line for place, line in actual.items() if place not in expected] == []
