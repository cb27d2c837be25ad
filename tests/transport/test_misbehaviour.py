"""Clients that misbehave, against the whole product: memory stays bounded, others are served."""

import contextlib
import json
import random
import resource
import socket
from functools import partial

import pytest
from hyperframe import frame

from tests.cases._machinery import config_map
from tests.support import cluster
from tests.transport.peers import MIB, Http1, Http2, flood, read_to_end, until
from tests.transport.product import ADMIN, Product

GET = b"\x82\x87\x84\x01\x01a"  # HPACK for GET https://a/
LONG_HEADER = b"\x40\x01x\x7f\xa1\x1e" + b"a" * 4000
LONG_HEADER_AGAIN = b"\xbe"
PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + frame.SettingsFrame().serialize()


def fill(product, count, size):
    for number in range(count):
        made = config_map(f"c{number}", {"a": "x" * size})
        assert product.api.post(product.config_maps, made, record=False).code == 201


def test_watchers_that_never_read_hold_up_no_writer_and_no_other_watcher(product):
    watch = f"{product.config_maps}?watch=1"
    shared, reader = Http2(product), Http1(product)
    with product.unharmed(128):  # they are owed 4,000 MiB
        for _ in range(195):
            shared.send("GET", watch, ADMIN)
        for client in (reader, *(Http1(product) for _ in range(5))):
            client.send("GET", watch, ADMIN)
        until(lambda: product.watches() == 201)
        fill(product, 200, 100_000)
    with reader.connection.getresponse() as events:
        names = [json.loads(events.readline())["object"]["metadata"]["name"] for _ in range(200)]
    assert names == [f"c{number}" for number in range(200)]
    product.opened.close()
    until(lambda: product.watches() == 0)


def test_watches_and_lists_of_large_objects_that_are_never_read(product):
    fill(product, 30, 1_000_000)
    with product.unharmed(160):  # they are owed 900 MiB
        for query in ("?watch=1", ""):
            client = Http2(product)
            streams = [client.open("GET", product.config_maps + query, ADMIN) for _ in range(15)]
            client.ignored.update(streams)
            while len(client.heads) < len(streams):
                client.pump()


def test_many_connections_of_unread_answers_are_closed(product):
    fill(product, 1, 1_000_000)
    with product.unharmed(400):  # they are owed 2,000 MiB
        for _ in range(8):
            client = Http2(product)
            for _ in range(250):
                client.open("GET", f"{product.config_maps}/c0", ADMIN)
            client.flush()
        until(lambda: "held for stalled clients" in product.log())


def test_pipelines_that_are_never_read(product):
    with product.unharmed(16):
        for _ in range(4):
            sock = product.socket()
            sock.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
            sock.sendall(b"GET / HTTP/1.1\r\n\r\n" * 30_000)
        until(product.rests)


def test_slow_senders(product):
    post = f"POST {product.config_maps}?timeout=2s HTTP/1.1\r\nAuthorization: Bearer admin\r\n"
    with product.unharmed(48):
        heads, bodies = ([product.socket() for _ in range(100)] for _ in range(2))
        for head, body in zip(heads, bodies, strict=True):
            product.dial().sendall(b"\x16\x03\x01\x02\x00")  # the start of a handshake
            head.sendall(b"GET / HTTP/1.1\r\nSlow: ")
            body.sendall(post.encode() + b"Content-Length: 3000000\r\n\r\n")
        for _ in range(20):
            for sock in heads + bodies:
                sock.sendall(b"a")
            assert product.serves_others()
        assert {sock.recv(12) for sock in bodies} == {b"HTTP/1.1 504"}


def test_thousands_of_idle_connections(product):
    _, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(hard, 8192), hard))
    context = product.context(protocol="h2")
    with product.unharmed(128):
        for _ in range(2000):
            product.dial()
        for _ in range(1500):
            product.socket(context).sendall(PREFACE)


def test_running_out_of_descriptors(request):
    def served():
        with contextlib.suppress(OSError):
            return product.serves_others()

    with cluster.start("pinnace") as server:
        server.stop()
        few = partial(resource.setrlimit, resource.RLIMIT_NOFILE, (120, 120))
        server.spawn("server", server.processes["server"].args, preexec_fn=few)
        server.wait_until_ready()
        product = Product(server, request.node.nodeid)
        with product.opened:
            watcher = Http1(product)
            watcher.send("GET", f"{product.config_maps}?watch=1", ADMIN)
            events = product.opened.enter_context(watcher.connection.getresponse())
            idle = [product.dial() for _ in range(400)]
            until(lambda: "Too many connections" in product.log())
            until(served)  # as idle connections make way
            fill(product, 1, 1)
            assert b'"name":"c0"' in events.readline()

            # As if outgoing calls had taken the rest, so that accept() itself fails.
            resource.prlimit(product.pid, resource.RLIMIT_NOFILE, (60, 120))
            idle += (product.dial() for _ in range(100))
            assert read_to_end(idle[-1]) == b""
            for sock in idle:
                sock.close()
            until(served)
        assert "Traceback" not in product.log()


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
    block = GET + LONG_HEADER + LONG_HEADER_AGAIN * 9000
    yield frame.HeadersFrame(1, block, flags=["END_HEADERS"]).serialize()


def _many_small_header_bombs():
    for stream in range(1, 500, 2):
        block = GET + LONG_HEADER * (stream == 1) + LONG_HEADER_AGAIN * 60
        yield frame.HeadersFrame(stream, block, flags=["END_HEADERS"]).serialize()


def _empty_data():
    return _repeat(frame.DataFrame(1), frame.HeadersFrame(1, GET, flags=["END_HEADERS"]))


def _provoked_resets():
    """The server resets each stream, which the limit on the client's own resets does not see."""
    for first in range(1, 400_000, 200):
        yield b"".join(
            frame.HeadersFrame(stream, GET, flags=["END_HEADERS"]).serialize()
            + frame.WindowUpdateFrame(stream, 2**31 - 1).serialize()
            for stream in range(first, first + 200, 2)
        )


FLOODS = {
    "reset": _resets,
    "streams": _opens,
    "ping": lambda: _repeat(frame.PingFrame(0, b"12345678")),
    "settings": lambda: _repeat(frame.SettingsFrame()),
    "continuation": lambda: _repeat(frame.ContinuationFrame(1), frame.HeadersFrame(1, GET)),
    "header bomb": _header_bomb,
    "many small header bombs": _many_small_header_bombs,
    "empty data": _empty_data,
    "provoked resets": _provoked_resets,
    "unknown frames": lambda: _repeat(frame.ExtensionFrame(0x77, 0)),
    "priority": lambda: _repeat(frame.PriorityFrame(1, 0, 1)),
}


@pytest.mark.parametrize("kind", FLOODS)
def test_an_http2_flood_ends_its_connection(product, kind):
    with product.unharmed(96):
        sock = Http2(product).sock
        flood(sock, FLOODS[kind]())
        sock.settimeout(20)  # less than any time-out, which would end it too
        read_to_end(sock)


def test_a_flood_that_breaks_no_rule_leaves_others_served(product):
    with product.unharmed(32):
        sock = Http2(product).sock
        for _ in range(10):
            sock.sendall(frame.WindowUpdateFrame(0, 1).serialize() * 100_000)
            assert product.serves_others()


def test_random_frames_harm_nobody(product):
    """Each connection has real requests under way when its frames go wrong."""
    context = product.context(protocol="h2")
    with product.unharmed(32):
        for seed in range(300):
            chance, client = random.Random(seed), Http2(product, context=context)
            client.open("GET", f"{product.config_maps}?watch=1", ADMIN)
            client.open("POST", product.config_maps, ADMIN, end=False)
            client.open("PUT", "/", [("expect", "100-continue")], end=False)
            frames = [client.wire.data_to_send()]
            for _ in range(8):
                kind, size = chance.choice(
                    [(0, 0), (0, 9), (1, 0), (2, 5), (3, 4), (4, 6), (6, 8), (7, 8), (8, 4), (9, 1)]
                )
                body = bytes(chance.choice([0, 0, 0, 1, 4, 255]) for _ in range(size)) or GET * kind
                stream = 0 if kind in (4, 6, 7) else chance.choice([1, 3, 3, 5, 7])
                head = len(body).to_bytes(3) + bytes([kind, chance.choice([0, 1, 4, 5, 8])])
                frames.append(head + stream.to_bytes(4) + body)
            with contextlib.closing(client), contextlib.suppress(OSError):
                client.sock.sendall(b"".join(frames[: chance.randrange(1, 9)]))
                client.sock.recv(MIB)
                client.sock.sendall(b"".join(frames[4:]))
    until(lambda: product.watches() == 0)
