"""The string formats that a schema may demand, and its patterns."""

import ipaddress
import re
from collections.abc import Callable
from functools import partial

from pinnace.cel import string_formats
from pinnace.cel.errors import EvalError
from pinnace.cel.library.regex import compile_pattern
from pinnace.cel.urls import parse_url

Test = Callable[[str], object]

_HEX = "[0-9a-fA-F]"
_LETTER = r"a-zA-Z\p{L}"
_HOST = rf"{_LETTER}0-9\p{{S}}"
_ATOM = r"[A-Za-z0-9!#$%&'*+/=?^_`{|}~\x{80}-\x{10FFFF}-]+"
_DOTTED = rf"{_ATOM}(\.{_ATOM})*"
_QUOTED = r'"([^"\\\r\n]|\\.)+"'
_ADDRESS = rf"({_DOTTED}|{_QUOTED})@({_DOTTED}|\[[0-9.]+\])"
_BYTE = r"\s*(0|[1-9]\d?|1\d\d?|2[0-4]\d|25[0-5])\s*"


def matches(pattern: str, text: str) -> bool:
    return compile_pattern(pattern).matches(text)


def pattern_problem(pattern: str) -> str | None:
    try:
        compile_pattern(pattern)
    except EvalError as error:
        return str(error)
    return None


def _whole(pattern: str) -> Test:
    anchored = f"^(?:{pattern})$"
    return lambda text: matches(anchored, text)


def _uuid(version: str, variant: str) -> Test:
    groups = (f"{_HEX}{{8}}", f"{_HEX}{{4}}", version + _HEX * 3, variant + _HEX * 3, _HEX * 12)
    return _whole("-?".join(groups))


def _parses(parse: Callable[[str], object], text: str) -> bool:
    try:
        parse(text)
    except ValueError:
        return False
    return True


def _is_date(text: str) -> bool:
    # Year 0 is valid in Go, and a leap year like 2000.
    shifted = "2000" + text[4:] if text.startswith("0000") else text
    return _parses(string_formats.parse_date, shifted)


def _is_date_time(text: str) -> bool:
    day, time, *_ = f"{text.lower()}t".split("t", 2)
    pattern = r"^([01]\d|2[0-3]):[0-5]\d:[0-5]\d(.\d+)?(z|[+-]\d\d:\d\d)$"
    return _is_date(day) and matches(pattern, time)


def _address_bits(text: str) -> int:
    """32 or 128, or 0 if it is no address. Octets may have leading zeros."""
    head, colon, quad = text.rpartition(":")
    if "." in quad:
        quad = ".".join(octet.lstrip("0") or octet[:1] for octet in quad.split("."))
    if "%" in text or not _parses(ipaddress.ip_address, head + colon + quad):
        return 0
    return 128 if colon else 32


def _is_cidr(text: str) -> bool:
    address, _, length = text.partition("/")
    bits = _address_bits(address)
    return bits > 0 and matches(r"^\d{1,20}$", length) and int(length) <= bits


def _is_hostname(text: str) -> bool:
    label = rf"[{_HOST}]([{_HOST}-]*[{_HOST}])?"
    pattern = rf"^([{_HOST}]-?[{_HOST}]*|({label}\.)+[{_LETTER}]{{2}}[{_LETTER}]*)$"
    raw = text.encode()
    return len(raw) <= 255 and max(map(len, raw.split(b"."))) <= 63 and matches(pattern, text)


def _is_mac(text: str) -> bool:
    octets = (f"{_HEX * 2}(?:{mark}{_HEX * 2}){{{n - 1}}}" for mark in ":-" for n in (6, 8, 20))
    quads = (rf"{_HEX * 4}(?:\.{_HEX * 4}){{{n - 1}}}" for n in (3, 4, 10))
    return matches(f"^(?:{'|'.join((*octets, *quads))})$", text)


def _is_isbn10(text: str) -> bool:
    digits = re.sub(r"[\s-]", "", text)
    if not matches(r"^\d{9}[\dX]$", digits):
        return False
    return sum(n * (10 if d == "X" else int(d)) for n, d in enumerate(digits, 1)) % 11 == 0


def _is_isbn13(text: str) -> bool:
    digits = re.sub(r"[\s-]", "", text)
    if not matches(r"^\d{13}$", digits):
        return False
    return sum(int(d) * (3 if n % 2 else 1) for n, d in enumerate(digits)) % 10 == 0


def _is_credit_card(text: str) -> bool:
    digits = re.sub("[^0-9]", "", text)
    issuers = (
        r"4\d{12}(\d{3})?|5[1-5]\d{14}|6(011|5\d\d)\d{12}|3[47]\d{13}|3(0[0-5]|[68]\d)\d{11}"
        r"|(2131|1800|35\d{3})\d{11}"
    )
    if not matches(f"^({issuers})$", digits):
        return False
    return sum(sum(divmod(int(d) << n % 2, 10)) for n, d in enumerate(digits[::-1])) % 10 == 0


_B64 = "[A-Za-z0-9+/]"
FORMATS: dict[str, Test] = {
    "bsonobjectid": _whole(f"{_HEX}{{24}}"),
    "byte": _whole(f"({_B64}{{4}})*({_B64}{{2}}==|{_B64}{{3}}=|{_B64}{{4}})"),
    "cidr": _is_cidr,
    "creditcard": _is_credit_card,
    "date": _is_date,
    "datetime": _is_date_time,
    "duration": partial(_parses, string_formats.parse_duration),
    "email": _whole(rf"\s*({_ADDRESS}|(({_ATOM}|{_QUOTED}|[\s.])*)<{_ADDRESS}>)\s*(\(.*\))?\s*"),
    "hexcolor": _whole(f"#?({_HEX}{{3}}|{_HEX}{{6}})"),
    "hostname": _is_hostname,
    "ipv4": lambda text: "." in text and _address_bits(text),
    "ipv6": lambda text: "%" not in text and _parses(ipaddress.IPv6Address, text),
    "isbn": lambda text: _is_isbn10(text) or _is_isbn13(text),
    "isbn10": _is_isbn10,
    "isbn13": _is_isbn13,
    "mac": _is_mac,
    "password": lambda text: True,
    "rgbcolor": _whole(rf"rgb\({_BYTE},{_BYTE},{_BYTE}\)"),
    "ssn": _whole(r"\d{3}[- ]\d{2}[- ]\d{4}"),
    "uri": partial(_parses, partial(parse_url, request=True)),
    "uuid": string_formats.is_uuid,
    "uuid3": _uuid("3", _HEX),
    "uuid4": _uuid("4", "[89abAB]"),
    "uuid5": _uuid("5", "[89abAB]"),
}


def format_test(name: str) -> Test | None:
    """None for a format that is not known, and so not enforced."""
    return FORMATS.get(name.replace("-", ""))
