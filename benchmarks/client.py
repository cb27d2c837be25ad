"""The load generator's connections. Unlike h2load's, they can vary bodies and check answers."""

import asyncio
import ssl

import httptools
import ngh2
import orjson

JSON = "application/json"
PROTOBUF = "application/vnd.kubernetes.protobuf"
_WINDOW = 1 << 30


class WrongAnswer(Exception):
    pass


class _Connection(asyncio.Protocol):
    def __init__(self, headers):
        self.headers = headers
        self.pending = {}  # for each request: its future, where its body goes, and its status
        self.loop = asyncio.get_running_loop()

    def connection_made(self, transport):
        self.transport = transport

    def connection_lost(self, exc):
        for answered, _, _ in self.pending.values():
            if not answered.done():
                answered.set_exception(WrongAnswer(f"the connection was lost: {exc}"))

    def close(self):
        for answered, _, _ in self.pending.values():
            answered.cancel()
        self.transport.abort()

    def _settle(self, key):
        answered, _, status = self.pending.pop(key)
        if not answered.done():
            answered.set_result(status)

    async def call(self, method, path, body=None, *, sends=JSON, accepts=JSON, expect=None):
        """The body of an answer, which must be a success and must contain `expect`."""
        parts = []
        if isinstance(body, dict):
            body = orjson.dumps(body)
        headers = [(b"accept", accepts.encode()), *self.headers]
        if body is not None:
            headers.append((b"content-type", sends.encode()))
        status = await self.send(method, path, headers, body, parts.append)
        answer = b"".join(parts)
        if not 200 <= status < 300 or (expect and expect not in answer):
            raise WrongAnswer(f"{method} {path}: {status} {answer[:300]!r}")
        return answer

    async def get(self, path):
        return orjson.loads(await self.call("GET", path))


class Http2(_Connection):
    protocol = "h2"

    def connection_made(self, transport):
        super().connection_made(transport)
        self.wire = ngh2.Connection(ngh2.Role.CLIENT)
        self.wire.initiate_connection({ngh2.Setting.INITIAL_WINDOW_SIZE: _WINDOW})
        self.wire.set_local_window_size(_WINDOW)
        self.flushing = False

    def send(self, method, path, headers, body, receive):
        """A future for the status, which is 0 if the stream was reset."""
        head = [(b":method", method.encode()), (b":path", path.encode()), (b":scheme", b"https")]
        head += (b":authority", b"localhost"), *headers
        stream = self.wire.send_request(head, end_stream=body is None)
        if body is not None:
            self.wire.send_data(stream, body, end_stream=True)
        answered = self.loop.create_future()
        self.pending[stream] = [answered, receive, 0]
        self._flush_soon()
        return answered

    def stream(self, path, receive, accepts=JSON):
        """Hands over a body as it comes. Cancelling the future that it returns ends it."""
        stream = self.wire.next_stream_id

        def reset(answered):
            if answered.cancelled() and stream in self.pending:
                self.wire.reset_stream(stream)
                self._flush_soon()

        headers = [(b"accept", accepts.encode()), *self.headers]
        answered = self.send("GET", path, headers, None, receive)
        answered.add_done_callback(reset)
        return answered

    async def all_begun(self):
        return all(status for _, _, status in self.pending.values())

    def _flush_soon(self):
        if not self.flushing:
            self.flushing = True
            self.loop.call_soon(self._flush)

    def _flush(self):
        self.flushing = False
        if (data := self.wire.data_to_send()) and not self.transport.is_closing():
            self.transport.write(data)
        self._take_events()

    def data_received(self, data):
        self.wire.receive_data(data)
        self._take_events()
        if self.wire.want_write:
            self._flush_soon()

    def _take_events(self):
        for event in self.wire.events():
            kind = type(event)
            if kind is ngh2.DataReceived:
                self.pending[event.stream_id][1](event.data)
            elif kind is ngh2.ResponseReceived:
                self.pending[event.stream_id][2] = int(event.headers[0][1])
            elif kind is ngh2.StreamClosed:
                if event.error_code:
                    self.pending[event.stream_id][2] = 0
                self._settle(event.stream_id)


class Http1(_Connection):
    protocol = "http/1.1"

    def connection_made(self, transport):
        super().connection_made(transport)
        self.parser = httptools.HttpResponseParser(self)
        self.data_received = self.parser.feed_data

    def send(self, method, path, headers, body, receive):
        head = b"".join(b"%b: %b\r\n" % header for header in headers)
        self.transport.write(
            b"%b %b HTTP/1.1\r\nhost: localhost\r\n%bcontent-length: %d\r\n\r\n%b"
            % (method.encode(), path.encode(), head, len(body or b""), body or b"")
        )
        answered = self.loop.create_future()
        self.pending[0] = [answered, receive, 0]
        return answered

    def on_body(self, data):
        self.pending[0][1](data)

    def on_message_complete(self):
        self.pending[0][2] = self.parser.get_status_code()
        self._settle(0)


async def connect(cluster, token=None, *, version=Http2, identity=None, headers=()):
    """`identity` is the path of a client certificate with its key."""
    context = ssl.create_default_context(cafile=cluster.folder / "ca.crt")
    context.set_alpn_protocols([version.protocol])
    if identity:
        context.load_cert_chain(identity)
    sent = [(b"user-agent", b"benchmark"), *headers]
    if token:
        sent.append((b"authorization", f"Bearer {token}".encode()))
    _, connection = await asyncio.get_running_loop().create_connection(
        lambda: version(sent), "127.0.0.1", cluster.port, ssl=context
    )
    return connection
