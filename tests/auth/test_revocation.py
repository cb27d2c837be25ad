"""What is taken away is gone on the very next request, and defaults come back at a restart."""

import signal
from datetime import timedelta

import pytest

from pinnace.transport.certificates import make_ca, make_client
from tests.auth.outside import started
from tests.cases._identities import keeping_open, key_pair, showing
from tests.cases._objects import (
    ACCOUNTS,
    PODS,
    RBAC,
    ROLE_BINDINGS,
    ROLES,
    SECRETS,
    binding,
    grant,
    named,
    pod,
    rule,
)
from tests.support.api import Api

pytestmark = pytest.mark.xdist_group("revocation")
AUTOUPDATE = "rbac.authorization.kubernetes.io/autoupdate"


@pytest.fixture(scope="module")
def own_server():
    with started(["pinnace"], ["--enable-bootstrap-token-auth"]) as (server,):
        yield server


@pytest.mark.parametrize(
    ("path", "change"),
    [
        (ROLES, None),
        (ROLES, {"rules": []}),
        (ROLE_BINDINGS, None),
        (ROLE_BINDINGS, {"subjects": []}),
    ],
)
def test_a_right(api, path, change):
    grant(api, "alice", rule("list", "pods"))
    assert api.get(PODS, user="alice").code == 200
    item = f"{path}/granted"
    assert (api.patch(item, "merge", change) if change else api.delete(item)).code == 200
    assert api.get(PODS, user="alice").code == 403


@pytest.mark.parametrize("gone", [f"{PODS}/web", f"{ACCOUNTS}/default"])
def test_a_token_whose_object_is_deleted_and_made_again(api, gone):
    api.post(PODS, pod())
    spec = {"boundObjectRef": {"apiVersion": "v1", "kind": "Pod", "name": "web"}}
    token = api.post(f"{ACCOUNTS}/default/token", {"spec": spec}).json["status"]["token"]
    assert api.get("/api", user=token).code == 200
    api.patch(gone, "merge", {"metadata": {"labels": {"changed": "yes"}}})
    assert api.get("/api", user=token).code == 200
    api.delete(gone)
    assert api.get("/api", user=token).code == 401
    api.post(ACCOUNTS, named("default"))
    api.post(PODS, pod())
    assert api.get("/api", user=token).code == 401


def test_a_nodes_secret_once_its_pod_is_gone(api):
    api.post(SECRETS, named("pull"))
    api.post(PODS, pod(nodeName="node-1", imagePullSecrets=[{"name": "pull"}]))
    assert [api.get(f"{SECRETS}/pull", user=node).code for node in ("node-1", "node-2")] == [
        200,
        403,
    ]
    api.delete(f"{PODS}/web?gracePeriodSeconds=0")
    assert api.get(f"{SECRETS}/pull", user="node-1").code == 403


def test_a_certificate_that_expires_on_an_open_connection(api):
    for seconds in (3, 30):  # on a busy machine, the first may expire before it is ever shown
        pair = make_client(key_pair(api, "ca"), "carol", lifetime=timedelta(seconds=seconds))
        with keeping_open(showing(api, pair)) as carol:
            if carol.get("/api", user=None).code == 200:
                carol.until("it is refused", lambda: carol.get("/api", user=None).code == 401)
                return
    pytest.fail("the certificate was never accepted")


def test_a_role_too_wide_to_check_is_refused(api):
    grant(api, "alice", rule("create", "roles", "rbac.authorization.k8s.io"))
    many = [str(number) for number in range(2000)]
    wide = dict.fromkeys(("verbs", "apiGroups", "resources", "resourceNames"), many)
    answer = api.post(ROLES, named("wide", rules=[wide]), user="alice")
    assert (answer.code, "20000 rights" in answer.json["message"]) == (403, True)


def test_a_bootstrap_token(own_server):
    api, token = Api(own_server, "bootstrap"), f"abcdef.{'a' * 16}"
    data = {
        "token-id": "abcdef",
        "token-secret": "a" * 16,
        "usage-bootstrap-authentication": "true",
    }
    secrets = "/api/v1/namespaces/kube-system/secrets"
    api.post(
        secrets,
        named("bootstrap-token-abcdef", type="bootstrap.kubernetes.io/token", stringData=data),
    )
    assert api.get("/api", user=token).code == 200
    api.delete(f"{secrets}/bootstrap-token-abcdef")
    assert api.get("/api", user=token).code == 401


def test_a_ca_that_leaves_its_file_stops_vouching_on_open_connections(own_server):
    api, file, second = (
        Api(own_server, "authorities"),
        own_server.folder / "ca.crt",
        make_ca("second"),
    )
    first = file.read_bytes()
    carol = showing(api, make_client(second, "carol"))

    def is_let_in():
        try:
            return carol.get("/api", user=None).code == 200
        except OSError:
            return False

    file.write_bytes(first + second.certificate)
    api.until("the new CA counts", is_let_in, 60)
    with keeping_open(carol) as kept:
        assert kept.get("/api", user=None).code == 200
        file.write_bytes(first)
        api.until("it is refused", lambda: kept.get("/api", user=None).code == 401, 60)


def test_a_restart_puts_back_defaults_and_keeps_what_was_added(own_server):
    api, roles, bindings = (
        Api(own_server, "defaults"),
        f"{RBAC}/clusterroles",
        f"{RBAC}/clusterrolebindings",
    )
    added = {"verbs": ["get"], "apiGroups": [""], "resources": ["pods"]}
    api.patch(
        f"{roles}/system:basic-user", "merge", {"rules": [added], "metadata": {"labels": None}}
    )
    protected = {"subjects": [], "metadata": {"annotations": {AUTOUPDATE: "false"}}}
    api.patch(f"{bindings}/system:public-info-viewer", "merge", protected)
    api.patch(
        f"{bindings}/system:discovery", "merge", {"subjects": [{"kind": "User", "name": "a"}]}
    )
    api.delete(f"{roles}/view")
    api.delete(f"{bindings}/system:monitoring")
    api.post(bindings, binding("system:monitoring", "cluster-admin", "bob", "ClusterRole"))
    untouched = api.get(f"{roles}/system:node").json

    own_server.restart(signal.SIGTERM)

    basic = api.get(f"{roles}/system:basic-user").json
    assert (basic["rules"][0], len(basic["rules"])) == (added, 4)
    assert basic["metadata"]["labels"] == {"kubernetes.io/bootstrapping": "rbac-defaults"}
    assert api.get("/version", user=None).code == 403
    subjects = api.get(f"{bindings}/system:discovery").json["subjects"]
    assert [subject["name"] for subject in subjects] == ["a", "system:authenticated"]
    assert api.get(f"{roles}/view").code == 200
    assert api.get(SECRETS, user="bob").code == 403
    assert api.get(f"{roles}/system:node").json == untouched
