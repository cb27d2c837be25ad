"""Server-side apply and the ownership recorded in managedFields."""

from tests.cases._machinery import (
    CONFIGMAPS,
    DEPLOYMENTS,
    SERVICES,
    apply,
    config_map,
    container,
    deployment,
    env,
    given,
    in_containers,
    in_template,
    merge,
    note_causes,
    note_message,
    nothing,
    partial_deployment,
    pick,
    query,
    service,
    version,
)

ONE = f"{CONFIGMAPS}/one"
WEB = f"{DEPLOYMENTS}/web"
OWNERS = "metadata.managedFields"


def apply_data(api, manager, data, **parameters):
    return apply(
        api, CONFIGMAPS, manager, config_map("one", data), keep=pick("data", OWNERS), **parameters
    )


def case_creates_then_updates(api):
    created = apply(api, CONFIGMAPS, "a", config_map("one", {"x": "1"}, labels={"k": "v"})).json
    again = apply(api, CONFIGMAPS, "a", config_map("one", {"x": "1"}, labels={"k": "v"})).json
    api.note("same version", version(again) == version(created))
    api.patch(
        query(ONE, fieldManager="a"),
        "apply",
        b"apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: one\ndata:\n  x: two\n",
    )


def case_conflict_and_force(api):
    apply_data(api, "a", {"x": "1", "y": "1"})
    refused = apply_data(api, "b", {"x": "2"})
    note_message(api, refused)
    note_causes(api, refused)
    apply_data(api, "b", {"x": "2"}, force="true")
    note_message(api, apply_data(api, "c", {"x": "3", "y": "3"}))
    apply_data(api, "c", {"x": "3", "y": "3"}, force="true")


def case_shared_field_goes_with_its_last_owner(api):
    apply_data(api, "a", {"x": "1", "mine": "a"})
    apply_data(api, "b", {"x": "1"})
    apply_data(api, "a", {"x": "2", "mine": "a"})
    apply_data(api, "a", {"mine": "a"})
    apply_data(api, "b", None)


def case_omitted_field_returns_to_its_default(api):
    keep = pick("spec.replicas", "spec.minReadySeconds", "metadata.generation", OWNERS)
    apply(api, DEPLOYMENTS, "a", deployment("web", replicas=3, minReadySeconds=5), keep=keep)
    apply(api, DEPLOYMENTS, "a", deployment("web"), keep=keep)
    apply(api, DEPLOYMENTS, "b", partial_deployment("web", spec={"replicas": 7}), keep=keep)


def case_update_takes_fields_without_conflict(api):
    apply_data(api, "a", {"x": "1", "y": "1"})
    merge(api, query(ONE, fieldManager="editor"), {"data": {"x": "2", "z": "2"}})
    note_message(api, apply_data(api, "a", {"x": "1", "y": "1"}))
    apply_data(api, "a", {"x": "2"})


def case_one_manager_has_separate_update_and_apply_entries(api):
    api.post(query(CONFIGMAPS, fieldManager="tool"), config_map("one", {"x": "1", "y": "1"}))
    apply_data(api, "tool", {"x": "2"})
    apply_data(api, "tool", {"x": "2"}, force="true")
    apply_data(api, "tool", None)


def case_manager_defaults_to_the_user_agent(api):
    api.post(
        CONFIGMAPS,
        config_map("one", {"x": "1"}),
        keep=pick(OWNERS),
        headers={"User-Agent": "kubectl/v1.34.0 (linux/amd64)"},
    )
    merge(api, ONE, {"data": {"y": "1"}}, headers={"User-Agent": "my tool"}, keep=pick(OWNERS))
    merge(api, query(ONE, fieldManager="m" * 129), {"data": {"z": "1"}})
    api.patch(ONE, "apply", config_map("one"))


def case_associative_list_items_have_their_own_owners(api):
    def add(manager, *containers):
        body = partial_deployment("web", **in_template(containers=containers))
        apply(api, DEPLOYMENTS, manager, body, keep=in_containers("image", "env"))

    apply(api, DEPLOYMENTS, "a", deployment("web", container("app", env=env(A="1"))), keep=nothing)
    add("b", {"name": "app", "env": env(B="2")}, container("side"))
    api.get(WEB, keep=pick(OWNERS))
    add("c", {"name": "app", "env": env(B="3")})
    add("b", container("side"))


def case_list_keys_include_defaulted_fields(api):
    keep = pick("spec.ports", OWNERS)
    apply(api, SERVICES, "a", service("dns", {"name": "tcp", "port": 53}), keep=keep)
    apply(
        api,
        SERVICES,
        "b",
        service("dns", {"name": "udp", "port": 53, "protocol": "UDP"}),
        keep=keep,
    )
    apply(api, SERVICES, "c", service("dns", {"name": "new", "port": 53, "protocol": "TCP"}))


def case_atomic_lists_and_maps_have_one_owner(api):
    apply(api, DEPLOYMENTS, "a", deployment("web", container("app", args=["x"])), keep=nothing)
    body = partial_deployment("web", **in_template(containers=[{"name": "app", "args": ["y"]}]))
    apply(api, DEPLOYMENTS, "b", body)
    apply(api, DEPLOYMENTS, "b", body, force="true", keep=in_containers("args"))
    keep = pick("spec.selector", OWNERS)
    apply(api, SERVICES, "a", service("web", {"port": 80}, selector={"x": "1"}), keep=keep)
    other = service("web", {"port": 80}, selector={"y": "2"})
    apply(api, SERVICES, "b", other)
    apply(api, SERVICES, "b", other, force="true", keep=keep)


def case_set_members_have_their_own_owners(api):
    for manager, finalizers in [
        ("a", ["x.io/a", "x.io/both"]),
        ("b", ["x.io/b", "x.io/both"]),
        ("a", []),
        ("b", ["x.io/b"]),
    ]:
        apply(
            api,
            CONFIGMAPS,
            manager,
            config_map("one", finalizers=finalizers),
            keep=pick("metadata.finalizers", OWNERS),
        )


def case_status_is_owned_through_its_subresource(api):
    keep = pick("spec.replicas", "status", OWNERS)
    reported = partial_deployment("web", spec={"replicas": 9}, status={"replicas": 2})
    apply(api, DEPLOYMENTS, "controller", reported, "/status")
    apply(api, DEPLOYMENTS, "a", deployment("web") | {"status": {"replicas": 5}}, keep=keep)
    apply(api, DEPLOYMENTS, "controller", reported, "/status", keep=keep)
    rival = partial_deployment("web", status={"replicas": 3})
    note_message(api, apply(api, DEPLOYMENTS, "rival", rival, "/status"))


def case_scale_takes_ownership_of_replicas(api):
    scale = {
        "apiVersion": "autoscaling/v1",
        "kind": "Scale",
        "metadata": {"name": "web"},
        "spec": {"replicas": 5},
    }
    apply(api, DEPLOYMENTS, "a", deployment("web", replicas=2), keep=nothing)
    apply(api, DEPLOYMENTS, "scaler", scale, "/scale")
    apply(api, DEPLOYMENTS, "scaler", scale, "/scale", force="true")
    api.get(WEB, keep=pick("spec.replicas", OWNERS))
    note_message(api, apply(api, DEPLOYMENTS, "a", deployment("web", replicas=2)))


def case_resetting_managed_fields(api):
    apply_data(api, "a", {"x": "1"})
    merge(api, ONE, {"metadata": {"managedFields": []}}, keep=pick(OWNERS))
    merge(api, ONE, {"metadata": {"managedFields": [{}]}})
    merge(api, ONE, {"data": {"y": "1"}})
    note_message(api, apply_data(api, "b", {"x": "2"}))
    apply_data(api, "b", {"z": "1"})


def case_malformed_configurations(api):
    given(api, CONFIGMAPS, config_map("one"))
    for body in (
        {"metadata": {"name": "one"}},
        config_map("one") | {"kind": "Secret"},
        config_map("other"),
        config_map("one") | {"extra": 1},
        config_map("one", {"x": 1}),
        config_map("one", managedFields=[{"manager": "a"}]),
        config_map("one", finalizers=["x.io/a", "x.io/a"]),
        config_map("one", {"x": "1"}),
    ):
        api.patch(query(ONE, fieldManager="a"), "apply", body, keep=pick("data"))


def case_dry_run_and_preconditions(api):
    apply_data(api, "a", {"x": "1"}, dryRun="All")
    apply(api, CONFIGMAPS, "a", config_map("one", uid="expected"))
    first = version(apply_data(api, "a", {"x": "1"}).json)
    apply_data(api, "b", {"x": "2"}, dryRun="All", force="true")
    for value in "34":
        apply(api, CONFIGMAPS, "a", config_map("one", {"x": value}, resourceVersion=first))
