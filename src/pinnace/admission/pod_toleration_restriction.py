"""PodTolerationRestriction: a namespace gives its pods tolerations, and limits their own."""

from collections.abc import Sequence
from typing import Any

from pinnace.admission.namespaces import namespace_of
from pinnace.admission.pods import PodPlugin
from pinnace.codec import json
from pinnace.codec.errors import DecodeError
from pinnace.kinds.core.pods.sizing import qos_class
from pinnace.kinds.core.pods.tolerations import merged, validate_tolerations
from pinnace.meta import errors
from pinnace.meta.fields import Field
from pinnace.meta.objects import Object, dig
from pinnace.registry.attempt import Attempt
from pinnace.registry.form import Form

_CONFIGURATION = {
    "apiVersion": "podtolerationrestriction.admission.k8s.io/v1alpha1",
    "kind": "Configuration",
}
_MEMORY_PRESSURE = {
    "key": "node.kubernetes.io/memory-pressure",
    "operator": "Exists",
    "effect": "NoSchedule",
}


class PodTolerationRestriction(PodPlugin):
    _default: Sequence[Object] = ()
    _allowed: Sequence[Object] = ()

    def configure(self, configuration: Object) -> None:
        if not _CONFIGURATION.items() <= configuration.items():
            raise ValueError("expected a {kind} of {apiVersion}".format(**_CONFIGURATION))
        for name in configuration.keys() - {*_CONFIGURATION, "default", "whitelist"}:
            raise ValueError(f"{name}: unknown field")
        self._default, self._allowed = (
            _configured(configuration, name) for name in ("default", "whitelist")
        )

    async def mutate(self, attempt: Attempt) -> None:
        spec = attempt.obj["spec"]
        extra: list[Object] = []
        if attempt.operation == "CREATE":
            own = await self._annotated(attempt, "defaultTolerations")
            extra += self._default if own is None else own
        if spec.get("containers") and qos_class(spec) != "BestEffort":
            extra.append(_MEMORY_PRESSURE)
        if extra:
            spec["tolerations"] = merged([*spec.get("tolerations", ()), *map(dict, extra)])
        await self.validate(attempt)

    async def validate(self, attempt: Attempt) -> None:
        if not (tolerations := attempt.obj["spec"].get("tolerations")):
            return
        own = await self._annotated(attempt, "tolerationsWhitelist")
        scope, allowed = ("cluster", self._allowed) if own is None else ("namespace", own)
        if allowed and not all(_is_within(each, allowed) for each in tolerations):
            raise errors.unexplained(
                "pod tolerations (possibly merged with namespace default tolerations) conflict "
                f"with its {scope} whitelist"
            )

    async def _annotated(self, attempt: Attempt, name: str) -> list[Object] | None:
        """None where the namespace leaves it to the cluster."""
        namespace = await namespace_of(attempt, self.registry)
        text = dig(namespace, "metadata", "annotations", f"scheduler.alpha.kubernetes.io/{name}")
        try:
            return None if text is None else _conformed(json.parse(text.encode() or b"[]"))
        except DecodeError as error:
            raise errors.unexplained(f"the namespace's {name} cannot be read: {error}") from None


def _is_within(toleration: Object, allowed: Sequence[Object]) -> bool:
    """It is one of them, or one of them makes it needless."""
    return toleration in allowed or any(toleration not in merged([a, toleration]) for a in allowed)


def _conformed(value: Any) -> list[Object]:
    """Raises DecodeError."""
    pod = Form("v1", "Pod").conform({"spec": {"tolerations": value}})
    return list(pod["spec"].get("tolerations", ()))


def _configured(configuration: Object, name: str) -> list[Object]:
    try:
        tolerations = _conformed(configuration.get(name))
    except DecodeError as error:
        raise ValueError(f"{name}: {error}") from None
    for problem in validate_tolerations(Field(tolerations, name)):
        raise ValueError(str(problem))
    return tolerations
