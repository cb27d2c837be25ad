"""Looks closely at JSON that orjson refused or changed, to mend it or name its fault as Go does."""

import json
import re
from collections.abc import Iterator
from typing import Any, NoReturn

import orjson

from pinnace.codec.errors import DecodeError
from pinnace.codec.scalars import text_of

MOST_REPORTED = 100
_ENDED = "unexpected end of JSON input"
_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"')
_ESCAPE = re.compile(
    r"\\(?:u[dD][89abAB]\w\w\\u[dD][c-fC-F]\w\w|(u[dD][89a-fA-F][0-9a-fA-F]{2})|.)"
)
_CONTEXTS = {
    "Expecting value": "looking for beginning of value",
    "Expecting property name": "looking for beginning of object key string",
    "Expecting ':'": "after object key",
    "Extra data": "after top-level value",
    "Invalid control": "in string literal",
}
_LITERALS = {"t": "true", "f": "false", "n": "null"}
_QUOTED = {"'": r"'\''", '"': "'\"'"}


def parse_damaged(data: bytes) -> Any:
    """Go replaces bad UTF-8 and lone surrogates, and refuses everything else."""
    text = _ESCAPE.sub(lambda found: "\\ufffd" if found[1] else found[0], text_of(data))
    try:
        return orjson.loads(text)
    except orjson.JSONDecodeError:
        pass
    try:
        json.JSONDecoder(parse_int=_number, parse_float=_number, parse_constant=_word).decode(text)
    except json.JSONDecodeError as error:
        raise DecodeError(_explain(text, error.pos, error.msg)) from None
    except RecursionError:
        pass
    raise DecodeError("exceeded max depth")


def _number(text: str) -> None:
    if abs(float(text)) == float("inf"):
        raise DecodeError(f"json: cannot unmarshal number {text} into Go value of type float64")


def _word(text: str) -> NoReturn:
    context = "in numeric literal" if text[0] == "-" else _CONTEXTS["Expecting value"]
    raise DecodeError(f"invalid character '{text.lstrip('-')[0]}' {context}")


def _explain(text: str, at: int, complaint: str) -> str:
    at, context = _locate(text, at, complaint)
    # Go ends its input with a space, which only a half-written literal or escape refuses.
    if at >= len(text) and "literal" not in context and "escape" not in context:
        return _ENDED
    first_byte = chr((text[at : at + 1] or " ").encode()[0])
    return f"invalid character {_QUOTED.get(first_byte, repr(first_byte))} {context}"


def _locate(text: str, at: int, complaint: str) -> tuple[int, str]:
    """Where Go's scanner stops, and what it was reading, given where Python's stopped."""
    here = text[at : at + 1]
    if complaint.startswith("Unterminated"):
        return len(text), ""
    if complaint.startswith("Invalid \\escape"):
        return at + 1, "in string escape code"
    if complaint.startswith("Invalid \\u"):
        digits = text[at + 1 : at + 5]
        good = len(digits) - len(digits.lstrip("0123456789abcdefABCDEF"))
        return at + 1 + good, "in \\u hexadecimal character escape"
    if complaint.startswith("Illegal trailing comma"):
        expected = "Expecting value" if "array" in complaint else "Expecting property name"
        return len(text) - len(text[at + 1 :].lstrip(" \t\r\n")), _CONTEXTS[expected]
    if complaint == "Expecting value" and here in _LITERALS:
        word = _LITERALS[here]
        good = next(n for n in range(len(word)) if not text.startswith(word[: n + 1], at))
        return at + good, f"in literal {word} (expecting '{word[good]}')"
    if complaint == "Expecting value" and here == "-":
        return at + 1, "in numeric literal"
    if here == "." and text[at - 1 : at].isdigit():
        return at + 1, "after decimal point in numeric literal"
    if here in ("e", "E") and text[at - 1 : at].isdigit():
        return at + 1 + (text[at + 1 : at + 2] in ("+", "-")), "in exponent of numeric literal"
    for start, context in _CONTEXTS.items():
        if complaint.startswith(start):
            return at, context
    return at, "after array element" if _in_array(text[:at]) else "after object key:value pair"


def _in_array(before: str) -> bool:
    closed = 0
    for mark in reversed(re.sub(r"[^\[\]{}]+", "", _STRING.sub("", before))):
        closed += 1 if mark in "]}" else -1
        if closed < 0:
            return mark == "["
    return False


def find_duplicates(data: bytes) -> list[str]:
    found: dict[str, None] = {}
    for path in _duplicates(json.loads(text_of(data), object_pairs_hook=tuple), ()):
        found[join_path(path)] = None
        if len(found) == MOST_REPORTED:
            break
    return list(found)


def _duplicates(value: Any, path: tuple[str | int, ...]) -> Iterator[tuple[str | int, ...]]:
    seen = set()
    if type(value) in (tuple, list):
        for key, item in value if type(value) is tuple else enumerate(value):
            if key in seen:
                yield (*path, key)
            seen.add(key)
            if type(item) in (tuple, list):
                yield from _duplicates(item, (*path, key))


def join_path(steps: tuple[str | int, ...]) -> str:
    path = "".join(f"[{step}]" if type(step) is int else f".{step}" for step in steps)
    return path.removeprefix(".").encode(errors="replace").decode()
