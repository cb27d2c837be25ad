"""Clients that misbehave: the server's memory stays bounded, and others are served."""

import contextlib
import resource
import socket
import ssl

import pytest
from hyperframe import frame

from tests.transport.peers import MIB, Http1, Http2, read_to_end, until

ENDLESS = "/stream?count=999999&size=16000"
GET = b"\x82\x87\x84\x01\x01a"  # HPACK for GET https://a/


@contextlib.contextmanager
def unharmed(server, growth):
    before = server.memory()
    yield
    assert Http2(server).call("GET", "/")[0] == 200
    assert server.memory() - before < growth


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


def test_watchers_that_never_read(start):
    server = start()
    with unharmed(server, 48 * MIB):
        shared = Http2(server)
        for _ in range(200):
            shared.send("GET", ENDLESS)
        for _ in range(10):
            Http1(server).send("GET", ENDLESS)
        until(lambda: server.count("streams") == 210)


def test_a_watcher_that_never_reads_is_dropped_in_the_end(start, speak):
    server = start(head_seconds=1, stall_seconds=1)
    speak(server).send("GET", ENDLESS)
    until(lambda: server.count("streams") == 1)
    until(lambda: server.count("streams") == 0)


def test_a_quiet_watch_outlives_every_time_out(start, speak):
    server = start(head_seconds=1, body_seconds=0.1, idle_seconds=0.1, stall_seconds=0.1)
    speak(server).send("GET", "/stream?count=1&size=1&then=wait")
    read_to_end(server.dial())
    assert server.count("streams") == 1


def test_slow_senders_and_idlers_are_closed(start):
    server = start(head_seconds=1, body_seconds=1, idle_seconds=1)
    silent, mid_handshake = server.dial(), server.dial()
    mid_handshake.sendall(b"\x16\x03\x01\x02\x00")
    mid_body = server.socket()
    mid_body.sendall(b"POST /echo HTTP/1.1\r\nContent-Length: 9\r\n\r\nhalf")
    unfinished = Http2(server)
    unfinished.open("POST", "/echo", end=False)
    unfinished.open("POST", "/", end=False)
    unfinished.flush()
    idle = Http1(server)
    idle.call("GET", "/")

    dripping = server.socket()
    dripping.sendall(b"GET / HTTP/1.1\r\nSlow: ")
    until(lambda: flood(dripping, [b"a"]))
    for sock in (silent, mid_handshake, mid_body, unfinished.sock, idle.sock):
        read_to_end(sock)  # which raises TimeoutError if it stays open


@pytest.mark.parametrize(
    ("opening", "repeated"),
    [
        (b"POST /wait HTTP/1.1\r\nContent-Length: 999999999\r\n\r\n", bytes(MIB)),
        (b"", b"GET /large?size=10000 HTTP/1.1\r\n\r\n" * 30_000),
        (b"GET /tunnel HTTP/1.1\r\nConnection: Upgrade\r\nUpgrade: echo\r\n\r\n", bytes(MIB)),
    ],
    ids=["body", "pipeline", "tunnel"],
)
def test_input_that_is_not_being_used_is_not_read(start, opening, repeated):
    server = start()
    with unharmed(server, 16 * MIB):
        assert flood(server.socket(), [opening, *[repeated] * 200]) == "not read"


def test_thousands_of_idle_connections(start):
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(hard, 8192), hard))
    server = start(head_seconds=600)
    context = server.context(protocol="h2")
    preface = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + frame.SettingsFrame().serialize()
    with unharmed(server, 1000 * 64 * 1024):
        for _ in range(2000):
            server.dial()
        for _ in range(1000):
            server.socket(context).sendall(preface)


def test_idle_connections_make_way_when_descriptors_run_out(start):
    server = start(descriptors=80)
    watcher = Http1(server)
    watcher.send("GET", "/stream?count=1&size=1&then=wait")
    until(lambda: server.count("streams") == 1)
    for _ in range(400):
        server.dial()
    until(lambda: "Too many connections" in server.log())

    def served():
        with contextlib.suppress(OSError):
            return server.count("streams") == 1

    until(served)


def test_busy_connections_are_kept_and_new_ones_refused(start):
    server = start(connections=2)
    clients = [Http1(server), Http1(server)]
    for client in clients:
        client.send("GET", "/stream?count=1&size=1&then=wait")
        client.connection.getresponse()
    assert read_to_end(server.dial()) == b""
    clients[0].sock.shutdown(socket.SHUT_RDWR)
    assert server.count("streams") == 1


def _resets():
    for first in range(1, 400_000, 2000):
        yield b"".join(
            frame.HeadersFrame(stream, GET, flags=["END_HEADERS", "END_STREAM"]).serialize()
            + frame.RstStreamFrame(stream, 8).serialize()
            for stream in range(first, first + 2000, 2)
        )


def _opens():
    for first in range(1, 400_000, 2000):
        yield b"".join(
            frame.HeadersFrame(stream, GET, flags=["END_HEADERS"]).serialize()
            for stream in range(first, first + 2000, 2)
        )


def _repeat(repeated, opening=None):
    yield opening.serialize() if opening else b""
    yield from [repeated.serialize() * 10_000] * 500


def _header_bomb():
    indexed = b"\x40\x01x\x7f\xa1\x1e" + b"a" * 4000  # then named by one byte, again and again
    yield frame.HeadersFrame(1, GET + indexed + b"\xbe" * 9000, flags=["END_HEADERS"]).serialize()


FLOODS = {
    "reset": _resets,
    "streams": _opens,
    "ping": lambda: _repeat(frame.PingFrame(0, b"12345678")),
    "settings": lambda: _repeat(frame.SettingsFrame()),
    "continuation": lambda: _repeat(frame.ContinuationFrame(1), frame.HeadersFrame(1, GET)),
    "header bomb": _header_bomb,
}


@pytest.mark.parametrize("kind", FLOODS)
def test_an_http2_flood_ends_its_connection(start, kind):
    server = start(head_seconds=600)
    with unharmed(server, 24 * MIB):
        sock = Http2(server).sock
        flood(sock, FLOODS[kind]())
        sock.settimeout(30)
        read_to_end(sock)
    assert server.count("requests") < 1000  # what was reset on arrival reached no handler
