"""Runs the enabled plugins in order."""

from collections.abc import Awaitable, Callable, Mapping
from weakref import WeakKeyDictionary

from pinnace.admission.plugin import Plugin
from pinnace.registry.attempt import Attempt
from pinnace.registry.resource import Resource

Hook = Callable[[Attempt], Awaitable[None]]


class Phase:
    """The plugins that have one of the two hooks."""

    def __init__(self, plugins: Mapping[str, Plugin], hook: str) -> None:
        self._hook = hook
        self.plugins = {
            name: plugin
            for name, plugin in plugins.items()
            if getattr(type(plugin), hook) is not getattr(Plugin, hook)
        }
        self._hooks: WeakKeyDictionary[Resource, dict[tuple[str, str], list[Hook]]]
        self._hooks = WeakKeyDictionary()

    def hooks(self, attempt: Attempt) -> list[Hook]:
        known = self._hooks.get(attempt.resource) or self._hooks.setdefault(attempt.resource, {})
        key = attempt.call.subresource, attempt.operation
        if key not in known:
            known[key] = [
                getattr(plugin, self._hook)
                for plugin in self.plugins.values()
                if plugin.handles(attempt.resource, *key)
            ]
        return known[key]


class Chain:
    def __init__(self, plugins: Mapping[str, Plugin]) -> None:
        self.mutating = Phase(plugins, "mutate")
        self.validating = Phase(plugins, "validate")

    async def mutate(self, attempt: Attempt) -> None:
        for hook in self.mutating.hooks(attempt):
            await hook(attempt)

    async def validate(self, attempt: Attempt) -> None:
        for hook in self.validating.hooks(attempt):
            await hook(attempt)
