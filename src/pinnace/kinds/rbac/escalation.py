"""Nobody grants a right that they do not hold, unless they may `escalate` or `bind`."""

from collections.abc import Iterable, Sequence

from pinnace.kinds.rbac.rules import GROUP, uncovered
from pinnace.meta import errors
from pinnace.meta.objects import Object
from pinnace.meta.text import quote, quote_all
from pinnace.registry.attempt import Attempt
from pinnace.registry.call import Call

_MOST_RIGHTS = 20_000  # rules multiply out, so a small role can name billions
_SHOWN = {
    "apiGroups": "APIGroups",
    "resources": "Resources",
    "nonResourceURLs": "NonResourceURLs",
    "resourceNames": "ResourceNames",
    "verbs": "Verbs",
}


async def is_exempt(attempt: Attempt, verb: str, plural: str, name: str) -> bool:
    """Whether the write grants nothing new, or its user may use this verb on the role."""
    call = attempt.call
    question = Call(call.user, verb, GROUP, "*", plural, call.namespace, name)
    if (await attempt.resource.registry.authorizer.authorize(question)).allowed:
        return True
    return attempt.old is not None and _uncollected(attempt.obj) == _uncollected(attempt.old)


def _uncollected(obj: Object) -> Object:
    """Less what the garbage collector changes, which holds few rights of its own."""
    collected = ("ownerReferences", "finalizers", "managedFields")
    return obj | {"metadata": {k: v for k, v in obj["metadata"].items() if k not in collected}}


def confirm_held(attempt: Attempt, rules: Sequence[Object]) -> None:
    call = attempt.call
    if sum(map(_count_rights, rules)) > _MOST_RIGHTS:
        why = f"granting more than {_MOST_RIGHTS} rights at once takes the verb escalate or bind"
        raise errors.forbidden(call, attempt.name, why)
    held = attempt.resource.registry.authorizer.rules_for(call.user, call.namespace)
    if missing := _describe(uncovered(held.rules, rules)):
        why = (
            f"user {quote(call.user.name)} (groups={quote_all(call.user.groups)}) is attempting "
            f"to grant RBAC permissions not currently held:\n{missing}"
        )
        if held.error and not held.incomplete:
            why += f"; resolution errors: [{held.error}]"
        raise errors.forbidden(call, attempt.name, why)


def _count_rights(rule: Object) -> int:
    verbs, groups, resources, names, urls = (
        len(rule.get(member) or ())
        for member in ("verbs", "apiGroups", "resources", "resourceNames", "nonResourceURLs")
    )
    return max(verbs, 1) * (groups * resources * max(names, 1) + urls)


def _describe(rights: Iterable[Object]) -> str:
    """A line for each thing, with its verbs gathered."""
    merged: dict[str, Object] = {}
    for right in rights:
        thing = str(right if "nonResourceURLs" in right else right | {"verbs": ()})
        verbs = merged.setdefault(thing, right | {"verbs": []})["verbs"]
        verbs += [verb for verb in right["verbs"] if verb not in verbs]
    lines = (
        ", ".join(f"{shown}:{quote_all(rule[key])}" for key, shown in _SHOWN.items() if key in rule)
        for rule in merged.values()
    )
    return "\n".join(sorted(f"{{{line}}}" for line in lines))
