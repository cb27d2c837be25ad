"""Values and failures as Go would word them."""

from decimal import Decimal
from typing import Any

from pinnace.meta.errors import ApiError, bad_request

_GO_TYPES: dict[type, str] = {
    dict: "map[string]interface {}", list: "[]interface {}", str: "string", int: "int64",
    float: "float64", bool: "bool",
}  # fmt: skip
_JSON_TYPES: dict[type, str] = {dict: "object", list: "array", str: "string", bool: "bool"}


def go_type(value: Any) -> str:
    """Go's %T."""
    return _GO_TYPES.get(type(value), "<nil>")


def go_value(value: Any) -> str:
    """Go's %v."""
    if type(value) is dict:
        return f"map[{' '.join(f'{key}:{go_value(value[key])}' for key in sorted(value))}]"
    if type(value) is list:
        return f"[{' '.join(map(go_value, value))}]"
    if type(value) is float:
        shortest = Decimal(repr(value)).normalize()
        if -4 <= shortest.adjusted() < 6:
            return f"{shortest:f}"
        return f"{shortest.scaleb(-shortest.adjusted()):f}e{shortest.adjusted():+03}"
    if type(value) is bool:
        return str(value).lower()
    return "<nil>" if value is None else str(value)


def not_decodable(value: Any, target: str, prefix: str = "") -> ApiError:
    found = _JSON_TYPES.get(type(value), "number")
    return bad_request(f"{prefix}json: cannot unmarshal {found} into Go value of type {target}")


def unprocessable() -> ApiError:
    message = "the server rejected our request due to an error in our request"
    return ApiError(422, "Invalid", message, {})
