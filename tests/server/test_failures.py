"""Whatever stops the start says so in one line, with the flag or the file to correct."""

from pathlib import Path

import pytest

from pinnace.server.options.flag import OptionError
from pinnace.server.options.parser import FLAGS, parse_options
from pinnace.server.server import Server
from tests.support.credentials import write_credentials

WRITTEN = ("audit-log-path", "cert-dir", "data-dir", "kubeconfig-out")
READ = [
    name
    for name, flag in FLAGS.items()
    if flag.placeholder == "PATH" and name not in WRITTEN and not name.startswith("etcd-")
]
COMPANIONS = {
    "audit-log-path": "--audit-policy-file=policy",
    "audit-webhook-config-file": "--audit-policy-file=policy",
    "authorization-webhook-config-file": "--authorization-mode=Webhook",
    "kubelet-client-certificate": "--kubelet-client-key=admin.key",
    "kubelet-client-key": "--kubelet-client-certificate=admin.crt",
    "oidc-ca-file": "--oidc-client-id=a --oidc-issuer-url=https://127.0.0.1:1",
    "proxy-client-cert-file": "--proxy-client-key-file=admin.key",
    "proxy-client-key-file": "--proxy-client-cert-file=admin.crt",
    "tls-cert-file": "--tls-private-key-file=server.key",
    "tls-private-key-file": "--tls-cert-file=server.crt",
}


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_credentials(tmp_path)
    Path("junk").write_bytes(bytes(range(256)))
    Path("policy").write_text("apiVersion: audit.k8s.io/v1\nkind: Policy\nrules: [{level: None}]")


async def start(*words):
    server = Server(parse_options(["--secure-port=0", "--in-memory", "--data-dir=data", *words]))
    try:
        await server.start()
    finally:
        await server.stop()


async def refusal(*words):
    with pytest.raises(OptionError) as raised:
        await start(*words)
    assert "\n" not in str(raised.value)
    return str(raised.value)


@pytest.mark.parametrize("name", READ)
async def test_a_missing_file_and_a_damaged_one(name):
    others = COMPANIONS.get(name, "").split()
    said = await refusal(f"--{name}=absent", *others)
    assert said.startswith(f"--{name}: cannot read")
    assert "absent: No such file" in said
    assert "junk" in await refusal(f"--{name}=junk", *others)


@pytest.mark.parametrize("name", WRITTEN)
async def test_a_place_that_cannot_be_written(name):
    assert "junk/below" in await refusal(f"--{name}=junk/below", *COMPANIONS.get(name, "").split())


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ("--tls-cert-file=server.crt", "go together"),
        (
            "--tls-cert-file=server.crt --tls-private-key-file=admin.key",
            "do not belong together; check --tls-cert-file, --tls-private-key-file",
        ),
        ("--tls-sni-cert-key=absent,absent", "No such file or directory; check --tls-sni-cert-key"),
        ("--tls-sni-cert-key=junk,junk", "check --tls-sni-cert-key"),
        ("--tls-cipher-suites=X", "check --tls-cipher-suites"),
        ("--tls-min-version=1.2", "or VersionTLS13"),
        ("--secure-prot=1", "did you mean --secure-port?"),
        ("--secure-port=many", "--secure-port: cannot use 'many': expected a whole number"),
        ("--request-timeout=0", "every request would time out"),
        ("--event-ttl=-1s", "cannot be negative"),
        ("--token-auth-file", "--token-auth-file needs a value"),
        ("--egress-selector-config-file=x", "is not supported"),
        ("--enable-logs-handler", "--enable-logs-handler=true is not supported"),
    ],
)
async def test_flags(flags, said):
    assert said in await refusal(*flags.split())


@pytest.mark.parametrize("name", ["ca.crt", "ca.key", "service-account.key"])
async def test_a_damaged_file_of_our_own_names_its_remedy(name):
    await start()
    Path("data", name).write_text("junk")
    said = await refusal()
    assert "remove" in said
    Path(said.partition("remove ")[2].partition(",")[0]).unlink()
    await start()
