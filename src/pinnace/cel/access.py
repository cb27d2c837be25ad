"""Reads a field, a key or an index of a value."""

from typing import Any

from pinnace.cel.errors import EvalError
from pinnace.cel.values import NONE, NUMBERS, Optional, type_name

_ABSENT: Any = object()


def _find(container: Any, key: Any) -> Any:
    if isinstance(container, dict):
        if not isinstance(key, str | int | float):
            raise EvalError(f"invalid qualifier type: {type_name(key)}")
        try:
            return container[key]
        except KeyError:
            return _ABSENT
    if not isinstance(container, list):
        return _ABSENT
    if type(key) not in NUMBERS:
        raise EvalError(f"unsupported index type '{type_name(key)}' in list")
    if isinstance(key, float) and not key.is_integer():
        raise EvalError(f"unsupported index value {key} in list")
    return container[int(key)] if 0 <= key < len(container) else _ABSENT


def get(container: Any, key: Any) -> Any:
    """a[b] and a.b, which stay optional once they have passed through an optional."""
    if type(container) is Optional:
        return try_get(container, key)
    found = _find(container, key)
    if found is _ABSENT:
        problem = "index out of bounds" if isinstance(container, list) else "no such key"
        shown = str(key).lower() if type(key) is bool else key
        raise EvalError(f"{problem}: {shown if isinstance(key, str | int | float) else '?'}")
    return found


def try_get(container: Any, key: Any) -> Optional:
    found = _find(container.value if type(container) is Optional else container, key)
    return NONE if found is _ABSENT else Optional(found)
