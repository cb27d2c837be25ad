"""The files of the facts table, laid out one fact to a line so that changes read well."""

import json
from pathlib import Path
from typing import Any

from tools.facts import served
from tools.facts.golang import Program
from tools.facts.types import TypeTable

FOLDER = Path(__file__).parents[2] / "src/pinnace/schema/table"


def table_files(binary: Path, get: served.Get) -> dict[str, str]:
    """By file name. `get` reads a path of a fresh server that runs this binary."""
    program = Program(binary)
    return {
        "types.json": layout(TypeTable(program.structs(), served.schemas(get)).build(), 4),
        "discovery.json": layout(served.discovery(get), 3),
        "objects.json": layout(served.first_objects(get), 2),
    }


def layout(value: Any, levels: int) -> str:
    """JSON with a line for each item of the outer levels."""
    parts = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    if not levels or not any(isinstance(part, dict | list) for part in parts):
        return json.dumps(value, separators=(",", ":"))
    if isinstance(value, list):
        return "[\n" + ",\n".join(layout(item, levels - 1) for item in value) + "\n]"
    lines = (f"{json.dumps(key)}:{layout(item, levels - 1)}" for key, item in value.items())
    return "{\n" + ",\n".join(lines) + "\n}"
