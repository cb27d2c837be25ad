"""The etcd that envtest runs: a stand-in that answers /health and stores nothing."""

import signal
import socket
import sys
from argparse import ArgumentParser
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from urllib.parse import urlsplit

from pinnace.server.options.flag import OptionError

_ABOUT = (
    "This is not etcd. It is pinnace's stand-in for envtest: it answers /health and stores "
    "nothing. The kube-apiserver beside it keeps all objects in its own memory."
)


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        if self.path.partition("?")[0] == "/health":
            self._answer(200, b'{"health":"true","reason":"a stand-in that stores nothing"}')
        else:
            self.do_POST()

    def do_POST(self) -> None:
        self._answer(501, b'{"error":"%s"}' % _ABOUT.encode())

    def _answer(self, status: int, body: bytes) -> None:
        self.send_response_only(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)


def main(words: list[str]) -> int:
    parser = ArgumentParser("etcd", description=_ABOUT, epilog="Other flags are ignored.")
    parser.add_argument("--listen-client-urls", metavar="URL", required=True)
    parser.add_argument("--version", action="version", version=_ABOUT)
    url = parser.parse_known_args(words)[0].listen_client_urls.partition(",")[0]
    try:
        parts = urlsplit(url)
        if parts.scheme != "http" or not (parts.hostname and parts.port):
            raise ValueError("expected a URL such as http://127.0.0.1:2379")

        class Server(ThreadingTCPServer):
            address_family = socket.AF_INET6 if "[" in url else socket.AF_INET
            allow_reuse_address = daemon_threads = True

        server = Server((parts.hostname, parts.port), _Handler)
    except (OSError, ValueError) as error:
        raise OptionError(f"--listen-client-urls: cannot listen on {url}: {error}") from None
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: sys.exit(0))
    print(_ABOUT, file=sys.stderr, flush=True)
    server.serve_forever()
    return 0
