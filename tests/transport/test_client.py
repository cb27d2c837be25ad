import asyncio
import base64
import json
import socket
import ssl
import threading
from dataclasses import replace
from functools import partial

import pytest
import uvloop

from pinnace.transport.certificates import make_client
from pinnace.transport.client import Client
from pinnace.transport.kubeconfig import Kubeconfig, KubeconfigError
from pinnace.transport.remote import CallError, ClientTls, Remote
from pinnace.transport.tls import KeyFiles
from tests.support.cluster import free_port
from tests.transport.peers import read_until, save, until

UPGRADE = [("Connection", "Upgrade"), ("Upgrade", "echo")]


@pytest.fixture
async def client():
    client = Client()
    yield client
    await client.close()


@pytest.fixture
def remote(server):
    return Remote(server.url, ClientTls(server.ca.certificate))


async def seen_by(client, remote, path=""):
    return json.loads((await client.call(remote, "GET", path, timeout=30)).body)


async def test_a_name_is_verified_while_another_address_is_dialled(client, server, remote):
    service = replace(remote, url="https://hook.svc:443/a", address=("127.0.0.1", server.port))
    seen = await seen_by(client, service, "/%2F/../b?c=%7e")
    assert (seen["path"], seen["query"]) == ("/a/%2F/../b", "c=%7e")
    assert seen["headers"] == {"host": "hook.svc:443"}
    # The connection that was verified for the first name must not serve the second.
    with pytest.raises(CallError, match=r"x509: .*'other\.svc'"):
        await seen_by(client, replace(service, url="https://other.svc:443"))


async def test_a_client_certificate_follows_its_files(client, server, remote, tmp_path):
    files = KeyFiles(tmp_path / "me.crt", tmp_path / "me.key")
    remote = replace(remote, tls=replace(remote.tls, identity=files))
    for ca, name in ((server.ca, "ca"), (server.other_ca, "other-ca")):
        save(tmp_path, "me", make_client(ca, name))
        assert (await seen_by(client, remote))["vouched"] == [name]


async def test_failures_read_as_in_go(client, server, remote):
    port = free_port()
    for target, path, reason in [
        (replace(remote, address=("127.0.0.1", port)), "/",
         f"dial tcp 127.0.0.1:{port}: connect: connection refused"),
        (replace(remote, tls=ClientTls(server.other_ca.certificate)), "/",
         "tls: failed to verify certificate: x509: certificate signed by unknown authority"),
        (replace(remote, tls=ClientTls(b"junk")), "/",
         "unable to load root certificates: unable to parse bytes as PEM block"),
        (remote, "/stream?count=1&size=1&then=fail", "unexpected EOF"),
        (remote, "/stream?count=99999&size=99999", "the answer is over 1000 bytes"),
    ]:  # fmt: skip
        with pytest.raises(CallError) as caught:
            await client.call(target, "POST", path, timeout=30, limit=1000)
        assert str(caught.value) == f'Post "{server.url}{path}": {reason}'


@pytest.mark.parametrize("path", ["/wait", "/stream?count=1&size=1&then=wait"])
async def test_the_time_out_covers_the_whole_answer(client, remote, path):
    with pytest.raises(CallError, match="context deadline exceeded") as caught:
        await client.call(remote, "GET", path, timeout=0.2)
    assert caught.value.timed_out


async def test_the_time_out_covers_the_handshake(client):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        remote = Remote(f"https://127.0.0.1:{silent.getsockname()[1]}", ClientTls(insecure=True))
        with pytest.raises(CallError, match="context deadline exceeded"):
            await client.call(remote, "GET", timeout=0.1)


async def test_a_link_is_used_again_and_closed_once_idle(client, monkeypatch):
    monkeypatch.setattr("pinnace.transport.client._IDLE_SECONDS", 1.5)
    served = asyncio.Queue()

    async def serve(reader, writer):
        count = 0
        while await reader.read(4096):
            count += 1
            writer.write(b"HTTP/1.1 204 No Content\r\n\r\n")
        writer.close()
        served.put_nowait(count)

    async with await asyncio.start_server(serve, "127.0.0.1", 0) as server:
        remote = Remote(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}")
        for _ in range(3):
            await client.call(remote, "GET", timeout=30)
        assert await asyncio.wait_for(served.get(), 30) == 3


async def test_closing_a_stream_ends_it_at_the_other_end(client, server, remote):
    response = await client.stream(remote, "GET", "/stream?count=1&size=1&then=wait")
    assert await anext(response.body) == b"\0"
    await response.body.aclose()
    await seen_by(client, remote)
    until(lambda: server.count("streams") == 0)


async def test_an_upgrade_gives_a_tunnel_or_the_refusal(client, remote):
    upgraded = await client.upgrade(remote, "GET", "/tunnel", UPGRADE)
    tunnel = upgraded.link
    await tunnel.send(b"there")
    assert (await tunnel.receive(), dict(upgraded.headers)["upgrade"]) == (b"there", "echo")
    tunnel.close()
    refusal = await client.upgrade(remote, "GET", "/header?value=no&status=403", UPGRADE)
    assert (refusal.status, refusal.header("x-said"), refusal.body) == (403, "no", b"body")
    with pytest.raises(CallError, match="invalid request line"):
        await client.upgrade(remote, "GET", "/ HTTP/1.1\r\nA: b", UPGRADE)


async def test_a_kubeconfig_gives_the_address_and_credentials(client, server, tmp_path):
    certificate, key = (base64.b64encode(pem).decode() for pem in make_client(server.ca, "me"))
    (tmp_path / "ca.crt").write_bytes(server.ca.certificate)
    (tmp_path / "token").write_text("secret\n")
    (tmp_path / "config").write_text(
        f"""
        current-context: hook
        contexts: [{{name: hook, context: {{cluster: there, user: me}}}}]
        clusters:
        - name: there
          cluster: {{server: "{server.url}/review?a=b", certificate-authority: ca.crt}}
        users:
        - name: me
          user:
            tokenFile: token
            client-certificate-data: {certificate}
            client-key-data: {key}
        """,
        encoding="utf-8-sig",
        newline="\r\n",
    )
    seen = await seen_by(client, Kubeconfig(tmp_path / "config").remote())
    assert (seen["path"], seen["query"], seen["vouched"]) == ("/review", "a=b", ["ca"])
    assert seen["headers"]["authorization"] == "Bearer secret"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("[", "is not valid YAML"),
        ("[]", "is not a kubeconfig"),
        ("{}", "leads to no server"),
        ("current-context: a", 'there is no context "a"'),
        ("contexts: 3", "contexts is not a list of named contexts"),
        ("clusters: [{cluster: {server: 'ftp://a'}}]", "not an http or https URL"),
        ("clusters: [{cluster: {server: 'https://a', certificate-authority: b}}]", "cannot read"),
        ("{clusters: [{cluster: {server: a}}], users: [{user: {exec: {a: b}}}]}", "exec is not"),
    ],
)
def test_a_bad_kubeconfig_names_its_fault(tmp_path, content, message):
    (tmp_path / "config").write_text(content)
    with pytest.raises(KubeconfigError, match=message):
        Kubeconfig(tmp_path / "config").remote()


@pytest.mark.parametrize("head", [b"200 OK", b"101 OK\r\nConnection: Upgrade\r\nUpgrade: echo"])
def test_a_slow_reader_gets_all_that_was_sent_before_a_close(server, head):
    """On uvloop, whose own TLS drops what it has not yet handed over when the socket ends."""
    size = 700_000
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(server.folder / "server.crt", server.folder / "server.key")

    def answer(listening):
        with context.wrap_socket(listening.accept()[0], server_side=True) as sock:
            read_until(sock, b"\r\n\r\n")
            sock.sendall(b"HTTP/1.1 %b\r\n\r\n%b" % (head, bytes(size)))

    async def read_slowly(remote):
        client, count = Client(), 0
        if head.startswith(b"101"):
            receive = (await client.upgrade(remote, "GET", "/", UPGRADE)).link.receive
        else:
            receive = partial(anext, (await client.stream(remote, "GET", "/")).body, b"")
        while await asyncio.sleep(0.02, True) and (data := await receive()):
            count += len(data)
        await client.close()
        return count

    with socket.create_server(("127.0.0.1", 0)) as listening:
        threading.Thread(target=answer, args=[listening], daemon=True).start()
        url = f"https://127.0.0.1:{listening.getsockname()[1]}"
        assert uvloop.run(read_slowly(Remote(url, ClientTls(server.ca.certificate)))) == size
