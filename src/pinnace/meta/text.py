"""Values spelt as Go spells them in the messages that clients match on."""

from collections.abc import Iterable
from typing import Any

import orjson

_ESCAPES = {
    '"': '\\"', "\\": "\\\\", "\a": "\\a", "\b": "\\b", "\f": "\\f", "\n": "\\n", "\r": "\\r",
    "\t": "\\t", "\v": "\\v",
}  # fmt: skip
_HTML_ESCAPES = {ord(mark): f"\\u{ord(mark):04x}" for mark in "<>&"}


def quote(text: str) -> str:
    """Go's %q. The result is one printable line, whatever the text held."""
    if text.isprintable():
        return '"' + text.replace("\\", "\\\\").replace('"', '\\"') + '"'
    return '"' + "".join(map(_escape, text)) + '"'


def quote_all(texts: Iterable[str]) -> str:
    """Go's %q of a list."""
    return f"[{' '.join(map(quote, texts))}]"


def _escape(character: str) -> str:
    if character in _ESCAPES:
        return _ESCAPES[character]
    if character.isprintable():
        return character
    code = ord(character)
    if code < 0x80:
        return f"\\x{code:02x}"
    return f"\\u{code:04x}" if code < 0x10000 else f"\\U{code:08x}"


def show(value: Any) -> str:
    if isinstance(value, str):
        return quote(value)
    return orjson.dumps(value, default=str).decode().translate(_HTML_ESCAPES)


def join_messages(messages: Iterable[str]) -> str:
    """Several errors as one: each once, in brackets unless there is only one."""
    distinct = list(dict.fromkeys(messages))
    return distinct[0] if len(distinct) == 1 else f"[{', '.join(distinct)}]"


def byte_length(text: str) -> int:
    """Go's len: limits on text count UTF-8 bytes."""
    return len(text) if text.isascii() else len(text.encode())
