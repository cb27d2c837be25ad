"""Times, quantities, bytes and the like: checked, and put in the one form that Go writes."""

import codecs
import re
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

import pybase64

from pinnace.codec.errors import DecodeError
from pinnace.meta.quantity import canonical_quantity

INT32, INT64 = 2**31, 2**63
ZERO_TIME = datetime(1, 1, 1, tzinfo=UTC)

_BASE64 = re.compile(r"[A-Za-z0-9+/\r\n]*").match
_TIME_PARTS = (
    ("2006", "[0-9]{4}"),
    ("-", "-"),
    ("01", "[0-9]{2}"),
    ("-", "-"),
    ("02", "[0-9]{2}"),
    ("T", "T"),
    ("15", "[0-9]{2}"),
    (":", ":"),
    ("04", "[0-9]{2}"),
    (":", ":"),
)
_ZONE = ("Z07:00", "Z|[+-][0-9]{2}:[0-9]{2}")

codecs.register_error("go", lambda error: ("\ufffd", error.start + 1))


class WrongType(Exception):
    """Raised where there is no time to say what, or where. `diagnosis` finds out."""


def text_of(data: bytes) -> str:
    """Go replaces each bad byte, where Python would replace each bad sequence."""
    return data.decode(errors="go")


class TimeFormat:
    def __init__(self, precision: str, *seconds: tuple[str, str]) -> None:
        self._precision = precision
        self._parts = (*_TIME_PARTS, *seconds, _ZONE)
        self._pattern = "".join(f"(?:{pattern})" for _, pattern in self._parts)
        self._canonical = lru_cache(maxsize=1024)(self._rewrite)

    def __call__(self, value: Any) -> str | None:
        if type(value) is str:
            return self._canonical(value)
        if value is None:
            return None
        raise WrongType

    def write(self, moment: datetime) -> str | None:
        """None for Go's zero time."""
        return None if moment == ZERO_TIME else moment.isoformat("T", self._precision)[:-6] + "Z"

    def _rewrite(self, text: str) -> str | None:
        if not re.fullmatch(self._pattern, text):
            raise DecodeError(f'parsing time "{text}"{self._mismatch(text)}')
        try:
            return self.write(datetime.fromisoformat(text).astimezone(UTC))
        except (ValueError, OverflowError) as error:
            unit = re.search("month must|day|hour|minute|second|offset|$", str(error))
            named = (unit and unit[0].split(" ")[0]) or "year"
            raise DecodeError(f'parsing time "{text}": {named} out of range') from None

    def _mismatch(self, rest: str) -> str:
        for name, pattern in self._parts:
            found = re.match(pattern, rest)
            if not found:
                layout = "".join(name for name, _ in self._parts)
                return f' as "{layout}": cannot parse "{rest}" as "{name}"'
            rest = rest[found.end() :]
        return f': extra text: "{rest}"'


time = TimeFormat("seconds", ("05", "[0-9]{2}(?:[.,][0-9]{1,30})?"))
micro_time = TimeFormat("microseconds", ("05", "[0-9]{2}"), (".000000", "[.,][0-9]{6}"))


def quantity(value: Any) -> str:
    if type(value) is not str:
        value = "0" if value is None else repr(value)
    try:
        return canonical_quantity(value.strip())
    except ValueError as error:
        raise DecodeError(str(error)) from None


def int_or_string(value: Any) -> int | str:
    if type(value) is str or (type(value) is int and -INT32 <= value < INT32):
        return value
    if value is None:
        return 0
    raise WrongType


def base64(value: Any) -> str:
    if value is None:
        return ""
    if type(value) is list and all(type(byte) is int and 0 <= byte < 256 for byte in value):
        return write_base64(bytes(value))
    if type(value) is not str:
        raise WrongType
    text = value.replace("\n", "").replace("\r", "") if "\n" in value or "\r" in value else value
    try:
        if len(text) % 4 or text.endswith("==="):
            raise ValueError
        last = read_base64(text)[len(text) // 4 * 3 - 3 :]
    except ValueError:
        raise DecodeError(f"illegal base64 data at input byte {_bad_byte(value)}") from None
    # Bits that the last characters carry beyond the data are written as zeros.
    ending = write_base64(last)
    return text if text.endswith(ending) else text[:-4] + ending


def read_base64(text: str) -> bytes:
    """Raises ValueError. For a Helm release's Secret, pybase64 takes a tenth of binascii's time."""
    return pybase64.b64decode(text, validate=True)


def write_base64(data: bytes) -> str:
    return pybase64.b64encode_as_string(data)


def _bad_byte(text: str) -> int:
    found = _BASE64(text)
    at = found.end() if found else 0
    spare = (at - text.count("\n", 0, at) - text.count("\r", 0, at)) % 4
    if at == len(text):
        return at - spare
    if text[at] != "=" or spare < 2:
        return at
    if spare == 3:
        return at + 1
    return at + 2 if text[at + 1 : at + 2] == "=" else at + (at + 1 == len(text))
