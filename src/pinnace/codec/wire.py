"""Protobuf's wire format: varints, tags and length-prefixed fields."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

from pinnace.codec.errors import DecodeError

VARINT, FIXED64, DELIMITED, GROUP_START, GROUP_END, FIXED32 = range(6)
TRUNCATED = "unexpected EOF"
_FIXED_SIZES = {FIXED64: 8, FIXED32: 4}
_UINT64 = 2**64 - 1
_SMALL = 64  # bytes: a longer message is not worth remembering


def varint(number: int) -> bytes:
    if 0 <= number < 16384:
        return bytes((number,) if number < 128 else (number & 127 | 128, number >> 7))
    number &= _UINT64
    written = bytearray()
    while number > 127:
        written.append(number & 127 | 128)
        number >>= 7
    written.append(number)
    return bytes(written)


def tag(number: int, wire_type: int) -> bytes:
    return varint(number << 3 | wire_type)


def delimited(number: int, content: bytes) -> bytes:
    """A whole field, whose number is below 16."""
    return b"%c%b%b" % (number << 3 | DELIMITED, varint(len(content)), content)


def read_varint(data: bytes, at: int) -> tuple[int, int]:
    """The unsigned number, and where it ends. Raises IndexError at the end of the data."""
    number = data[at]
    if number < 128:
        return number, at + 1
    if (byte := data[at + 1]) < 128:
        return number - 128 + byte * 128, at + 2
    number = shift = 0
    while (byte := data[at]) > 127:
        number |= (byte & 127) << shift
        shift += 7
        at += 1
        if shift > 63:
            raise DecodeError("proto: integer overflow")
    return (number | byte << shift) & _UINT64, at + 1


def signed(number: int, bits: int) -> int:
    half = 1 << bits - 1
    return (number + half) % (2 * half) - half


def read_field(data: bytes, at: int) -> tuple[int, int, int | bytes, int]:
    """The number, wire type, value and end of any field. Raises IndexError if it is cut short."""
    key, at = read_varint(data, at)
    number, wire_type = key >> 3, key & 7
    if not number:
        raise DecodeError(f"proto: illegal tag 0 (wire type {wire_type})")
    if wire_type == VARINT:
        value, at = read_varint(data, at)
        return number, wire_type, value, at
    if wire_type == DELIMITED:
        size, at = read_varint(data, at)
    elif wire_type in _FIXED_SIZES:
        size = _FIXED_SIZES[wire_type]
    else:
        raise DecodeError(f"proto: illegal wireType {wire_type}")
    end = at + size
    if end > len(data):
        raise IndexError
    return number, wire_type, data[at:end], end


def read_message(data: bytes, *defaults: int | bytes) -> list[Any]:
    """Fields 1, 2, ... of a small flat message: each a varint or bytes, as its default is."""
    values = list(defaults)
    at = 0
    try:
        while at < len(data):
            number, wire_type, value, at = read_field(data, at)
            if number <= len(values):
                if wire_type != (VARINT if type(defaults[number - 1]) is int else DELIMITED):
                    raise wrong_wire_type(wire_type, str(number))
                values[number - 1] = value
    except IndexError:
        raise DecodeError(TRUNCATED) from None
    return values


def remembered(read: Callable[[bytes], Any]) -> Callable[[bytes], Any]:
    """For small messages that recur, such as times and quantities."""
    cached = lru_cache(maxsize=1024)(read)
    return lambda data: cached(data) if len(data) < _SMALL else read(data)


def wrong_wire_type(wire_type: int, field: str) -> DecodeError:
    return DecodeError(f"proto: wrong wireType = {wire_type} for field {field}")
