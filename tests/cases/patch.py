"""JSON patch, JSON merge patch and strategic merge patch."""

from tests.cases._machinery import (
    CONFIGMAPS,
    DEPLOYMENTS,
    SERVICES,
    config_map,
    container,
    content_type,
    deployment,
    env,
    given,
    in_containers,
    in_template,
    merge,
    note_message,
    note_warnings,
    pick,
    query,
    service,
    unmanaged,
    version,
)

ONE = f"{CONFIGMAPS}/one"
WEB = f"{DEPLOYMENTS}/web"
DATA = pick("data")


def op(name, path, **fields):
    return {"op": name, "path": path, **fields}


def case_json_operations_on_maps(api):
    given(api, CONFIGMAPS, config_map("one", {"a": "1", "b": "2"}))
    api.patch(ONE, "json", [op("add", "/data/c", value="3"), op("replace", "/data/a", value="9")])
    api.patch(ONE, "json", [op("remove", "/data/b")], keep=DATA)
    api.patch(
        ONE,
        "json",
        [
            op("copy", "/data/d", **{"from": "/data/a"}),
            op("move", "/data/e", **{"from": "/data/c"}),
        ],
        keep=DATA,
    )
    api.patch(
        ONE,
        "json",
        [
            op("add", "/metadata/labels", value={}),
            op("add", "/metadata/labels/example.com~1team", value="a"),
        ],
        keep=pick("metadata.labels"),
    )


def case_json_operations_on_arrays(api):
    given(api, DEPLOYMENTS, deployment("web", container("app", args=["a", "b"])))
    args = "/spec/template/spec/containers/0/args"
    for operation in (
        op("add", f"{args}/-", value="end"),
        op("add", f"{args}/0", value="start"),
        op("replace", f"{args}/1", value="A"),
        op("remove", f"{args}/2"),
        op("add", f"{args}/9", value="far"),
        op("remove", f"{args}/-1"),
    ):
        api.patch(WEB, "json", [operation], keep=in_containers("args"))


def case_json_patch_is_all_or_nothing(api):
    given(api, CONFIGMAPS, config_map("one", {"a": "1"}))
    write = op("add", "/data/b", value="2")
    for failing in (
        op("test", "/data/a", value="other"),
        op("remove", "/data/absent"),
        op("add", "/no/parent", value="x"),
        op("swap", "/data/a"),
    ):
        api.patch(ONE, "json", [write, failing])
    api.get(ONE, keep=DATA)
    api.patch(ONE, "json", [op("test", "/data/a", value="1"), write], keep=DATA)


def case_merge_patch_merges_maps_and_replaces_lists(api):
    given(api, CONFIGMAPS, config_map("one", {"a": "1", "b": "2"}))
    merge(api, ONE, {"data": {"a": None, "c": "3", "absent": None}})
    merge(api, ONE, {"data": None}, keep=unmanaged)
    given(api, DEPLOYMENTS, deployment("web", container("app"), container("side"), replicas=4))
    merge(api, WEB, in_template(containers=[container("only")]), keep=in_containers("image"))
    merge(api, WEB, {"spec": {"replicas": None}}, keep=pick("spec.replicas"))


def case_resource_version_in_a_patch_is_a_precondition(api):
    created = given(api, CONFIGMAPS, config_map("one", {"a": "1"}))
    same = merge(api, ONE, {"data": {"a": "1"}}, keep=DATA).json
    api.note("no change, same version", version(same) == version(created))
    guard = {"metadata": {"resourceVersion": version(created)}}
    merge(api, ONE, guard | {"data": {"a": "2"}}, keep=DATA)
    note_message(api, merge(api, ONE, guard | {"data": {"a": "3"}}))
    api.patch(ONE, "strategic", guard | {"data": {"a": "3"}})


def case_patched_object_is_validated(api):
    given(api, DEPLOYMENTS, deployment("web"))
    for patch in (
        {"spec": {"replicas": -1}},
        {"spec": {"replicas": "two"}},
        {"metadata": {"name": "renamed"}},
        {"metadata": {"uid": "another"}},
        {"spec": {"replicas": 2}},
    ):
        merge(api, WEB, patch, keep=pick("spec.replicas"))


def case_malformed_patch_requests(api):
    given(api, CONFIGMAPS, config_map("one"))
    api.patch(ONE, "json", {"data": {}})
    api.patch(ONE, "merge", b"{not json")
    api.patch(ONE, "strategic", [1])
    api.request("PATCH", ONE, {}, headers=content_type("application/json"))
    merge(api, f"{CONFIGMAPS}/absent", {})
    merge(api, query(ONE, force="true"), {})
    api.patch(ONE, "json", [], keep=unmanaged)


def case_unknown_fields_in_a_patch(api):
    given(api, CONFIGMAPS, config_map("one"))
    for kind, patch in [
        ("merge", {"extra": 1}),
        ("strategic", {"metadata": {"extra": 1}}),
        ("json", [op("add", "/extra", value=1)]),
    ]:
        note_warnings(api, api.patch(ONE, kind, patch, keep=unmanaged))
        api.patch(query(ONE, fieldValidation="Strict"), kind, patch)


def case_strategic_merges_lists_by_key(api):
    given(
        api,
        DEPLOYMENTS,
        deployment("web", container("app", env=env(A="1", B="2"), args=["x"]), container("log")),
    )
    for containers in (
        [{"name": "log", "image": "log:2"}],
        [container("new")],
        [{"name": "app", "env": env(B="changed", C="3"), "args": ["y"]}],
        [{"image": "nameless"}],
    ):
        api.patch(
            WEB,
            "strategic",
            in_template(containers=containers),
            keep=in_containers("image", "env", "args"),
        )


def case_strategic_merges_service_ports_by_number(api):
    given(api, SERVICES, service("web", {"name": "http", "port": 80}))
    for ports in (
        [{"name": "https", "port": 443}],
        [{"port": 80, "targetPort": "web"}],
        [{"name": "http", "port": 8080}],
        [{"port": 443, "$patch": "delete"}],
    ):
        api.patch(
            f"{SERVICES}/web", "strategic", {"spec": {"ports": ports}}, keep=pick("spec.ports")
        )


def case_patch_directive_on_lists(api):
    given(api, DEPLOYMENTS, deployment("web", *map(container, "abc")))
    for containers in (
        [{"name": "b", "$patch": "delete"}],
        [{"name": "z", "$patch": "delete"}],
        [container("d"), {"$patch": "replace"}],
        [{"name": "d", "$patch": "fold"}],
    ):
        api.patch(WEB, "strategic", in_template(containers=containers), keep=in_containers())


def case_patch_directive_on_maps(api):
    given(api, CONFIGMAPS, config_map("one", {"a": "1", "b": "2"}))
    for data in (
        {"a": None, "c": "3"},
        {"$patch": "replace", "z": "26"},
        {"$patch": "fold"},
        {"$patch": "delete"},
    ):
        api.patch(ONE, "strategic", {"data": data}, keep=DATA)


def case_retain_keys(api):
    given(api, DEPLOYMENTS, deployment("web", volumes=[{"name": "v", "emptyDir": {}}]))
    for strategy in (
        {"type": "Recreate"},
        {"$retainKeys": ["rollingUpdate"], "type": "Recreate"},
        {"$retainKeys": ["type"], "type": "Recreate"},
    ):
        api.patch(WEB, "strategic", {"spec": {"strategy": strategy}}, keep=pick("spec.strategy"))
    volume = {"name": "v", "configMap": {"name": "settings"}}
    for volumes in ([volume], [volume | {"$retainKeys": ["name", "configMap"]}]):
        api.patch(
            WEB, "strategic", in_template(volumes=volumes), keep=pick("spec.template.spec.volumes")
        )


def case_set_element_order(api):
    def reorder(order, **pod_spec):
        pod_spec["$setElementOrder/containers"] = [{"name": name} for name in order]
        api.patch(WEB, "strategic", in_template(**pod_spec), keep=in_containers())

    given(api, DEPLOYMENTS, deployment("web", *map(container, "abc")))
    reorder("cab")
    reorder("cdab", containers=[container("d")])
    reorder("bc")
    reorder("ab", containers=[container("b"), container("a")])


def case_primitive_lists(api):
    given(api, CONFIGMAPS, config_map("one", finalizers=["x.io/a", "x.io/b"]))
    for metadata in (
        {"finalizers": ["x.io/c", "x.io/a"]},
        {"$deleteFromPrimitiveList/finalizers": ["x.io/a", "x.io/absent"]},
        {"$setElementOrder/finalizers": ["x.io/b", "x.io/c"]},
        {"finalizers": []},
        {"finalizers": None},
    ):
        api.patch(ONE, "strategic", {"metadata": metadata}, keep=pick("metadata.finalizers"))
