"""Ways through a pod's spec that its rules share."""

from collections.abc import Callable, Collection, Iterator, Mapping
from typing import NamedTuple

from pinnace.kinds.rules import required_choice
from pinnace.meta.checks import named, one_of, required_name
from pinnace.meta.fields import Errors, Field, FieldError
from pinnace.meta.names import NameRule
from pinnace.meta.objects import Object

Rule = Callable[[Field], Errors]

CONTAINER_LISTS = ("initContainers", "containers", "ephemeralContainers")
WHOLE = Field(None, "[]")  # how the real server names the object itself
INT32 = 2**31 - 1


class Surroundings(NamedTuple):
    """What a container's rules need to know beyond the container."""

    spec: Object
    volumes: Mapping[str, Object]  # the valid ones, by name
    allow_privileged: bool


def all_containers(spec: Object) -> list[Object]:
    return [
        *spec.get("initContainers", ()),
        *(spec.get("containers") or ()),
        *spec.get("ephemeralContainers", ()),
    ]


def lasting_containers(spec: Object) -> list[Object]:
    """Those that the pod is created with, and which have resources."""
    return [*spec.get("initContainers", ()), *(spec.get("containers") or ())]


def container_fields(spec: Field) -> list[Field]:
    return [item for name in CONTAINER_LISTS if name in spec.value for item in spec[name]]


def is_sidecar(init_container: Object) -> bool:
    return init_container.get("restartPolicy") == "Always"


def where_set(parent: Field, rules: Mapping[str, Rule]) -> list[FieldError]:
    """Applies each rule to the member of its name, if that is there. Most are not."""
    values = parent.value
    errors: list[FieldError] = []
    for name in rules:
        if name in values:
            errors += rules[name](parent[name])
    return errors


def name_rule(rule: NameRule) -> Rule:
    return lambda field: named(field, rule)


def choice(*choices: str) -> Rule:
    return lambda field: one_of(field, choices)


def member_named(parent: Field, member: str, rule: NameRule) -> Errors:
    """A required name. This and the next make no Field unless there is an error to report."""
    text = parent.value.get(member)
    return () if text and not rule(text) else required_name(parent[member], rule)


def member_chosen(parent: Field, member: str, choices: Collection[str]) -> Errors:
    return () if parent.value.get(member) in choices else required_choice(parent[member], choices)


def validate_preemption_policy(policy: Field) -> Errors:
    return required_choice(policy, ("PreemptLowerPriority", "Never"))


def all_required(parent: Field, *members: str) -> Iterator[FieldError]:
    for name in members:
        if not parent.value.get(name):
            yield parent[name].required()


def no_backsteps(path: Field) -> Errors:
    text = path.text
    if ".." in text and ".." in text.split("/"):
        return (path.invalid("must not contain '..'"),)
    return ()


def descending_path(path: Field) -> Errors:
    if path.text.startswith("/"):
        return (path.invalid("must be a relative path"), *no_backsteps(path))
    return no_backsteps(path)
