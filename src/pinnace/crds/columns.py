"""The Table columns of a custom resource."""

import re
from collections.abc import Callable
from typing import Any

from pinnace.meta import clock
from pinnace.meta.jsonpath import JsonPath, NoMatch
from pinnace.meta.objects import Object
from pinnace.patch.fieldset import element_json
from pinnace.patch.wording import go_value
from pinnace.registry.columns import NAME, Column

_AGE = {"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"}
_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)")


def columns_of(declared: list[Object] | None) -> list[Column]:
    """A malformed path ends the table there."""
    columns = [NAME]
    for column in declared or [_AGE]:
        try:
            path = JsonPath(column["jsonPath"])
        except ValueError:
            break
        fallback = f"Custom resource definition column (in JSONPath format): {column['jsonPath']}"
        columns.append(
            Column(
                column["name"],
                _cell(path, column["type"]),
                type=column["type"],
                wide=column.get("priority", 0),
                format=column.get("format", ""),
                description=column.get("description", fallback),
            )
        )
    return columns


def _cell(path: JsonPath, declared: str) -> Callable[[Object], Any]:
    def cell(obj: Object) -> Any:
        try:
            found = path.find(obj)
        except NoMatch:
            return None
        return _typed(declared, found[0]) if found else None

    return cell


def _typed(declared: str, value: Any) -> Any:
    kind = type(value)
    if declared == "string":
        if value is None:
            return "<no value>"
        return element_json(value) if kind in (dict, list) else go_value(value)
    if declared == "date":
        return _age(value) if kind is str else None
    if declared == "boolean":
        return value if kind is bool else None
    if kind not in (int, float):
        return None
    return int(value) if declared == "integer" and abs(value) < 2**63 else value


def _age(text: str) -> str:
    if text in ("", "null", "0001-01-01T00:00:00Z"):
        return "<unknown>"
    try:
        return clock.age(text) if _TIME.fullmatch(text) else "<invalid>"
    except ValueError:
        return "<invalid>"
