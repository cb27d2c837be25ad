"""Runs the enabled plugins in order."""

from collections.abc import Awaitable, Callable, Mapping
from time import perf_counter
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

from pinnace.admission.plugin import Plugin
from pinnace.meta.errors import ApiError
from pinnace.meta.metrics import Distribution, histogram
from pinnace.registry.attempt import Attempt, Operation
from pinnace.registry.mirror import Mirror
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
    rules: Mirror[Any] | None
    seconds: Distribution


class _Plan(NamedTuple):
    """What a phase does for one operation on one resource."""

    hooks: list[_Hook]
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
        self._plans: WeakKeyDictionary[Resource, dict[tuple[str, Operation], _Plan]]
        self._plans = WeakKeyDictionary()

    async def run(self, attempt: Attempt) -> None:
        resource, key = attempt.resource, (attempt.call.subresource, attempt.operation)
        try:
            plan = self._plans[resource][key]
        except KeyError:
            plan = self._plans.setdefault(resource, {})[key] = self._plan(resource, *key)
        began = before = perf_counter()
        for name, run, rules, seconds in plan.hooks:
            if rules is not None and not rules:
                continue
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
        plan.seconds.observe(before - began)

    def _plan(self, resource: Resource, subresource: str, operation: Operation) -> _Plan:
        labels = self._label, operation, "false"
        hooks = [
            _Hook(name, getattr(plugin, self._hook), plugin.rules, _PLUGIN_SECONDS[(name, *labels)])
            for name, plugin in self.plugins.items()
            if plugin.handles(resource, subresource, operation)
        ]
        return _Plan(hooks, _PHASE_SECONDS[labels])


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
