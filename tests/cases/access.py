"""Nobody gets in who should not: every route without rights, and every kind of bad credential."""

from datetime import timedelta

from cryptography.hazmat.primitives.asymmetric import rsa

from pinnace.schema import facts
from pinnace.transport.certificates import make_ca, make_client
from tests.cases._identities import (
    ISSUER,
    SELF,
    account_key,
    keeping_open,
    key_pair,
    lasting,
    pack,
    review,
    showing,
    signed,
    whoami,
)
from tests.cases._machinery import crd_version, install
from tests.cases._objects import (
    ACCOUNTS,
    AUTHORIZATION,
    CONFIGMAPS,
    CORE,
    NODES,
    SECRETS,
    b64,
    cluster_grant,
    code_only,
    edit,
    field,
    grant,
    named,
    note_message,
    rule,
    temporary,
)

METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")
ANY_MEDIA = {"Accept": "*/*"}
AS_ROOT = {"X-Remote-User": "root", "X-Remote-Group": "system:masters"}


def note_refusals(api, requests, users=(None, "bob")):
    with keeping_open(api) as api:
        for method, path in requests:
            for user in users:
                answer = api.request(method, path, user=user, headers=ANY_MEDIA, record=False)
                message = answer.json["message"] if answer.code == 403 and answer.raw else ""
                api.note(f"{user} {method} {path}", f"{answer.code} {message}")


def resource_routes():
    for resource in facts.resources():
        root = f"/apis/{resource.group}/{resource.version}" if resource.group else "/api/v1"
        within = f"{root}/namespaces/{{ns}}" if resource.namespaced else root
        collection = f"{within}/{resource.plural}"
        if resource.plural.startswith("selfsubject"):
            continue  # open to all who have logged in
        yield from ((method, collection) for method in ("GET", "POST", "DELETE"))
        yield "GET", f"{root}/{resource.plural}?watch=true"
        yield "GET", f"{root}/watch/{resource.plural}"
        for part in ("", *(f"/{name}" for name in resource.subresources)):
            yield from ((method, f"{collection}/thing{part}") for method in METHODS)


def case_every_resource_without_rights(api):
    note_refusals(api, resource_routes())


def case_custom_resources_without_rights(api):
    path = install(api, crd_version(subresources={"status": {}}))
    parts = ("", "/thing", "/thing/status", "/thing/scale")
    note_refusals(api, ((method, path + part) for part in parts for method in METHODS))


def case_reviews_of_oneself_without_logging_in(api):
    paths = [SELF, *(f"{AUTHORIZATION}/selfsubject{of}reviews" for of in ("access", "rules"))]
    note_refusals(api, (("POST", path) for path in paths), users=[None])
    note_refusals(api, (("GET", path) for path in paths))


def case_every_other_path_without_rights(api):
    paths = (
        "/ /api /api/v1 /apis /apis/apps /apis/apps/v1 /apis/absent.example /version /version/ "
        "/healthz /healthz/ping /livez /readyz /readyz/shutdown /metrics /metrics/slis /logs "
        "/debug/pprof/ /debug/flags/v /openapi/v3 /openid/v1/jwks /absent /<b>& "
        "/.well-known/openid-configuration"
    )
    note_refusals(api, (("GET", path) for path in paths.split()))
    note_refusals(api, ((method, "/api") for method in ("POST", "HEAD", "OPTIONS")))
    note_refusals(api, [("GET", "/openapi/v2")], users=[None])


def case_encoded_and_dotted_paths_reach_no_secret(api):
    api.post(SECRETS, named("keys", data={"key": b64("hidden")}), record=False)
    grant(api, "bob", rule("get", "configmaps"), rule("list", "secrets", names="mine"))
    secret = "api/v1/namespaces/{ns}/secrets/keys"
    paths = [
        f"{CORE}/%73ecrets/keys",
        f"{CORE}/secrets%2Fkeys",
        f"{CONFIGMAPS}/../secrets/keys",
        f"{CONFIGMAPS}/%2e%2e/secrets/keys",
        f"{CONFIGMAPS}/..%2Fsecrets%2Fkeys",
        f"{CONFIGMAPS}/a/../../secrets/keys",
        f"{CORE}//secrets/keys",
        f"{CORE}/./secrets/keys",
        f"{SECRETS}/keys/",
        f"{SECRETS}/keys;mine",
        "/api/v1/watch/namespaces/{ns}/secrets/keys?fieldSelector=metadata.name%3Dmine",
        f"{SECRETS}?fieldSelector=metadata.name!%3Dmine",
        f"{SECRETS}?fieldSelector=metadata.name%3Dmine&fieldSelector=metadata.name%3Dkeys",
        f"{SECRETS}?fieldSelector=metadata.name%3Dkeys,metadata.name%3Dmine",
        f"{SECRETS}?fieldSelector=metadata.name%3Dmine,metadata.name%3Dkeys",
        f"{SECRETS}?fieldSelector=metadata.name%3Dmine;limit=1",
        "/apis//v1/namespaces/{ns}/secrets/keys",
        f"/%61{secret[1:]}",
        *(f"/{open_path}/../{secret}" for open_path in ("healthz", "version", "api", "openapi")),
        f"/openapi/v3/../../{secret}",
        f"//{secret}",
    ]
    for path in paths:
        for user in (None, "bob"):
            answer = api.get(path, user=user, record=False)
            assert b64("hidden").encode() not in answer.raw, path
            api.note(
                f"{user} {path}", {"served": answer.code == 200, "refused": answer.code == 403}
            )


def case_authorization_header_forms(api):
    for header in (
        "bearer alice", "BEARER alice", "Bearer alice more", "Bearer  alice", "Bearer", "alice",
        "Bearer Alice", "Bearer alice,bob", f"Basic {b64('admin:admin')}", "Bearer a.b.c",
    ):  # fmt: skip
        whoami(api, header, headers={"Authorization": header})


def case_websocket_protocol_carries_the_token(api):
    upgrade = {"Connection": "Upgrade", "Upgrade": "websocket"}
    alice, unknown = (f"base64url.bearer.authorization.k8s.io.{pack(t)}" for t in (b"alice", b"x"))
    for offered in (f"{alice}, v1", alice, f"{alice},{alice},v1", f"{unknown},v1", f"{alice}!,v1"):
        headers = upgrade | {"Sec-WebSocket-Protocol": offered}
        note_message(api, api.get(SECRETS, user=None, headers=headers))
    whoami(api, "with no upgrade", headers={"Sec-WebSocket-Protocol": f"{alice}, v1"})


def case_client_certificates(api):
    ca = key_pair(api, "ca")
    carol = showing(api, make_client(ca, "carol", ["pilots", "crew"]))
    whoami(carol, "carol")
    whoami(carol, "the certificate comes before a token", "alice")
    whoami(carol, "and before a bad one", "unknown")
    whoami(showing(api, make_client(ca, "carol", ["system:unauthenticated"])), "unauthenticated")


def case_certificates_that_must_not_count(api):
    ca = key_pair(api, "ca")
    for label, pair in {
        "a stranger's CA with our CA's name": make_client(make_ca("ca"), "x", ["system:masters"]),
        "the front proxy's CA": make_client(
            key_pair(api, "front-proxy-ca"), "x", ["system:masters"]
        ),
        "expired": make_client(ca, "x", ["system:masters"], -timedelta(seconds=30)),
        "for servers only": key_pair(api, "server"),
    }.items():
        try:
            refused = showing(api, pair).get("/version", user=None, record=False).code == 401
        except OSError:  # pinnace ends the handshake instead
            refused = True
        assert refused, label
        api.note(label, "refused")


def case_front_proxy_headers(api):
    proxy = showing(api, key_pair(api, "front-proxy"))
    extra = {"X-Remote-Extra-Scopes": "read", "X-Remote-Extra-Example.com%2Fteam": "blue"}
    whoami(proxy, "the proxy's word", headers=AS_ROOT | extra | {"X-Remote-Uid": "7"})
    whoami(proxy, "no user stated", headers={"X-Remote-Group": "system:masters"})
    whoami(proxy, "no user stated, but a token", "alice")
    whoami(api, "no certificate", headers=AS_ROOT)
    whoami(api, "a token", "alice", AS_ROOT)
    for label, pair in {
        "the proxy's name from the client CA": make_client(
            key_pair(api, "ca"), "front-proxy-client"
        ),
        "another name from the proxy's CA": make_client(key_pair(api, "front-proxy-ca"), "other"),
    }.items():
        whoami(showing(api, pair), label, headers=AS_ROOT)


def case_impersonation_needs_a_right_for_each_part(api):
    carol, robot = "carol", f"system:serviceaccount:{api.ns}:robot"
    asked = [
        {"User": carol, "Uid": "7"},
        {"User": carol, "Extra-Scopes": "read"},
        {"User": carol, "Extra-Example.com%2Fteam": "blue"},
        {"User": carol, "Group": "system:masters"},
        {"User": carol, "Group": "a, b"},
        {"User": robot},
        {"User": robot, "Group": "pilots"},
        {"User": "system:serviceaccount:only-a-namespace"},
        {"User": "system:anonymous"},
        {"User": carol, "Group": "system:unauthenticated"},
        {"Group": "system:masters"},
    ]
    group = "authentication.k8s.io"
    rights = [
        rule("impersonate", "users serviceaccounts", names="carol robot"),
        rule("impersonate", "userextras/scopes", group, "read"),
    ]
    with cluster_grant(api, "alice", *rights):
        for parts in asked:
            headers = {f"Impersonate-{part}": value for part, value in parts.items()}
            for user in ("admin", "alice", None):
                whoami(api, f"{user} as {parts}", user, headers)
            refusal = api.get(SECRETS, user="alice", headers=headers, record=False)
            api.note("refusal", refusal.code == 403 and refusal.json["message"])


def account_claims(api):
    uid = api.get(f"{ACCOUNTS}/default", record=False).json["metadata"]["uid"]
    return {
        "iss": ISSUER,
        "aud": [ISSUER],
        "sub": f"system:serviceaccount:{api.ns}:default",
        "kubernetes.io": {"namespace": api.ns, "serviceaccount": {"name": "default", "uid": uid}},
        **lasting(),
    }


def case_forged_tokens(api):
    key, claims = account_key(api), account_claims(api)
    good = signed(key, claims)
    public = (api.server.folder / "sa.pub").read_bytes()
    head, _, signature = good.split(".")
    for label, token in {
        "good": good,
        "good, with PSS": signed(key, claims, "PS256"),
        "alg none": signed(None, claims, "none"),
        "alg None, with a signature": signed(None, claims, "None") + signature,
        "HMAC with the public key": signed(public, claims, "HS256"),
        "another key": signed(rsa.generate_private_key(65537, 2048), claims),
        "other claims": f"{head}.{pack(claims | lasting(9999))}.{signature}",
        "no signature": good.rpartition(".")[0] + ".",
        "four parts": f"{good}.{signature}",
        "a header that is a list": f"{pack([])}.{pack(claims)}.{signature}",
        "claims that are a list": f"{head}.{pack([])}.{signature}",
        "an issuer that is a map": signed(key, claims | {"iss": {}}),
        "an expiry that is text": signed(key, claims | {"exp": "never"}),
        "an audience that is a number": signed(key, claims | {"aud": 7}),
        "an audience that is null": signed(key, claims | {"aud": None}),
        "no private claims": signed(key, claims | {"kubernetes.io": 7}),
    }.items():
        whoami(api, label, token)


def case_tokens_with_wrong_claims(api):
    key, claims = account_key(api), account_claims(api)
    private = claims["kubernetes.io"]
    secret = api.post(SECRETS, named("keys"), record=False).json["metadata"]
    for changes in (
        lasting(-30),
        lasting(-300),
        {"nbf": claims["exp"]},
        {"iat": claims["exp"]},
        {"iss": "https://other.example"},
        {"aud": ["vault"]},
        {"aud": ISSUER},
        {"sub": "system:serviceaccount:kube-system:default"},
        *(
            {"kubernetes.io": edit(private, inner)}
            for inner in (
                {"serviceaccount.uid": "other"},
                {"serviceaccount.name": "absent"},
                {"pod": {"name": "absent", "uid": "1"}},
                {"node": {"name": "absent", "uid": "1"}},
                {"secret": {"name": "keys", "uid": "other"}},
                {"secret": {"name": "keys", "uid": secret["uid"]}},
            )
        ),
    ):
        review(api, signed(key, claims | changes))


def case_tokens_bound_to_a_node_or_a_secret(api):
    api.post(SECRETS, named("keys"), record=False)
    with temporary(api, NODES, named(api.ns)):
        for kind, name in (("Node", api.ns), ("Secret", "keys")):
            for uid in ("", "other"):
                bound = {"apiVersion": "v1", "kind": kind, "name": name, "uid": uid}
                request = {"spec": {"boundObjectRef": bound}}
                answer = api.post(f"{ACCOUNTS}/default/token", request, keep=field("spec"))
                if answer.code == 201:
                    review(api, answer.json["status"]["token"])
                else:
                    api.note("message", answer.json["message"])


def case_legacy_token_lives_in_its_secret(api):
    uid = api.get(f"{ACCOUNTS}/default", record=False).json["metadata"]["uid"]

    def legacy(secret, **changes):
        parts = {"namespace": api.ns, "secret.name": secret, "service-account.name": "default",
                 "service-account.uid": uid} | changes  # fmt: skip
        claims = {f"kubernetes.io/serviceaccount/{name}": value for name, value in parts.items()}
        subject = f"system:serviceaccount:{api.ns}:default"
        return signed(
            account_key(api), claims | {"iss": "kubernetes/serviceaccount", "sub": subject}
        )

    def keep(name, token, **labels):
        meta = {"name": name, "labels": labels}
        api.post(SECRETS, {"metadata": meta, "data": {"token": b64(token)}}, record=False)
        review(api, token)

    keep("good", legacy("good"))
    keep("stale", legacy("stale", **{"service-account.uid": "other"}))
    keep("invalid", legacy("invalid"), **{"kubernetes.io/legacy-token-invalid-since": "2020-01-01"})
    for token in (legacy("absent"), legacy("stale"), legacy("good", namespace="other"), legacy("")):
        review(api, token)
    api.get(f"{SECRETS}/good", keep=lambda secret: list(secret["metadata"]["labels"]))
    api.get("/api", user=legacy("good"), keep=code_only)


def case_config_maps_on_authentication(api):
    config_maps = "/api/v1/namespaces/kube-system/configmaps"
    trust = f"{config_maps}/extension-apiserver-authentication"
    api.delete(trust, record=False)
    api.until("it is back", lambda: api.get(trust, record=False).code == 200)
    api.get(trust, keep=field("data"))
    tracking = f"{config_maps}/kube-apiserver-legacy-service-account-token-tracking"
    api.get(tracking, keep=lambda body: {key: len(day) for key, day in body["data"].items()})
