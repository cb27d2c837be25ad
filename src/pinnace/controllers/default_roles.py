"""Keeps the default roles and bindings in place, without undoing what an operator has added."""

import asyncio
from collections.abc import Callable

from pinnace.kinds.rbac.rules import GROUP, uncovered
from pinnace.meta import log
from pinnace.meta.errors import ApiError
from pinnace.meta.objects import Object, dig
from pinnace.registry.registry import Registry
from pinnace.schema import facts

_AUTOUPDATE = "rbac.authorization.kubernetes.io/autoupdate"


async def ensure(registry: Registry) -> None:
    """kube-system and kube-public must exist. All writes go at once, and so share a commit."""
    await asyncio.gather(
        *(
            _ensure(registry, f"{scope}{plural}", wanted, extend)
            for scope in ("cluster", "")
            for plural, extend in (("roles", _extend_role), ("rolebindings", _extend_binding))
            for wanted in facts.bootstrap_objects(f"{scope}{plural}")
        )
    )


async def _ensure(
    registry: Registry, plural: str, wanted: Object, extend: Callable[[Object, Object], None]
) -> None:
    client = registry.client(f"{GROUP}/v1", plural)
    name, namespace = wanted["metadata"]["name"], wanted["metadata"].get("namespace", "")

    def reconcile(obj: Object) -> None:
        meta = obj["metadata"]
        for member in ("labels", "annotations"):
            meta[member] = wanted["metadata"].get(member, {}) | meta.get(member, {})
        extend(obj, wanted)

    stored = registry.peek(f"{plural}.{GROUP}", name, namespace)
    if stored and dig(stored, "metadata", "annotations", _AUTOUPDATE) == "false":
        return
    try:
        if stored is None:
            await client.create(wanted)
        elif stored.get("roleRef") != wanted.get("roleRef"):  # which cannot be changed
            await client.delete(name, namespace)
            await client.create(wanted)
        else:
            reconciled = stored | {"metadata": dict(stored["metadata"])}
            reconcile(reconciled)
            if reconciled != stored:
                await client.modify(name, namespace, reconcile)
    except ApiError as error:
        # Another replica may have been quicker. Nothing else is worth a server that cannot start.
        if error.reason != "AlreadyExists":
            log.error(f"Unable to reconcile {plural}.{GROUP}/{name}", err=error)


def _extend_role(role: Object, wanted: Object) -> None:
    rules, needed = role.get("rules") or [], wanted.get("rules") or []
    if missing := list(uncovered(rules, [rule for rule in needed if rule not in rules])):
        role["rules"] = rules + missing
    if "aggregationRule" not in wanted:
        role.pop("aggregationRule", None)
        return
    selectors = dig(role, "aggregationRule", "clusterRoleSelectors") or []
    absent = [s for s in wanted["aggregationRule"]["clusterRoleSelectors"] if s not in selectors]
    role["aggregationRule"] = {"clusterRoleSelectors": selectors + absent}


def _extend_binding(binding: Object, wanted: Object) -> None:
    subjects = binding.get("subjects", [])
    if missing := [subject for subject in wanted.get("subjects", ()) if subject not in subjects]:
        binding["subjects"] = subjects + missing
