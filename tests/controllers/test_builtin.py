"""The built-in controllers end up where the real controller manager does."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest

from pinnace.server.options.cluster import CONTROLLERS
from pinnace.testing import Server
from tests.cases._machinery import (
    CLUSTER_ROLES,
    CONFIGMAPS,
    CRDS,
    NAMESPACES,
    PODS,
    SECRETS,
    config_map,
    given,
    merge,
    names,
    pick,
    pod,
    secret,
)
from tests.cases._objects import CLAIMS, CORE, VOLUMES, claim, set_status, sized_pod, volume
from tests.support import cluster
from tests.support.api import Api
from tests.support.compare import assert_same_answers
from tests.support.places import REFERENCE_BIN, needs_reference
from tests.testing.things import widget, widgets

pytestmark = [needs_reference, pytest.mark.xdist_group("builtin-controllers")]
WIDGETS = "/apis/example.com/v1/namespaces/{ns}/widgets"
HOLD = ["example.com/hold"]
RELEASE = {"metadata": {"finalizers": None}}


def until(api, label, holds):
    api.until(label, holds, 120)  # the real controller manager may still be starting


def define_widgets(server):
    api = Api(server, "definitions")
    given(api, CRDS, widgets())
    until(api, "served", lambda: api.get(WIDGETS).code == 200)


@pytest.fixture(scope="module")
def managed_reference():
    with cluster.start("reference") as server:
        define_widgets(server)  # the real collector looks for new kinds only every 30 s
        server.spawn("controller-manager", [
            REFERENCE_BIN / "kube-controller-manager", f"--kubeconfig={server.folder}/kubeconfig",
            f"--controllers={','.join(CONTROLLERS)}", f"--root-ca-file={server.folder}/ca.crt",
            "--secure-port=0", "--leader-elect=false", "--kube-api-qps=500", "--kube-api-burst=500",
        ])  # fmt: skip
        yield server


@pytest.fixture(scope="module")
def up():
    with cluster.start("pinnace", ["--controllers=*"]) as server:
        define_widgets(server)
        yield server
        assert "Traceback" not in server.log()


@pytest.fixture(scope="module")
def comparisons(managed_reference, up):
    """All at once, since most of their time is the real controllers' pauses."""

    def once_furnished(case, api):
        until(api, "furnished", lambda: "data" in read(api, f"{CONFIGMAPS}/kube-root-ca.crt"))
        case(api)

    compare = partial(assert_same_answers, managed_reference, up)
    with ThreadPoolExecutor(len(CASES)) as pool:
        yield {n: pool.submit(compare, n, partial(once_furnished, c)) for n, c in CASES.items()}


def owned_by(*owners, block=False):
    return [
        {key: owner[key] for key in ("apiVersion", "kind")}
        | {key: owner["metadata"][key] for key in ("name", "uid")}
        | {"blockOwnerDeletion": block}
        for owner in owners
    ]


def child(api, name, *owners, block=False, **metadata):
    references = owned_by(*owners, block=block)
    return given(api, CONFIGMAPS, config_map(name, ownerReferences=references, **metadata))


def read(api, path):
    return api.get(path, record=False).json


def until_gone(api, *paths):
    for path in paths:
        until(api, f"{path} is gone", lambda p=path: api.get(p, record=False).code == 404)


def until_deleting(api, path):
    until(api, f"{path} is going", lambda: "deletionTimestamp" in read(api, path)["metadata"])


def case_background_deletion(api):
    first, second = (given(api, CONFIGMAPS, config_map(name)) for name in ("first", "second"))
    child(api, "grandchild", child(api, "child", first))
    child(api, "shared", first, second)
    child(
        api, "of-unknown-kind", first | {"kind": "Unheard", "metadata": {"name": "a", "uid": "b"}}
    )
    child(api, "of-another-uid", first | {"metadata": {"name": "first", "uid": "other"}})
    api.delete(f"{CONFIGMAPS}/first")
    until_gone(api, f"{CONFIGMAPS}/grandchild", f"{CONFIGMAPS}/of-another-uid")
    shared = f"{CONFIGMAPS}/shared"
    until(api, "one owner", lambda: len(read(api, shared)["metadata"]["ownerReferences"]) == 1)
    api.get(CONFIGMAPS, keep=names)


def case_orphaning(api):
    child(api, "child", given(api, CONFIGMAPS, config_map("owner")))
    api.delete(f"{CONFIGMAPS}/owner", {"propagationPolicy": "Orphan"})
    until_gone(api, f"{CONFIGMAPS}/owner")
    api.get(f"{CONFIGMAPS}/child")


def case_foreground_deletion(api):
    owner = given(api, CONFIGMAPS, config_map("owner"))
    child(api, "blocking", child(api, "middle", owner, block=True), block=True, finalizers=HOLD)
    child(api, "loose", owner, finalizers=HOLD)
    api.delete(f"{CONFIGMAPS}/owner", {"propagationPolicy": "Foreground"})
    for name in ("blocking", "loose"):
        until_deleting(api, f"{CONFIGMAPS}/{name}")
    for name in ("owner", "middle"):
        api.get(f"{CONFIGMAPS}/{name}", keep=pick("metadata.finalizers"))
    merge(api, f"{CONFIGMAPS}/blocking", RELEASE, record=False)
    until_gone(api, f"{CONFIGMAPS}/owner")
    api.get(CONFIGMAPS, keep=names)


def case_a_cycle_goes_in_the_foreground(api):
    first = given(api, CONFIGMAPS, config_map("first"))
    references = owned_by(child(api, "second", first, block=True), block=True)
    merge(api, f"{CONFIGMAPS}/first", {"metadata": {"ownerReferences": references}}, record=False)
    api.delete(f"{CONFIGMAPS}/first", {"propagationPolicy": "Foreground"}, record=False)
    until_gone(api, f"{CONFIGMAPS}/first", f"{CONFIGMAPS}/second")


def case_custom_owners(api):
    child(api, "left", given(api, WIDGETS, widget("other")))
    child(api, "child", given(api, WIDGETS, widget("owner")))
    owned = widget("owned")
    owned["metadata"]["ownerReferences"] = owned_by(read(api, f"{CONFIGMAPS}/child"))
    given(api, WIDGETS, owned)
    api.delete(f"{WIDGETS}/owner")
    until_gone(api, f"{CONFIGMAPS}/child", f"{WIDGETS}/owned")
    api.delete(f"{CRDS}/widgets.example.com", record=False)
    until_gone(api, f"{CONFIGMAPS}/left")


def case_namespace_deletion(api):
    path = f"{NAMESPACES}/{{ns}}"
    given(api, SECRETS, secret("plain"))
    given(api, CONFIGMAPS, config_map("held", finalizers=HOLD))
    api.delete(path, keep=pick("status"))

    def troubles():
        return [c for c in read(api, path)["status"].get("conditions", ()) if c["status"] == "True"]

    until(api, "it reports", lambda: len(troubles()) == 2)
    api.get(path, keep=pick("status", "spec"))
    api.get(SECRETS, keep=names)
    merge(api, f"{CONFIGMAPS}/held", RELEASE, record=False)
    until_gone(api, path)


def case_a_namespace_is_furnished_again(api):
    for path in (f"{CORE}/serviceaccounts/default", f"{CONFIGMAPS}/kube-root-ca.crt"):
        until(api, "it is there", lambda p=path: api.delete(p, record=False).code == 200)
        until(api, "it is back", lambda p=path: api.get(p, record=False).code == 200)
    merge(api, path, {"data": {"ca.crt": "changed", "more": "x"}}, record=False)
    until(api, "it is mended", lambda: list(read(api, path)["data"]) == ["ca.crt"])
    api.note("certificate", read(api, path)["data"]["ca.crt"].startswith("-----BEGIN CERT"))


def case_role_aggregation(api):
    rule = {"verbs": ["get"], "apiGroups": [api.ns], "resources": ["things"]}
    labels = {"rbac.authorization.k8s.io/aggregate-to-view": "true"}
    given(api, CLUSTER_ROLES, {"metadata": {"name": api.ns, "labels": labels}, "rules": [rule]})
    until(
        api,
        "admin has it",
        lambda: rule in (read(api, f"{CLUSTER_ROLES}/admin")["rules"] or ()),
    )
    api.delete(f"{CLUSTER_ROLES}/{api.ns}")
    until(api, "and loses it", lambda: rule not in read(api, f"{CLUSTER_ROLES}/admin")["rules"])
    api.get(f"{CLUSTER_ROLES}/view", keep=pick("rules", "metadata.managedFields"))


def case_quota_usage(api):
    path = f"{CORE}/resourcequotas/quota"
    given(api, PODS, sized_pod("before", requests={"cpu": "250m"}))
    hard = {
        "pods": "2",
        "requests.cpu": "1",
        "count/deployments.apps": "1",
        "count/absent.x.io": "1",
    }
    given(api, f"{CORE}/resourcequotas", {"metadata": {"name": "quota"}, "spec": {"hard": hard}})

    def until_used(pods):
        until(
            api,
            f"{pods} used",
            lambda: read(api, path)["status"].get("used", {}).get("pods") == pods,
        )
        api.get(path, keep=pick("status"))

    until_used("1")
    huge = sized_pod("huge", requests={"cpu": "2"})
    until(
        api,
        "enforced",
        lambda: b"exceeded" in api.post(f"{PODS}?dryRun=All", huge, record=False).raw,
    )
    api.post(PODS, sized_pod("second", requests={"cpu": "500m"}), keep=pick("kind"))
    until_used("2")
    api.post(PODS, sized_pod("third", requests={"cpu": "1m"}))
    api.delete(f"{PODS}/before", record=False)
    until_used("1")


def case_storage_protection(api):
    given(api, CLAIMS, claim("used"), claim("unused"))
    mounted = {"name": "data", "persistentVolumeClaim": {"claimName": "used"}}
    given(api, "/api/v1/nodes", {"metadata": {"name": api.ns}})
    given(api, PODS, pod("user", nodeName=api.ns, volumes=[mounted]))
    given(api, VOLUMES, volume(api.ns))
    for path in (f"{CLAIMS}/used", f"{CLAIMS}/unused", f"{VOLUMES}/{api.ns}"):
        api.delete(path, record=False)
    until_gone(api, f"{CLAIMS}/unused", f"{VOLUMES}/{api.ns}")
    api.get(f"{CLAIMS}/used", keep=pick("metadata.finalizers"))
    api.delete(f"{PODS}/user", {"gracePeriodSeconds": 0}, record=False)
    until_gone(api, f"{CLAIMS}/used")


CASES = {name: case for name, case in globals().items() if name.startswith("case_")}


@pytest.mark.parametrize("name", CASES)
def test_case(comparisons, name):
    comparisons[name].result()


def test_they_are_off_in_serve_and_each_has_a_switch(api):
    for path in ("serviceaccounts/default", "configmaps/kube-root-ca.crt"):
        assert api.get(f"{NAMESPACES}/default/{path}").code == 404
    with Server("--controllers=-serviceaccount") as kube:
        kube.wait("configmaps", "kube-root-ca.crt", timeout=60)
        assert kube.list("serviceaccounts") == []


def test_a_bound_volume_stays(up):
    api = Api(up, "bound")
    path = f"{VOLUMES}/{api.ns}"
    given(api, VOLUMES, volume(api.ns), volume(f"{api.ns}-free"))
    set_status(api, path, {"phase": "Bound"})
    for each in (path, f"{path}-free"):
        api.delete(each)
    until_gone(api, f"{path}-free")
    assert api.get(path).code == 200
    set_status(api, path, {"phase": "Released"})
    until_gone(api, path)


def test_one_replica_leads_and_another_takes_over():
    flags = ["--controllers=serviceaccount"]
    with cluster.start("pinnace-etcd", flags) as first:
        lease = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/pinnace-serviceaccount"
        leading = Api(first, "first")
        until(leading, "it leads", lambda: leading.get(lease).code == 200)
        with cluster.start("pinnace-etcd", flags, beside=first) as second:
            api = Api(second, "second")
            assert "Leading" not in second.log()
            first.processes["server"].terminate()
            until(api, "taken over", lambda: read(api, lease)["spec"]["leaseTransitions"] == 1)
            account = f"{CORE}/serviceaccounts/default"
            assert api.delete(account).code == 200
            until(api, "it is back", lambda: api.get(account).code == 200)
