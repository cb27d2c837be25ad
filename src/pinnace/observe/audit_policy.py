"""An audit policy: how much of which requests to record."""

from typing import Any, NamedTuple

from pinnace.meta import log
from pinnace.meta.memo import Memo
from pinnace.meta.objects import Object
from pinnace.registry.call import Call

LEVELS = ("None", "Metadata", "Request", "RequestResponse")
STAGES = ("RequestReceived", "ResponseStarted", "ResponseComplete", "Panic")
_LISTS = ("users", "userGroups", "verbs", "namespaces", "nonResourceURLs", "omitStages")
_RULE_FIELDS = (*_LISTS, "level", "resources", "omitManagedFields")
_REMEMBERED_BYTES = 4 << 20


class Treatment(NamedTuple):
    level: str
    omitted_stages: frozenset[str]
    omits_managed_fields: bool


_UNRECORDED = Treatment("None", frozenset(), False)


class Policy:
    """Raises ValueError."""

    def __init__(self, document: Any) -> None:
        match document:
            case {"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "rules": [_, *_] as rules}:
                _check_lists(document, "the policy", ("omitStages",))
            case _:
                raise ValueError("expected a Policy of audit.k8s.io/v1 with at least one rule")
        self._rules = [_Rule(rule, document, f"rules[{n}]") for n, rule in enumerate(rules)]
        self._by_name = any(rule.lists_names for rule in self._rules)
        self._known: Memo[tuple[object, ...], Treatment] = Memo(_REMEMBERED_BYTES)

    def treatment(self, call: Call) -> Treatment | None:
        """None for a request that is not recorded."""
        user = call.user
        key = (
            user.name, user.groups, call.verb, call.group, call.plural, call.namespace,
            call.subresource if call.plural else call.path, self._by_name and call.name,
        )  # fmt: skip
        found = self._known.get(key) or self._known.remember(key, self._first_match(call))
        return None if found.level == "None" else found

    def _first_match(self, call: Call) -> Treatment:
        return next((rule.treatment for rule in self._rules if rule.matches(call)), _UNRECORDED)


def _warn_of_unknown(holder: Object, where: str, known: tuple[str, ...]) -> None:
    """kube-apiserver accepts them too, but a misspelt condition makes its rule match more."""
    for name in sorted(holder.keys() - known):
        log.warning("The audit policy has an unknown field", field=f"{where}.{name}")


def _check_lists(holder: Any, where: str, names: tuple[str, ...]) -> None:
    if not isinstance(holder, dict):
        raise ValueError(f"{where} is not an object")
    for name in names:
        listed = holder.get(name) or []
        if not isinstance(listed, list) or not all(isinstance(item, str) for item in listed):
            raise ValueError(f"{where}: {name} is not a list of strings")
    if unknown := set(holder.get("omitStages") or ()) - set(STAGES):
        raise ValueError(f"{where}: no stage is called {min(unknown)!r}")


class _Rule:
    def __init__(self, rule: Object, policy: Object, where: str) -> None:
        _check_lists(rule, where, _LISTS)
        _warn_of_unknown(rule, where, _RULE_FIELDS)
        if rule.get("level") not in LEVELS:
            raise ValueError(f"{where}: the level must be one of {', '.join(LEVELS)}")
        self._users, self._groups, self._verbs, self._namespaces, self._urls, omitted = (
            frozenset(rule.get(name) or ()) for name in _LISTS
        )
        self._resources: list[Object] = list(rule.get("resources") or ())
        for entry in self._resources:
            _check_lists(entry, f"{where}.resources", ("resources", "resourceNames"))
            _warn_of_unknown(entry, f"{where}.resources", ("group", "resources", "resourceNames"))
            if entry.get("resourceNames") and not entry.get("resources"):
                raise ValueError(f"{where}: using resourceNames requires at least one resource")
        if self._urls and (self._resources or self._namespaces):
            raise ValueError(f"{where}: a rule cannot name both resources and nonResourceURLs")
        if any(url != "*" and (url[:1] != "/" or "*" in url[:-1]) for url in self._urls):
            raise ValueError(f"{where}: a URL begins with /, and has * only at its end")
        self.lists_names = any(entry.get("resourceNames") for entry in self._resources)
        self.treatment = Treatment(
            rule["level"],
            omitted.union(policy.get("omitStages") or ()),
            bool(rule.get("omitManagedFields", policy.get("omitManagedFields"))),
        )

    def matches(self, call: Call) -> bool:
        if (
            (self._users and call.user.name not in self._users)
            or (self._groups and self._groups.isdisjoint(call.user.groups))
            or (self._verbs and call.verb not in self._verbs)
        ):
            return False
        if self._urls:
            return not call.plural and any(
                call.path.startswith(url[:-1]) if url.endswith("*") else call.path == url
                for url in self._urls
            )
        if not (self._resources or self._namespaces):
            return True
        if not call.plural or (self._namespaces and call.namespace not in self._namespaces):
            return False
        return not self._resources or any(_names(entry, call) for entry in self._resources)


def _names(entry: Object, call: Call) -> bool:
    if (entry.get("group") or "") not in (call.group, "*"):
        return False
    if entry.get("resourceNames") and call.name not in entry["resourceNames"]:
        return False
    exact = f"{call.plural}/{call.subresource}" if call.subresource else call.plural
    spellings = {"*", exact, f"{call.plural}/*", f"*/{call.subresource}"}
    return not entry.get("resources") or not spellings.isdisjoint(entry["resources"])
