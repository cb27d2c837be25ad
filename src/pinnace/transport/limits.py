"""How much, and for how long, a client may occupy the server."""

from dataclasses import dataclass

HEAD_BYTES = 256 * 1024  # a request's line and headers together
HEAD_FIELDS = 8192
FIELD_BYTES = 128  # the memory that a header takes beyond its name and value
UNREAD_BYTES = 256 * 1024  # of a body that its handler has not yet asked for
UNSENT_BYTES = 64 * 1024  # of a streamed answer, before its source is made to wait


@dataclass(frozen=True, slots=True)
class Limits:
    head_seconds: float = 32  # for the TLS handshake, and again for a request's head
    body_seconds: float = 60  # for a request's body, from when it is asked for
    idle_seconds: float = 90  # between requests
    stall_seconds: float = 300  # for a client to take any more of an answer
    streams: int = 250  # at once on an HTTP/2 connection
    connections: int = 65_536  # or as many as there are descriptors for
    stuck_bytes: int = 128 * 1024 * 1024  # held for all the clients that have stopped
