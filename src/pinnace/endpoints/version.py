"""/version."""

import platform
import sys

from pinnace import __version__
from pinnace.endpoints.answers import json_answer
from pinnace.endpoints.exchange import Exchange
from pinnace.meta import errors
from pinnace.transport.http import Response

_ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}


def git_version(release: str) -> str:
    return f"v{release}+pinnace.{__version__}"


async def serve_version(release: str, exchange: Exchange) -> Response:
    """`release` is the Kubernetes release whose API is served, such as 1.34.3."""
    if exchange.call.path.strip("/") != "version":
        raise errors.no_such_path()
    if exchange.request.method != "GET":
        raise errors.method_not_allowed()
    major, minor, _ = release.split(".")
    machine = platform.machine()
    return json_answer({
        "major": major,
        "minor": minor,
        "emulationMajor": major,
        "emulationMinor": minor,
        "minCompatibilityMajor": major,
        "minCompatibilityMinor": str(int(minor) - 1),
        "gitVersion": git_version(release),
        "gitCommit": "",
        "gitTreeState": "",
        "buildDate": "1970-01-01T00:00:00Z",  # what Kubernetes reports for a build with no date
        "goVersion": f"python{platform.python_version()}",
        "compiler": sys.implementation.name,
        "platform": f"{sys.platform}/{_ARCHITECTURES.get(machine, machine)}",
    })  # fmt: skip
