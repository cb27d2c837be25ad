"""What may change in the spec of a pod that exists."""

from collections.abc import Iterator
from typing import Any

from pinnace.codec import json
from pinnace.kinds.core.pods.affinity import REQUIRED
from pinnace.kinds.core.pods.rules import INT32
from pinnace.kinds.core.pods.tolerations import identity, validate_tolerations
from pinnace.meta.checks import between
from pinnace.meta.fields import Field, FieldError
from pinnace.meta.objects import Object, carry, dig
from pinnace.meta.text import quote

_CHANGEABLE = (
    "`spec.containers[*].image`,`spec.initContainers[*].image`,`spec.activeDeadlineSeconds`,"
    "`spec.tolerations` (only additions to existing tolerations),"
    "`spec.terminationGracePeriodSeconds` (allow it to be set to 1 if it was previously negative)"
)
_LONGEST_DIFF = 2000  # lines of each side; comparing takes up to their square


def difference(old: Any, new: Any) -> str:
    import difflib
    from json import dumps

    sides = (dumps(value, indent=1).splitlines(True)[:_LONGEST_DIFF] for value in (old, new))
    return "".join(list(difflib.unified_diff(*sides))[2:])  # type: ignore[arg-type]


def validate_spec_change(spec: Field, old: Object) -> Iterator[FieldError]:
    rest = json.copy(spec.value)  # ends up with all that is allowed undone
    for kind in ("containers", "initContainers"):
        before = old.get(kind) or ()
        if len(spec[kind]) != len(before):
            yield spec[kind].forbidden("pod updates may not add or remove containers")
            return
        for container, was in zip(rest.get(kind) or (), before, strict=True):
            carry(container, was, "image")
    deadline, had = spec["activeDeadlineSeconds"], old.get("activeDeadlineSeconds")
    if not deadline.present and had is not None:
        yield deadline.invalid("must not update from a positive integer to nil value")
    elif outside := list(between(deadline, 0, INT32)):
        yield from outside
        return
    elif had is not None and deadline.number > had:
        yield deadline.invalid("must be less than or equal to previous value")
        return
    yield from _tolerations(spec["tolerations"], old.get("tolerations", []))
    gates = {gate["name"] for gate in old.get("schedulingGates", ())}
    for name in {gate.value["name"]: gate["name"] for gate in spec["schedulingGates"]}.values():
        if name.text not in gates:
            yield name.forbidden(
                f"only deletion is allowed, but found new scheduling gate '{name.text}'"
            )
    carry(rest, old, "activeDeadlineSeconds", "tolerations", "schedulingGates")
    if gates:
        yield from _narrowing(spec, old)
        carry(rest, old, "nodeSelector")
        if dig(rest, "affinity", "nodeAffinity") != dig(old, "affinity", "nodeAffinity"):
            carry(rest.setdefault("affinity", {}), old.get("affinity"), "nodeAffinity")
            if not rest["affinity"] and "affinity" not in old:
                del rest["affinity"]
    if rest != old:
        yield spec.forbidden(
            f"pod updates may not change fields other than {_CHANGEABLE}\n{difference(old, rest)}"
        )


def _tolerations(tolerations: Field, old: list[Object]) -> Iterator[FieldError]:
    if not set(map(identity, old)) <= set(map(identity, tolerations.value or ())):
        yield tolerations.forbidden(
            "existing toleration can not be modified except its tolerationSeconds"
        )
    else:
        yield from validate_tolerations(tolerations)


def _narrowing(spec: Field, old: Object) -> Iterator[FieldError]:
    """A pod that is not yet to be scheduled may be kept off more nodes, but not off fewer."""
    selector = spec["nodeSelector"]
    if not old.get("nodeSelector", {}).items() <= (selector.value or {}).items():
        yield selector.invalid(
            "only additions to spec.nodeSelector are allowed (no mutations or deletions)"
        )
    before = dig(old, "affinity", "nodeAffinity", REQUIRED, "nodeSelectorTerms")
    terms = spec["affinity"]["nodeAffinity"][REQUIRED]["nodeSelectorTerms"]
    if not before:
        return
    if len(terms) != len(before):
        yield terms.invalid(
            "no additions/deletions to non-empty NodeSelectorTerms list are allowed"
        )
        return
    for term, was in zip(terms, before, strict=True):
        if not was:
            only_added = not term.value
        else:
            only_added = all(
                term.value.get(kind, [])[: len(had)] == had for kind, had in was.items()
            )
        if not only_added:
            yield term.invalid("only additions are allowed (no mutations or deletions)")


def validate_ephemeral_change(spec: Field, old: Object) -> Iterator[FieldError]:
    containers = spec["ephemeralContainers"]
    now = {container["name"]: container for container in containers.value or ()}
    for was in old.get("ephemeralContainers", ()):
        refusal = f"existing ephemeral containers {quote(was['name'])} may not be"
        if was["name"] not in now:
            yield containers.forbidden(f"{refusal} removed\n")
        elif now[was["name"]] != was:
            yield containers.forbidden(f"{refusal} changed\n{difference(was, now[was['name']])}")
