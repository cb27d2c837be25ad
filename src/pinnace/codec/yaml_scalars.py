"""What a YAML scalar means to Go, which keeps to neither YAML 1.1 nor 1.2."""

import re
from math import isfinite
from typing import Any

from pinnace.codec import json
from pinnace.codec.errors import DecodeError
from pinnace.codec.scalars import read_base64, text_of

_INFINITY = float("inf")
_WORDS: dict[str, Any] = {
    word: value
    for value, words in (
        (True, "y Y yes Yes YES true True TRUE on On ON"),
        (False, "n N no No NO false False FALSE off Off OFF"),
        (None, " ~ null Null NULL"),
        (float("nan"), ".nan .NaN .NAN"),
        (_INFINITY, ".inf .Inf .INF +.inf +.Inf +.INF"),
        (-_INFINITY, "-.inf -.Inf -.INF"),
    )
    for word in words.split(" ")
}
_INTEGER = re.compile(
    r"[-+]?(?:0[xX][0-9a-fA-F]{1,64}|0[oO][0-7]{1,64}|0[bB][01]{1,64}|(0[0-7]{0,64})|[1-9][0-9]{,20})"
).fullmatch
_FLOAT = re.compile(r"[-+]?(?:\.[0-9]++|[0-9]++(?:\.[0-9]*+)?)(?:[eE][-+]?[0-9]++)?").fullmatch
_TAGS = {str: "str", int: "int", float: "float", bool: "bool", type(None): "null"}
_STANDARD = "tag:yaml.org,2002:"


def plain(text: str) -> Any:
    """The value of a scalar with no quotes and no tag."""
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in "0123456789+-.":
        return text
    digits = text.replace("_", "")
    if found := _INTEGER(digits):
        whole = int(digits, 8 if found[1] else 0)
        if -(2**63) <= whole < 2**64:
            return whole
    return float(digits) if _FLOAT(digits) and isfinite(float(digits)) else text


def tagged(tag: str, text: str) -> Any:
    name = tag.removeprefix(_STANDARD)
    if name == "binary":
        try:
            return text_of(read_base64(re.sub("[\r\n]", "", text)))
        except ValueError:
            raise DecodeError("yaml: !!binary value contains invalid base64 data") from None
    if name == "str" or name not in _TAGS.values():
        return text
    value = plain(text)
    found = _TAGS[type(value)]
    if found != name and (found, name) != ("int", "float"):
        raise DecodeError(f"yaml: cannot decode !!{found} `{text}` as a !!{name}")
    return value


def as_json(value: float) -> float:
    if not isfinite(value):
        word = {_INFINITY: "+Inf", -_INFINITY: "-Inf"}.get(value, "NaN")
        raise DecodeError(f"json: unsupported value: {word}")
    return json.number(value)


def as_key(value: Any) -> str:
    if value is None:
        raise DecodeError("unsupported map key of type: %!s(<nil>), key: <nil>")
    if type(value) in (dict, list):
        raise DecodeError("yaml: invalid map key: a mapping or sequence")
    return str(value).lower()
