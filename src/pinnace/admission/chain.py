"""Runs the enabled plugins in order."""

from collections.abc import Awaitable, Callable, Mapping
from time import perf_counter
from typing import NamedTuple
from weakref import WeakKeyDictionary

from pinnace.admission.plugin import Plugin
from pinnace.meta.errors import ApiError
from pinnace.meta.metrics import Distribution, histogram
from pinnace.registry.attempt import Attempt
from pinnace.registry.resource import Resource

_SECONDS = (0.005, 0.025, 0.1, 0.5, 1, 2.5)
_PLUGIN_SECONDS = histogram(
    "apiserver_admission_controller_admission_duration_seconds",
    "Time in one admission plugin.",
    "name type operation rejected",
    _SECONDS,
)
_PHASE_SECONDS = histogram(
    "apiserver_admission_step_admission_duration_seconds",
    "Time in all mutating or all validating plugins.",
    "type operation rejected",
    _SECONDS,
)


class _Hook(NamedTuple):
    name: str
    run: Callable[[Attempt], Awaitable[None]]
    seconds: Distribution


class Phase:
    """The plugins that have one of the two hooks."""

    def __init__(self, plugins: Mapping[str, Plugin], hook: str, label: str) -> None:
        self._hook = hook
        self._label = label
        self.plugins = {
            name: plugin
            for name, plugin in plugins.items()
            if getattr(type(plugin), hook) is not getattr(Plugin, hook)
        }
        self._hooks: WeakKeyDictionary[Resource, dict[tuple[str, str], list[_Hook]]]
        self._hooks = WeakKeyDictionary()

    async def run(self, attempt: Attempt) -> None:
        began = before = perf_counter()
        for name, run, seconds in self._hooks_for(attempt):
            try:
                await run(attempt)
            except ApiError:
                labels = self._label, attempt.operation, "true"
                _PLUGIN_SECONDS[(name, *labels)].observe(perf_counter() - before)
                _PHASE_SECONDS[labels].observe(perf_counter() - began)
                raise
            after = perf_counter()
            seconds.observe(after - before)
            before = after
        _PHASE_SECONDS[self._label, attempt.operation, "false"].observe(before - began)

    def _hooks_for(self, attempt: Attempt) -> list[_Hook]:
        known = self._hooks.get(attempt.resource) or self._hooks.setdefault(attempt.resource, {})
        key = attempt.call.subresource, attempt.operation
        if key not in known:
            labels = self._label, attempt.operation, "false"
            known[key] = [
                _Hook(name, getattr(plugin, self._hook), _PLUGIN_SECONDS[(name, *labels)])
                for name, plugin in self.plugins.items()
                if plugin.handles(attempt.resource, *key)
            ]
        return known[key]


class Chain:
    def __init__(self, plugins: Mapping[str, Plugin]) -> None:
        self.mutating = Phase(plugins, "mutate", "admit")
        self.validating = Phase(plugins, "validate", "validate")

    async def mutate(self, attempt: Attempt) -> None:
        await self.mutating.run(attempt)
        if attempt.reinvocation is not None:
            await self.mutating.run(attempt)

    def validate(self, attempt: Attempt) -> Awaitable[None]:
        return self.validating.run(attempt)
