"""ResourceQuota."""

from collections.abc import Iterator

from pinnace.kinds.core import resources
from pinnace.kinds.core.resources import round_resources
from pinnace.meta.checks import required
from pinnace.meta.fields import Field, FieldError
from pinnace.meta.objects import Object, dig
from pinnace.registry.columns import AGE, NAME, Column
from pinnace.registry.strategy import Strategy

_OF_PODS = frozenset((
    "pods", "cpu", "memory", "limits.cpu", "limits.memory", "requests.cpu", "requests.memory",
))  # fmt: skip
_SCOPES = {  # and the standard resources that each can bound
    "Terminating": _OF_PODS,
    "NotTerminating": _OF_PODS,
    "BestEffort": frozenset(("pods",)),
    "NotBestEffort": _OF_PODS,
    "PriorityClass": _OF_PODS,
    "CrossNamespacePodAffinity": _OF_PODS,
    "VolumeAttributesClass": frozenset(("persistentvolumeclaims", "requests.storage")),
}
_WITH_VALUES = ("PriorityClass", "VolumeAttributesClass")


def _usage(quota: Object, limits: bool) -> str:
    used = quota["status"].get("used", {})
    return ", ".join(
        f"{name}: {used.get(name, '0')}/{hard}"
        for name, hard in quota["status"].get("hard", {}).items()
        if name.startswith("limits.") == limits
    )


class ResourceQuotaStrategy(Strategy):
    rechecks_prefix = False
    returns_deleted = True
    columns = (
        NAME,
        Column("Request", lambda quota: _usage(quota, limits=False)),
        Column("Limit", lambda quota: _usage(quota, limits=True)),
        AGE,
    )

    def default(self, quota: Object) -> None:
        for path in (("spec", "hard"), ("status", "hard"), ("status", "used")):
            round_resources(dig(quota, *path))

    def validate(self, quota: Object, old: Object | None) -> Iterator[FieldError]:
        spec = Field(quota)["spec"]
        yield from _validate_amounts(spec["hard"])
        scopes = spec["scopes"]
        for scope in scopes.value or ():
            yield from _validate_scope(scope, spec, scopes, scopes)
        yield from _conflicts(scopes, set(scopes.value or ()))
        expressions = spec["scopeSelector"]["matchExpressions"]
        for expression in map(expressions.holding, expressions.value or ()):
            scope = expression["scopeName"]
            yield from _validate_scope(
                scope.text, spec, scope, expressions.holding(spec["scopeSelector"].value)
            )
            yield from _validate_expression(expression)
        yield from _conflicts(
            expressions.holding(scopes.value), {e["scopeName"] for e in expressions.value or ()}
        )
        if old is not None and set(scopes.value or ()) != set(old["spec"].get("scopes", ())):
            yield scopes.invalid("field is immutable")

    def validate_status(self, quota: Object, old: Object) -> Iterator[FieldError]:
        for name in ("hard", "used"):
            yield from _validate_amounts(Field(quota)["status"][name])


def _validate_amounts(given: Field) -> Iterator[FieldError]:
    for name, amount in given.entries():
        yield from resources.validate_resource_name(amount.holding(name))
        if "/" not in name and not resources.is_quota_resource(name):
            yield amount.invalid("must be a standard resource for quota", name)
        yield from resources.validate_quantity(name, amount)


def _validate_scope(scope: str, spec: Field, own: Field, whole: Field) -> Iterator[FieldError]:
    if scope not in _SCOPES:
        yield own.invalid("unsupported scope")
        return
    for name in spec["hard"].value or ():
        if resources.is_quota_resource(name) and name not in _SCOPES[scope]:
            yield whole.invalid("unsupported scope applied to resource")


def _validate_expression(expression: Field) -> Iterator[FieldError]:
    scope, operator, values = (
        expression["scopeName"].text,
        expression["operator"],
        expression["values"],
    )
    if scope in _SCOPES and scope not in _WITH_VALUES and operator.value != "Exists":
        yield operator.invalid(
            "must be 'Exists' when scope is any of ResourceQuotaScopeTerminating, "
            "ResourceQuotaScopeNotTerminating, ResourceQuotaScopeBestEffort, "
            "ResourceQuotaScopeNotBestEffort or ResourceQuotaScopeCrossNamespacePodAffinity"
        )
    if operator.value in ("In", "NotIn"):
        yield from required(
            values,
            "must be at least one value when `operator` is 'In' or 'NotIn' for scope selector",
        )
    elif operator.value not in ("Exists", "DoesNotExist"):
        yield operator.invalid("not a valid selector operator")
    elif values:
        yield values.invalid(
            "must be no value when `operator` is 'Exist' or 'DoesNotExist' for scope selector"
        )


def _conflicts(field: Field, scopes: set[str]) -> Iterator[FieldError]:
    for scope in ("BestEffort", "Terminating"):
        if {scope, f"Not{scope}"} <= scopes:
            yield field.invalid("conflicting scopes")
