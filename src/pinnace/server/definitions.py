"""Serves CustomResourceDefinitions, and the resources that they define."""

from pinnace.controllers.background import Background
from pinnace.controllers.definitions import DefinitionController
from pinnace.crds.serving import Definitions
from pinnace.registry.registry import Registry
from pinnace.registry.resource import Resource
from pinnace.registry.strategy import Strategy


def serve_definitions(registry: Registry, background: Background) -> None:
    """Once the built-in resources are in the table, and admission is set."""
    if resource := registry.resources.find(
        "apiextensions.k8s.io", "v1", "customresourcedefinitions"
    ):
        resource.make_strategy = _strategy
        background.spawn(DefinitionController(registry, Definitions(registry)).run())


def _strategy(resource: Resource) -> Strategy:
    from pinnace.crds.strategy import DefinitionStrategy

    return DefinitionStrategy(resource)
