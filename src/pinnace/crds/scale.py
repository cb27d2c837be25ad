"""The scale subresource of a custom resource, whose fields its definition points at."""

from collections.abc import Iterator
from typing import Any

from pinnace.meta.fields import Field, FieldError
from pinnace.meta.objects import Object, dig
from pinnace.patch.wording import go_type, go_value
from pinnace.registry.parts import Scaling

_MOST_REPLICAS = 2**31 - 1


def scaling_of(declared: Object) -> Scaling:
    steps = declared.get("labelSelectorPath", "")[1:].split(".")
    return Scaling(
        lambda obj: dig(obj, *steps) or "",
        declared["specReplicasPath"][1:],
        declared["statusReplicasPath"][1:],
    )


def check_scale(declared: Object, obj: Object, whole: bool) -> Iterator[FieldError]:
    """The values that a Scale is made from: those in the status, and if `whole` the spec's too."""
    wanted = {"specReplicasPath": 0} if whole else {}
    for name, zero in (wanted | {"statusReplicasPath": 0, "labelSelectorPath": ""}).items():
        if not (path := declared.get(name)):
            continue
        try:
            field = Field(_read(obj, path, zero), path)
        except ValueError as error:
            yield Field(zero, path).invalid(str(error))
            continue
        if zero == 0 and field.value < 0:
            yield field.invalid("should be a non-negative integer")
        elif zero == 0 and field.value > _MOST_REPLICAS:
            yield field.invalid(f"should be less than or equal to {_MOST_REPLICAS}")


def _read(obj: Object, path: str, zero: Any) -> Any:
    """The value at a path, which must have the type of the zero that stands in for none."""
    value: Any = obj
    reached = ""
    for step in path[1:].split("."):
        reached += f".{step}"
        if value is None or (type(value) is dict and step not in value):
            return zero
        if type(value) is not dict:
            raise _mistyped(reached, value, {})
        value = value[step]
    if type(value) is not type(zero):
        raise _mistyped(path, value, zero)
    return value


def _mistyped(path: str, value: Any, expected: Any) -> ValueError:
    found = f"{go_value(value)} is of the type {go_type(value)}"
    return ValueError(
        f"{path} accessor error: {found}, expected {go_type(expected).replace(' ', '')}"
    )
