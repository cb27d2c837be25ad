"""JSON merge patch (RFC 7386)."""

from typing import Any

from pinnace.meta.objects import Object
from pinnace.patch.wording import not_decodable


def merge_patch(doc: Object, patch: Any) -> Object:
    if type(patch) is not dict:
        raise not_decodable(patch, "map[string]interface {}", "error decoding patch: ")
    merged = doc.copy()
    for key, value in patch.items():
        current = doc.get(key)
        if value is None:
            merged.pop(key, None)
        elif type(current) is not dict:
            merged[key] = without_nulls(value)
        else:
            merged[key] = merge_patch(current, value) if type(value) is dict else value
    return merged


def without_nulls(value: Any) -> Any:
    """Drops the null members of objects at any depth, inside lists too."""
    if type(value) is dict:
        return {key: without_nulls(item) for key, item in value.items() if item is not None}
    return [without_nulls(item) for item in value] if type(value) is list else value
