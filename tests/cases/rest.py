"""The verbs, options and encodings that every resource shares."""

from tests.cases._machinery import (
    CLUSTER_ROLES,
    CONFIGMAPS,
    DEPLOYMENTS,
    LEASES,
    PODS,
    SECRETS,
    SERVICES,
    accept,
    accept_as,
    ageless,
    changed,
    config_map,
    content_type,
    deployment,
    given,
    merge,
    names,
    note_message,
    note_warnings,
    nothing,
    owner,
    pick,
    pod,
    query,
    secret,
    service,
    unmanaged,
    version,
)

ONE = f"{CONFIGMAPS}/one"
DELETION = pick(
    "kind",
    "metadata.finalizers",
    "metadata.deletionTimestamp",
    "metadata.deletionGracePeriodSeconds",
    "metadata.generation",
)


def case_create_get_update_delete(api):
    created = api.post(CONFIGMAPS, config_map("one", {"a": "1"}, labels={"tier": "web"})).json
    api.get(ONE)
    updated = api.put(ONE, created | {"data": {"b": "2"}}).json
    api.note("same uid", updated["metadata"]["uid"] == created["metadata"]["uid"])
    api.note("version grew", int(version(updated)) > int(version(created)))
    api.delete(ONE)
    api.get(ONE)


def case_not_found_and_already_exists_wording(api):
    given(api, CONFIGMAPS, config_map("one"))
    note_message(api, api.post(CONFIGMAPS, config_map("one")))
    note_message(api, api.get(f"{CONFIGMAPS}/absent"))
    note_message(api, api.put(f"{CONFIGMAPS}/absent", config_map("absent")))
    note_message(api, api.delete(f"{DEPLOYMENTS}/absent"))
    note_message(api, api.post("/api/v1/namespaces/absent/configmaps", config_map("one")))


def case_server_owned_metadata_is_overwritten_on_create(api):
    stamp = "2001-01-01T00:00:00Z"
    created = api.post(
        CONFIGMAPS,
        config_map(
            "one",
            uid="chosen",
            creationTimestamp=stamp,
            deletionTimestamp=stamp,
            selfLink="/x",
            deletionGracePeriodSeconds=9,
            generation=7,
        ),
        keep=unmanaged,
    ).json
    api.note("time kept", created["metadata"]["creationTimestamp"] == stamp)
    note_message(api, api.post(CONFIGMAPS, config_map("two", resourceVersion="5")))
    api.post(CONFIGMAPS, {"metadata": {"name": "untyped"}}, keep=unmanaged)


def case_generate_name(api):
    body = {"metadata": {"generateName": "generated-"}}
    first, second = (api.post(CONFIGMAPS, body).json["metadata"]["name"] for _ in range(2))
    api.note("distinct", first != second)
    api.get(f"{CONFIGMAPS}/{first}", keep=unmanaged)
    api.post(CONFIGMAPS, config_map("explicit", generateName="generated-"), keep=unmanaged)
    api.post(CONFIGMAPS, {"metadata": {}})


def case_stale_update_conflicts(api):
    created = given(api, CONFIGMAPS, config_map("one", {"n": "0"}))
    api.put(ONE, created | {"data": {"n": "1"}}, keep=pick("data"))
    note_message(api, api.put(ONE, created | {"data": {"n": "2"}}))
    api.put(ONE, config_map("one", {"n": "unconditional"}), keep=pick("data"))
    api.put(ONE, config_map("one", {"n": "other uid"}, uid="another"))
    api.get(ONE, keep=pick("data"))


def case_update_without_change_keeps_the_version(api):
    created = given(api, CONFIGMAPS, config_map("one", {"a": "1"}))
    for label, body in [
        ("echoed", created),
        ("resent", config_map("one", {"a": "1"})),
        ("empty labels", changed(created, labels={})),
        ("changed", created | {"data": {"a": "2"}}),
    ]:
        answer = api.put(ONE, body, keep=unmanaged)
        api.note(f"{label}: same version", version(answer.json) == version(created))


def case_update_creates_only_for_some_kinds(api):
    lease = {"metadata": {"name": "lock"}, "spec": {"holderIdentity": "a"}}
    created = api.put(f"{LEASES}/lock", lease, keep=unmanaged).json
    api.put(f"{LEASES}/lock", lease | {"spec": {"holderIdentity": "b"}})
    api.put(f"{LEASES}/lock", created | {"spec": {"holderIdentity": "b"}}, keep=unmanaged)
    api.put(f"{SECRETS}/absent", secret("absent"))


def case_delete_preconditions(api):
    created = given(api, CONFIGMAPS, config_map("one"))
    updated = merge(api, ONE, {"data": {"a": "1"}}, record=False).json
    uid = created["metadata"]["uid"]
    note_message(api, api.delete(ONE, {"preconditions": {"uid": "another"}}))
    api.delete(ONE, {"preconditions": {"uid": uid, "resourceVersion": version(created)}})
    api.delete(ONE, {"preconditions": {"uid": uid, "resourceVersion": version(updated)}})
    api.get(ONE)


def case_finalizers_hold_a_deleted_object(api):
    given(api, CONFIGMAPS, config_map("one", finalizers=["example.com/a", "example.com/b"]))
    first = api.delete(ONE, keep=DELETION).json
    again = api.delete(ONE, keep=DELETION).json
    api.note("second delete wrote nothing", version(first) == version(again))
    note_message(api, api.post(CONFIGMAPS, config_map("one")))
    api.put(ONE, changed(again, finalizers=["example.com/a", "example.com/c"]))
    shorter = api.put(ONE, changed(again, finalizers=["example.com/b"]), keep=DELETION).json
    api.put(ONE, changed(shorter, finalizers=[]), keep=DELETION)
    api.get(ONE)


def case_propagation_policies(api):
    for policy in ("Background", "Foreground", "Orphan", "Sideways"):
        name = policy.lower()
        given(api, DEPLOYMENTS, deployment(name))
        api.delete(f"{DEPLOYMENTS}/{name}", {"propagationPolicy": policy}, keep=DELETION)
        api.get(f"{DEPLOYMENTS}/{name}", keep=DELETION)
    api.delete(f"{DEPLOYMENTS}/sideways", {"propagationPolicy": "Orphan", "orphanDependents": True})


def case_delete_collection(api):
    given(
        api,
        CONFIGMAPS,
        config_map("a", labels={"drop": "yes"}),
        config_map("b"),
        config_map("c", labels={"drop": "yes"}, finalizers=["example.com/hold"]),
    )
    api.delete(query(CONFIGMAPS, labelSelector="drop=yes"))
    api.get(CONFIGMAPS, keep=names)
    api.get(f"{CONFIGMAPS}/c", keep=DELETION)
    api.delete(query(CONFIGMAPS, labelSelector="drop=never"))


def case_owner_references_are_validated(api):
    def create(name, *owners):
        api.post(CONFIGMAPS, config_map(name, ownerReferences=owners), keep=unmanaged)

    create("fine", owner("a", 1, controller=True, blockOwnerDeletion=True), owner("b", 2))
    create("blank", {})
    create("two-controllers", owner("a", 1, controller=True), owner("b", 2, controller=True))
    create("repeated", owner("a", 1), owner("a", 1))


def case_metadata_is_validated(api):
    for body in (
        config_map("Upper"),
        config_map("a" * 254),
        config_map("a.b-c"),
        config_map("label-key", labels={"a/b/c": "x"}),
        config_map("label-value", labels={"a": "has space"}),
        config_map("annotation", annotations={"-a": "anything at all"}),
        config_map("finalizer", finalizers=["not a name"]),
    ):
        api.post(CONFIGMAPS, body, keep=unmanaged)


def case_generation_follows_the_spec(api):
    path, keep = f"{DEPLOYMENTS}/web", pick("metadata.generation", "spec.replicas", "status")
    api.post(DEPLOYMENTS, deployment("web") | {"status": {"replicas": 4}}, keep=keep)
    merge(api, path, {"metadata": {"labels": {"a": "b"}}}, keep=keep)
    merge(api, path, {"spec": {"replicas": 3}, "status": {"replicas": 5}}, keep=keep)
    merge(api, f"{path}/status", {"spec": {"replicas": 9}, "status": {"replicas": 2}}, keep=keep)
    merge(api, path, {"metadata": {"generation": 40}}, keep=keep)


def case_dry_run_stores_nothing(api):
    api.post(query(CONFIGMAPS, dryRun="All"), config_map("one", {"a": "1"}))
    api.get(ONE)
    created = given(api, CONFIGMAPS, config_map("one", {"a": "1"}))
    api.post(query(CONFIGMAPS, dryRun="All"), config_map("one"))
    dry = api.put(query(ONE, dryRun="All"), config_map("one", {"a": "2"}), keep=pick("data")).json
    api.delete(query(ONE, dryRun="All"))
    stored = api.get(ONE, keep=pick("data")).json
    api.note("versions unchanged", [version(o) == version(created) for o in (dry, stored)])
    api.post(query(CONFIGMAPS, dryRun="true"), config_map("two"))


def case_unknown_fields_by_validation_level(api):
    for level in ("Strict", "Warn", "Ignore", "Loose", ""):
        body = config_map(f"level-{level.lower()}x", {"a": "1"}, colour="red") | {"extra": 1}
        answer = api.post(query(CONFIGMAPS, fieldValidation=level), body, keep=unmanaged)
        note_warnings(api, answer)
        api.note("names the field", 'unknown field "extra"' in answer.json.get("message", ""))


def case_duplicate_keys_by_validation_level(api):
    for level in ("Strict", "Warn", "Ignore"):
        body = b'{"metadata": {"name": "%s"}, "data": {"a": "1", "a": "2"}}'
        answer = api.post(
            query(CONFIGMAPS, fieldValidation=level),
            body % level.lower().encode(),
            keep=pick("data"),
        )
        note_warnings(api, answer)
        api.note("names the field", 'duplicate field "data.a"' in answer.json.get("message", ""))


def case_wrong_types_are_bad_requests(api):
    for replicas in ("2", 1.5, 2**31, None, 2):
        api.post(
            query(DEPLOYMENTS, dryRun="All"),
            deployment("web", replicas=replicas),
            keep=pick("spec.replicas"),
        )
    api.post(CONFIGMAPS, config_map("one", {"a": 1}))
    api.post(SECRETS, secret("one", data={"a": "not base64!"}))
    api.post(CONFIGMAPS, b'{"metadata": ')
    api.post(CONFIGMAPS, secret("one"))


def case_body_must_agree_with_the_path(api):
    api.post(CONFIGMAPS, config_map("one", namespace=api.ns), keep=unmanaged)
    note_message(api, api.post(CONFIGMAPS, config_map("two", namespace="default")))
    note_message(api, api.put(ONE, config_map("two")))
    api.put(ONE, config_map("one", namespace="default"))
    api.post(CLUSTER_ROLES, {"metadata": {"name": api.ns, "namespace": api.ns}}, keep=unmanaged)


def case_yaml_bodies(api):
    yaml = content_type("application/yaml")
    head = b"apiVersion: v1\nkind: ConfigMap\nmetadata: {name: one}  # a comment\n"
    api.post(
        CONFIGMAPS,
        head + b"data:\n  text: |\n    two\n    lines\n  quoted: '1'\n",
        headers=yaml,
        keep=unmanaged,
    )
    api.put(
        ONE, head + b"data:\n  first: &shared x\n  second: *shared\n", headers=yaml, keep=unmanaged
    )
    api.put(ONE, head + b"data:\n  unquoted: yes\n", headers=yaml)
    api.put(ONE, head + b"data: [unclosed\n", headers=yaml)


def case_content_negotiation(api):
    given(api, CONFIGMAPS, config_map("one", {"a": "b"}))
    api.get(ONE, headers=accept("application/yaml"), keep=lambda raw: b"\n  a: b\n" in raw)
    api.get(
        ONE, headers=accept("application/vnd.kubernetes.protobuf"), keep=lambda raw: raw[:4].hex()
    )
    for media in (
        "*/*",
        "text/html, application/json",
        "text/html",
        "application/json;q=0.2, application/yaml;q=0.8",
    ):
        api.get(ONE, headers=accept(media), keep=nothing)
    api.post(CONFIGMAPS, config_map("two"), headers=content_type("text/plain"))
    api.post(
        CONFIGMAPS,
        config_map("two"),
        keep=unmanaged,
        headers=content_type("application/json; charset=utf-8"),
    )


def case_partial_object_metadata(api):
    given(api, CONFIGMAPS, config_map("one", {"hidden": "1"}, labels={"a": "b"}))
    api.get(ONE, headers=accept_as("PartialObjectMetadata"))
    api.get(CONFIGMAPS, headers=accept_as("PartialObjectMetadataList"))
    api.get(ONE, headers=accept_as("PartialObjectMetadataList"))
    api.get(CONFIGMAPS, headers=accept_as("PartialObjectMetadata"))


def case_table(api):
    given(api, CONFIGMAPS, config_map("one", {"a": "1", "b": "2"}), config_map("two"))
    for path in (
        CONFIGMAPS,
        ONE,
        query(ONE, includeObject="Object"),
        query(CONFIGMAPS, includeObject="None"),
        query(ONE, includeObject="Half"),
        f"{CONFIGMAPS}/absent",
    ):
        api.get(path, headers=accept_as("Table"), keep=ageless)


def case_unknown_paths_and_methods(api):
    given(api, CONFIGMAPS, config_map("one"))
    note_message(api, api.get("/api/v1/namespaces/{ns}/gadgets"))
    api.get(f"{ONE}/status")
    api.get("/apis/apps/v9/namespaces/{ns}/deployments")
    note_message(api, api.post(ONE, config_map("one")))
    api.put(CONFIGMAPS, config_map("one"))
    api.post("/api/v1/configmaps", config_map("two", namespace=api.ns))
    api.get(f"{ONE}/", keep=unmanaged)


def case_oversized_bodies(api):
    api.post(CONFIGMAPS, config_map("large", {"a": "x" * 1_000_000}), keep=nothing)
    api.post(CONFIGMAPS, config_map("too-large", {"a": "x" * 1_100_000}))
    note_message(api, api.post(CONFIGMAPS, config_map("huge", {"a": "x" * 3 * 2**20})))


def case_delete_answers_with_the_object_for_some_kinds(api):
    keep = pick("kind", "status.phase", "details", "metadata.deletionGracePeriodSeconds")
    for path, body in [
        (SECRETS, secret("one")),
        (SERVICES, service("one", {"port": 80})),
        (PODS, pod("one")),
        (DEPLOYMENTS, deployment("one")),
    ]:
        given(api, path, body)
        api.delete(f"{path}/one", keep=keep)
        api.get(f"{path}/one", keep=keep)
