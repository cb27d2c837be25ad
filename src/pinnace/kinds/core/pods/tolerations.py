"""The taints that a pod puts up with."""

from collections.abc import Iterator

from pinnace.kinds.rules import required_choice
from pinnace.meta import names
from pinnace.meta.checks import named
from pinnace.meta.fields import Errors, Field, FieldError
from pinnace.meta.objects import Object


def validate_taint_effect(effect: Field) -> Errors:
    return required_choice(effect, ("NoSchedule", "PreferNoSchedule", "NoExecute"))


def identity(toleration: Object) -> tuple[str | None, ...]:
    """All of it but how long it lasts."""
    return tuple(map(toleration.get, ("key", "operator", "value", "effect")))


def _shown(toleration: Object) -> Object:
    shown = {
        name.title(): toleration.get(name, "") for name in ("key", "operator", "value", "effect")
    }
    return shown | {"TolerationSeconds": toleration.get("tolerationSeconds")}


def validate_tolerations(tolerations: Field) -> Iterator[FieldError]:
    for toleration in tolerations:
        values = toleration.value
        operator, effect = values.get("operator", ""), values.get("effect", "")
        if "key" in values:
            yield from named(toleration["key"], names.qualified_name)
        elif operator != "Exists":
            yield toleration["operator"].invalid(
                'operator must be Exists when `key` is empty, which means "match all values and '
                'all keys"',
                operator,
            )
        if "tolerationSeconds" in values and effect != "NoExecute":
            yield toleration["effect"].invalid(
                "effect must be 'NoExecute' when `tolerationSeconds` is set", effect
            )
        if operator == "Exists":
            if "value" in values:
                yield toleration["operator"].invalid(
                    "value must be empty when `operator` is 'Exists'", _shown(values)
                )
        elif operator not in ("", "Equal"):
            yield toleration["operator"].unsupported(("Equal", "Exists"))
        elif problems := names.label_value(values.get("value", "")):
            yield toleration["operator"].invalid(";".join(problems), values["value"])
        if effect:
            yield from validate_taint_effect(toleration["effect"])
