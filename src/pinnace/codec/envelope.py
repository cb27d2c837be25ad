"""What surrounds a protobuf object: the envelope that names its kind, a list, or a watch frame."""

from collections.abc import Iterable
from functools import lru_cache

from pinnace.codec.errors import DecodeError
from pinnace.codec.scalars import text_of
from pinnace.codec.wire import delimited, read_message, remembered, varint

MAGIC = b"k8s\0"
_TAIL = delimited(3, b"") + delimited(4, b"")  # the content's encoding and type


@lru_cache(maxsize=512)
def _head(api_version: str, kind: str) -> bytes:
    return MAGIC + delimited(1, delimited(1, api_version.encode()) + delimited(2, kind.encode()))


def wrap(api_version: str, kind: str, raw: bytes) -> bytes:
    return b"%b\x12%b%b%b" % (_head(api_version, kind), varint(len(raw)), raw, _TAIL)


def unwrap(data: bytes) -> tuple[str, str, bytes]:
    """The API version, the kind and the object's own message. Raises DecodeError."""
    if not data.startswith(MAGIC):
        raise DecodeError(
            "provided data does not appear to be a protobuf message, expected prefix [107 56 115 0]"
            if data
            else "empty data"
        )
    if data == MAGIC:
        raise DecodeError("empty body")
    names, raw = read_message(data[len(MAGIC) :], b"", b"")
    api_version, kind = _read_names(names)
    return api_version, kind, raw


@remembered
def _read_names(message: bytes) -> tuple[str, str]:
    api_version, kind = read_message(message, b"", b"")
    return text_of(api_version), text_of(kind)


def list_pieces(
    api_version: str, kind: str, metadata: bytes, items: Iterable[bytes]
) -> list[bytes]:
    """A wrapped list in pieces, to join or stream, of its ListMeta's and items' own messages."""
    pieces = [b"", delimited(1, metadata)]
    for item in items:
        pieces += b"\x12" + varint(len(item)), item
    pieces[0] = b"%b\x12%b" % (_head(api_version, kind), varint(sum(map(len, pieces))))
    pieces.append(_TAIL)
    return pieces


def watch_event(event_type: str, wrapped: bytes) -> bytes:
    """The event about a wrapped object. Over WebSocket, this is the whole message."""
    return delimited(1, event_type.encode()) + delimited(2, delimited(1, wrapped))


def frame(event: bytes) -> bytes:
    """One event of a stream."""
    return len(event).to_bytes(4) + event
