"""JSON text to values and back, as Go reads and writes it."""

from typing import Any

import orjson

from pinnace.codec.errors import DecodeError

# orjson writes 254 levels. The rest is room for the lists, events and reviews that wrap an object.
MAX_DEPTH = 200
_DEEPEST_WRITTEN = 254
_INT64 = 2**63
_PLAIN = frozenset({str, bool, type(None)})


def parse(data: bytes) -> Any:
    try:
        value = orjson.loads(data)
    except orjson.JSONDecodeError:
        from pinnace.codec.json_faults import parse_damaged

        value = parse_damaged(data)
    if len(data) > 2 * MAX_DEPTH and _count(data, b"{") + _count(data, b"[") > MAX_DEPTH:
        check_depth(value)
    return value


def _count(data: bytes, bracket: bytes) -> int:
    """No further than is too deep. `replace` skips long text ten times as fast as `count` does."""
    return len(data) - len(data.replace(bracket, b"", MAX_DEPTH + 1))


def check_depth(value: Any) -> None:
    """Lets orjson measure it, which is twenty times quicker than a walk."""
    for _ in range(_DEEPEST_WRITTEN - MAX_DEPTH):
        value = [value]
    try:
        orjson.dumps(value)
    except orjson.JSONEncodeError:
        raise DecodeError("exceeded max depth") from None


def duplicate_keys(data: bytes, parsed: Any) -> list[str]:
    """The paths of keys that an object has twice. `parsed` is `parse(data)`, still unchanged."""
    written = orjson.dumps(parsed)
    # A key that was dropped takes its quotes with it.
    if data.startswith(written) or (
        data.count(b'"') == written.count(b'"') and (b"\\" not in data or b"\\u0022" not in data)
    ):
        return []
    from pinnace.codec.json_faults import find_duplicates

    return find_duplicates(data)


def copy(value: Any) -> Any:
    """Of a value that has been accepted already. Ten times as quick as `deepcopy`."""
    return orjson.loads(orjson.dumps(value))


def dump(value: Any) -> bytes:
    # orjson's buffer is larger than what it holds, and these bytes may be kept for long.
    return bytes(memoryview(orjson.dumps(value)))


def untyped(value: Any) -> Any:
    """A fresh copy as Go writes JSON of no declared type: keys sorted, and 1.0 as 1."""
    kind = type(value)
    if kind is dict:
        return {
            key: item if type(item) in _PLAIN else untyped(item)
            for key, item in sorted(value.items())
        }
    if kind is list:
        return [item if type(item) in _PLAIN else untyped(item) for item in value]
    return value if kind in _PLAIN else number(value)


def number(value: float) -> float:
    """Whole numbers that fit an int64 are ints, and all others floats."""
    return int(value) if -_INT64 <= value < _INT64 and value == int(value) else float(value)
