"""What pinnace promises of definitions beyond giving the real server's answers."""

import contextlib
import json
import subprocess
import sys

from tests.cases._machinery import (
    ANY_OBJECT,
    CRDS,
    INTEGER,
    changed,
    conditions,
    config_map,
    crd_path,
    crd_version,
    definition,
    given,
    install,
    merge,
    names,
    object_of,
    query,
    redefine,
    widget,
    widgets,
)
from tests.support import cluster
from tests.support.api import Api
from tests.support.places import needs_reference


def test_a_definition_is_served_as_soon_as_it_is_established(api):
    given(api, CRDS, definition(api))
    api.until("established", lambda: conditions(api).get("Established") == "True")
    assert api.post(widgets(api), widget(api, "one")).code == 201


def test_a_changed_definition_is_in_force_at_once_and_ends_its_watches(api):
    path = install(api)
    with contextlib.closing(api.server.connect()) as connection:
        connection.request("GET", f"{path}?watch=true", headers={"Authorization": "Bearer admin"})
        events = connection.getresponse()
        given(api, path, widget(api, "one", {"size": 9}))
        assert json.loads(events.readline())["type"] == "ADDED"
        redefine(api, crd_version(object_of(size=INTEGER | {"maximum": 1})))
        assert api.post(path, widget(api, "two", {"size": 9})).code == 422
        assert events.read() == b""


def test_a_write_that_changes_nothing_stores_nothing(api):
    status = object_of(count=INTEGER) | {"default": {"count": 0}}
    spec = object_of(a=INTEGER | {"default": 1}, b=INTEGER)
    root = object_of(spec=spec, status=status)
    path = install(api, crd_version(root=root, subresources={"status": {}}))
    created = given(api, path, widget(api, "one", {"b": 2}))
    for target in (f"{path}/one", f"{path}/one/status"):
        assert api.put(target, created | {"spec": {"b": 2.0}}).json == created


def test_a_definition_cannot_take_over_or_empty_a_built_in_resource(api):
    leases = "/apis/coordination.k8s.io/v1/namespaces/{ns}/leases"
    given(api, leases, {"metadata": {"name": "kept"}})
    crd = definition(api, group="coordination.k8s.io", names={"plural": "leases", "kind": "Other"})
    crd["metadata"]["annotations"] = {"api-approved.kubernetes.io": "unapproved"}
    given(api, CRDS, crd)
    path = f"{CRDS}/leases.coordination.k8s.io"
    api.until("established", lambda: b"InitialNamesAccepted" in api.get(path).raw)
    assert api.get(leases).json["kind"] == "LeaseList"
    api.delete(path)
    api.until("gone", lambda: api.get(path).code == 404)
    assert names(api.get(leases).json) == ["kept"]


def test_objects_follow_their_schema_after_a_restart():
    with cluster.start("pinnace") as server:
        api = Api(server, "restart")
        path = install(api)
        given(api, path, widget(api, "one", {"old": 1}))
        schema = object_of(new=INTEGER | {"default": 4})
        redefine(api, crd_version(schema, selectableFields=[{"jsonPath": ".spec.new"}]))
        server.restart()
        listed = api.get(query(path, fieldSelector="spec.new=4")).json
        assert [item["spec"] for item in listed["items"]] == [{"new": 4}]


@needs_reference
def test_an_embedded_resource_read_back_from_etcd_is_still_unchanged():
    with cluster.start("pinnace-etcd") as server:
        api = Api(server, "embedded")
        path = install(api, crd_version(ANY_OBJECT | {"x-kubernetes-embedded-resource": True}))
        created = given(api, path, widget(api, "one", config_map("inner", labels={"a": "b"})))
        server.restart()
        assert api.put(f"{path}/one", created).json == created


def test_a_server_with_no_definition_loads_no_schema_checks_and_no_cel():
    script = "import sys, pinnace.server.server; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert "pinnace.crds.serving" in loaded
    assert not {"pinnace.crds.validator", "pinnace.cel.parser", "re2"}.intersection(loaded)


def test_an_object_left_by_an_earlier_definition_follows_the_new_one(api):
    path = install(api)
    given(api, path, changed(widget(api, "left", {"old": 1}), finalizers=["x.io/hold"]))
    api.delete(crd_path(api))
    api.until("marked", lambda: b"deletionTimestamp" in api.get(f"{path}/left").raw)
    merge(api, crd_path(api), {"metadata": {"finalizers": None}})
    install(api, crd_version(object_of(new=INTEGER | {"default": 4})))
    assert api.get(f"{path}/left").json["spec"] == {"new": 4}
