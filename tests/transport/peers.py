"""Clients low enough to send anything, and a small server to send it to."""

import contextlib
import http.client
import json
import os
import shutil
import socket
import ssl
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path

import h2.config
import h2.connection
import h2.events

from pinnace.transport import certificates

MIB = 1024 * 1024


def until(holds, seconds=30):
    deadline = time.monotonic() + seconds
    while not holds():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


def save(folder, name, pair):
    (folder / f"{name}.key").write_bytes(pair.key)
    (folder / f"{name}.crt").write_bytes(pair.certificate)
    return pair


def read_to_end(sock):
    data = bytearray()
    with contextlib.suppress(ConnectionError, ssl.SSLError):
        while more := sock.recv(MIB):
            data += more
    return bytes(data)


def read_until(sock, ending):
    data = b""
    while not data.endswith(ending):
        more = sock.recv(MIB)
        assert more, data
        data += more
    return data


def flood(sock, batches):
    """Sends without reading, and says how the server put a stop to it."""
    sock.settimeout(2)
    try:
        for batch in batches:
            sock.sendall(batch)
    except TimeoutError:
        return "not read"
    except (ConnectionError, ssl.SSLError):
        return "closed"
    return None


class Port:
    """Opens connections, and closes them all with `opened`."""

    def __init__(self, folder, port):
        self.folder, self.port = folder, port
        self.url = f"https://127.0.0.1:{port}"
        self.opened = contextlib.ExitStack()

    def context(self, identity=None, protocol="http/1.1"):
        context = ssl.create_default_context(cafile=self.folder / "ca.crt")
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        context.set_ecdh_curve("prime256v1")  # some systems prefer one that takes ten times as long
        context.set_alpn_protocols([protocol])
        if identity:
            path = self.folder / f"identity-{os.urandom(4).hex()}"
            path.write_bytes(b"".join(identity))
            context.load_cert_chain(path)
        return context

    def dial(self):
        return self.opened.enter_context(socket.create_connection(("127.0.0.1", self.port), 30))

    def socket(self, context=None, name="127.0.0.1"):
        wrapped = (context or self.context()).wrap_socket(self.dial(), server_hostname=name)
        return self.opened.enter_context(wrapped)


class Server(Port):
    """The small server of app.py."""

    def __init__(self, folder, other_ca=None, **options):
        """`other_ca` is a file of client authorities to trust in place of the second."""
        self.folder = folder
        self.ca = save(folder, "ca", certificates.make_ca("ca"))
        self.other_ca = save(folder, "other-ca", certificates.make_ca("ca"))  # the same name
        if other_ca:
            shutil.copy(other_ca, folder / "other-ca.crt")
        save(folder, "server", certificates.make_server(self.ca, "s", ["127.0.0.1", "hook.svc"]))
        save(folder, "named", certificates.make_server(self.ca, "named", ["*.named.test"]))
        command = [sys.executable, Path(__file__).with_name("app.py"), json.dumps(options)]
        with (folder / "log").open("w") as log:
            self.process = subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, stderr=log)
        super().__init__(folder, int(self.process.stdout.readline()))

    def stop(self):
        self.opened.close()
        self.process.kill()
        self.process.wait()
        self.process.stdout.close()

    def log(self):
        return (self.folder / "log").read_text()

    def memory(self):
        command = ["ps", "-o", "rss=", "-p", str(self.process.pid)]
        return int(subprocess.check_output(command)) * 1024

    def count(self, name):
        with contextlib.closing(Http1(self)) as client:
            return json.loads(client.call("GET", f"/counts?{name}")[2]).get(name, 0)


class Http1:
    def __init__(self, server, identity=None):
        self.connection = http.client.HTTPConnection("127.0.0.1", server.port)
        self.connection.sock = self.sock = server.socket(server.context(identity))

    def send(self, method, path, headers=(), body=None):
        self.connection.putrequest(method, path, skip_accept_encoding=True)
        for header in headers:
            self.connection.putheader(*header)
        if body is not None:
            self.connection.putheader("Content-Length", len(body))
        self.connection.endheaders(body)

    def call(self, *request, **options):
        return self.answer(self.send(*request, **options))

    def answer(self, _stream=None):
        try:
            response = self.connection.getresponse()
            headers = {name.lower(): value for name, value in response.getheaders()}
            return response.status, headers, response.read()
        except http.client.HTTPException as error:
            raise ConnectionResetError from error

    def close(self):
        self.sock.close()


class Http2:
    def __init__(self, server, identity=None, context=None):
        self.sock = server.socket(context or server.context(identity, "h2"))
        self.wire = h2.connection.H2Connection(h2.config.H2Configuration(header_encoding="utf-8"))
        self.wire.initiate_connection()
        self.heads, self.bodies, self.ends = {}, defaultdict(bytearray), {}
        self.ignored = set()  # streams whose data is given no more window
        self.goaway = None
        self.flush()

    def flush(self):
        self.sock.sendall(self.wire.data_to_send())

    def open(self, method, path, headers=(), end=True):
        stream = self.wire.get_next_available_stream_id()
        head = [(":method", method), (":path", path), (":scheme", "https"), (":authority", "here")]
        self.wire.send_headers(stream, [*head, *headers], end_stream=end)
        return stream

    def send(self, method, path, headers=(), body=None):
        stream = self.open(method, path, headers, end=body is None)
        rest = memoryview(body or b"")
        while rest:
            size = min(self.wire.local_flow_control_window(stream), 16384)
            if size:
                self.wire.send_data(stream, bytes(rest[:size]), end_stream=len(rest) <= size)
                rest = rest[size:]
            else:
                self.pump()
        self.flush()
        return stream

    def pump(self):
        self.flush()
        data = self.sock.recv(MIB)
        if not data:
            raise ConnectionResetError
        for event in self.wire.receive_data(data):
            match event:
                case h2.events.ResponseReceived() | h2.events.InformationalResponseReceived():
                    self.heads[event.stream_id] = dict(event.headers)
                case h2.events.DataReceived() if event.data:
                    self.bodies[event.stream_id] += event.data
                    if event.stream_id in self.ignored:
                        self.wire.increment_flow_control_window(len(event.data))
                    else:
                        self.wire.acknowledge_received_data(len(event.data), event.stream_id)
                case h2.events.StreamEnded():
                    self.ends[event.stream_id] = "whole"
                case h2.events.StreamReset():
                    self.ends.setdefault(event.stream_id, "reset")
                case h2.events.ConnectionTerminated():
                    self.goaway = event.error_code

    def answer(self, stream):
        while stream not in self.ends:
            self.pump()
        if self.ends[stream] == "reset":
            raise ConnectionResetError
        head = self.heads[stream]
        return int(head[":status"]), head, bytes(self.bodies[stream])

    def call(self, *request, **options):
        return self.answer(self.send(*request, **options))

    def close(self):
        self.sock.close()
