"""Flags for which APIs are served."""

from pinnace.server.options.flag import Pairs, flag
from pinnace.server.releases import RELEASES


def _parse_release(text: str) -> str:
    version = text.removeprefix("kube=").removeprefix("v")
    if version not in RELEASES:
        raise ValueError(f"expected {' or '.join(RELEASES)}")
    return version


class Apis:
    """APIs"""

    emulated_version: str = flag(
        "1.34", "The release whose APIs are served: 1.34 or 1.28.", _parse_release, "VERSION"
    )
    runtime_config: Pairs = flag(
        {}, "APIs to turn on or off, such as batch/v1=false, apps/v1/daemonsets=false or api/all."
    )
    feature_gates: Pairs = flag(
        {}, "Features to turn on or off. One that cannot be honoured stops the start."
    )
