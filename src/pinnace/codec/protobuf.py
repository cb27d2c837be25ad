"""Built-in objects to protobuf and back, byte for byte as Go writes them."""

from pinnace.codec import json, wire
from pinnace.codec.errors import DecodeError
from pinnace.codec.protobuf_reader import READERS, unknown_fields
from pinnace.codec.protobuf_writer import WRITERS
from pinnace.meta.objects import Object
from pinnace.schema.model import Type


def decode(of: Type, raw: bytes, unknown: list[str] | None = None) -> Object:
    """Canonical, without kind and apiVersion. Raises DecodeError.

    Appends the fields that it drops, such as "PodSpec.99": a newer release must have written them.
    """
    asked = None if unknown is None else unknown_fields.set(unknown)
    try:
        obj: Object = READERS[of](raw, raw[1:], raw.decode("latin-1"), 0, len(raw))
    except IndexError:
        raise DecodeError(wire.TRUNCATED) from None
    except RecursionError:
        raise DecodeError("exceeded max depth") from None
    finally:
        if asked:
            unknown_fields.reset(asked)
    if "CustomResourceDefinition" in of.name:  # the only kind that can nest without end
        json.check_depth(obj)
    return obj


def transcode(of: Type, data: bytes) -> bytes:
    """Of canonical JSON."""
    from pinnace.codec import skim

    return encode(of, skim.for_protobuf(of, data))


def encode(of: Type, obj: Object) -> bytes:
    """Of an object whose values have their types, as `canonical` leaves them."""
    message: str = WRITERS[of](obj)
    return message.encode("latin-1")
