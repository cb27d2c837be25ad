"""The time-outs and caps of a connection, on the small server, where they can be made short."""

import contextlib
import socket

import pytest

from tests.transport.peers import MIB, Http1, Http2, flood, read_to_end, until

ENDLESS = "/stream?count=999999&size=16000"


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
    before = server.memory()
    assert flood(server.socket(), [opening, *[repeated] * 200]) == "not read"
    assert Http2(server).call("GET", "/")[0] == 200
    assert server.memory() - before < 16 * MIB


def streams_if_let_in(server):
    with contextlib.suppress(OSError):
        return server.count("streams")


def test_busy_connections_are_kept_and_new_ones_refused(start):
    server = start(connections=2)
    clients = [Http1(server), Http1(server)]
    for client in clients:
        client.send("GET", "/stream?count=1&size=1&then=wait")
        client.connection.getresponse()
    assert read_to_end(server.dial()) == b""
    clients[0].sock.shutdown(socket.SHUT_RDWR)
    until(lambda: streams_if_let_in(server) == 1)


def test_answered_streams_that_stay_open_do_not_keep_others_out(start):
    server = start(connections=2)
    for _ in range(2):
        client = Http2(server)
        assert client.answer(client.open("POST", "/", end=False))[0] == 200
    assert Http2(server).call("GET", "/")[0] == 200


def test_the_stalled_who_hold_most_are_closed_when_they_hold_too_much(start, speak):
    server = start(head_seconds=1, stuck_bytes=20 * MIB)
    least, more, most = speak(server), speak(server), speak(server)
    for client, size in ((least, 12), (more, 30), (most, 50)):
        stream = client.send("GET", f"/large?size={size * MIB}")
    until(lambda: "held for stalled clients" in server.log())
    assert len(read_to_end(most.sock)) < 50 * MIB
    assert len(least.answer(stream)[2]) == 12 * MIB


def test_requests_wait_while_much_is_unsent_and_then_go_on(server):
    client, before = Http2(server), server.count("requests")
    client.wire.increment_flow_control_window(1 << 30)
    streams = [client.open("GET", f"/large?size={17 * MIB}") for _ in range(2)]
    last = client.open("GET", "/")
    while streams[1] not in client.heads:
        client.pump()
    assert server.count("requests") == before + 3  # with this one
    client.wire.reset_stream(streams[0])
    assert client.answer(last)[0] == 200


def test_the_end_of_a_tunnel_waits_for_a_slow_reader_that_pings(server):
    slow, refused = server.socket(), server.socket()
    slow.sendall(b"GET /last-words HTTP/1.1\r\nConnection: Upgrade\r\nUpgrade: a\r\n\r\n")
    assert slow.recv(12) == b"HTTP/1.1 101"
    refused.sendall(b"\0")
    until(lambda: flood(refused, [b"ping"]))  # by when an ordinary connection is gone
    for _ in range(3):
        assert flood(slow, [b"ping"]) is None
    assert read_to_end(slow).endswith(b"end")
