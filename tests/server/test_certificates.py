"""The certificates that the server shows: its own are renewed, and given ones reloaded."""

import base64
import json
import socket
import ssl
from datetime import timedelta

import pytest
from cryptography import x509

from pinnace.server.credentials import RENEW_BEFORE, Credentials
from pinnace.server.options.parser import parse_options
from pinnace.transport.certificates import KeyPair, expiry, make_ca, make_server
from tests.cases._identities import key_pair
from tests.support import cluster
from tests.support.api import Api

SOON = timedelta(days=3)


@pytest.fixture
def credentials(tmp_path):
    return Credentials(parse_options([]), lambda: tmp_path, "127.0.0.1")


def test_a_serving_certificate_is_kept_until_it_nears_its_end(credentials, tmp_path):
    path, _ = credentials.serving_files()
    first = path.read_bytes()
    assert credentials.serving_files()[0].read_bytes() == first

    authority = KeyPair((tmp_path / "ca.crt").read_bytes(), (tmp_path / "ca.key").read_bytes())
    ending = make_server(authority, "old", ["localhost"], SOON)
    path.write_bytes(first.partition(b"-----")[0] + ending.certificate + ending.key)
    credentials.serving_files()
    assert expiry(path.read_bytes()) - expiry(ending.certificate) > RENEW_BEFORE


def test_a_renewed_authority_and_the_old_one_vouch_for_the_same(credentials, tmp_path):
    ending = make_ca("pinnace", SOON)
    (tmp_path / "ca.crt").write_bytes(ending.certificate)
    (tmp_path / "ca.key").write_bytes(ending.key)
    serving = x509.load_pem_x509_certificate(credentials.serving_files()[0].read_bytes())
    (entry,) = json.loads(credentials.kubeconfig("https://localhost", "admin", []))["clusters"]
    renewed = base64.b64decode(entry["cluster"]["certificate-authority-data"])
    assert expiry(renewed) - expiry(ending.certificate) > timedelta(days=3000)
    for authority in (ending.certificate, renewed):
        serving.verify_directly_issued_by(x509.load_pem_x509_certificate(authority))


def handshake(server, version):
    """The cipher suite, and the common name of the server's certificate."""
    context = ssl.create_default_context(cafile=server.folder / "ca.crt")
    context.maximum_version = version
    with (
        socket.create_connection(("127.0.0.1", server.port)) as plain,
        context.wrap_socket(plain, server_hostname="localhost") as secure,
    ):
        return secure.cipher()[0], secure.getpeercert()["subject"][0][0][1]


def test_tls_flags_hold_and_a_replaced_certificate_is_served():
    suites = "TLS_ECDHE_RSA_WITH_CHACHA20_POLY1305,TLS_ECDHE_ECDSA_WITH_AES_128_GCM_SHA256"
    with cluster.start("pinnace", [f"--tls-cipher-suites={suites}"]) as server:
        api, older = Api(server, "reload"), ssl.TLSVersion.TLSv1_2
        assert handshake(server, older) == ("ECDHE-RSA-CHACHA20-POLY1305", "apiserver")
        new = make_server(key_pair(api, "ca"), "new", ["localhost", "127.0.0.1"])
        (server.folder / "server.crt").write_bytes(new.certificate)
        (server.folder / "server.key").write_bytes(new.key)
        served = ("ECDHE-ECDSA-AES128-GCM-SHA256", "new")
        api.until("it is served", lambda: handshake(server, older) == served, 60)

        server.restart(flags=["--tls-min-version=VersionTLS13"])
        with pytest.raises(OSError):
            handshake(server, older)
