"""The files of the facts table, laid out one fact to a line so that changes read well."""

import json
from contextlib import closing
from pathlib import Path
from typing import Any

from tests.support import cluster
from tests.support.places import REFERENCE_BIN
from tools.facts import messages, served
from tools.facts.golang import Program
from tools.facts.types import TypeTable

FOLDER = Path(__file__).parents[2] / "src/pinnace/schema/table"


def table_files() -> dict[str, str]:
    """By file name, as the installed reference gives them."""
    with cluster.start("reference") as server, closing(server.connect()) as connection:

        def get(path: str) -> Any:
            connection.request("GET", path, headers={"Authorization": "Bearer admin"})
            body = connection.getresponse().read()
            return body.decode() if path == "/metrics" else json.loads(body)

        return _files(Program(REFERENCE_BIN / "kube-apiserver"), get)


def _files(program: Program, get: served.Get) -> dict[str, str]:
    image = bytes(program.image)
    return {
        "types.json": layout(TypeTable(program.structs(), served.schemas(get)).build(), 4),
        "discovery.json": layout(served.discovery(get), 3),
        "routes.json": layout(served.routes(get), 2),
        "gates.json": json.dumps(served.gates(get("/metrics")), indent=0),
        "objects.json": layout(served.first_objects(get), 2),
        "etcd.json": layout(messages.etcd(image), 2),
        "gnostic.json": layout(messages.gnostic(image), 2),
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
