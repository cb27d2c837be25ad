"""An HTTPS server in threads of the test's process, with a certificate made for it."""

import asyncio
import base64
import socket
import ssl
import threading
import traceback
from collections.abc import Callable, Coroutine
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import Any, NamedTuple

from pinnace.transport.certificates import make_ca, make_server

Route = Callable[[bytes], bytes]


class Certificate(NamedTuple):
    cert_file: Path
    key_file: Path
    ca_file: Path
    ca_bundle: str  # in base64, as a configuration holds it


def called(function: Callable[..., Any], *arguments: object) -> Any:
    result = function(*arguments)
    return asyncio.run(result) if isinstance(result, Coroutine) else result


class WebhookServer:
    def __init__(self, write: Callable[[str, bytes], Path]) -> None:
        authority = make_ca("pinnace test webhooks")
        pair = make_server(authority, "webhook", ["127.0.0.1", "::1", "localhost"])
        self.certificate = Certificate(
            write("webhook.crt", pair.certificate),
            write("webhook.key", pair.key),
            write("webhook-ca.crt", authority.certificate),
            base64.b64encode(authority.certificate).decode(),
        )
        self.routes: dict[str, Route] = {}
        self._tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self._tls.load_cert_chain(self.certificate.cert_file, self.certificate.key_file)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self._address = self._listener.getsockname()
        self._closed = False
        self._accepting = threading.Thread(target=self._accept, daemon=True)
        self._accepting.start()

    def add(self, route: Route) -> str:
        """Its URL. It stays served, so that any snapshot which names it can be restored."""
        self.routes[path := f"/{len(self.routes) + 1}"] = route
        return f"https://127.0.0.1:{self._address[1]}{path}"

    def close(self) -> None:
        self._closed = True
        socket.create_connection(self._address).close()  # to wake the thread
        self._accepting.join()

    def _accept(self) -> None:
        with self._listener:
            while not self._closed:
                threading.Thread(
                    target=self._talk, args=self._listener.accept(), daemon=True
                ).start()

    def _talk(self, plain: socket.socket, peer: tuple[str, int]) -> None:
        # The API server hangs up on a webhook that is too slow for it.
        with plain, suppress(OSError), self._tls.wrap_socket(plain, server_side=True) as secure:
            server: Any = self
            _Handler(secure, peer, server)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Any

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        try:
            status, answer = 200, self.server.routes[self.path.partition("?")[0]](body)
        except BaseException as error:  # pytest.fail raises no mere Exception
            traceback.print_exc()
            status, answer = 500, f"the test's webhook raised {error!r}".encode()
        self.send_response_only(status)
        self.send_header("Content-Type", "application/json" if status == 200 else "text/plain")
        self.send_header("Content-Length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer)
