"""The taints that a pod puts up with."""

from collections.abc import Iterator

from pinnace.kinds.rules import required_choice
from pinnace.meta import names
from pinnace.meta.fields import Errors, Field, FieldError
from pinnace.meta.notes import noted
from pinnace.meta.objects import Object

_EFFECTS = ("NoSchedule", "PreferNoSchedule", "NoExecute")
_MOST_RIVALS = 100  # keeping a needless toleration does no harm; comparing all pairs could


def validate_taint_effect(effect: Field) -> Errors:
    return required_choice(effect, _EFFECTS)


def identity(toleration: Object) -> tuple[str | None, ...]:
    """All of it but how long it lasts."""
    return tuple(map(toleration.get, ("key", "operator", "value", "effect")))


@noted
def validate_tolerations(tolerations: Field) -> Iterator[FieldError]:
    for index, toleration in enumerate(tolerations.value or ()):
        operator, effect = toleration.get("operator", ""), toleration.get("effect", "")
        if "key" in toleration:
            for problem in names.qualified_name(toleration["key"]):
                yield tolerations.at(index, "key").invalid(problem)
        elif operator != "Exists":
            yield tolerations.at(index, "operator").invalid(
                'operator must be Exists when `key` is empty, which means "match all values and '
                'all keys"',
                operator,
            )
        if "tolerationSeconds" in toleration and effect != "NoExecute":
            yield tolerations.at(index, "effect").invalid(
                "effect must be 'NoExecute' when `tolerationSeconds` is set", effect
            )
        if operator == "Exists":
            if "value" in toleration:
                yield tolerations.at(index, "operator").invalid(
                    "value must be empty when `operator` is 'Exists'", toleration["value"]
                )
        elif operator not in ("", "Equal"):
            yield tolerations.at(index, "operator").unsupported(("Equal", "Exists"))
        elif problems := names.label_value(toleration.get("value", "")):
            yield tolerations.at(index, "operator").invalid(";".join(problems), toleration["value"])
        if effect and effect not in _EFFECTS:
            yield from validate_taint_effect(tolerations.at(index, "effect"))


def _covers(wide: Object, narrow: Object) -> bool:
    any_value = wide.get("operator") == "Exists"
    if wide.get("key") != narrow.get("key") and ("key" in wide or not any_value):
        return False
    if wide.get("effect") not in (None, narrow.get("effect")):
        return False
    limit = wide.get("tolerationSeconds") if wide.get("effect") == "NoExecute" else None
    if limit is not None and narrow.get("tolerationSeconds", limit + 1) > limit:
        return False
    same_value = narrow.get("operator") == "Equal" and narrow.get("value") == wide.get("value")
    return any_value or same_value


def merged(tolerations: list[Object]) -> list[Object]:
    """Less repeats, and those that another makes needless."""
    distinct = {(*identity(t), t.get("tolerationSeconds")): t for t in tolerations}
    # Only one with the same key and value, or with either left open, can cover another.
    rivals: dict[tuple[str | None, str | None], list[Object]] = {}
    for toleration in distinct.values():
        rivals.setdefault((toleration.get("key"), toleration.get("value")), []).append(toleration)

    def is_needless(toleration: Object) -> bool:
        key, value = toleration.get("key"), toleration.get("value")
        groups = (rivals.get(group, ()) for group in {(key, value), (key, None), (None, None)})
        return any(
            other is not toleration and _covers(other, toleration)
            for group in groups
            for other in group[:_MOST_RIVALS]
        )

    return [toleration for toleration in distinct.values() if not is_needless(toleration)]
