"""The identities that flags turn on behave as on the reference."""

import base64
import json
from functools import partial

import pytest
from cryptography.hazmat.primitives.asymmetric import ec

from pinnace.transport.certificates import make_ca
from tests.auth.outside import started
from tests.cases._identities import key_pair, lasting, review, showing, signed, whoami
from tests.cases._objects import (
    ACCOUNTS,
    AUTHORIZATION,
    CONFIGMAPS,
    DRY_RUN,
    PODS,
    edit,
    field,
    grant,
    named,
    note_message,
    note_warnings,
    pod,
    rule,
)
from tests.support.compare import assert_same_answers
from tests.support.places import needs_reference

pytestmark = [needs_reference, pytest.mark.xdist_group("auth-flags")]


@pytest.fixture(scope="module")
def servers(outside):
    signer = make_ca("signer")  # as under envtest: an ECDSA key, and a certificate to verify with
    (outside.folder / "signer.key").write_bytes(signer.key)
    (outside.folder / "signer.crt").write_bytes(signer.certificate)
    flags = [
        f"--oidc-issuer-url={outside.url}",
        "--oidc-client-id=kubernetes",
        f"--oidc-ca-file={outside.folder}/ca.crt",
        "--oidc-groups-claim=groups",
        "--oidc-groups-prefix=oidc:",
        "--oidc-required-claim=tenant=a,b",
        f"--authentication-token-webhook-config-file={outside.kubeconfig('tokens')}",
        "--authorization-mode=Webhook",
        f"--authorization-webhook-config-file={outside.kubeconfig('access')}",
        "--enable-bootstrap-token-auth",
        "--anonymous-auth=false",
        "--requestheader-uid-headers=X-Remote-Uid",
        f"--service-account-signing-key-file={outside.folder}/signer.key",
        f"--service-account-key-file={outside.folder}/signer.crt",
        "--service-account-max-token-expiration=2h",
        "--api-audiences=api,other-api",
        "--enable-admission-plugins=OwnerReferencesPermissionEnforcement",
    ]
    with started(["reference", "pinnace"], flags) as both:
        yield both


def oidc_logins(outside, api):
    token = partial(outside.id_token, tenant="a,b")
    api.until(
        "the provider is known", lambda: api.get("/api", user=token(), record=False).code == 200
    )
    for claims in (
        {},
        {"groups": ["a", "b"], "jti": "1"},
        {"groups": "a", "aud": ["other", "kubernetes"]},
        {"groups": 7},
        {"aud": "other"},
        {"aud": None},
        {"sub": None},
        {"sub": 7},
        {"tenant": "a"},
        {"tenant": None},
        {"exp": None},
        {"iss": f"{outside.url}/"},
        {"key": "ec", "algorithm": "ES256"},
        {"algorithm": "PS256"},
        {"algorithm": "none"},
    ):
        whoami(api, str(claims), token(**claims))
    whoami(api, "expired", token(**lasting(-5)))
    whoami(api, "nearly valid", token(nbf=lasting(40)["exp"]))
    whoami(api, "not yet valid", token(nbf=lasting(200)["exp"]))
    whoami(api, "another's signature", token().rpartition(".")[0] + token(sub="x")[-343:])
    review(api, token(), audiences=["vault"])


def token_webhook(outside, api):
    for token in ("dave", "for-vault", "locked", "unknown", "broken"):
        whoami(api, token, token)
    for token in ("dave", "for-vault", "locked"):
        for audiences in ([], ["vault", "other-api"]):
            review(api, token, audiences=audiences)


def authorization_webhook(outside, api):
    for name in ("allowed", "denied", "both", "other", "broken"):
        api.note(name, api.get(f"{CONFIGMAPS}/{name}", user="dave", record=False).code)
    for name in ("allowed", "denied", "both", "other"):
        spec = {"resourceAttributes": {"verb": "get", "resource": "pods", "name": name}}
        path = f"{AUTHORIZATION}/selfsubjectaccessreviews"
        api.post(path, {"spec": spec}, user="dave", keep=field("status"))
    note_message(api, api.get(f"{CONFIGMAPS}/denied", user="dave"))
    api.get(f"{PODS}?labelSelector=a,b%3Dc,d!%3De,!f&fieldSelector=spec.nodeName!%3Dx", user="dave")
    api.get(f"/{api.ns}", user="dave")
    spec = {"spec": {"namespace": api.ns}}
    path = f"{AUTHORIZATION}/selfsubjectrulesreviews"
    api.post(path, spec, user="dave", keep=field("status.incomplete", "status.evaluationError"))


def bootstrap_tokens(outside, api):
    for index, changes in enumerate((
        {},
        {"stringData.auth-extra-groups": "system:bootstrappers:b,system:bootstrappers:a"},
        {"stringData.auth-extra-groups": "system:masters"},
        {"stringData.expiration": "2999-01-01T00:00:00Z"},
        {"stringData.expiration": "2001-01-01T00:00:00Z"},
        {"stringData.expiration": "2999-01-01"},
        {"stringData.usage-bootstrap-authentication": "false"},
        {"stringData.token-id": "other1"},
        {"stringData.token-secret": "b" * 16},
        {"type": "Opaque"},
        {},
    )):  # fmt: skip
        name = f"node{index:02}"
        data = {
            "token-id": name,
            "token-secret": "a" * 16,
            "usage-bootstrap-authentication": "true",
        }
        body = named(
            f"bootstrap-token-{name}", type="bootstrap.kubernetes.io/token", stringData=data
        )
        api.post("/api/v1/namespaces/kube-system/secrets", edit(body, changes), record=False)
    # A refusal is remembered, so each try at the last one asks for something else.
    tries = iter(range(10_000))
    path = "/apis/authentication.k8s.io/v1/tokenreviews"

    def last_is_known():
        spec = {"token": f"{name}.{'a' * 16}", "audiences": ["api", str(next(tries))]}
        return api.post(path, {"spec": spec}, record=False).json["status"].get("authenticated")

    api.until("the secrets are known", last_is_known)
    for each in range(index + 2):
        whoami(api, str(each), f"node{each:02}.{'a' * 16}")


def service_account_flags(outside, api):
    api.post(PODS, pod(nodeName="absent"), record=False)
    bound = {"boundObjectRef": {"apiVersion": "v1", "kind": "Pod", "name": "web"}}
    for spec in (
        {"expirationSeconds": 100_000},
        bound | {"expirationSeconds": 3607},
        bound | {"expirationSeconds": 3607, "audiences": ["vault"]},
        {"audiences": ["other-api"]},
    ):
        answer = api.post(f"{ACCOUNTS}/default/token", {"spec": spec}, keep=field("spec"))
        note_warnings(api, answer)
        token = answer.json["status"]["token"]
        header, claims = (
            json.loads(base64.urlsafe_b64decode(p + "==")) for p in token.split(".")[:2]
        )
        private = claims["kubernetes.io"]
        api.note(
            "token", [header, claims["exp"] - claims["iat"], list(private), private.get("node")]
        )
        review(api, token)
    forged = signed(ec.generate_private_key(ec.SECP256R1()), claims, "ES256", kid=header["kid"])
    whoami(api, "another key", forged)
    api.get("/openid/v1/jwks", headers={"Accept": "*/*"}, keep=json.loads)
    api.get("/openid/v1/jwks")
    api.get(
        "/.well-known/openid-configuration", keep=field("id_token_signing_alg_values_supported")
    )


def anonymous_and_proxy_flags(outside, api):
    api.get("/healthz", user=None)
    headers = {"X-Remote-User": "carol", "X-Remote-Uid": "7"}
    whoami(showing(api, key_pair(api, "front-proxy")), "uid", headers=headers)
    path = "/api/v1/namespaces/kube-system/configmaps/extension-apiserver-authentication"
    api.until("it is there", lambda: api.get(path, record=False).code == 200)
    api.get(path, keep=field("data"))


def owner_references(outside, api):
    api.post(CONFIGMAPS, named("owned"), record=False)
    finalizers = rule("update", "deployments/finalizers", "apps", "mine")
    grant(api, "alice", rule("create patch", "configmaps"), finalizers)
    owner = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "mine", "uid": "1"}
    blocking = owner | {"blockOwnerDeletion": True}
    for each in (owner, blocking, blocking | {"name": "other"}, blocking | {"kind": "Hat"}):
        body = {"metadata": {"name": "new", "ownerReferences": [each]}}
        note_message(api, api.post(CONFIGMAPS + DRY_RUN, body, user="alice"))
    for meta in ({"ownerReferences": [owner]}, {"labels": {"a": "b"}}):
        note_message(
            api, api.patch(f"{CONFIGMAPS}/owned", "merge", {"metadata": meta}, user="alice")
        )


@pytest.mark.parametrize(
    "case",
    [
        oidc_logins,
        bootstrap_tokens,
        service_account_flags,
        anonymous_and_proxy_flags,
        owner_references,
    ],
)
def test_same_answers(servers, outside, case):
    assert_same_answers(*servers, case.__name__, partial(case, outside))


def test_webhooks_are_asked_and_obeyed_alike(servers, outside):
    outside.backend.calls.clear()
    for case in (token_webhook, authorization_webhook):
        assert_same_answers(*servers, case.__name__, partial(case, outside))
    expected = outside.reviews("dave", from_pinnace=False)
    assert len(expected) > 10
    assert outside.reviews("dave", from_pinnace=True) == expected


def test_no_token_reaches_the_log(servers, outside):
    pinnace, tokens = servers[1], ["locked-out-token", outside.id_token(), "node00." + "b" * 16]
    for token in tokens:
        connection = pinnace.connect()
        connection.request("GET", "/api", headers={"Authorization": f"Bearer {token}"})
        assert connection.getresponse().status == 401
        connection.close()
    assert "Unable to authenticate the request" in pinnace.log()
    assert not [token for token in tokens if token[-16:] in pinnace.log()]
