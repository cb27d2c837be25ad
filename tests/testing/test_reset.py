"""snapshot, restore and reset, and all the server's state that must follow them."""

import contextlib
import threading

import pytest

from pinnace.testing import ApiError, Denied, Server
from tests.support.places import SHARED_DATA, needs_shared_data
from tests.testing.things import (
    CONFIGMAPS,
    WIDGETS,
    Client,
    binding,
    config_map,
    make,
    names,
    until,
    widget,
    widgets,
)


def test_a_snapshot_comes_back_whole_and_revisions_go_up(kube, client):
    before = kube.apply(config_map("kept"), config_map("changed"), config_map("deleted"))
    snapshot = kube.snapshot()
    for _ in range(2):
        kube.apply(config_map("changed", {"a": "2"}), config_map("new", finalizers=["a.b/c"]))
        kube.delete("configmaps", "deleted")
        revision = client.revision()
        kube.restore(snapshot)
        kept, *others = (kube.get("configmaps", name) for name in names(before))
        assert kept == before[0]
        for now, then in zip(others, before[1:], strict=True):
            assert int(now["metadata"]["resourceVersion"]) > revision
            now["metadata"]["resourceVersion"] = then["metadata"]["resourceVersion"]
            assert now == then
        assert client("GET", f"{CONFIGMAPS}/new").code == 404
    kube.reset()
    assert names(kube.list("configmaps")) == ["kube-root-ca.crt"]
    kube.restore(snapshot)
    assert len(kube.list("configmaps")) == 4


def test_watches_get_410(kube, client):
    kube.apply(widgets(), config_map("a"))
    revision = client.revision()
    watches = [client.watch(path) for path in (CONFIGMAPS, WIDGETS, "/api/v1/nodes")]
    kube.reset()
    for watch in (*watches, client.watch(CONFIGMAPS, revision)):
        assert [(event["type"], event["object"]["code"]) for event in watch] == [("ERROR", 410)]
    fresh = client.watch(CONFIGMAPS)
    kube.apply(config_map("b"))
    assert next(fresh)["type"] == "ADDED"


def test_definitions_follow(kube, client):
    def served():
        groups = [group["name"] for group in client("GET", "/apis").json["groups"]]
        return [
            client("GET", WIDGETS).code == 200,
            "example.com" in groups,
            "apis/example.com/v1" in client("GET", "/openapi/v3").json["paths"],
            "v1.example.com" in names(kube.list("apiservices")),
        ]

    kube.apply(widgets(), widget("w", size=1))
    snapshot = kube.snapshot()
    assert all(served())
    kube.reset()
    assert not any(served())
    kube.apply(widgets())
    assert kube.list("widgets") == []
    kube.restore(snapshot)
    assert all(served())
    assert kube.get("widgets", "w")["spec"] == {"size": 1}


def test_two_schemas_of_one_generation_are_told_apart(kube, client):
    kube.apply(widgets())
    first = kube.snapshot()
    kube.apply(widgets(size={"type": "string"}))
    strings = kube.snapshot()
    kube.restore(first)
    kube.apply(widgets(size={"type": "boolean"}), widget("w", size=True))
    kube.restore(strings)
    assert client("POST", WIDGETS, widget("w", size=True)).code == 422
    assert client("POST", WIDGETS, widget("w", size="big")).code == 201


def test_deletions_under_way_are_called_off(kube, client):
    held = widget("w")
    held["metadata"]["finalizers"] = ["example.com/hold"]
    kube.apply(widgets(), make("v1", "Namespace", "shop"), held, namespace="shop")
    snapshot = kube.snapshot()
    kube.delete("namespaces", "shop")
    kube.delete("crds", "widgets.example.com")
    kube.wait("wd", "w", lambda w: w["metadata"]["deletionTimestamp"], namespace="shop", timeout=60)
    kube.restore(snapshot)
    kube.apply(widget("other"), namespace="shop")
    found = kube.list("widgets", namespace="shop")
    assert names(found) == ["other", "w"]
    assert not any("deletionTimestamp" in each["metadata"] for each in found)


def test_rights_and_tokens_follow(kube, client):
    alice = Client(kube, kube.kubeconfig_for("alice"))
    kube.apply(binding("view", "alice"), make("v1", "ServiceAccount", "robot"))
    path = "/api/v1/namespaces/default/serviceaccounts/robot/token"
    token = client("POST", path, {"spec": {}}).json["status"]["token"]

    def accepted():
        review = {"spec": {"token": token}}
        answer = client("POST", "/apis/authentication.k8s.io/v1/tokenreviews", review)
        return answer.json["status"].get("authenticated", False)

    snapshot = kube.snapshot()
    assert (alice("GET", CONFIGMAPS).code, accepted()) == (200, True)
    kube.reset()
    assert (alice("GET", CONFIGMAPS).code, accepted()) == (403, False)
    kube.restore(snapshot)
    assert (alice("GET", CONFIGMAPS).code, accepted()) == (200, True)


def test_addresses_and_ports_follow(kube):
    def service(name, address="10.0.0.9", port=30009):
        spec = {"type": "NodePort", "clusterIP": address, "ports": [{"port": 80, "nodePort": port}]}
        return make("v1", "Service", name, spec=spec)

    kube.apply(service("a"))
    snapshot = kube.snapshot()
    kube.reset()
    kube.apply(service("b"))
    kube.restore(snapshot)
    for rival in (service("c", port=30010), service("c", address="10.0.0.10")):
        with pytest.raises(ApiError, match="already allocated"):
            kube.apply(rival)


def test_webhooks_follow(kube, client):
    def refuse(request):
        raise Denied("no")

    kube.webhooks.validating("configmaps", refuse)
    snapshot = kube.snapshot()
    kube.reset()
    assert client("POST", CONFIGMAPS, config_map("a")).code == 201
    kube.restore(snapshot)
    assert client("POST", CONFIGMAPS, config_map("a")).code == 400


def test_the_collector_follows(kube):
    [owner] = kube.apply(config_map("owner"))
    reference = {"apiVersion": "v1", "kind": "ConfigMap", "name": "owner"}
    kube.apply(config_map("child", ownerReferences=[reference | {"uid": owner["metadata"]["uid"]}]))
    snapshot = kube.snapshot()
    for _ in range(2):
        kube.delete("configmaps", "owner")
        kube.wait_gone("configmaps", "child", timeout=60)
        kube.restore(snapshot)
        assert names(kube.list("configmaps")) == ["child", "kube-root-ca.crt", "owner"]


def test_a_write_under_way_does_not_land_afterwards(kube, client):
    release = threading.Event()
    hook = kube.webhooks.validating("configmaps", lambda request: release.wait(60))
    with contextlib.closing(client.send("POST", CONFIGMAPS, config_map("late"))) as connection:
        until(lambda: hook.reviews)
        kube.reset()
        release.set()
        with pytest.raises(OSError):
            connection.getresponse()
    assert client("GET", f"{CONFIGMAPS}/late").code == 404


def test_reset_clears_faults_the_record_and_the_kubeconfig(kube, client):
    config = kube.kubeconfig.read_text()
    kube.kubeconfig.write_text("changed")
    kube.faults.add(status=500)
    assert client("GET", CONFIGMAPS).code == 500
    kube.reset()
    assert (kube.requests(), kube.kubeconfig.read_text()) == ([], config)
    assert client("GET", CONFIGMAPS).code == 200


def test_only_the_admin_of_a_test_server_has_the_controls(kube, client, api):
    kube.apply(binding("cluster-admin", "alice"), config_map("a"))
    alice = Client(kube, kube.kubeconfig_for("alice"))
    as_admin = {"Impersonate-User": "admin", "Impersonate-Group": "system:masters"}
    for path in ("/testing/reset", "/testing/restore", "/testing/faults/add"):
        assert alice("POST", path, {"snapshot": 0}).code == 403
        assert alice("POST", path, {"snapshot": 0}, **as_admin).code == 403
        assert api.post(path, {"snapshot": 0}).code == 404
    assert client("GET", f"{CONFIGMAPS}/a").code == 200


@needs_shared_data
def test_a_reset_rewrites_only_what_changed_among_the_addons():
    with Server() as kube:
        definitions = kube.apply(sorted(SHARED_DATA.glob("addons/*/crds")))
        assert len(definitions) == 62
        kube.start_state = kube.snapshot()
        kube.apply(SHARED_DATA / "addons/gateway-api/valid/standard-basic-http.yaml")
        kube.reset()
        assert kube.list("httproutes") == []
        versions = {crd["metadata"]["resourceVersion"] for crd in definitions}
        assert {crd["metadata"]["resourceVersion"] for crd in kube.list("crds")} == versions
