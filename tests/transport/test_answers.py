"""The outgoing client against answers written byte by byte, good and bad."""

import asyncio
import contextlib
import random

import pytest

from pinnace.transport.client import Client
from pinnace.transport.link import Link
from pinnace.transport.remote import CallError, Remote

OK = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"
CHUNKED = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"


@contextlib.asynccontextmanager
async def answering(*scripts):
    """Each script is one connection's answers, each a list of pieces. Yields what calls it."""
    remaining, heads = iter(scripts), []

    async def serve(reader, writer):
        with contextlib.suppress(ConnectionError, EOFError), contextlib.closing(writer):
            for pieces in next(remaining):
                heads.append(await reader.readuntil(b"\r\n\r\n"))
                for piece in pieces:
                    writer.write(piece)
                    await asyncio.sleep(0.001)

    client = Client()
    async with await asyncio.start_server(serve, "127.0.0.1", 0) as server:
        remote = Remote(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}")

        async def call(method="GET", headers=()):
            return await client.call(remote, method, headers=headers, timeout=30)

        call.heads = heads
        yield call
        await client.close()


@pytest.mark.parametrize(
    "answer",
    [
        OK,
        b"HTTP/1.0 200 OK\r\n\r\nok",
        b"HTTP/1.1 103 Hints\r\nLink: a\r\n\r\n" + OK,
        CHUNKED + b"1\r\no\r\n1\r\nk\r\n0\r\nLink: a\r\n\r\n",
    ],
)
async def test_every_framing_reads_the_same_however_it_is_cut(answer):
    for seed in range(8):
        cuts = sorted(random.Random(seed).sample(range(1, len(answer)), seed))
        pieces = [answer[a:b] for a, b in zip([0, *cuts], [*cuts, None], strict=True)]
        async with answering([pieces]) as call:
            reply = await call()
        assert (reply.status, reply.body, reply.header("link")) == (200, b"ok", "")


@pytest.mark.parametrize(
    ("answer", "reason"),
    [
        (b"", "unexpected EOF"),
        (OK[:-1], "unexpected EOF"),
        (CHUNKED + b"1\r\no\r\n", "unexpected EOF"),
        (b"SSH-2.0\r\n", "malformed HTTP response"),
        (b"HTTP/1.1 200 OK\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\nok", "malformed"),
        (b"HTTP/1.1 200 OK\r\nA: " + b"a" * 2_000_000, "headers are over"),
    ],
    ids=range(6),
)
async def test_a_bad_answer_is_an_error(answer, reason):
    async with answering([[answer]]) as call:
        with pytest.raises(CallError, match=reason):
            await call()


async def test_a_connection_serves_one_call_after_another():
    async with answering([[OK], [b"HTTP/1.1 204 None\r\n\r\n"], [OK[:-2]]]) as call:
        replies = [await call(), await call("POST"), await call("HEAD")]
    assert [(each.status, each.body) for each in replies] == [(200, b"ok"), (204, b""), (200, b"")]


async def test_an_answer_too_many_never_reaches_the_next_call():
    forged = OK.replace(b"ok", b"no")
    async with answering([[OK + forged], [forged]], [[OK]]) as call:
        assert [(await call()).body, (await call()).body] == [b"ok", b"ok"]


async def test_only_a_read_is_repeated_when_an_old_connection_fails():
    async with answering([[OK], []], [[OK], []], [[OK]]) as call:
        await call()
        assert (await call()).body == b"ok"
        with pytest.raises(CallError):
            await call("POST")


async def test_a_value_cannot_add_a_header():
    async with answering([[OK]]) as call:
        await call(headers=[("X-Remote-User", "a\r\nX-Remote-Group: b")])
    assert call.heads[0].endswith(b"\r\nX-Remote-User: a  X-Remote-Group: b\r\n\r\n")


async def test_a_finished_link_still_delivers_what_a_slow_server_has_not_taken():
    accepted, size = asyncio.Queue(), 30_000_000

    def serve(*streams):
        accepted.put_nowait(streams)

    async with await asyncio.start_server(serve, "127.0.0.1", 0) as server:
        link = await Link.open(*server.sockets[0].getsockname())
        reader, writer = await accepted.get()
        sending = asyncio.create_task(link.send(bytes(size)))
        await asyncio.sleep(0)
        link.finish()
        with contextlib.closing(writer):
            assert len(await reader.read()) == size
        await sending
