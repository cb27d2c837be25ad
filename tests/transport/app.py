"""A small server on the real listener, run as a process so that its memory can be watched."""

import asyncio
import collections
import gc
import json
import signal
import sys
from pathlib import Path
from urllib.parse import parse_qsl

import uvloop

from pinnace.meta import log
from pinnace.transport import compress, eager, websocket
from pinnace.transport.http import BodyTooLarge, Response, Upgrade
from pinnace.transport.limits import Limits
from pinnace.transport.listener import Listener
from pinnace.transport.tls import CaBundle, KeyFiles, ServerTls

BODY_LIMIT = 3 * 1024 * 1024
counts = collections.Counter()


async def chunks(count, size, then):
    counts["streams"] += 1
    try:
        for number in range(count):
            yield bytes([number % 256]) * size
        if then == "fail":
            raise ConnectionResetError
        if then == "wait":
            await asyncio.Event().wait()
    finally:
        counts["streams"] -= 1


async def echo(tunnel):
    while data := await tunnel.receive():
        await tunnel.send(data)


async def handle(request):
    query = dict(parse_qsl(request.query))
    counts["requests"] += 1
    if "limit" in query:
        request.limit_time(float(query["limit"]), lambda: Response(504, [], b"late"))
    if "follow" in query:  # as a kubelet is asked for a log
        return Response(200, [], chunks(2, 1, "wait"))
    if "previous" in query:
        return Response(302, [("Location", "/elsewhere")])
    match request.path.rpartition("/under")[2]:  # so that it can stand behind a proxy
        case "/counts":
            counts["garbage"] = gc.collect() if request.query == "garbage" else 0
            return Response(200, [], json.dumps(counts).encode())
        case "/echo":
            try:
                return Response(200, [], await request.read(BODY_LIMIT))
            except BodyTooLarge:
                return Response(413, [])
        case "/relay":
            return Response(200, [], request.body_stream())
        case "/header":
            return Response(int(query.get("status", 200)), [("X-Said", query["value"])], b"body")
        case "/openapi/v2":
            return Response(200, [], b'{"paths": {}, "definitions": {"broken": {"required": 3}}}')
        case "/large":
            size = int(query["size"])
            body = chunks(int(query["count"]), size, "") if "count" in query else b"x" * size
            response = Response(200, [], body)
            return await compress.gzipped(response) if compress.accepts_gzip(request) else response
        case "/stream":
            return Response(
                200, [], chunks(int(query["count"]), int(query["size"]), query.get("then"))
            )
        case "/wait":
            counts["waiting"] += 1
            try:
                if "task" in query:
                    await eager.own_task()
                await asyncio.sleep(float(query.get("seconds", 1000)))
            finally:
                counts["waiting"] -= 1
        case "/fail":
            raise RuntimeError("planned")
        case "/tunnel":
            return Upgrade([("Connection", "Upgrade"), ("Upgrade", "echo")], echo)
        case "/last-words":
            return Upgrade([], lambda tunnel: tunnel.send(bytes(200_000) + b"end"))
        case "/websocket":
            return websocket.accept(request, websocket.offered_protocols(request)[-1], echo, True)
    seen = {
        "method": request.method,
        "path": request.path,
        "query": request.query,
        "protocol": request.protocol,
        "headers": request.headers,
        "groups": request.header_values("group"),
        "vouched": [each.path.stem for each in CAS if each.vouches_for(chain(request))],
    }
    status = int(query.get("status", 200))
    return Response(status, [("Content-Type", "application/json")], json.dumps(seen).encode())


def chain(request):
    return request.connection.certificates


async def serve(limits, tls):
    named = [KeyFiles("named.crt", "named.key")]
    listener = Listener(
        handle, ServerTls("server.crt", "server.key", CAS, named=named, **tls), Limits(**limits)
    )
    await listener.start("127.0.0.1", 0)
    stopping = asyncio.Event()
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, stopping.set)
    print(listener.port, flush=True)
    await stopping.wait()
    await listener.stop(grace=3)


if __name__ == "__main__":
    options = json.loads(sys.argv[1])
    gc.disable()  # so that it can be told how much garbage there is
    log.configure(0, as_json=False)
    CAS = [CaBundle(Path(f"{name}.crt")) for name in ("ca", "other-ca")]
    tls_options = options.pop("tls", {})
    uvloop.run(serve(options, tls_options))
