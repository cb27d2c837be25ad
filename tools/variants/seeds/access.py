"""Roles, bindings, reviews, service accounts and signing requests."""

from base64 import b64encode

from tools.variants.seed import Seed
from tools.variants.seeds.core import TIME

RBAC = "rbac.authorization.k8s.io/v1"
AUTHORIZATION = "authorization.k8s.io/v1"
RULE = {"verbs": ["get"], "apiGroups": [""], "resources": ["pods"], "resourceNames": ["web"]}
PATH_RULE = {"verbs": ["get"], "nonResourceURLs": ["/metrics"]}
SUBJECTS = [
    {"kind": "User", "name": "carol"},
    {"kind": "Group", "name": "pilots", "apiGroup": "rbac.authorization.k8s.io"},
    {"kind": "ServiceAccount", "name": "robot", "namespace": "{ns}"},
]
REQUIREMENTS = [{"key": "app", "operator": "In", "values": ["web"]}]
ASKED = {
    "namespace": "{ns}", "verb": "list", "group": "apps", "version": "v1",
    "resource": "deployments", "fieldSelector": {"requirements": REQUIREMENTS},
    "labelSelector": {"requirements": REQUIREMENTS},
}  # fmt: skip
WHO = {"user": "carol", "groups": ["pilots"], "uid": "7", "extra": {"scope": ["read"]}}
UNNAMED = {"name": ""}
REQUEST = b64encode(b"""\
-----BEGIN CERTIFICATE REQUEST-----
MIGPMEMCAQAwEDEOMAwGA1UEAwwFY2Fyb2wwKjAFBgMrZXADIQADoQe/884Qvh1w
3RjnS8CZZ+TWMJulDV8d3IZkElUxuKAAMAUGAytlcANBAG731KUw7HyOqPNhD0HY
HxVkRaNRkgi84BY8EuSzFnQYOrv1vz+QD0Sihn6Cz0K9tnrNRJPO3XOAZ/shqO6/
9AM=
-----END CERTIFICATE REQUEST-----
""").decode()
APPROVED = {"type": "Approved", "status": "True", "reason": "ByHand", "message": "seen",
            "lastUpdateTime": TIME, "lastTransitionTime": TIME}  # fmt: skip
SIGNING = {"request": REQUEST, "signerName": "example.com/signer", "expirationSeconds": 3600,
           "usages": ["client auth", "digital signature"]}  # fmt: skip

# fmt: off
SEEDS = [
    Seed(RBAC, "Role", {"rules": [RULE]}),
    Seed(RBAC, "ClusterRole", {
        "metadata": {"name": "{ns}"}, "rules": [RULE, PATH_RULE],
        "aggregationRule": {"clusterRoleSelectors": [
            {"matchLabels": {"team": "{ns}"}, "matchExpressions": REQUIREMENTS}]},
    }),
    Seed(RBAC, "RoleBinding", {"subjects": SUBJECTS, "roleRef": {"kind": "Role", "name": "none"}}),
    Seed(RBAC, "ClusterRoleBinding", {
        "metadata": {"name": "{ns}"}, "roleRef": {"kind": "ClusterRole", "name": "none"},
        "subjects": [{**subject, "name": "{ns}"} for subject in SUBJECTS],
    }),

    Seed("v1", "ServiceAccount", {
        "secrets": [{"name": "keys", "kind": "Secret"}], "imagePullSecrets": [{"name": "pull"}],
        "automountServiceAccountToken": False,
    }),
    Seed("v1", "ServiceAccount", {
        "metadata": {"annotations": {"kubernetes.io/enforce-mountable-secrets": "true"}},
    }, "enforcing", only=["metadata.annotations"]),
    Seed("authentication.k8s.io/v1", "TokenRequest", {
        "metadata": {"name": "default"},
        "spec": {"audiences": ["vault"], "expirationSeconds": 900,
                 "boundObjectRef": {"apiVersion": "v1", "kind": "Secret", "name": "seed"}},
    }, needs=[Seed("v1", "Secret", {})], post_to="serviceaccounts/default/token"),
    Seed("authentication.k8s.io/v1", "TokenReview", {"spec": {"token": "alice"}}),
    Seed("authentication.k8s.io/v1", "SelfSubjectReview", {}),

    Seed(AUTHORIZATION, "SubjectAccessReview", {
        "metadata": UNNAMED, "spec": {"resourceAttributes": ASKED, **WHO}}),
    Seed(AUTHORIZATION, "SubjectAccessReview", {"metadata": UNNAMED, "spec": {
        "resourceAttributes": {"verb": "list", "resource": "pods",
                               "fieldSelector": {"rawSelector": "spec.nodeName=one"},
                               "labelSelector": {"rawSelector": "app=web"}},
        "user": "system:node:one", "groups": ["system:nodes"],
    }}, "node", only=["spec"]),
    Seed(AUTHORIZATION, "LocalSubjectAccessReview", {
        "metadata": UNNAMED, "spec": {"resourceAttributes": ASKED, **WHO}}),
    Seed(AUTHORIZATION, "SelfSubjectAccessReview", {
        "metadata": UNNAMED, "spec": {"nonResourceAttributes": {"verb": "get", "path": "/api"}}}),
    Seed(AUTHORIZATION, "SelfSubjectRulesReview", {"spec": {"namespace": "{ns}"}}),

    Seed("certificates.k8s.io/v1", "CertificateSigningRequest", {
        "metadata": {"name": "{ns}"}, "spec": SIGNING,
    }, status={"conditions": [APPROVED | {"type": "Failed"}, APPROVED | {"type": "Seen"}]},
        facets={"approval": "status"}),
]
