"""Authentication, RBAC, impersonation, service account tokens, reviews, and the rights of nodes."""

import base64
import json

from tests.cases._objects import (
    ACCOUNTS,
    AUTHENTICATION,
    AUTHORIZATION,
    CONFIGMAPS,
    CORE,
    DEPLOYMENTS,
    NAMESPACES,
    NODES,
    PODS,
    RBAC,
    ROLE_BINDINGS,
    ROLES,
    SECRETS,
    await_access,
    binding,
    cluster_grant,
    code_only,
    field,
    grant,
    named,
    note_message,
    pod,
    rule,
    set_status,
    try_updates,
    workload,
)

AS_KEY_SET = {"Accept": "application/jwk-set+json"}
SELF = f"{AUTHENTICATION}/selfsubjectreviews"
TOKEN_REVIEWS = f"{AUTHENTICATION}/tokenreviews"


def request_token(api, **spec):
    answer = api.post(f"{ACCOUNTS}/default/token", {"spec": spec}, keep=field("spec", "status"))
    return answer.json["status"]["token"]


def claims_of(token):
    claims = json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))
    issued = claims.pop("iat")
    return claims | {"exp": claims["exp"] - issued, "nbf": claims["nbf"] - issued}


def case_anonymous(api):
    for path in ("/version", "/healthz", "/readyz", "/api", "/apis"):
        api.get(path, user=None, keep=code_only)
    note_message(api, api.get(PODS, user=None))


def case_bad_token(api):
    for path in (PODS, "/version"):
        note_message(api, api.get(path, user="unknown"))


def case_user_without_rights(api):
    api.get("/apis", user="alice", keep=code_only)
    note_message(api, api.get(f"{DEPLOYMENTS}/web", user="alice"))
    note_message(api, api.get(NODES, user="alice"))
    note_message(api, api.get("/metrics", user="alice"))


def case_rbac_verbs(api):
    grant(api, "alice", rule("get create", "configmaps"))
    item = f"{CONFIGMAPS}/settings"
    api.post(CONFIGMAPS, named("settings"), user="alice", keep=code_only)
    api.get(item, user="alice", keep=code_only)
    api.get(CONFIGMAPS, user="alice")
    api.watch(f"{CONFIGMAPS}?watch=true", 1, user="alice")
    api.put(item, named("settings"), user="alice")
    api.patch(item, "merge", {}, user="alice")
    api.delete(item, user="alice")
    api.get(item, user="bob")
    api.get(f"{NAMESPACES}/default/configmaps/settings", user="alice")


def case_rbac_resource_names(api):
    for name in ("mine", "other"):
        api.post(SECRETS, named(name), record=False)
    grant(api, "alice", rule("get list", "secrets", names="mine"))
    for path in ("/mine", "/other", "", "?fieldSelector=metadata.name%3Dmine"):
        api.get(SECRETS + path, user="alice", keep=code_only)


def case_rbac_subresources(api):
    api.post(PODS, pod(), record=False)
    grant(api, "alice", rule("patch", "pods/status"), rule("get", "pods"))
    set_status(api, f"{PODS}/web", {"message": "hello"}, user="alice", keep=code_only)
    api.patch(f"{PODS}/web", "merge", {}, user="alice")
    note_message(api, api.get(f"{PODS}/web/status", user="alice"))


def case_rbac_wildcards(api):
    grant(api, "alice", rule("*", "*", "apps"), rule("list", "secrets", "*"))
    api.post(DEPLOYMENTS, workload(), user="alice", keep=code_only)
    for path in (f"{DEPLOYMENTS}/web/scale", SECRETS, CONFIGMAPS):
        api.get(path, user="alice", keep=code_only)


def case_rbac_non_resource_urls(api):
    with cluster_grant(api, "bob", {"verbs": ["get"], "nonResourceURLs": ["/openid/*"]}):
        api.get("/openid/v1/jwks", user="bob", headers=AS_KEY_SET, keep=code_only)
        api.get("/.well-known/openid-configuration", user="bob")
        api.get("/openid/v1/jwks", user="alice", headers=AS_KEY_SET)


def case_rbac_group_bound_to_a_cluster_role_and_revoked(api):
    api.post(f"{RBAC}/clusterroles", named(api.ns, rules=[rule("list", "pods")]), record=False)
    api.post(ROLE_BINDINGS, binding("team", api.ns, "developers", "ClusterRole", "Group"))
    await_access(api, "alice", rule("list", "pods"))
    api.get(PODS, user="alice")
    api.get("/api/v1/pods", user="alice")
    api.get(PODS, user="bob")
    api.delete(f"{ROLE_BINDINGS}/team", record=False)
    await_access(api, "alice", rule("list", "pods"), allowed=False)
    api.get(PODS, user="alice")


def case_rbac_prevents_escalation(api):
    grant(api, "alice", rule("create", "roles", "rbac.authorization.k8s.io"), rule("get", "pods"))
    api.post(ROLES, named("held", rules=[rule("get", "pods")]), user="alice", keep=code_only)
    wider = named("wider", rules=[rule("get delete", "pods")])
    api.post(ROLES, wider, user="alice")
    grant(api, "alice", rule("escalate", "roles", "rbac.authorization.k8s.io"), name="escalate")
    api.post(ROLES, wider, user="alice", keep=code_only)


def case_rbac_prevents_binding_greater_rights(api):
    group = "rbac.authorization.k8s.io"
    grant(api, "alice", rule("create", "rolebindings", group))
    greater = binding("greater", "cluster-admin", "carol", "ClusterRole")
    api.post(ROLE_BINDINGS, binding("same", "granted", "carol"), user="alice", keep=code_only)
    api.post(ROLE_BINDINGS, greater, user="alice")
    grant(api, "alice", rule("bind", "clusterroles", group, "cluster-admin"), name="bind")
    api.post(ROLE_BINDINGS, greater, user="alice", keep=code_only)


def case_default_cluster_roles(api):
    keep = field("metadata.labels", "metadata.annotations", "rules", "aggregationRule")
    for name in (
        "cluster-admin",
        "admin",
        "view",
        "system:aggregate-to-view",
        "system:discovery",
        "system:basic-user",
        "system:node",
        "system:kube-scheduler",
        "system:controller:deployment-controller",
    ):
        api.get(f"{RBAC}/clusterroles/{name}", keep=keep)
    api.get(
        f"{RBAC}/clusterroles?labelSelector=kubernetes.io/bootstrapping%3Drbac-defaults",
        keep=lambda body: [item["metadata"]["name"] for item in body["items"]],
    )


def case_impersonation(api):
    as_carol = {"Impersonate-User": "carol"}
    api.post(SELF, {}, headers=as_carol | {"Impersonate-Group": "pilots"}, keep=field("status"))
    api.get(PODS, headers=as_carol)
    note_message(api, api.get(PODS, user="alice", headers=as_carol))
    with cluster_grant(api, "alice", rule("impersonate", "users", names="carol")):
        for headers in (
            as_carol,
            {"Impersonate-User": "dave"},
            as_carol | {"Impersonate-Group": "pilots"},
        ):
            api.post(SELF, {}, user="alice", headers=headers, keep=field("status"))


def case_token_request(api):
    token = request_token(api)
    api.note("claims", claims_of(token))
    api.post(SELF, {}, user=token, keep=field("status"))
    api.get(PODS, user=token)
    api.post(f"{ACCOUNTS}/default/token", {"spec": {"expirationSeconds": 60}})
    api.post(f"{ACCOUNTS}/absent/token", {"spec": {}})


def case_token_audiences(api):
    token = request_token(api, audiences=["vault"], expirationSeconds=900)
    api.note("claims", claims_of(token))
    api.get("/api", user=token)
    for audiences in (["vault", "other"], ["other"], []):
        api.post(
            TOKEN_REVIEWS,
            {"spec": {"token": token, "audiences": audiences}},
            keep=field("status.authenticated", "status.audiences", "status.user"),
        )


def case_token_dies_with_its_pod(api):
    api.post(PODS, pod(), record=False)
    bound = {"apiVersion": "v1", "kind": "Pod", "name": "web"}
    # A token that has been accepted is remembered for a while, so each side gets its own.
    before, after = (request_token(api, boundObjectRef=bound) for _ in range(2))
    api.note("claims", claims_of(before))
    api.post(SELF, {}, user=before, keep=field("status"))
    api.delete(f"{PODS}/web", record=False)
    api.post(f"{ACCOUNTS}/default/token", {"spec": {"boundObjectRef": bound}})
    api.until("it is refused", lambda: api.get("/api", user=after, record=False).code == 401, 30)


def case_token_review_and_self_review(api):
    api.post(TOKEN_REVIEWS, {"spec": {"token": "alice"}}, keep=field("kind", "status"))
    api.post(
        TOKEN_REVIEWS,
        {"spec": {"token": "unknown"}},
        keep=field("status.authenticated", "status.user"),
    )
    api.post(TOKEN_REVIEWS, {"spec": {}})
    api.post(TOKEN_REVIEWS, {"spec": {"token": "alice"}}, user="bob")
    api.post(SELF, {}, user="bob")


def case_access_reviews(api):
    grant(api, "alice", rule("get", "pods"))
    for verb in ("get", "delete"):
        spec = {"resourceAttributes": {"namespace": api.ns, "verb": verb, "resource": "pods"}}
        api.post(
            f"{AUTHORIZATION}/selfsubjectaccessreviews",
            {"spec": spec},
            user="alice",
            keep=field("spec", "status"),
        )
        for path in ("subjectaccessreviews", "namespaces/{ns}/localsubjectaccessreviews"):
            api.post(
                f"{AUTHORIZATION}/{path}",
                {"spec": spec | {"user": "alice"}},
                keep=field("kind", "status"),
            )
    api.post(f"{AUTHORIZATION}/subjectaccessreviews", {"spec": {}})


def case_rules_review(api):
    grant(api, "bob", rule("get list", "pods configmaps"))
    api.post(
        f"{AUTHORIZATION}/selfsubjectrulesreviews",
        {"spec": {"namespace": api.ns}},
        user="bob",
        keep=lambda body: {
            key: sorted(body["status"][key], key=lambda r: json.dumps(r, sort_keys=True))
            for key in ("resourceRules", "nonResourceRules")
        },
    )


def case_oidc_discovery(api):
    api.get(
        "/.well-known/openid-configuration",
        keep=lambda body: body | {"jwks_uri": body["jwks_uri"].split("/", 3)[3]},
    )
    api.get(
        "/openid/v1/jwks",
        headers=AS_KEY_SET,
        keep=lambda raw: [
            key | {"kid": len(key["kid"]), "n": len(key["n"])} for key in json.loads(raw)["keys"]
        ],
    )


def case_node_reads_only_what_its_pods_use(api):
    for name in ("used", "unused"):
        api.post(SECRETS, named(name), record=False)
    mounted = {"name": "keys", "secret": {"secretName": "used"}}
    api.post(PODS, pod(nodeName="node-1", volumes=[mounted]), record=False)
    await_access(api, "system:node:node-1", rule("get", "secrets", names="used"))
    for user, path in [
        ("node-1", "secrets/used"),
        ("node-1", "secrets/unused"),
        ("node-2", "secrets/used"),
        ("node-1", "secrets"),
        ("node-1", "pods/web"),
        ("node-2", "pods/web"),
        ("node-1", "pods"),
        ("node-1", "services"),
        ("node-1", "pods?fieldSelector=spec.nodeName%3Dnode-1"),
    ]:
        api.get(f"{CORE}/{path}", user=user, keep=code_only)


def case_node_changes_only_itself(api):
    item = f"{NODES}/node-1"
    try:
        api.post(NODES, named("node-1"), user="node-2")
        api.post(NODES, named("node-1"), user="node-1", keep=code_only)
        try_updates(
            api,
            item,
            {"metadata.labels": {"kubernetes.io/hostname": "one"}},
            {"metadata.labels": {"node-restriction.kubernetes.io/trusted": "yes"}},
            {"spec.taints": []},
            user="node-1",
            keep=code_only,
        )
        for user in ("node-1", "node-2"):
            set_status(api, item, {"capacity": {"pods": "10"}}, user=user, keep=code_only)
    finally:
        api.delete(item, record=False)


def case_node_changes_only_its_own_pods(api):
    api.post(PODS, pod(nodeName="node-1"), record=False)
    await_access(api, "system:node:node-1", rule("get", "pods", names="web"))
    for user in ("node-2", "node-1"):
        set_status(api, f"{PODS}/web", {"phase": "Running"}, user=user, keep=code_only)
        api.delete(f"{PODS}/web", user=user, keep=code_only)
    api.post(PODS, pod("plain", nodeName="node-1"), user="node-1")
