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


def list_items(messages: Iterable[bytes]) -> list[bytes]:
    """Items of a list in pieces, to join or stream, of their own messages."""
    pieces: list[bytes] = []
    for message in messages:
        pieces += b"\x12" + varint(len(message)), message
    return pieces


def list_frame(api_version: str, kind: str, metadata: bytes, size: int) -> tuple[bytes, bytes]:
    """What goes before and after items of this total size. `metadata` is the ListMeta's message."""
    field = delimited(1, metadata)
    return b"%b\x12%b%b" % (_head(api_version, kind), varint(len(field) + size), field), _TAIL


def watch_event(event_type: str, wrapped: bytes) -> bytes:
    """The event about a wrapped object. Over WebSocket, this is the whole message."""
    return delimited(1, event_type.encode()) + delimited(2, delimited(1, wrapped))


def frame(event: bytes) -> bytes:
    """One event of a stream."""
    return len(event).to_bytes(4) + event
