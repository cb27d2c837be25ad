"""The admission plugins that are on by default, and ValidatingAdmissionPolicy."""

from tests.cases._objects import (
    ACCOUNTS,
    CLAIMS,
    CONFIGMAPS,
    CONTAINER,
    CORE,
    CSRS,
    DEPLOYMENTS,
    INGRESSES,
    NAMESPACES,
    NETWORKING,
    NODES,
    PODS,
    PRIORITY_CLASSES,
    RUNTIME_CLASSES,
    STORAGE,
    VOLUMES,
    await_dry_run,
    claim,
    cluster_grant,
    code_only,
    container,
    edit,
    field,
    ingress,
    labelled,
    named,
    note_message,
    note_warnings,
    pod,
    policy,
    rule,
    set_pod_security,
    set_quota,
    set_status,
    signing_request,
    sized_pod,
    storage_class,
    temporary,
    try_creates,
    try_updates,
    volume,
    workload,
)

CERTIFICATES = "certificates.k8s.io"


def case_namespace_lifecycle(api):
    api.post(f"{NAMESPACES}/{api.ns}-absent/configmaps", named("settings"))
    api.delete(f"{NAMESPACES}/default?dryRun=All")
    api.post(CONFIGMAPS, named("old"), record=False)
    api.delete(CORE, record=False)
    await_dry_run(api, CONFIGMAPS, named("new"), 403)
    note_message(api, api.post(CONFIGMAPS, named("new")))
    try_updates(api, f"{CONFIGMAPS}/old", {"data.a": "b"}, keep=code_only)
    api.delete(f"{CONFIGMAPS}/old")


def case_limit_ranger_defaults_and_bounds(api):
    limits = {
        "type": "Container",
        "default": {"cpu": "500m"},
        "defaultRequest": {"cpu": "200m"},
        "min": {"cpu": "100m"},
        "max": {"cpu": "1"},
    }
    api.post(f"{CORE}/limitranges", named("limits", spec={"limits": [limits]}), record=False)
    await_dry_run(api, PODS, sized_pod(limits={"cpu": "2"}), 403)
    api.post(PODS, pod(), keep=field("metadata.annotations", f"{CONTAINER}.resources", "status"))
    note_message(api, api.post(PODS, sized_pod("large", limits={"cpu": "2"})))
    note_message(api, api.post(PODS, sized_pod("small", requests={"cpu": "50m"})))


def case_service_account_is_mounted(api):
    keep = field(
        "spec.serviceAccountName",
        "spec.volumes",
        "spec.imagePullSecrets",
        f"{CONTAINER}.volumeMounts",
    )
    api.post(ACCOUNTS, named("robot", imagePullSecrets=[{"name": "pull"}]), record=False)
    try_creates(
        api,
        PODS,
        pod(),
        {},
        {"serviceAccountName": "robot"},
        {"automountServiceAccountToken": False},
        under="spec",
        keep=keep,
    )
    note_message(api, api.post(PODS, pod(serviceAccountName="absent")))


def case_new_node_is_tainted(api):
    try_creates(
        api,
        NODES,
        named(api.ns),
        {},
        {"spec.taints": [{"key": "gpu", "effect": "NoExecute"}]},
        keep=field("spec"),
    )


def case_priority_is_resolved(api):
    keep = field("spec.priority", "spec.priorityClassName", "spec.preemptionPolicy")
    with temporary(api, PRIORITY_CLASSES, named(api.ns, value=700, preemptionPolicy="Never")):
        await_dry_run(api, PODS, pod(priorityClassName=api.ns), 201)
        try_creates(
            api,
            PODS,
            pod(),
            {},
            {"priorityClassName": api.ns},
            {"priorityClassName": "absent"},
            {"priorityClassName": api.ns, "priority": 5},
            {"priorityClassName": "system-node-critical"},
            under="spec",
            keep=keep,
        )


def case_default_toleration_seconds(api):
    own = {
        "key": "node.kubernetes.io/not-ready",
        "operator": "Exists",
        "effect": "NoExecute",
        "tolerationSeconds": 10,
    }
    try_creates(api, PODS, pod(), {}, {"spec.tolerations": [own]}, keep=field("spec.tolerations"))


def case_default_storage_class(api):
    def defaulted(answer):
        return "storageClassName" in answer.json["spec"]

    default = edit(
        storage_class(api.ns),
        {"metadata.annotations": {"storageclass.kubernetes.io/is-default-class": "true"}},
    )
    try:
        with temporary(api, f"{STORAGE}/storageclasses", default):
            await_dry_run(api, CLAIMS, claim(), defaulted)
            try_creates(
                api,
                CLAIMS,
                claim(),
                {},
                {"spec.storageClassName": ""},
                {"spec.storageClassName": "other"},
                keep=field("spec.storageClassName"),
            )
    finally:
        await_dry_run(api, CLAIMS, claim(), lambda answer: not defaulted(answer))


def case_storage_in_use_protection(api):
    keep = field("metadata.finalizers", "metadata.deletionTimestamp")
    for path, body in ((CLAIMS, claim(api.ns)), (VOLUMES, volume(api.ns))):
        api.post(path, body, keep=keep)
        api.delete(f"{path}/{api.ns}", keep=keep)
        try_updates(api, f"{path}/{api.ns}", {"metadata.finalizers": []}, keep=code_only)
        api.get(f"{path}/{api.ns}")


def case_runtime_class_overhead(api):
    body = named(api.ns, handler="kata", overhead={"podFixed": {"memory": "120Mi"}})
    with temporary(api, RUNTIME_CLASSES, body):
        await_dry_run(api, PODS, pod(runtimeClassName=api.ns), 201)
        try_creates(
            api,
            PODS,
            pod(runtimeClassName=api.ns),
            {},
            {"overhead": {"memory": "1Mi"}},
            {"runtimeClassName": "absent"},
            under="spec",
            keep=field("spec.overhead"),
        )


def case_default_ingress_class(api):
    def defaulted(answer):
        return "ingressClassName" in answer.json["spec"]

    default = edit(
        named(api.ns, spec={"controller": "example.com/ingress"}),
        {"metadata.annotations": {"ingressclass.kubernetes.io/is-default-class": "true"}},
    )
    try:
        with temporary(api, f"{NETWORKING}/ingressclasses", default):
            await_dry_run(api, INGRESSES, ingress(), defaulted)
            try_creates(
                api,
                INGRESSES,
                ingress(),
                {},
                {"spec.ingressClassName": "other"},
                keep=field("spec.ingressClassName"),
            )
    finally:
        await_dry_run(api, INGRESSES, ingress(), lambda answer: not defaulted(answer))


def case_pod_security_enforces_baseline(api):
    set_pod_security(api, enforce="baseline")
    await_dry_run(api, PODS, pod(hostPID=True), 403)
    note_message(api, api.post(PODS, pod(hostNetwork=True)))
    try_creates(
        api,
        PODS,
        pod(),
        {},
        {f"{CONTAINER}.securityContext.privileged": True},
        {f"{CONTAINER}.securityContext.capabilities.add": ["SYS_ADMIN"]},
        {f"{CONTAINER}.securityContext.capabilities.add": ["CHOWN"]},
        {"spec.volumes": [{"name": "host", "hostPath": {"path": "/"}}]},
        keep=code_only,
    )
    set_pod_security(api, enforce="strictest")


def case_pod_security_warns_of_restricted(api):
    set_pod_security(api, warn="restricted")
    await_dry_run(api, PODS, pod(), lambda answer: "Warning" in answer.headers)
    note_warnings(api, api.post(PODS, pod(), keep=code_only))
    api.post(DEPLOYMENTS, workload(), keep=code_only)
    hardened = container(
        securityContext={
            "allowPrivilegeEscalation": False,
            "capabilities": {"drop": ["ALL"]},
            "runAsNonRoot": True,
            "seccompProfile": {"type": "RuntimeDefault"},
        }
    )
    api.post(PODS, pod("hardened", containers=[hardened]), keep=code_only)


def case_claim_resize_needs_an_expandable_class(api):
    larger = {"spec": {"resources": {"requests": {"storage": "2Gi"}}}}
    for name, expandable in (("fixed", False), ("elastic", True)):
        kind = storage_class(f"{api.ns}-{name}", allowVolumeExpansion=expandable)
        api.post(f"{STORAGE}/storageclasses", kind, record=False)
        api.post(CLAIMS, claim(name, storageClassName=f"{api.ns}-{name}"), record=False)
        api.patch(f"{CLAIMS}/{name}", "merge", larger)
        set_status(api, f"{CLAIMS}/{name}", {"phase": "Bound"}, record=False)
    api.until(
        "the elastic claim grows",
        lambda: api.patch(f"{CLAIMS}/elastic", "merge", larger, record=False).code == 200,
    )
    note_message(api, api.patch(f"{CLAIMS}/fixed", "merge", larger))


def case_certificate_approval_and_signing_need_rights_on_the_signer(api):
    item = f"{CSRS}/{api.ns}"
    api.post(CSRS, signing_request(api.ns), record=False)
    approval = {"status.conditions": [{"type": "Approved", "status": "True"}]}
    issued = {
        "status.conditions": [
            {"type": "Approved", "status": "True"},
            {"type": "Failed", "status": "True"},
        ]
    }
    updates = rule(
        "update",
        "certificatesigningrequests/approval certificatesigningrequests/status",
        CERTIFICATES,
    )
    with cluster_grant(api, "alice", updates):
        for verb, path, changes in (("approve", "approval", approval), ("sign", "status", issued)):
            try_updates(api, f"{item}/{path}", changes, user="alice", keep=code_only)
            on_signer = rule(verb, "signers", CERTIFICATES, "example.com/signer")
            with cluster_grant(api, "alice", on_signer, suffix=f"-{verb}"):
                try_updates(api, f"{item}/{path}", changes, user="alice", keep=code_only)


def case_certificate_subject_restriction(api):
    for subject in ("/CN=carol/O=system:masters", "/CN=carol/O=pilots"):
        api.post(
            CSRS,
            signing_request(api.ns, subject, "kubernetes.io/kube-apiserver-client"),
            keep=code_only,
        )


def case_quota_counts_objects(api):
    quota = set_quota(api, {"configmaps": "1"})
    api.post(CONFIGMAPS, named("first"), keep=code_only)
    api.get(quota, keep=field("status"))
    note_message(api, api.post(CONFIGMAPS, named("second")))


def case_quota_sums_compute_resources(api):
    quota = set_quota(api, {"requests.cpu": "1", "pods": "5"})
    note_message(api, api.post(PODS, pod("unsized")))
    api.post(PODS, sized_pod("first", requests={"cpu": "600m"}), keep=code_only)
    note_message(api, api.post(PODS, sized_pod("second", requests={"cpu": "600m"})))
    api.post(PODS, sized_pod("third", requests={"cpu": "400m"}), keep=code_only)
    api.get(quota, keep=field("status"))


def case_policy_denies_with_variables_and_match_conditions(api):
    with policy(
        api,
        {
            "matchConditions": [{"name": "checked", "expression": "!has(object.metadata.labels)"}],
            "variables": [
                {"name": "keys", "expression": "has(object.data) ? size(object.data) : 0"}
            ],
            "validations": [
                {"expression": "variables.keys > 0", "message": "it is empty"},
                {
                    "expression": "variables.keys < 2",
                    "reason": "Forbidden",
                    "messageExpression": "string(variables.keys) + ' keys are too many'",
                },
            ],
        },
    ):
        await_dry_run(api, CONFIGMAPS, named("empty"), 422)
        note_message(api, api.post(CONFIGMAPS, named("empty")))
        note_message(api, api.post(CONFIGMAPS, named("full", data={"a": "", "b": ""})))
        api.post(CONFIGMAPS, named("right", data={"a": ""}), keep=code_only)
        api.post(CONFIGMAPS, labelled(named("exempt"), any="label"), keep=code_only)


def case_policy_reads_params(api):
    api.post(CONFIGMAPS, named("params", data={"prefix": "team-"}), record=False)
    spec = {
        "paramKind": {"apiVersion": "v1", "kind": "ConfigMap"},
        "validations": [{"expression": "object.metadata.name.startsWith(params.data.prefix)"}],
    }
    with policy(api, spec, paramRef={"name": "params", "parameterNotFoundAction": "Allow"}):
        await_dry_run(
            api, CONFIGMAPS, named("other"), lambda answer: b"failed expression" in answer.raw
        )
        note_message(api, api.post(CONFIGMAPS, named("other")))
        api.post(CONFIGMAPS, named("team-a"), keep=code_only)


def case_policy_warns(api):
    spec = {"validations": [{"expression": "has(object.data)", "message": "it is empty"}]}
    with policy(api, spec, validationActions=["Warn"]):
        await_dry_run(api, CONFIGMAPS, named("empty"), lambda answer: "Warning" in answer.headers)
        note_warnings(api, api.post(CONFIGMAPS, named("empty"), keep=code_only))
        api.post(CONFIGMAPS, named("full", data={"a": ""}), keep=code_only)
