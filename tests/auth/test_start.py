"""A flag or a file that cannot be used stops the start, with one line that says why."""

import json

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa

from pinnace.auth.token_file import TokenFile
from pinnace.server.admission import build_admission
from pinnace.server.options.flag import OptionError
from tests.auth.wired import bearing, wire
from tests.cases._objects import edit

VERSION = {"apiVersion": "apiserver.config.k8s.io/v1"}
JWT = {
    "issuer": {"url": "https://127.0.0.1:1", "audiences": ["a"]},
    "claimMappings": {"username": {"claim": "sub", "prefix": ""}},
}
WEBHOOK = {
    "timeout": "3s",
    "subjectAccessReviewVersion": "v1",
    "matchConditionSubjectAccessReviewVersion": "v1",
    "failurePolicy": "Deny",
    "connectionInfo": {"type": "KubeConfigFile", "kubeConfigFile": "/absent"},
}
PEM = serialization.Encoding.PEM


def private(key, form=serialization.PrivateFormat.PKCS8, password=None):
    lock = (
        serialization.BestAvailableEncryption(password)
        if password
        else serialization.NoEncryption()
    )
    return key.private_bytes(PEM, form, lock)


async def refusal(folder, *flags, file=None):
    """`{}` in a flag stands for the file."""
    path = folder / "file"
    if file is not None:
        path.write_bytes(file if isinstance(file, bytes) else json.dumps(file).encode())
    with pytest.raises(OptionError) as raised:
        options, registry, _ = await wire(folder, *(flag.format(path) for flag in flags))
        build_admission(options, registry)
    assert "\n" not in str(raised.value)
    return str(raised.value)


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ("--authorization-mode=ABAC", "takes some of"),
        ("--authorization-mode=RBAC,RBAC", "each once"),
        ("--authorization-mode=Webhook", "go together"),
        ("--authorization-webhook-config-file={}", "go together"),
        ("--authorization-mode=RBAC --authorization-config={}", "replaces the other"),
        ("--authentication-token-webhook-config-file={}", "cannot read"),
        ("--token-auth-file={}", "cannot read"),
        ("--service-account-key-file={}", "cannot read"),
        ("--service-account-max-token-expiration=1m", "from 1h"),
        ("--requestheader-uid-headers=Uid", "X-Remote-Uid"),
        ("--oidc-client-id=a", "need both"),
        ("--oidc-client-id=a --oidc-issuer-url=http://127.0.0.1:1", "https URL"),
        (
            "--oidc-client-id=a --oidc-issuer-url=https://127.0.0.1:1 --oidc-signing-algs=none",
            "RS256",
        ),
        ("--enable-admission-plugins=NodeRestrictions", "no plugin"),
        ("--enable-admission-plugins=EventRateLimit", "not supported"),
        ("--enable-admission-plugins=Priority --disable-admission-plugins=Priority", "both"),
    ],
)
async def test_flags(tmp_path, flags, said):
    assert said in await refusal(tmp_path, *flags.split())


@pytest.mark.parametrize(
    "key",
    [
        b"",
        b"-----BEGIN PRIVATE KEY-----\n*\n-----END PRIVATE KEY-----\n",
        private(ed25519.Ed25519PrivateKey.generate()),
        private(ec.generate_private_key(ec.SECP256K1())),
        private(ec.generate_private_key(ec.SECP256R1()), password=b"a"),
        b"\n".join(private(ec.generate_private_key(ec.SECP256R1())).split(b"\n")[::2]),
    ],
    ids=["empty", "not base64", "Ed25519", "another curve", "encrypted", "lines missing"],
)
@pytest.mark.parametrize(
    "flag", ["--service-account-signing-key-file", "--service-account-key-file"]
)
async def test_keys(tmp_path, flag, key):
    assert f"{flag}: cannot use" in await refusal(tmp_path, flag + "={}", file=key)


@pytest.mark.parametrize(
    "text", [b"hunter2,carol\n", b'hunter2,carol,1,"a\n', b'"hunter2"x,a,1\n', b"hunter2,,\n"]
)
async def test_a_bad_token_file_is_not_quoted(tmp_path, text):
    said = await refusal(tmp_path, "--token-auth-file={}", file=text)
    assert "line 1" in said
    assert "hunter2" not in said


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (b"#hunter2,carol,1", "no comments"),
        (b"hunter2, carol,1", "spaces"),
        (b"hunter2,carol,1,a,b", "quote the groups"),
    ],
)
def test_a_doubtful_line_of_a_token_file_is_logged(caplog, text, said):
    TokenFile(text)
    assert said in caplog.text
    assert "hunter2" not in caplog.text


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({"issuer.url": "https://kubernetes.default.svc.cluster.local"}, "already an issuer"),
        ({"issuer.audiences": []}, "jwt[0].issuer.audiences"),
        ({"issuer.audiences": "a"}, "must be a list"),
        ({"issuer.audiences": ["a", "b"]}, "MatchAny"),
        ({"issuer.certificateAuthority": "junk"}, "PEM"),
        ({"claimValidationRule": []}, "unknown field"),
        ({"claimValidationRules": [{"expression": "'a'"}]}, "bool"),
        ({"claimValidationRules": [{"claim": "a", "expression": "true"}]}, "or an expression"),
        ({"userValidationRules": [{"expression": "user.name == ''"}]}, "compilation failed"),
        ({"claimMappings.username.prefix": None}, "prefix"),
        ({"claimMappings.username": None}, "username"),
        ({"claimMappings.username": {"expression": "claims.email"}}, "email_verified"),
        ({"claimMappings.extra": [{"key": "a.k8s.io/b", "valueExpression": "''"}]}, "reserved"),
    ],
)
async def test_authentication_configuration(tmp_path, changes, said):
    file = VERSION | {"kind": "AuthenticationConfiguration", "jwt": [edit(JWT, changes)]}
    assert said in await refusal(tmp_path, "--authentication-config={}", file=file)


@pytest.mark.parametrize(
    ("changes", "said"),
    [
        ({}, "cannot read /absent"),
        ({"timeout": "31s"}, "30s or less"),
        ({"timeout": None}, "timeout"),
        ({"connectionInfo.type": "InClusterConfig"}, "KubeConfigFile"),
        ({"matchConditions": [{"expression": "request.user"}]}, "bool"),
    ],
)
async def test_authorization_configuration(tmp_path, changes, said):
    entry = {"type": "Webhook", "name": "a", "webhook": edit(WEBHOOK, changes)}
    file = VERSION | {"kind": "AuthorizationConfiguration", "authorizers": [entry]}
    assert said in await refusal(tmp_path, "--authorization-config={}", file=file)


@pytest.mark.parametrize(
    ("entry", "said"),
    [
        ({"name": "PodSecurty", "configuration": {}}, "no plugin"),
        ({"name": "PodSecurity", "path": "absent.yaml"}, "cannot read"),
        ({"name": "PodSecurity", "configuration": {"kind": "Hat"}}, "cannot use"),
    ],
)
async def test_admission_configuration(tmp_path, entry, said):
    file = VERSION | {"kind": "AdmissionConfiguration", "plugins": [entry]}
    assert said in await refusal(tmp_path, "--admission-control-config-file={}", file=file)


async def test_files_saved_on_windows(tmp_path):
    key = private(
        rsa.generate_private_key(65537, 2048), serialization.PrivateFormat.TraditionalOpenSSL
    )
    files = {
        "token-auth-file": b'one,carol,1,"a,b"\n\n  \ntwo,dave,2\n',
        "service-account-signing-key-file": key,
        "authentication-config": b"apiVersion: apiserver.config.k8s.io/v1\n"
        b"kind: AuthenticationConfiguration\nanonymous:\n  enabled: false\n",
    }
    for flag, text in files.items():
        (tmp_path / flag).write_bytes(b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n"))
    _, registry, access = await wire(tmp_path, *(f"--{flag}={tmp_path / flag}" for flag in files))
    carol, dave, nobody = [
        await access.authentication.authenticate(bearing(t)) for t in ("one", "two", "")
    ]
    assert (carol.groups, dave.uid, nobody) == (("a", "b", "system:authenticated"), "2", None)
    assert registry.token_issuer.keyring.signer.public.algorithm == "RS256"


async def test_always_allow_turns_anonymous_requests_off(tmp_path):
    *_, access = await wire(tmp_path, "--authorization-mode=AlwaysAllow")
    assert await access.authentication.authenticate(bearing("")) is None


async def test_the_chains_are_logged_in_order(tmp_path, caplog):
    options, registry, _ = await wire(tmp_path, "--enable-admission-plugins=NodeRestriction")
    with caplog.at_level("INFO", "pinnace"):
        build_admission(options, registry)
    assert caplog.messages == [
        "Loaded 12 mutating admission controller(s) successfully in the following order: "
        "NamespaceLifecycle,LimitRanger,ServiceAccount,NodeRestriction,TaintNodesByCondition,"
        "Priority,DefaultTolerationSeconds,DefaultStorageClass,StorageObjectInUseProtection,"
        "RuntimeClass,DefaultIngressClass,MutatingAdmissionWebhook.",
        "Loaded 13 validating admission controller(s) successfully in the following order: "
        "LimitRanger,ServiceAccount,PodSecurity,Priority,PersistentVolumeClaimResize,RuntimeClass,"
        "CertificateApproval,CertificateSigning,ClusterTrustBundleAttest,"
        "CertificateSubjectRestriction,ValidatingAdmissionPolicy,ValidatingAdmissionWebhook,"
        "ResourceQuota.",
    ]
