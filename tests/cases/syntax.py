"""Seeded samples of the small languages in queries and values, and odd paths and options."""

import random

from tests.cases._machinery import (
    CONFIGMAPS,
    DEPLOYMENTS,
    LEASES,
    NAMESPACES,
    PODS,
    accept,
    accept_as,
    ageless,
    config_map,
    content_type,
    deployment,
    given,
    merge,
    names,
    note_message,
    nothing,
    pick,
    pod,
    query,
    unmanaged,
    version,
)

ONE = f"{CONFIGMAPS}/one"
PROTOBUF = "application/vnd.kubernetes.protobuf"


def samples(seed, tokens, longest, count=250):
    draw = random.Random(seed)
    return ["".join(draw.choices(tokens, k=draw.randint(1, longest))) for _ in range(count)]


def case_label_selectors(api):
    given(
        api,
        CONFIGMAPS,
        config_map("x", labels={"a": "1"}),
        config_map("y", labels={"a": "", "in": "2"}),
    )
    tokens = [
        "a",
        "a",
        "1",
        " in ",
        " notin ",
        "in",
        "=",
        "==",
        "!=",
        "!",
        "(",
        ")",
        "(1",
        "1)",
        ",",
        ">",
        " ",
    ]
    for text in samples(1, tokens, 5, 400):
        api.note("selector", text)
        api.get(query(CONFIGMAPS, labelSelector=text), keep=names)


def case_field_selectors(api):
    given(api, CONFIGMAPS, config_map("x"), config_map("y"))
    for text in samples(2, ["metadata.name", "metadata.name=", "x", "=", "!=", ",", "\\", " "], 4):
        api.note("selector", text)
        api.get(query(CONFIGMAPS, fieldSelector=text), keep=names)


def case_quantities(api):
    tokens = ["1", "5", "0", "00", "24", ".", "+", "m", "k", "Ki", "Gi", "E", "e", "n", "e-", "999"]
    for text in samples(3, tokens, 4, 400):
        api.note("quantity", text)
        volumes = [{"name": "v", "emptyDir": {"sizeLimit": text}}]
        if not any(mark in text for mark in ("e999", "E999", "e-999", "e24", "E24")):
            api.post(
                query(PODS, dryRun="All"), pod("p", volumes=volumes), keep=pick("spec.volumes")
            )


def case_odd_paths(api):
    given(api, CONFIGMAPS, config_map("one"))
    for path in (
        "/apis/absent", "/apis/absent/v1", "/apis/absent/v1/things", "/apis/apps/v9", "/api/v2",
        "/absent", "/healthz/absent", "/api/v1/configmaps/one", "/api/v1/namespaces/{ns}/nodes",
        "/api//v1/namespaces/default", "/api/v1/namespaces/../nodes", f"{CONFIGMAPS}/a%2Fb",
        f"{CONFIGMAPS}/%6Fne", f"{CONFIGMAPS}/a%25b", f"{NAMESPACES}/default/finalize",
        f"{NAMESPACES}/default/status/more", "/apis/authentication.k8s.io/v1/tokenreviews",
        "/api/v1/componentstatuses?watch=1", f"{ONE}?timeout=soon", f"{ONE}?resourceVersion=x",
        f"{ONE}?resourceVersion=0", "/version/", "/api/v1/", "/apis/apps/", "/apis/apps/v1/",
        "/api/v1/proxy/namespaces/{ns}/configmaps/one", f"{CONFIGMAPS}//one",
    ):  # fmt: skip
        api.get(path, keep=nothing)
    for method, path in [
        ("DELETE", NAMESPACES), ("DELETE", "/api/v1/configmaps?dryRun=All"), ("OPTIONS", ONE),
        ("POST", "/version"), ("POST", "/api/v1"), ("PATCH", CONFIGMAPS),
        ("POST", "/api/v1/watch/namespaces/{ns}/configmaps"),
    ]:  # fmt: skip
        api.request(method, path, keep=nothing)


def case_odd_bodies(api):
    for body in (b"", b"[1]", b"null", b'"a"', b'{"kind": 1}', b'{"metadata": null}',
                 b'{"metadata": []}',
                 b'\xef\xbb\xbf{"metadata": {"name": "bom"}}', b'{"metadata": {"name": "\xff"}}',
                 b'{"metadata": {"name": "a"}} x', b'{"Metadata": {"name": "case"}}'):  # fmt: skip
        api.post(CONFIGMAPS, body, keep=unmanaged)
    for body in (
        b"\xef\xbb\xbfmetadata:\r\n  name: saved\r\n\r\n",
        b"- 1",
        b"",
        b"metadata: {name: a}\n---\nb: 1",
    ):
        api.post(CONFIGMAPS, body, headers=content_type("application/yaml"), keep=unmanaged)
    for body in (b"", b"k8s\0", b"k8s\0\xff", b"{}"):
        api.post(CONFIGMAPS, body, headers=content_type(PROTOBUF))


def case_protobuf_goes_both_ways(api):
    given(api, DEPLOYMENTS, deployment("web"))
    raw = api.get(f"{DEPLOYMENTS}/web", headers=accept(PROTOBUF), keep=nothing).raw
    api.put(f"{DEPLOYMENTS}/web", raw.replace(b"app:1", b"app:2"), headers=content_type(PROTOBUF))
    for path in (DEPLOYMENTS, f"{DEPLOYMENTS}/absent", f"{DEPLOYMENTS}/web/scale"):
        answer = api.get(path, headers=accept(PROTOBUF), keep=nothing)
        api.note("envelope", answer.raw[: 6 + answer.raw[5]].hex())


def case_views_of_writes_and_subresources(api):
    given(api, DEPLOYMENTS, deployment("web"))
    for view, keep in (("Table", ageless), ("PartialObjectMetadata", unmanaged)):
        headers = accept_as(view)
        api.post(CONFIGMAPS, config_map("one"), headers=headers, keep=keep)
        merge(api, ONE, {"data": {"a": "1"}}, headers=headers, keep=keep)
        api.get(f"{DEPLOYMENTS}/web/status", headers=headers, keep=keep)
        api.get(f"{DEPLOYMENTS}/web/scale", headers=headers, keep=keep)
        api.delete(ONE, headers=headers)


def case_delete_options_in_the_query(api):
    keep = pick("kind", "metadata.finalizers")
    for options in ({"propagationPolicy": "Orphan"}, {"orphanDependents": "false"},
                    {"gracePeriodSeconds": "x"},
                    {"gracePeriodSeconds": 5}, {"uid": "another"}, {"dryRun": "Some"}):  # fmt: skip
        name = f"c{len(api.transcript)}"
        given(api, CONFIGMAPS, config_map(name, finalizers=["example.com/hold"]))
        api.delete(query(f"{CONFIGMAPS}/{name}", **options), keep=keep)
    api.delete(f"{CONFIGMAPS}/{name}", b"{")


def case_finalizer_names_on_update(api):
    given(api, CONFIGMAPS, config_map("one"))
    given(api, DEPLOYMENTS, deployment("one"))
    given(api, PODS, pod("one"))
    for collection in (CONFIGMAPS, DEPLOYMENTS, PODS):
        patch = {"metadata": {"finalizers": ["plain"]}}
        merge(api, f"{collection}/one", patch, keep=pick("metadata.finalizers"))


def case_create_by_update(api):
    lease = {"metadata": {"name": "lock", "uid": "chosen"}, "spec": {}}
    api.put(f"{LEASES}/lock", lease)
    api.put(f"{LEASES}/lock", lease | {"metadata": {"name": "lock", "resourceVersion": "7"}})
    note_message(api, api.put(f"{LEASES}/lock", {"metadata": {"name": "lock"}}))
    api.put(f"{LEASES}/lock", {"metadata": {"name": "lock", "resourceVersion": "x"}})


def case_scale(api):
    created = given(api, DEPLOYMENTS, deployment("web"))
    path = f"{DEPLOYMENTS}/web/scale"
    for metadata, replicas in [
        ({}, 3),
        ({"resourceVersion": version(created)}, 4),
        ({"uid": "other"}, 4),
        ({}, -1),
        ({}, 0),
    ]:
        api.put(path, {"metadata": {"name": "web", **metadata}, "spec": {"replicas": replicas}})
    api.patch(path, "strategic", {"spec": {"replicas": 2}})
    api.patch(
        query(path, dryRun="All"), "json", [{"op": "replace", "path": "/spec/replicas", "value": 9}]
    )
    api.get(
        f"{DEPLOYMENTS}/web",
        keep=pick("spec.replicas", "metadata.generation", "metadata.managedFields"),
    )


def case_watch_of_metadata_with_bookmarks(api):
    given(api, CONFIGMAPS, config_map("one", {"a": "1"}))
    path = query(CONFIGMAPS, watch="True", allowWatchBookmarks="true")
    api.watch(path, 1, headers=accept_as("PartialObjectMetadata"), linger=1)
    api.watch(path, 1, linger=1)
