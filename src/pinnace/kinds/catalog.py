"""Finds a built-in kind's strategy by name, so that none is imported before it is used."""

import re
from importlib import import_module

from pinnace.registry.resource import Resource
from pinnace.registry.strategy import Strategy


def strategy_for(resource: Resource) -> Strategy:
    """storage.k8s.io's CSIDriver is `CSIDriverStrategy` in kinds/storage/csi_driver.py."""
    package = resource.group.partition(".")[0] or "core"
    if package == "flowcontrol" and resource.version != "v1":
        from pinnace.kinds.flowcontrol.older_versions import OlderVersionStrategy

        return OlderVersionStrategy(resource)
    module = re.sub("(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", resource.kind).lower()
    found = import_module(f"pinnace.kinds.{package}.{module}")
    strategy: Strategy = getattr(found, f"{resource.kind}Strategy")(resource)
    return strategy
