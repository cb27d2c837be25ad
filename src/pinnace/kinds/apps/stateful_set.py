"""StatefulSet."""

from collections.abc import Iterable, Iterator

from pinnace.kinds.core.claims import claim_spec_warnings, default_claim, validate_claim_spec
from pinnace.kinds.core.pods.replicas import READY, Replicated
from pinnace.kinds.core.pods.shares import at_most_all, magnitude, validate_share
from pinnace.kinds.core.pods.workload import CONTAINERS, counts_not_negative
from pinnace.meta import names
from pinnace.meta.checks import named, not_negative, one_of
from pinnace.meta.fields import Errors, Field, FieldError
from pinnace.meta.objects import Object, dig
from pinnace.registry.columns import AGE, NAME

_RETENTION = "persistentVolumeClaimRetentionPolicy"
_UNAVAILABLE_GATE = "MaxUnavailableStatefulSet"
_FIXED = ("selector", "volumeClaimTemplates", "serviceName", "podManagementPolicy")


class StatefulSetStrategy(Replicated):
    rechecks_prefix = False
    name_rule = staticmethod(names.dns_label)
    partial_counts = ("readyReplicas", "currentReplicas", "updatedReplicas", "availableReplicas")
    columns = (NAME, READY, AGE, *CONTAINERS)

    def default(self, stateful_set: Object) -> None:
        super().default(stateful_set)
        spec = stateful_set["spec"]
        spec.setdefault("podManagementPolicy", "OrderedReady")
        spec.setdefault("revisionHistoryLimit", 10)
        strategy = spec["updateStrategy"]
        if "type" not in strategy:
            strategy["type"] = "RollingUpdate"
            strategy.setdefault("rollingUpdate", {})
        if "rollingUpdate" in strategy:
            strategy["rollingUpdate"].setdefault("partition", 0)
            if _UNAVAILABLE_GATE in self.registry.settings.features:
                strategy["rollingUpdate"].setdefault("maxUnavailable", 1)
        for occasion in ("whenDeleted", "whenScaled"):
            spec.setdefault(_RETENTION, {}).setdefault(occasion, "Retain")
        for claim in spec.get("volumeClaimTemplates", ()):
            default_claim(claim)
            claim |= {"kind": "PersistentVolumeClaim", "apiVersion": "v1"}

    def prepare(self, stateful_set: Object, old: Object | None) -> None:
        super().prepare(stateful_set, old)
        stored = dig(old, "spec", "updateStrategy", "rollingUpdate", "maxUnavailable")
        if stored is None and _UNAVAILABLE_GATE not in self.registry.settings.features:
            rolling = stateful_set["spec"]["updateStrategy"].get("rollingUpdate", {})
            rolling.pop("maxUnavailable", None)

    def validate(self, stateful_set: Object, old: Object | None) -> Iterator[FieldError]:
        spec = Field(stateful_set)["spec"]
        if (policy := spec["podManagementPolicy"]).value not in ("OrderedReady", "Parallel"):
            yield policy.invalid("must be 'OrderedReady' or 'Parallel'")
        yield from _validate_strategy(spec["updateStrategy"])
        for occasion in ("whenDeleted", "whenScaled"):
            yield from one_of(spec[_RETENTION][occasion], ("Retain", "Delete"))
        if old is None:
            for claim in spec["volumeClaimTemplates"]:
                yield from validate_claim_spec(claim["spec"])
        yield from counts_not_negative(spec, "replicas", "minReadySeconds")
        yield from not_negative(spec["ordinals"]["start"])
        if old is None and spec["serviceName"]:
            yield from named(spec["serviceName"], names.dns_label)
        yield from self.validate_selection(
            spec.holding(_with_claims(spec.value)), old and {"spec": _with_claims(old["spec"])}
        )
        if old is not None and any(spec[name].value != old["spec"].get(name) for name in _FIXED):
            yield spec.forbidden(
                "updates to statefulset spec for fields other than 'replicas', 'ordinals', "
                f"'template', 'updateStrategy', 'revisionHistoryLimit', '{_RETENTION}' and "
                "'minReadySeconds' are forbidden"
            )

    def warnings(self, stateful_set: Object, old: Object | None) -> Iterable[str]:
        yield from super().warnings(stateful_set, old)
        spec = Field(stateful_set)["spec"]
        for claim in spec["volumeClaimTemplates"]:
            yield from claim_spec_warnings(
                claim.child("Spec", claim.value["spec"])
                if old
                else claim.holding(claim.value["spec"])
            )
        if spec["revisionHistoryLimit"].number < 0:
            yield (
                "spec.revisionHistoryLimit: a negative value retains all historical revisions; a "
                "value >= 0 is recommended"
            )


def _with_claims(spec: Object) -> Object:
    """With the template as the controller uses it: a volume for each claim, and no hostname."""
    claimed = dict.fromkeys(
        claim["metadata"].get("name", "") for claim in spec.get("volumeClaimTemplates", ())
    )
    template = spec["template"]
    volumes = [{"name": name, "persistentVolumeClaim": {"claimName": name}} for name in claimed]
    volumes += [v for v in template["spec"].get("volumes", ()) if v["name"] not in claimed]
    pod = {k: v for k, v in template["spec"].items() if k not in ("hostname", "subdomain")}
    return spec | {"template": template | {"spec": pod | {"volumes": volumes}}}


def _validate_unavailable(share: Field) -> Iterator[FieldError]:
    if share.present:
        yield from validate_share(share)
        if not magnitude(share):
            yield share.invalid("cannot be 0")
        yield from at_most_all(share)


def _validate_strategy(strategy: Field) -> Errors:
    kind, rolling = strategy["type"].value, strategy["rollingUpdate"]
    if kind == "RollingUpdate":
        return (
            *not_negative(rolling["partition"]),
            *_validate_unavailable(rolling["maxUnavailable"]),
        )
    if kind != "OnDelete":
        return (strategy.invalid("must be 'RollingUpdate' or 'OnDelete'"),)
    if rolling.present:
        return (rolling.invalid("only allowed for updateStrategy 'RollingUpdate'"),)
    return ()
