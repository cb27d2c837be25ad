"""An answer as a set of lines, so that two can be compared by subtraction."""

import json
import re
from collections.abc import Sequence
from typing import Any

import orjson

from tests.support.api import VOLATILE_KEYS, normalise

_STRUCTURED_VALUE = re.compile(r"(?:Invalid|Duplicate|Unsupported) value: (?=\[*\{)")
_EMPTY_VALUE = re.compile(r"(?<= value: )(?:null|\[\]|\{\})")
_SYNTAX_ERROR = re.compile(r"ERROR: <input>:[-0-9:]+ Syntax error: .*")
_AGE = re.compile(r'(?<=")(?:[0-9]+[smhdy]){1,2}(?=")')
_decoder = json.JSONDecoder()


def lines_of(code: int, warnings: Sequence[str], body: bytes) -> set[str]:
    content = orjson.loads(normalise(body.decode()))
    lines = {f"code {code}", *(f"warning {normalise(text)}" for text in warnings)}
    if code < 300:
        _add_leaves(lines, _with_row(content), "")
    elif code == 422 and (causes := content.get("details", {}).get("causes")):
        lines.update(
            f"cause {cause.get('field')} {cause.get('reason')}: {_wording(cause['message'])}"
            for cause in causes
        )
    else:
        lines.add(f"failure {content.get('reason')}: {_wording(content.get('message', ''))}")
    return lines


def _wording(message: str) -> str:
    """Less what only Go could print: its structs, nils and diffs, and its CEL parser's guesses."""
    message = _SYNTAX_ERROR.sub("<syntax error>", _EMPTY_VALUE.sub("<object>", message, 1))
    if found := _STRUCTURED_VALUE.search(message):
        end = _decoder.raw_decode(message, found.end())[1]
        message = f"{message[: found.end()]}<object>{message[end:]}"
    return str(normalise(message.partition("\n")[0]))


def _with_row(content: Any) -> Any:
    """A Table that holds its object becomes that object, with the cells under their headings."""
    if content.get("kind") != "Table" or not any(row.get("object") for row in content["rows"]):
        return content
    [row] = content["rows"]
    headings = (column["name"] for column in content["columnDefinitions"])
    cells = dict(zip(headings, row.pop("cells"), strict=False))
    return row.pop("object") | {"row": row | cells}


def _add_leaves(lines: set[str], value: Any, path: str) -> None:
    if isinstance(value, dict) and value:
        for name, member in value.items():
            if name != "description":
                shown = f"<{name}>" if member and name in VOLATILE_KEYS else member
                _add_leaves(lines, shown, f"{path}.{name}")
    elif isinstance(value, list) and value:
        for index, item in enumerate(value):
            step: int | str = index
            if path.endswith(".managedFields"):
                step = f"{item.get('manager')}/{item.get('subresource', '')}"
            elif path.endswith(("resourceRules", "nonResourceRules")):
                step = orjson.dumps(item, option=orjson.OPT_SORT_KEYS).decode()
            _add_leaves(lines, item, f"{path}[{step}]")
    else:
        text = orjson.dumps(value).decode()
        lines.add(f"{path} = {_AGE.sub('<age>', text) if path.startswith('.row') else text}")


def relative(lines: set[str], baseline: set[str]) -> list[str]:
    """A success is told by how it differs from the unchanged seed's, which is compared once."""
    if not any(line.startswith("code 2") for line in lines & baseline):
        return sorted(lines)
    fields = {line.partition(" = ")[0] for line in lines}
    gone = {line.partition(" = ")[0] for line in baseline} - fields
    return sorted({f"no {name}" for name in gone} | (lines - baseline) | {"accepted"})
