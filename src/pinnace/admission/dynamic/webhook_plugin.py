"""What the two webhook plugins share: the stored webhooks, in order, and their credentials."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from pinnace.admission.dynamic.matching import GROUP, Shortlists
from pinnace.admission.plugin import Plugin
from pinnace.meta.objects import Object
from pinnace.registry.attempt import Attempt, Operation
from pinnace.registry.registry import Registry
from pinnace.registry.resource import Resource

if TYPE_CHECKING:
    from pinnace.admission.dynamic.webhook import Webhook
    from pinnace.transport.remote import Remote


class WebhookPlugin(Plugin):
    plural: str

    def __init__(self, registry: Registry) -> None:
        super().__init__(registry)
        self._users: dict[str, Remote] = {}
        self._built: list[tuple[Object, list[Webhook]]] = []
        self.rules = self._configurations = registry.mirror(f"{self.plural}.{GROUP}", dict)
        # Each with its place among all the webhooks, and the version that it asks for.
        self.candidates = Shortlists(self._candidates, self._configurations)

    def configure(self, configuration: Object) -> None:
        from pinnace.transport.kubeconfig import Kubeconfig, KubeconfigError

        path = configuration.get("kubeConfigFile")
        if not isinstance(path, str) or not Path(path).is_absolute():
            raise ValueError("kubeConfigFile must be an absolute file path")
        try:
            self._users = Kubeconfig(path).users()
        except KubeconfigError as error:
            raise ValueError(str(error)) from None

    def handles(self, resource: Resource, subresource: str, operation: Operation) -> bool:
        return resource.group != GROUP  # or a broken webhook could never be removed

    def _candidates(self, attempt: Attempt) -> list[tuple[int, Webhook, Resource]]:
        known = {id(configuration): hooks for configuration, hooks in self._built}
        self._built = [
            (configuration, known.get(id(configuration)) or self._webhooks(configuration))
            for configuration in sorted(self._configurations, key=lambda c: c["metadata"]["name"])
        ]
        return [
            (index, hook, routes[0][0])
            for index, hook in enumerate(hook for _, hooks in self._built for hook in hooks)
            if (routes := hook.criteria.routes("rules", attempt))
        ]

    def _webhooks(self, configuration: Object) -> list[Webhook]:
        from pinnace.admission.dynamic.webhook import Webhook

        name, specs = configuration["metadata"]["name"], configuration.get("webhooks", ())
        return [Webhook(spec, name, self.registry, self._users) for spec in specs]
