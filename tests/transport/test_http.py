"""What both versions of HTTP must do, and what each does alone."""

import contextlib
import gzip
import json
import random
import re
import signal

import pytest
import websocket

from tests.transport.app import BODY_LIMIT
from tests.transport.peers import MIB, Http1, Http2, read_to_end, read_until, until
from tests.transport.product import ADMIN


def streamed(count, size):
    return b"".join(bytes([number % 256]) * size for number in range(count))


def test_a_handler_sees_the_request_as_sent(client):
    sent = [("group", "a, b"), ("group", "c"), ("name", "Zoë".encode())]
    status, headers, body = client.call("DELETE", "/a%2Fb/../c?x=%20?y", sent)
    seen = json.loads(body)
    assert (status, int(headers["content-length"])) == (200, len(body))
    assert headers["date"].endswith(" GMT")
    assert (seen["method"], seen["path"], seen["query"]) == ("DELETE", "/a%2Fb/../c", "x=%20?y")
    assert seen["headers"].pop("host")
    assert seen["headers"] == {"group": "a, b, c", "name": "Zoë"}
    assert seen["groups"] == ["a, b", "c"]


@pytest.mark.parametrize("size", [1, 16_384, 300_000, BODY_LIMIT])
def test_a_body_arrives_whole(client, size):
    body = random.Random(size).randbytes(size)
    assert client.call("POST", "/echo", body=body)[2] == body


def test_a_body_over_the_limit_is_refused_and_the_connection_goes_on(client):
    assert client.call("POST", "/echo", body=bytes(BODY_LIMIT + MIB))[0] == 413
    assert client.call("POST", "/echo", body=b"next")[2] == b"next"


def test_a_body_can_be_streamed_back(client):
    body = random.Random(1).randbytes(400_000)
    assert client.call("POST", "/relay", body=body)[2] == body


def test_head_and_no_content_have_no_body(client):
    _, headers, body = client.call("HEAD", "/header?value=a")
    assert (headers["content-length"], body) == ("4", b"")
    assert client.call("HEAD", "/stream?count=1&size=1&then=wait")[2] == b""
    assert client.call("GET", "/header?value=a&status=204")[2] == b""
    assert client.call("GET", "/header?value=a")[2] == b"body"


def test_a_value_cannot_add_a_header(client):
    _, headers, _ = client.call("GET", "/header?value=a%0D%0ASet-Cookie:+b%00")
    assert headers["x-said"] == "a  Set-Cookie: b"
    assert "set-cookie" not in headers


def test_a_long_stream_arrives_in_order(client):
    assert client.call("GET", "/stream?count=60&size=100000")[2] == streamed(60, 100_000)


@pytest.mark.parametrize("path", ["/stream?count=2&size=5&then=fail", "/fail"])
def test_a_failed_answer_does_not_look_whole(client, path):
    with pytest.raises(ConnectionResetError):
        client.call("GET", path)


@pytest.mark.parametrize(
    ("path", "count"),
    [("/wait", "waiting"), ("/wait?task=1", "waiting"),
     ("/stream?count=1&size=1&then=wait", "streams"), ("/stream?count=9999&size=99999", "streams")],
)  # fmt: skip
def test_a_client_that_leaves_cancels_its_handler(server, client, path, count):
    client.send("GET", path)
    until(lambda: server.count(count) == 1)
    client.close()
    until(lambda: server.count(count) == 0)


@pytest.mark.parametrize(
    ("query", "plain", "compressed"),
    [
        ("size=131072", b"x" * 131_072, False),
        ("size=131073", b"x" * 131_073, True),
        ("size=2000000", b"x" * 2_000_000, True),
        ("count=3&size=10", streamed(3, 10), False),
        ("count=30&size=50000", streamed(30, 50_000), True),
    ],
    ids=range(5),
)
def test_only_large_answers_are_compressed(client, query, plain, compressed):
    _, headers, body = client.call("GET", f"/large?{query}", [("accept-encoding", "br, gzip")])
    assert ("content-encoding" in headers) == compressed
    assert (gzip.decompress(body) if compressed else body) == plain


def test_a_time_limit_answers_for_the_handler_or_breaks_its_stream(server, client):
    assert client.call("GET", "/?limit=0.05")[0] == 200
    assert client.call("GET", "/wait?limit=0.1")[::2] == (504, b"late")
    with pytest.raises(ConnectionResetError):
        client.call("GET", "/stream?count=1&size=1&then=wait&limit=0.1")
    until(lambda: server.count("waiting") == server.count("streams") == 0)


def test_a_long_time_limit_holds_for_clients_that_do_not_read_too(server):
    clients = [speak(server) for speak in (Http1, Http2)]
    for client in clients:
        client.send("GET", "/stream?count=9999&size=99999&limit=5")
    until(lambda: server.count("streams") == 2)
    until(lambda: server.count("streams") == 0)


def test_a_stop_finishes_what_is_under_way_and_cancels_the_rest(start):
    server = start()
    brief, endless, idle = Http1(server), Http2(server), Http1(server)
    brief.send("POST", "/echo", [("content-length", "2")])
    endless.send("GET", "/wait")
    until(lambda: server.count("waiting") == 1)
    server.process.send_signal(signal.SIGTERM)
    assert read_to_end(idle.sock) == b""
    brief.sock.send(b"ab")
    response = brief.connection.getresponse()
    assert (response.read(), response.headers["connection"]) == (b"ab", "close")
    until(lambda: endless.pump() or endless.goaway == 0)
    assert server.process.wait(30) == 0


def test_pipelined_requests_are_answered_in_order_however_they_are_cut(server):
    requests = (
        b"GET /wait?seconds=0.01&task=1 HTTP/1.1\r\n\r\n"
        b"POST /echo HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n"
        b"2\r\non\r\n1\r\ne\r\n0\r\nSmuggled: yes\r\n\r\n"
        b"GET https://elsewhere/two HTTP/1.1\r\n\r\n"
        b"POST /echo HTTP/1.1\r\nContent-Length: 5\r\nConnection: close\r\n\r\nthree"
    )
    for seed in range(20):
        cuts = sorted(random.Random(seed).sample(range(1, len(requests)), seed))
        sock = server.socket()
        for begin, end in zip([0, *cuts], [*cuts, None], strict=True):
            sock.sendall(requests[begin:end])
        bodies = [each.partition(b"\r\n\r\n")[2] for each in read_to_end(sock).split(b"HTTP/1.1 2")]
        _, first, second, third, fourth = bodies
        assert (json.loads(first)["path"], second, fourth) == ("/wait", b"one", b"three")
        assert (json.loads(third)["path"], json.loads(third)["headers"]) == ("/two", {})


@pytest.mark.parametrize(
    ("sent", "status"),
    [
        (b"\x00nonsense\r\n\r\n", 400),
        (b"POST /echo HTTP/1.1\r\nContent-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n", 400),
        (b"POST /echo HTTP/1.1\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\n", 400),
        (b"POST /echo HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\nzz\r\n", 400),
        (b"PUT / HTTP/1.1\r\nConnection: upgrade\r\nUpgrade: a\r\nContent-Length: 1\r\n\r\nx", 400),
        (b"GET / HTTP/1.1\r\nA: " + b"a" * MIB, 431),
        (b"GET /" + b"a" * MIB, 431),
        (b"POST /echo HTTP/1.1\r\nContent-Length: 9999999\r\nExpect: 100-continue\r\n\r\n", 413),
    ],
    ids=range(8),
)
def test_bad_requests_are_refused_and_closed(server, sent, status):
    sock = server.socket()
    sock.sendall(sent)
    assert read_to_end(sock).startswith(b"HTTP/1.1 %d " % status)


def test_http_1_0_gets_a_stream_without_chunks(server):
    sock = server.socket()
    sock.sendall(b"GET /stream?count=2&size=2 HTTP/1.0\r\n\r\n")
    assert read_to_end(sock).endswith(b"\r\n\r\n\0\0\1\1")


def test_a_client_that_waits_is_told_to_continue(server):
    sock = server.socket()
    sock.sendall(b"POST /echo HTTP/1.1\r\nContent-Length: 2\r\nExpect: 100-continue\r\n\r\n")
    assert sock.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"
    sock.sendall(b"hi")
    assert read_until(sock, b"hi").startswith(b"HTTP/1.1 200 ")

    client = Http2(server)
    stream = client.open("POST", "/echo", [("expect", "100-continue")], end=False)
    until(lambda: client.pump() or client.heads.get(stream) == {":status": "100"})
    client.wire.send_data(stream, b"hi")
    client.wire.send_headers(stream, [("trailer", "yes")], end_stream=True)
    assert client.answer(stream)[2] == b"hi"


def test_a_tunnel_gets_the_bytes_that_came_with_its_request(server):
    sock = server.socket()
    sock.sendall(b"GET /tunnel HTTP/1.1\r\nConnection: Upgrade\r\nUpgrade: echo\r\n\r\nearly")
    assert read_until(sock, b"\r\n\r\nearly").startswith(b"HTTP/1.1 101 ")
    for _ in range(10):
        sock.sendall(bytes(100_000) + b"end")
        assert len(read_until(sock, b"end")) == 100_003


def test_a_websocket_keeps_messages_and_answers_pings_and_closes(server):
    peer = websocket.create_connection(
        f"wss://127.0.0.1:{server.port}/websocket", socket=server.socket(), subprotocols=["a", "b"]
    )
    assert peer.subprotocol == "b"
    peer.send_frame(websocket.ABNF.create_frame("in ", websocket.ABNF.OPCODE_TEXT, fin=0))
    peer.ping("there?")
    peer.send_frame(websocket.ABNF.create_frame("parts", websocket.ABNF.OPCODE_CONT))
    assert peer.recv_data(control_frame=True) == (websocket.ABNF.OPCODE_PONG, b"there?")
    assert peer.recv() == b"in parts"
    peer.send_close(1001)
    assert peer.recv_frame().data == (1001).to_bytes(2)


def test_a_stream_that_is_not_read_holds_up_no_other(server):
    client = Http2(server)
    client.ignored.add(client.send("GET", "/stream?count=9999&size=99999"))
    assert client.call("GET", "/stream?count=9&size=99999")[2] == streamed(9, 99_999)


def test_all_watches_can_be_cancelled_at_once_again_and_again(server):
    client = Http2(server)
    for _ in range(6):
        streams = [client.open("GET", "/stream?count=1&size=1&then=wait") for _ in range(240)]
        while not client.bodies[streams[-1]]:
            client.pump()
        for stream in streams:
            client.wire.reset_stream(stream)
    assert client.call("GET", "/")[0] == 200
    until(lambda: server.count("streams") == 0)


def test_unread_and_reset_bodies_give_their_window_back(start):
    client = Http2(start(streams=2))
    for _ in range(8):
        assert client.call("POST", "/", body=bytes(200_000))[0] == 200
        client.wire.reset_stream(client.send("POST", "/wait", body=bytes(200_000)))


def test_a_request_that_only_seems_to_ask_for_an_upgrade_is_an_ordinary_one(product):
    headers = [*ADMIN, ("connection", "no-upgrade"), ("upgrade", "websocket")]
    headers += ("sec-websocket-key", "a"), ("sec-websocket-version", "13")
    watch = f"{product.config_maps}?watch=1&timeoutSeconds=1"
    assert Http1(product).call("GET", watch, headers)[::2] == (200, b"")


def test_requests_and_connections_leave_nothing_to_the_garbage_collector(start, speak):
    """Which would cost a fifth of the server's time, and keep buffers long after their use."""
    server = start()
    server.count("garbage")
    for _ in range(20):
        with contextlib.closing(speak(server)) as client:
            client.call("POST", "/echo?limit=60", body=b"body")
            client.call("GET", "/stream?count=2&size=99999")
            client.send("POST", "/wait", [("content-length", "2")] * (speak is Http1))
    until(lambda: server.count("waiting") == 0)
    assert server.count("garbage") < 20


def test_a_pipeline_of_many_records_is_answered_whole(server):
    sock = server.socket()
    requests = (b"GET /header?value=%d HTTP/1.1\r\n\r\n" % number for number in range(2000))
    sock.sendall(b"".join(requests) + b"GET / HTTP/1.0\r\n\r\n")
    assert list(map(int, re.findall(rb"X-Said: (\d+)", read_to_end(sock)))) == list(range(2000))
