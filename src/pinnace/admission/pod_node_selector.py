"""PodNodeSelector: the pods of a namespace are held to the nodes that it names."""

from collections.abc import Mapping

from pinnace.admission.namespaces import namespace_of
from pinnace.admission.pods import PodPlugin
from pinnace.meta import errors, names
from pinnace.meta.objects import Object, dig
from pinnace.meta.text import quote
from pinnace.registry.attempt import Attempt

_ANNOTATION = "scheduler.alpha.kubernetes.io/node-selector"
_SETTINGS, _DEFAULT = "podNodeSelectorPluginConfig", "clusterDefaultNodeSelector"


class PodNodeSelector(PodPlugin):
    operations = ("CREATE",)
    _configured: Mapping[str, dict[str, str]] = {}  # the default, and what each namespace may use

    def configure(self, configuration: Object) -> None:
        settings = configuration.get(_SETTINGS)
        if not isinstance(settings, dict) or not all(isinstance(s, str) for s in settings.values()):
            raise ValueError(f"{_SETTINGS} must map names to selectors")
        self._configured = {name: _labels(text) for name, text in settings.items()}

    async def mutate(self, attempt: Attempt) -> None:
        if selector := await self._selector(attempt):
            attempt.obj["spec"]["nodeSelector"] = dict(sorted(selector.items()))

    async def validate(self, attempt: Attempt) -> None:
        await self._selector(attempt)

    async def _selector(self, attempt: Attempt) -> dict[str, str]:
        """The pod's own with its namespace's, if that is allowed."""
        text = dig(
            await namespace_of(attempt, self.registry), "metadata", "annotations", _ANNOTATION
        )
        try:
            imposed = self._configured.get(_DEFAULT, {}) if text is None else _labels(text)
        except ValueError as error:
            raise errors.unexplained(str(error)) from None
        both: dict[str, str] = imposed | attempt.obj["spec"].get("nodeSelector", {})
        if not imposed.items() <= both.items():
            raise attempt.forbidden(
                "pod node label selector conflicts with its namespace node label selector"
            )
        allowed = self._configured.get(attempt.call.namespace)
        if allowed and not both.items() <= allowed.items():
            raise attempt.forbidden(
                "pod node label selector labels conflict with its namespace whitelist"
            )
        return both


def _labels(text: str) -> dict[str, str]:
    """Of `a=b,c=d`. Raises ValueError."""
    labels = {}
    for pair in text.split(",") if text else ():
        key, equals, value = map(str.strip, pair.partition("="))
        if not equals or names.qualified_name(key) or names.label_value(value):
            raise ValueError(f"invalid selector: {quote(pair)} is not a label and its value")
        labels[key] = value
    return labels
