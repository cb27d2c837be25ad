"""Seeded runs of patches and applies by several managers, and the rarer corners of ownership."""

import json
import random

from tests.cases._machinery import (
    ANY_OBJECT,
    CONFIGMAPS,
    DEPLOYMENTS,
    INTEGER,
    STRING,
    apply,
    array_of,
    config_map,
    container,
    crd_version,
    deployment,
    given,
    in_containers,
    in_template,
    install,
    keyed_list_of,
    map_of,
    merge,
    note_message,
    object_of,
    partial_deployment,
    pick,
    query,
    redefine,
    set_of,
    wait_until_refused,
    widget,
)

ONE = f"{CONFIGMAPS}/one"
WEB = f"{DEPLOYMENTS}/web"
OWNERS = "metadata.managedFields"
LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
STEPS = 120


def some(rng, choices):
    return rng.sample(choices, rng.randint(0, len(choices)))


def some_of(rng, **members):
    return {name: value for name, value in members.items() if rng.random() < 0.5}


def pairs(rng, keys="abc"):
    return {key: rng.choice("12") for key in some(rng, keys)}


def random_container(rng, name):
    return {"name": name, "image": rng.choice(["one", "one", "two"])} | some_of(
        rng,
        args=some(rng, "xy"),
        env=[{"name": key, "value": value} for key, value in pairs(rng, "ABCD").items()],
        ports=[{"containerPort": port} for port in some(rng, [80, 443, 8080])],
        resources=some_of(rng, limits={"cpu": rng.choice(["1", "2"])}),
    )


def random_deployment(rng):
    containers = [random_container(rng, name) for name in some(rng, "pqrs")]
    finalizers = [f"x.io/{name}" for name in some(rng, "abcd")]
    pod = some_of(rng, containers=containers, nodeSelector=pairs(rng), securityContext={})
    body = partial_deployment(
        "web", spec=some_of(rng, replicas=rng.randint(1, 2)) | {"template": {"spec": pod}}
    )
    body["metadata"] |= some_of(rng, labels=pairs(rng), finalizers=finalizers)
    return body


def case_managers_take_turns_on_a_deployment(api):
    rng, keep = random.Random(1), pick("spec", "metadata.labels", "metadata.finalizers", OWNERS)
    given(api, DEPLOYMENTS, deployment("web"))
    for _ in range(STEPS):
        manager, body = rng.choice("abc"), random_deployment(rng)
        api.note("sent", [manager, body])
        if rng.random() < 0.25:
            api.patch(query(WEB, fieldManager=manager), "strategic", body, keep=keep)
        else:
            force = rng.choice(["true", "false"])
            answer = apply(api, DEPLOYMENTS, manager, body, keep=keep, force=force)
            if answer.code == 409:
                note_message(api, answer)


def random_untyped(rng, depth=0):
    if depth == 3 or rng.random() < 0.35:
        return rng.choice([1, 2, "x", [1], [], {}, None])
    return {key: random_untyped(rng, depth + 1) for key in some(rng, "ab")}


def random_spec(rng):
    rows = [
        {"name": name} | some_of(rng, size=rng.randint(1, 2), tags=some(rng, "xy"))
        for name in some(rng, "pqr")
    ]
    return some_of(
        rng,
        plain=some(rng, "xy"),
        tags=some(rng, "wxyz"),
        rows=rows,
        whole=pairs(rng),
        maps={key: pairs(rng, "xy") for key in some(rng, "ab")},
        inner=some_of(rng, size=rng.randint(1, 2), deep=some_of(rng, size=1)),
        free={key: random_untyped(rng) for key in some(rng, "ab")},
    )


def case_managers_take_turns_on_a_custom_resource(api):
    maybe = {"nullable": True}
    row = object_of(name=STRING, size=INTEGER, tags=set_of(STRING) | maybe)
    schema = object_of(
        plain=array_of(STRING),
        tags=set_of(STRING),
        rows=keyed_list_of(row, "name"),
        whole=map_of(STRING) | {"x-kubernetes-map-type": "atomic"},
        maps=map_of(map_of(STRING) | maybe),
        inner=object_of(size=INTEGER | {"default": 1}, deep=object_of(size=INTEGER)),
        free=ANY_OBJECT,
    )
    path, rng, keep = install(api, crd_version(schema)), random.Random(2), pick("spec", OWNERS)
    given(api, path, widget(api, "one", {}))
    for _ in range(STEPS * 2):
        manager, spec = rng.choice("abc"), random_spec(rng)
        api.note("sent", [manager, spec])
        if rng.random() < 0.25:
            merge(api, query(f"{path}/one", fieldManager=manager), {"spec": spec}, keep=keep)
        else:
            force = rng.choice(["true", "false"])
            apply(api, path, manager, widget(api, "one", spec), keep=keep, force=force)


def case_strategic_orders(api):
    rng = random.Random(3)
    given(api, DEPLOYMENTS, deployment("web", *map(container, "abc")))
    for _ in range(STEPS):
        order = some(rng, "abcdefg")
        changes = [container(name) for name in order if rng.random() < 0.4]
        if rng.random() < 0.1:
            rng.shuffle(changes)
        changes += [{"name": name, "$patch": "delete"} for name in rng.sample("abcdefg", 2)]
        pod = some_of(rng, **{"$setElementOrder/containers": [{"name": name} for name in order]})
        if rng.random() < 0.8:
            pod["containers"] = changes
        api.note("sent", pod)
        api.patch(WEB, "strategic", in_template(**pod), keep=in_containers())


def case_json_operations(api):
    rng, path = random.Random(4), install(api)
    given(api, path, widget(api, "one", {"a": [1, {"a": 2}], "b": {"a": [], "b": "x"}}))

    def pointer():
        return "/".join(
            ["/spec", *rng.choices(["a", "b", "a", "0", "-1", "-"], k=rng.randint(1, 2))]
        )

    for _ in range(STEPS * 2):
        name = rng.choice(["add", "add", "remove", "replace", "move", "copy", "test"])
        value = rng.choice([1, "x", [1, 2], {"a": [3]}, {"b": {}}])
        operation = {"op": name, "path": pointer(), "from": pointer(), "value": value}
        api.note("sent", operation)
        api.patch(f"{path}/one", "json", [operation], keep=pick("spec"))


def case_json_patch_limits(api):
    given(api, CONFIGMAPS, config_map("one", {"a": "x" * 100_000}))
    test = {"op": "test", "path": "/kind", "value": "ConfigMap"}
    copy = {"op": "copy", "from": "/data/a", "path": "/data/b"}
    for operations in ([test] * 10_000, [test] * 10_001, [copy] * 31, [copy] * 32):
        answer = api.patch(ONE, "json", operations, keep=pick("kind"))
        note_message(api, answer)


def case_old_updaters_are_folded_together(api):
    given(api, query(CONFIGMAPS, fieldManager="m00"), config_map("one", {"first": "x"}))
    for number in range(1, 14):
        path = query(ONE, fieldManager=f"m{number:02}")
        merge(api, path, {"data": {f"k{number}": "x"}}, keep=pick(OWNERS))


def case_client_side_apply_is_upgraded(api):
    first = config_map("one", {"x": "1", "y": "1"})
    annotated = config_map("one", first["data"], annotations={LAST_APPLIED: json.dumps(first)})
    given(api, query(CONFIGMAPS, fieldManager="kubectl-client-side-apply"), annotated)
    merge(api, query(ONE, fieldManager="editor"), {"data": {"y": "2"}})
    note_message(api, apply(api, CONFIGMAPS, "kubectl", config_map("one", {"x": "3", "y": "3"})))
    apply(api, CONFIGMAPS, "other", config_map("one", {"x": "<3>"}))
    apply(api, CONFIGMAPS, "kubectl", config_map("one", {"x": "<3>"}))


def case_duplicates_in_a_keyed_list(api):
    def with_env(*values):
        return container("app", env=[{"name": "A", "value": value} for value in values])

    keep = pick("spec.template.spec.containers", OWNERS)
    api.post(DEPLOYMENTS, deployment("web", with_env("1", "2")), keep=keep)
    for values in ("13", "1", "12", "", "45"):
        patch = in_template(containers=[with_env(*values)])
        merge(api, query(WEB, fieldManager=f"m{values}"), patch, keep=keep)
    for force in ("false", "true"):
        for values in ("11", "6"):
            body = partial_deployment("web", **in_template(containers=[with_env(*values)]))
            note_message(api, apply(api, DEPLOYMENTS, "a", body, keep=keep, force=force))


def case_entries_sent_by_a_client(api):
    entry = {"manager": "m", "operation": "Update", "apiVersion": "v1", "fieldsType": "FieldsV1"}
    owned = {"fieldsV1": {"f:data": {"f:x": {".": {}}, "z:later": {}}}}
    given(api, CONFIGMAPS, config_map("one", {"x": "1"}))
    for number, sent in enumerate((
        entry | owned,
        entry,
        entry | owned | {"operation": "Guess"},
        entry | owned | {"apiVersion": "v9"},
        entry | {"fieldsV1": {"data": {}}},
        entry | owned | {"manager": "", "operation": "Apply", "subresource": "part"},
    )):  # fmt: skip
        merge(api, ONE, {"metadata": {"managedFields": [sent]}, "data": {"n": str(number)}})


def case_configurations_of_the_wrong_type(api):
    for pod in (
        {"hostNetwork": "yes"},
        {"containers": {}},
        {"containers": [{"image": "x"}]},
        {"containers": [{"name": "a", "args": [1], "ports": [{"containerPort": "80"}]}]},
        {"nodeSelector": ["a"]},
        {"containers": [None]},
    ):
        body = partial_deployment("web", **in_template(**pod))
        message = apply(api, DEPLOYMENTS, "a", body).json["message"]
        api.note("problems", sorted(message.splitlines()))


def case_a_list_that_becomes_atomic_has_one_owner(api):
    path, keep = install(api, crd_version(object_of(tags=set_of(STRING)))), pick("spec", OWNERS)
    for manager in "ab":
        apply(api, path, manager, widget(api, "one", {"tags": [manager]}), keep=keep)
    redefine(api, crd_version(object_of(tags=array_of(STRING, maxItems=3), size=INTEGER)))
    wait_until_refused(api, {"tags": list("abcd")})
    merge(api, f"{path}/one", {"spec": {"size": 1}}, keep=keep)
    note_message(api, apply(api, path, "a", widget(api, "one", {"tags": ["c"]}), keep=keep))


def case_entries_of_another_version(api):
    path, keep = "/apis/autoscaling/{}/namespaces/{{ns}}/horizontalpodautoscalers", pick(OWNERS)

    def autoscaler(version, **spec):
        target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}
        return {
            "apiVersion": f"autoscaling/{version}",
            "kind": "HorizontalPodAutoscaler",
            "metadata": {"name": "web"},
            "spec": {"scaleTargetRef": target, "maxReplicas": 3, **spec},
        }

    usage = {"name": "cpu", "target": {"type": "Utilization", "averageUtilization": 70}}
    newer = autoscaler("v2", metrics=[{"type": "Resource", "resource": usage}])
    older = autoscaler("v1", targetCPUUtilizationPercentage=50, minReplicas=2)
    apply(api, path.format("v1"), "old", older, keep=keep)
    note_message(api, apply(api, path.format("v2"), "new", newer))
    apply(api, path.format("v2"), "old", autoscaler("v2"))
    apply(api, path.format("v2"), "new", newer, keep=keep, force="true")
    merge(api, path.format("v1") + "/web", {"spec": {"targetCPUUtilizationPercentage": 9}})
