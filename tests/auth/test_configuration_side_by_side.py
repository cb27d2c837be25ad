"""--authentication-config and --authorization-config behave as on the reference, reloads too."""

from functools import partial

import pytest
from cryptography.hazmat.primitives.asymmetric import ec

from tests.auth.outside import started
from tests.cases._identities import whoami
from tests.cases._objects import CONFIGMAPS, SECRETS, code_only, edit, grant, rule
from tests.support.api import Api
from tests.support.compare import assert_same_answers
from tests.support.places import needs_reference

pytestmark = [needs_reference, pytest.mark.xdist_group("auth-configuration")]
VERSION = {"apiVersion": "apiserver.config.k8s.io/v1"}
GOOD = {"email": "carol@example.com", "email_verified": True, "tenant": "a", "level": 3}


def authentication(outside):
    return VERSION | {
        "kind": "AuthenticationConfiguration",
        "anonymous": {"enabled": True, "conditions": [{"path": "/livez"}]},
        "jwt": [{
            "issuer": {
                "url": outside.url, "discoveryURL": f"{outside.url}/elsewhere",
                "certificateAuthority": (outside.folder / "ca.crt").read_text(),
                "audiences": ["kubernetes", "console"], "audienceMatchPolicy": "MatchAny",
            },
            "claimValidationRules": [
                {"claim": "tenant", "requiredValue": "a"},
                {"expression": "claims.?email_verified.orValue(true) == true"},
                {"expression": "claims.level + 0.5 > 2", "message": "too low"},
            ],
            "claimMappings": {
                "username": {"expression": "claims.email.split('@')[0]"},
                "groups": {"expression": "claims.?roles.orValue([])"},
                "uid": {"claim": "sub"},
                "extra": [
                    {"key": "example.com/team", "valueExpression": "claims.?team.orValue('')"},
                ],
            },
            "userValidationRules": [
                {"expression": "user.groups.all(g, !g.startsWith('system:'))", "message": "no"},
            ],
        }],
    }  # fmt: skip


def authorization(outside):
    webhook = {
        "timeout": "10s",
        "subjectAccessReviewVersion": "v1",
        "matchConditionSubjectAccessReviewVersion": "v1",
        "failurePolicy": "Deny",
        "connectionInfo": {
            "type": "KubeConfigFile",
            "kubeConfigFile": outside.kubeconfig("access"),
        },
        "matchConditions": [
            {"expression": "has(request.resourceAttributes)"},
            {"expression": "request.resourceAttributes.resource == 'secrets'"},
            {
                "expression": "request.resourceAttributes.name != 'failing' "
                "|| request.extra.a[0] == ''"
            },
        ],
    }
    return VERSION | {
        "kind": "AuthorizationConfiguration",
        "authorizers": [
            {"type": "Webhook", "name": "first", "webhook": webhook},
            {"type": "RBAC", "name": "rbac"},
        ],
    }


@pytest.fixture(scope="module")
def servers(outside):
    flags = [
        f"--authentication-config={outside.write('authentication.json', authentication(outside))}",
        f"--authorization-config={outside.write('authorization.json', authorization(outside))}",
    ]
    with started(["reference", "pinnace"], flags, without=["--authorization-mode"]) as both:
        yield both


def mapped_claims(outside, api):
    token = partial(outside.id_token, **GOOD)
    api.until(
        "the provider is known", lambda: api.get("/api", user=token(), record=False).code == 200
    )
    for claims in (
        {},
        {"aud": "console", "roles": ["a", "", "b"], "team": ["red", "blue"], "jti": "1"},
        {"key": "ec", "algorithm": "ES256", "team": "red"},
        {"algorithm": "PS256"},
        {"roles": "system:masters"},
        {"email_verified": False},
        {"email": None},
        {"email": "@example.com"},
        {"level": 1},
        {"team": 7},
        {"sub": None},
        {"tenant": "b"},
    ):
        whoami(api, str(claims), token(**claims))


def anonymous_paths(outside, api):
    for path in ("/livez", "/livez/ping", "/healthz", "/api"):
        api.note(path, api.get(path, user=None, record=False).code)


def webhook_before_rbac(outside, api):
    grant(api, "alice", rule("get", "configmaps secrets"))
    for name in ("allowed", "denied", "other", "broken", "failing"):
        for path in (SECRETS, CONFIGMAPS):
            for user in ("alice", "bob"):
                answer = api.get(f"{path}/{name}", user=user, record=False)
                api.note(f"{user} {path}/{name}", answer.code)
    api.get("/api", user="alice", keep=code_only)


@pytest.mark.parametrize("case", [mapped_claims, anonymous_paths, webhook_before_rbac])
def test_same_answers(servers, outside, case):
    assert_same_answers(*servers, case.__name__, partial(case, outside))


def test_a_new_key_of_the_provider_is_fetched(servers, outside):
    outside.keys["new"] = ec.generate_private_key(ec.SECP256R1())
    token = outside.id_token("new", "ES256", **GOOD)
    assert whoami(Api(servers[1], "rotation"), "", token)["username"] == "carol"


def test_changed_files_are_taken_up_and_bad_ones_are_not(servers, outside):
    api, token = Api(servers[1], "reload"), outside.id_token(**GOOD)
    assert api.get(f"{SECRETS}/allowed", user=token).code == 404

    outside.write("authentication.json", authentication(outside) | {"jwts": []})
    outside.write(
        "authorization.json", edit(authorization(outside), {"authorizers.1.type": "Node"})
    )
    api.until("both are refused", lambda: api.server.log().count("Keeping the configuration") == 2)
    assert api.get(f"{SECRETS}/allowed", user=token).code == 404

    only_rbac = authorization(outside)["authorizers"][1:]
    outside.write("authorization.json", authorization(outside) | {"authorizers": only_rbac})
    api.until("the webhook is gone", lambda: api.get(f"{SECRETS}/allowed", user=token).code == 403)
    outside.write("authentication.json", authentication(outside) | {"jwt": []})
    api.until("the issuer is gone", lambda: api.get("/api", user=token).code == 401)
