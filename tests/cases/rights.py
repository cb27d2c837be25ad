"""The finer points of RBAC, signing requests and the ServiceAccount plugin."""

from tests.cases._objects import (
    ACCOUNTS,
    AUTHORIZATION,
    CONTAINER,
    CSRS,
    DRY_RUN,
    PODS,
    RBAC,
    ROLE_BINDINGS,
    ROLES,
    await_access,
    await_dry_run,
    b64,
    binding,
    cluster_grant,
    container,
    edit,
    field,
    grant,
    named,
    note_message,
    note_warnings,
    pod,
    rule,
    set_status,
    signing_request,
    table,
    temporary,
    try_creates,
    try_updates,
)

GROUP = "rbac.authorization.k8s.io"


def case_escalation_names_what_is_missing(api):
    held = (
        rule("*", "roles clusterroles", GROUP, "x") | {"verbs": ["escalate"]},
        rule("get", "pods */scale"),
        rule("*", "secrets", names="mine"),
        {"verbs": ["get"], "nonResourceURLs": ["/logs/*"], "resourceNames": []},
    )
    with cluster_grant(api, "alice", rule("create", "clusterroles", GROUP), *held):
        for wanted in (
            [rule("get", "pods pods/scale"), rule("get list", "secrets", names="mine")],
            [rule("get list watch", "pods pods/log"), rule("delete", "pods")],
            [rule("*", "pods")],
            [rule("get", "*")],
            [rule("get", "pods", "*")],
            [rule("get", "secrets")],
            [rule("get", "secrets", names="mine other")],
            [{"verbs": ["get", "put"], "nonResourceURLs": ["/logs/a", "/logs/*", "/l*"]}],
        ):
            body = named("x", rules=wanted)
            note_message(api, api.post(f"{RBAC}/clusterroles{DRY_RUN}", body, user="alice"))
        body = named("x", aggregationRule={"clusterRoleSelectors": [{}]})
        note_message(api, api.post(f"{RBAC}/clusterroles{DRY_RUN}", body, user="alice"))


def case_changing_a_role_that_one_does_not_hold(api):
    api.post(ROLES, named("wide", rules=[rule("get", "secrets")]), record=False)
    api.post(ROLE_BINDINGS, binding("wide", "wide", "carol"), record=False)
    grant(api, "alice", rule("create patch update", "roles rolebindings", GROUP))
    for path in (ROLES, ROLE_BINDINGS):
        for changes in ({"finalizers": ["example.com/a"]}, {"labels": {"a": "b"}}):
            api.patch(f"{path}/wide", "merge", {"metadata": changes}, user="alice")
    applied = named("new", apiVersion=f"{GROUP}/v1", kind="Role", rules=[rule("get", "secrets")])
    api.patch(f"{ROLES}/new?fieldManager=a", "apply", applied, user="alice")
    api.put(f"{ROLES}/new", applied, user="alice")
    for role, kind in (("absent", "Role"), ("absent", "ClusterRole"), ("wide", "Hat")):
        body = binding("other", role, "carol", kind)
        note_message(api, api.post(ROLE_BINDINGS, body, user="alice"))


def case_reasons(api):
    api.post(ROLES, named("reader", rules=[rule("get", "pods")]), record=False)
    api.post(ROLE_BINDINGS, binding("lost", "absent", "bob"), record=False)
    for kind, subject in (("Group", "pilots"), ("ServiceAccount", "robot"), ("User", "alice")):
        api.post(ROLE_BINDINGS, binding(subject, "reader", subject, "Role", kind), record=False)
    await_access(api, "alice", rule("get", "pods"))
    asked = {"resourceAttributes": {"namespace": api.ns, "verb": "get", "resource": "pods"}}
    for who in (
        {"groups": ["pilots"]},
        {"user": "pilots"},
        {"user": f"system:serviceaccount:{api.ns}:robot"},
        {"user": "system:serviceaccount:default:robot"},
        {"user": "bob"},
        {"groups": ["system:masters"]},
        {"user": "system:kube-scheduler"},
    ):
        api.post(
            f"{AUTHORIZATION}/subjectaccessreviews", {"spec": asked | who}, keep=field("status")
        )
    note_message(api, api.get(PODS, user="bob"))
    api.get(f"{ROLE_BINDINGS}/robot", keep=field("subjects"))
    for path in (f"{ROLE_BINDINGS}/robot", f"{ROLES}/reader"):
        table(api, path)


def case_default_bindings(api):
    for plural in ("clusterrolebindings", "roles", "rolebindings"):
        api.get(
            f"{RBAC}/{plural}?labelSelector=kubernetes.io/bootstrapping%3Drbac-defaults",
            keep=lambda body: [edit(i, {"metadata.managedFields": None}) for i in body["items"]],
        )


def case_signing_request_after_its_verdict(api):
    certificate = b64((api.server.folder / "admin.crt").read_bytes())
    denied = {"type": "Denied", "status": "True", "reason": "ByHand"}
    with temporary(api, CSRS, signing_request(api.ns)) as item:
        try_updates(api, item, {"spec.usages": ["any"], "status.conditions": [denied]})
        try_updates(
            api,
            f"{item}/approval",
            {"status": {"conditions": [denied], "certificate": certificate}},
        )
        try_updates(
            api,
            f"{item}/status",
            {"status.conditions.0.reason": "Reworded"},
            {"status.conditions": []},
            {"status.certificate": b64((api.server.folder / "sa.pub").read_bytes())},
            keep=field("status"),
        )
        set_status(api, item, {"certificate": certificate}, keep=field("status.conditions"))
        note_message(api, set_status(api, item, {"certificate": None}))
        table(api, item)
        selected = f"{CSRS}?fieldSelector=metadata.name%3D{api.ns},spec.signerName%3D"
        for signer in ("example.com/signer", "other"):
            api.get(selected + signer, keep=lambda body: len(body["items"]))


def case_token_mounts(api):
    api.post(ACCOUNTS, named("quiet", automountServiceAccountToken=False), record=False)
    await_dry_run(api, PODS, pod(serviceAccountName="quiet"), 201)
    own = {"name": "own", "mountPath": "/var/run/secrets/kubernetes.io/serviceaccount"}
    try_creates(
        api,
        PODS,
        pod(),
        {"spec.serviceAccountName": "quiet"},
        {"spec.serviceAccount": "quiet", "spec.automountServiceAccountToken": True},
        {"spec.initContainers": [container("first")]},
        {"spec.volumes": [{"name": "own"}], f"{CONTAINER}.volumeMounts": [own]},
        {"spec.volumes": [{"name": "kube-api-access-given"}]},
        {"metadata.annotations": {"kubernetes.io/config.mirror": "1"}, "spec.nodeName": "a"},
        keep=field("spec"),
    )


def case_mountable_secrets(api):
    account = edit(named("strict", secrets=[{"name": "a"}], imagePullSecrets=[{"name": "b"}]), {
        "metadata.annotations": {"kubernetes.io/enforce-mountable-secrets": "true"},
    })  # fmt: skip
    note_warnings(api, api.post(ACCOUNTS, account))
    body = pod(serviceAccountName="strict", initContainers=[container("first")])
    await_dry_run(api, PODS, body, 201)
    api.post(PODS, body, record=False)
    for name in ("a", "b"):
        uses = {
            "env": [{"name": "A", "valueFrom": {"secretKeyRef": {"name": name, "key": "a"}}}],
            "envFrom": [{"secretRef": {"name": name}}],
        }
        for changes in (
            {"spec.volumes": [{"name": "keys", "secret": {"secretName": name}}]},
            {"spec.imagePullSecrets": [{"name": name}]},
            *({f"{CONTAINER}.{member}": use} for member, use in uses.items()),
            *({f"spec.initContainers.0.{member}": use} for member, use in uses.items()),
        ):
            other = edit(body, changes | {"metadata.name": "other"})
            note_message(api, api.post(PODS + DRY_RUN, other, record=False))
        debug = {"spec": {"ephemeralContainers": [container("debug", **uses)]}}
        path = f"{PODS}/web/ephemeralcontainers{DRY_RUN}"
        note_message(api, api.patch(path, "merge", debug, record=False))
