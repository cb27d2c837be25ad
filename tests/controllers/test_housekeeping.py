"""The server repairs its own objects, and leaves what an operator has added to them."""

import pytest

from tests.cases._machinery import merge
from tests.support import cluster
from tests.support.api import Api

ROLES = "/apis/rbac.authorization.k8s.io/v1/clusterroles"
BINDINGS = "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings"
SCHEMAS = "/apis/flowcontrol.apiserver.k8s.io/v1/flowschemas"
SYSTEM_MAPS = "/api/v1/namespaces/kube-system/configmaps"
TRUST = f"{SYSTEM_MAPS}/extension-apiserver-authentication"
TRACKING = f"{SYSTEM_MAPS}/kube-apiserver-legacy-service-account-token-tracking"
OWN_RULE = {"apiGroups": ["example.com"], "resources": ["widgets"], "verbs": ["get"]}
OWN_SUBJECT = {"apiGroup": "rbac.authorization.k8s.io", "kind": "User", "name": "alice"}
DELETED = [
    f"{ROLES}/system:kube-dns",
    "/apis/rbac.authorization.k8s.io/v1/namespaces/kube-public/roles/system:controller:bootstrap-signer",
    f"{SCHEMAS}/probes",
    "/api/v1/namespaces/default/services/kubernetes",
]


def annotated(key):
    return {"metadata": {"annotations": {key: "false"}}}


@pytest.fixture(scope="module")
def restarted():
    """A server that was tampered with, and then started again."""
    with cluster.start("pinnace") as server:
        api = Api(server, "housekeeping")
        api.until("tracking", lambda: api.get(TRACKING).code == 200)
        protected = annotated("rbac.authorization.kubernetes.io/autoupdate")
        taken_over = annotated("apf.kubernetes.io/autoupdate-spec")
        moved = {"spec": {"matchingPrecedence": 4242}}
        for path, patch in {
            f"{ROLES}/system:heapster": {"rules": [OWN_RULE]},
            f"{ROLES}/system:node-proxier": {"rules": [OWN_RULE]} | protected,
            f"{BINDINGS}/system:basic-user": {"subjects": [OWN_SUBJECT]},
            f"{SCHEMAS}/system-nodes": moved,
            f"{SCHEMAS}/kube-scheduler": moved | taken_over,
            TRACKING: {"data": {"since": "2020-02-02"}},
        }.items():
            assert merge(api, path, patch).code == 200, path
        for path in DELETED:
            assert api.delete(path).code == 200, path
        server.restart()
        yield api


@pytest.mark.parametrize("path", DELETED)
def test_what_was_deleted_is_back(restarted, path):
    restarted.until("back", lambda: restarted.get(path).code == 200)


def test_a_default_role_regains_its_rules_and_keeps_the_operators(restarted):
    first, *regained = restarted.get(f"{ROLES}/system:heapster").json["rules"]
    assert first == OWN_RULE
    assert {"pods", "nodes"} <= {name for rule in regained for name in rule["resources"]}


def test_a_role_that_opts_out_is_left_alone(restarted):
    assert restarted.get(f"{ROLES}/system:node-proxier").json["rules"] == [OWN_RULE]


def test_a_default_binding_regains_its_subjects_and_keeps_the_operators(restarted):
    subjects = restarted.get(f"{BINDINGS}/system:basic-user").json["subjects"]
    assert [subject["name"] for subject in subjects] == ["alice", "system:authenticated"]


def test_a_flow_schema_is_reset_unless_it_was_taken_over(restarted):
    def precedence(name):
        return restarted.get(f"{SCHEMAS}/{name}").json["spec"]["matchingPrecedence"]

    restarted.until("reset", lambda: precedence("system-nodes") == 500)
    assert precedence("kube-scheduler") == 4242


def test_legacy_tokens_are_tracked_since_the_first_start(restarted):
    assert restarted.get(TRACKING).json["data"] == {"since": "2020-02-02"}


def test_the_published_trust_comes_back_while_it_runs(restarted):
    restarted.until("published", lambda: restarted.get(TRUST).code == 200)
    before = restarted.get(TRUST).json["data"]
    assert restarted.delete(TRUST).code == 200
    restarted.until("back", lambda: restarted.get(TRUST).json.get("data") == before)
