"""Requests that few clients send, and the views that few ask for."""

from tests.cases._machinery import (
    CONFIGMAPS,
    DEPLOYMENTS,
    PODS,
    accept,
    accept_as,
    apply,
    config_map,
    content_type,
    crd_version,
    deployment,
    given,
    install,
    merge,
    note_message,
    nothing,
    pick,
    unmanaged,
    watch_to_end,
    widget,
)


def case_whole_floats_are_integers_except_in_json(api):
    path, keep = f"{DEPLOYMENTS}/web", pick("spec.replicas")
    apply(api, DEPLOYMENTS, "ci", deployment("web", replicas=2.0), keep=keep)
    for kind in ("strategic", "merge"):
        api.patch(path, kind, {"spec": {"replicas": 3.0}}, keep=keep)
    for media in ("application/yaml", "application/json"):
        api.put(path, deployment("web", replicas=4.0), headers=content_type(media), keep=keep)


def case_a_delete_with_an_object_for_a_body_deletes_nothing(api):
    given(api, CONFIGMAPS, config_map("one"))
    api.delete(f"{CONFIGMAPS}/one", config_map("one"))
    api.get(f"{CONFIGMAPS}/one", keep=nothing)


def case_retired_features(api):
    given(api, CONFIGMAPS, config_map("one"))
    note_message(api, api.get(f"{CONFIGMAPS}/one?export=true"))
    api.get(f"{CONFIGMAPS}/one?export=false", keep=nothing)
    merge(api, f"{CONFIGMAPS}/one", {"metadata": {"selfLink": "/one"}})


def case_paths_that_have_no_route(api):
    api.get("/apis/authentication.k8s.io/v1/tokenreviews/one")
    api.delete("/api/v1/namespaces/{ns}/bindings/one")
    api.get("/api/v1/namespaces/{ns}/namespaces")
    api.get("/api/v1/watch/namespaces/{ns}/pods/one/status")


def case_the_scale_of_a_custom_object_has_no_protobuf_and_no_strategy(api):
    scale = {"specReplicasPath": ".spec.size", "statusReplicasPath": ".status.size"}
    path = install(api, crd_version(subresources={"scale": scale}))
    given(api, path, widget(api, "one", {"size": 1}))
    api.patch(f"{path}/one/scale", "strategic", {"spec": {"replicas": 2}})
    both = "application/vnd.kubernetes.protobuf,application/json"
    api.get(f"{path}/one/scale", headers=accept(both), keep=unmanaged)


def case_a_streamed_table_ends_with_an_annotated_row(api):
    events = watch_to_end(
        api,
        PODS,
        accept_as("Table"),
        sendInitialEvents="true",
        resourceVersionMatch="NotOlderThan",
        allowWatchBookmarks="true",
    )
    api.note("first", [events[0]["type"], [row["object"] for row in events[0]["object"]["rows"]]])


def case_flow_schemas_are_shown_by_precedence(api):
    shown = ("exempt", "probes", "global-default", "catch-all")
    api.get(
        "/apis/flowcontrol.apiserver.k8s.io/v1/flowschemas",
        headers=accept_as("Table"),
        keep=lambda table: [row["cells"][0] for row in table["rows"] if row["cells"][0] in shown],
    )
