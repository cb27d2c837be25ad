"""Corners of the verbs: extreme options, preconditions, and what watchers see of a deletion."""

import base64
import json

from tests.cases._machinery import (
    CONFIGMAPS,
    DEPLOYMENTS,
    LEASES,
    NAMESPACES,
    PODS,
    apply,
    changed,
    config_map,
    container,
    current_version,
    deployment,
    env,
    given,
    in_containers,
    merge,
    names,
    note_message,
    note_warnings,
    nothing,
    pick,
    pod,
    query,
    version,
    watch_to_end,
)

GRACE = pick("metadata.deletionGracePeriodSeconds", "metadata.generation", "metadata.finalizers")


def case_limits_span_an_int64(api):
    given(api, CONFIGMAPS, config_map("one"))
    for limit in (2**63 - 1, -(2**63)):
        api.get(query(CONFIGMAPS, limit=limit), keep=names)
    for limit in (2**63, "9" * 5000, "", "1.5"):
        note_message(api, api.get(query(CONFIGMAPS, limit=limit)))


def case_a_token_cannot_climb_out_of_its_collection(api):
    revision = int(current_version(api, CONFIGMAPS))
    for start in ("../other/a", "a/../b", ""):
        content = json.dumps({"v": "meta.k8s.io/v1", "rv": revision, "start": start})
        token = base64.urlsafe_b64encode(content.encode()).decode().rstrip("=")
        api.get(f"{CONFIGMAPS}?continue={token}")


def case_a_watch_takes_no_token(api):
    api.get(f"{CONFIGMAPS}?watch=true&timeoutSeconds=1&continue=x")


def case_nothing_lies_below_the_fixed_paths(api):
    for path in (
        "/version/",
        "/version/more",
        "/healthz/",
        "/livez/ping/",
        "/readyz/none",
        "//api",
    ):
        api.get(path, keep=nothing)


def case_a_scale_with_another_uid_conflicts(api):
    given(api, DEPLOYMENTS, deployment("web"))
    patch = {"metadata": {"uid": "other"}, "spec": {"replicas": 9}}
    note_message(api, merge(api, f"{DEPLOYMENTS}/web/scale", patch))
    api.get(f"{DEPLOYMENTS}/web", keep=pick("spec.replicas"))


def case_deleting_no_jobs_still_warns(api):
    note_warnings(api, api.delete("/apis/batch/v1/namespaces/{ns}/jobs"))


def case_a_grace_period_only_shrinks(api):
    start = version(given(api, PODS, pod("one", nodeName="elsewhere")))
    for seconds in (None, 60, 10, 20, 0, 0):
        api.delete(f"{PODS}/one", {"gracePeriodSeconds": seconds}, keep=GRACE)
    events = watch_to_end(api, PODS, resourceVersion=start)
    api.note("events", [[event["type"], GRACE(event["object"])] for event in events])


def case_each_delete_may_change_the_propagation(api):
    given(api, PODS, changed(pod("one", nodeName="elsewhere"), finalizers=["example.com/hold"]))
    for options in (
        {"propagationPolicy": "Foreground"},
        {"gracePeriodSeconds": 5, "propagationPolicy": "Orphan"},
        {"gracePeriodSeconds": 0},
        {"propagationPolicy": "Background"},
        {"orphanDependents": False},
    ):
        api.delete(f"{PODS}/one", options, keep=GRACE)
    for suffix in ("?dryRun=All", "/status"):
        merge(api, f"{PODS}/one{suffix}", {"metadata": {"finalizers": None}}, keep=GRACE)
        api.get(f"{PODS}/one", keep=GRACE)


def case_a_namespace_waits_for_both_kinds_of_finalizer(api):
    name = f"{api.ns}-going"
    path = f"{NAMESPACES}/{name}"
    given(api, NAMESPACES, {"metadata": {"name": name}})
    for policy in ("Foreground", "Background"):
        api.delete(path, {"propagationPolicy": policy})
    note_message(api, api.post(NAMESPACES, {"metadata": {"name": name}}))
    api.put(f"{path}/finalize", {"metadata": {"name": name}})
    api.get(path)


def case_apply_over_repeated_list_keys(api):
    given(api, DEPLOYMENTS, deployment("web", container("app", env=env(A="1") + env(A="2"))))
    for variables, force in ((env(B="1"), False), (env(A="3"), False), (env(A="3"), True)):
        wanted = deployment("web", container("app", env=variables))
        apply(api, DEPLOYMENTS, "ci", wanted, keep=in_containers("env"), force=force)


def case_creating_by_update_needs_the_right_to_create(api):
    rbac = "/apis/rbac.authorization.k8s.io/v1/namespaces/{ns}"
    named = {"metadata": {"name": "one"}}
    rule = {"apiGroups": ["*"], "resources": ["*"], "verbs": ["list", "patch", "update"]}
    given(api, f"{rbac}/roles", named | {"rules": [rule]})
    binding = {
        "roleRef": {"kind": "Role", "name": "one"},
        "subjects": [{"kind": "User", "name": "bob"}],
    }
    given(api, f"{rbac}/rolebindings", named | binding)
    api.until("bound", lambda: api.get(LEASES, user="bob", record=False).code == 200)
    note_message(api, api.put(f"{LEASES}/one", named, user="bob"))
    path = f"{CONFIGMAPS}/one?fieldManager=ci"
    note_message(api, api.patch(path, "apply", config_map("one"), user="bob"))
