import contextlib
import json
import ssl
from datetime import timedelta

import pytest

from pinnace.transport.certificates import KeyPair, make_ca, make_client, make_server
from pinnace.transport.tls import CaBundle, ServerTls, TlsError
from tests.transport.peers import Http1, read_to_end, save, until


def vouchers(server, identity, speak=Http1):
    """The bundles that vouch for a client, or None if it cannot connect."""
    with contextlib.suppress(ssl.SSLError, ConnectionError):
        return json.loads(speak(server, identity).call("GET", "/")[2])["vouched"]


def common_name(sock):
    return sock.getpeercert()["subject"][0][0][1]


def test_authorities_of_one_name_are_told_apart(server, speak):
    assert vouchers(server, None, speak) == []
    assert vouchers(server, make_client(server.ca, "alice"), speak) == ["ca"]
    assert vouchers(server, make_client(server.other_ca, "alice"), speak) == ["other-ca"]


def test_a_chain_through_an_intermediate_is_followed(server):
    intermediate = make_ca("intermediate", issuer=server.ca)
    leaf = make_client(intermediate, "alice")
    assert vouchers(server, KeyPair(leaf.certificate + intermediate.certificate, leaf.key)) == [
        "ca"
    ]


def test_sending_an_authority_along_does_not_make_it_vouch(server):
    leaf = make_client(server.ca, "alice")
    padded = KeyPair(leaf.certificate + server.other_ca.certificate, leaf.key)
    assert vouchers(server, padded) == ["ca"]


def test_unfit_certificates_are_refused(server):
    for unfit in (
        make_client(make_ca("ca"), "stranger"),
        make_client(server.ca, "expired", lifetime=timedelta(minutes=-1)),
        make_server(server.ca, "for-serving", ["a"]),
    ):
        assert vouchers(server, unfit) is None
    assert "http: TLS handshake error from 127.0.0.1:" in server.log()


def test_plain_http_is_told_what_is_wrong(server):
    sock = server.dial()
    sock.sendall(b"GET / HTTP/1.1\r\n\r\n")
    assert read_to_end(sock).endswith(b"Client sent an HTTP request to an HTTPS server.\n")


def test_a_certificate_is_chosen_by_server_name(server):
    assert common_name(server.socket(name="api.named.test")) == "named"
    assert common_name(server.socket(name="hook.svc")) == "s"


def test_changed_files_are_taken_up_and_bad_ones_are_not(start):
    server = start(head_seconds=2)
    (server.folder / "server.crt").write_text("half written")
    until(lambda: "Keeping the certificates in use" in server.log())
    assert common_name(server.socket()) == "s"

    save(server.folder, "server", make_server(server.ca, "renewed", ["127.0.0.1"]))
    new_ca = save(server.folder, "other-ca", make_ca("new"))
    until(lambda: vouchers(server, make_client(new_ca, "alice")) == ["other-ca"])
    assert common_name(server.socket()) == "renewed"
    assert vouchers(server, make_client(server.other_ca, "alice")) is None


def test_cipher_suites_are_as_named(start):
    suites = ["TLS_AES_128_GCM_SHA256", "TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256"]
    server = start(tls={"cipher_suites": suites})
    context = server.context()
    context.maximum_version = ssl.TLSVersion.TLSv1_2
    assert server.socket(context).cipher()[0] == "ECDHE-ECDSA-CHACHA20-POLY1305"


def test_the_least_version_is_as_named(start):
    server = start(tls={"min_version": "VersionTLS13"})
    context = server.context()
    context.maximum_version = ssl.TLSVersion.TLSv1_2
    with pytest.raises(ssl.SSLError, match="PROTOCOL_VERSION"):
        server.socket(context)


@pytest.mark.parametrize(
    ("certificate", "key", "options", "message"),
    [
        ("gone.crt", "server.key", {}, "cannot read .*gone.crt: No such file"),
        ("server.crt", "gone.key", {}, "cannot read .*gone.key: No such file"),
        ("server.crt", "ca.key", {}, "do not belong together"),
        ("server.key", "server.key", {}, "are not a PEM certificate and its key"),
        ("server.crt", "server.key", {"min_version": "1.3"}, 'unknown tls version "1.3"'),
        ("server.crt", "server.key", {"cipher_suites": ["ALL"]}, "Cipher suite ALL not supported"),
    ],
)
def test_bad_settings_name_their_cause(server, certificate, key, options, message):
    with pytest.raises(TlsError, match=message):
        ServerTls(server.folder / certificate, server.folder / key, **options)


def test_files_saved_on_windows_read_like_any(server, tmp_path):
    for name in ("ca.crt", "server.crt", "server.key"):
        content = (server.folder / name).read_bytes().replace(b"\n", b"\r\n")
        (tmp_path / name).write_bytes(b"\xef\xbb\xbf" + content)
    bundle = CaBundle(tmp_path / "ca.crt")
    ServerTls(tmp_path / "server.crt", tmp_path / "server.key", [bundle])
    assert bundle.certificates == CaBundle(server.folder / "ca.crt").certificates
    with pytest.raises(TlsError, match="does not hold valid PEM certificates"):
        CaBundle(tmp_path / "server.key")
