"""A write that etcd stores, but whose answer never reaches the server."""

import contextlib
import select
import socket
import socketserver
import threading
from types import SimpleNamespace
from urllib.parse import urlsplit

from tests.storage.etcd_cluster import value_at
from tests.storage.every_kind import ask, create, eventually, read
from tests.support import cluster

MARK = "example.com/marked"


@contextlib.contextmanager
def link_that_breaks(etcd_url, key):
    """Yields a URL that leads to etcd. The first connection to carry MARK is then cut."""
    broken = threading.Event()

    class Relay(socketserver.BaseRequestHandler):
        def handle(self):
            address = "127.0.0.1", urlsplit(etcd_url).port
            with contextlib.suppress(OSError), socket.create_connection(address) as etcd:
                peer = {self.request: etcd, etcd: self.request}
                while data := (source := select.select(peer, (), ())[0][0]).recv(1 << 20):
                    peer[source].sendall(data)
                    if MARK.encode() in data and not broken.is_set():
                        broken.set()
                        eventually(lambda: MARK.encode() in value_at(etcd_url, key))
                        return

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as relay:
        threading.Thread(target=relay.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{relay.server_address[1]}"
        finally:
            relay.shutdown()


def test_it_is_not_repeated_and_its_client_is_told_that_it_may_have_landed(etcd, prefix):
    with (
        link_that_breaks(etcd.urls[0], f"{prefix}/configmaps/default/x") as url,
        cluster.start(
            "pinnace-etcd", [f"--etcd-prefix={prefix}"], beside=SimpleNamespace(etcd_url=url)
        ) as server,
    ):
        body = {"metadata": {"name": "x", "finalizers": ["example.com/first"]}}
        path = create(server, "/api/v1/namespaces/default/configmaps", body)
        append = [{"op": "add", "path": "/metadata/finalizers/-", "value": MARK}]
        code, answer = ask(server, "PATCH", path, append)
        assert read(server, path)["metadata"]["finalizers"] == ["example.com/first", MARK]
        assert (code, "may or may not have been stored" in answer["message"]) == (504, True)
