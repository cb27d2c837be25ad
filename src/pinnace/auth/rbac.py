"""Role-based access control, on an index that changes in step with the store."""

from collections.abc import Iterator
from typing import NamedTuple

from pinnace.auth.authorization import NO_OPINION
from pinnace.kinds.core.accounts import account_username
from pinnace.kinds.rbac.rules import GROUP, permits_path, permits_resource
from pinnace.meta.memo import Memo
from pinnace.meta.objects import Object, key_of
from pinnace.meta.text import join_messages, quote
from pinnace.registry.call import Call
from pinnace.registry.protocols import Decision, Rules
from pinnace.registry.user import User
from pinnace.storage.record import Record
from pinnace.storage.store import Store

_REMEMBERED_BYTES = 16 << 20
_NAME_BYTES = 40

_Holder = tuple[str, bool, str]  # the binding's namespace, whether it is a group, and the name


class _Grant(NamedTuple):
    """One subject of one binding."""

    role_kind: str
    role_name: str
    role_key: str  # only a Role's has a namespace, so the two kinds never share a key
    decision: Decision


class _Verdict(NamedTuple):
    """On one verb and resource: for the names that rules list, and for any other."""

    named: dict[str, Decision]
    otherwise: Decision


class Rbac:
    def __init__(self, store: Store) -> None:
        self._roles: dict[str, list[Object]] = {}
        self._grants: dict[_Holder, dict[str, _Grant]] = {}  # and then by the binding's name
        self._verdicts: Memo[tuple[object, ...], _Verdict] = Memo(_REMEMBERED_BYTES)
        for scope in ("cluster", ""):
            store.collection(f"{scope}roles.{GROUP}").observe(self._role_changed)
            store.collection(f"{scope}rolebindings.{GROUP}").observe(self._binding_changed)

    async def authorize(self, call: Call) -> Decision:
        user, plural = call.user, call.plural
        key = (
            user.name, user.groups, call.namespace, call.verb, call.group, plural,
            call.subresource if plural else call.path,
        )  # fmt: skip
        verdict = self._verdicts.get(key)
        if verdict is None:
            verdict = self._judge(call)
            self._verdicts.remember(key, verdict, _NAME_BYTES * len(verdict.named))
        named, otherwise = verdict
        return named.get(call.name, otherwise) if named else otherwise

    def rules_for(self, user: User, namespace: str) -> Rules:
        grants = list(self._grants_to(user, namespace))
        rules = [rule for grant in grants for rule in self._roles.get(grant.role_key, ())]
        return Rules(rules, error=self._missing_roles(grants))

    def _judge(self, call: Call) -> _Verdict:
        named: dict[str, Decision] = {}
        grants = list(self._grants_to(call.user, call.namespace))
        for grant in grants:
            for rule in self._roles.get(grant.role_key, ()):
                if not call.plural:
                    if permits_path(rule, call.verb, call.path):
                        return _Verdict(named, grant.decision)
                elif permits_resource(rule, call.verb, call.group, call.plural, call.subresource):
                    if "resourceNames" not in rule:
                        return _Verdict(named, grant.decision)
                    for name in rule["resourceNames"]:
                        named.setdefault(name, grant.decision)
        missing = self._missing_roles(grants)
        return _Verdict(named, Decision(False, f"RBAC: {missing}") if missing else NO_OPINION)

    def _grants_to(self, user: User, namespace: str) -> Iterator[_Grant]:
        """One for each binding that names the user or one of the user's groups."""
        for scope in ("", namespace) if namespace else ("",):
            found = dict(self._grants.get((scope, False, user.name), {}))
            for group in user.groups:
                for binding, grant in self._grants.get((scope, True, group), {}).items():
                    found.setdefault(binding, grant)
            yield from found.values()

    def _missing_roles(self, grants: list[_Grant]) -> str:
        missing = [
            f"{grant.role_kind.lower()}.{GROUP} {quote(grant.role_name)} not found"
            for grant in grants
            if grant.role_key not in self._roles
        ]
        return join_messages(missing) if missing else ""

    def _role_changed(self, old: Record | None, new: Record | None) -> None:
        self._verdicts.clear()
        if new:
            self._roles[new.key] = new.load().get("rules") or []
        elif old:
            del self._roles[old.key]

    def _binding_changed(self, old: Record | None, new: Record | None) -> None:
        self._verdicts.clear()
        if old:
            for holder in _grants_of(old):
                del self._grants[holder][old.name]
                if not self._grants[holder]:
                    del self._grants[holder]
        if new:
            for holder, grant in _grants_of(new).items():
                self._grants.setdefault(holder, {})[new.name] = grant


def _grants_of(record: Record) -> dict[_Holder, _Grant]:
    binding, namespace = record.load(), record.namespace
    kind, role = binding["roleRef"]["kind"], binding["roleRef"]["name"]
    role_key = key_of(namespace if kind == "Role" else "", role)
    title = quote(f"{record.name}/{namespace}" if namespace else record.name)
    source = f"{'' if namespace else 'Cluster'}RoleBinding {title} of {kind} {quote(role)}"
    grants: dict[_Holder, _Grant] = {}
    for subject in binding.get("subjects", ()):
        name = shown = subject["name"]
        if subject["kind"] == "ServiceAccount":
            home = subject.get("namespace") or namespace
            name, shown = account_username(home, name), f"{name}/{home}"
        decision = Decision(True, f"RBAC: allowed by {source} to {subject['kind']} {quote(shown)}")
        holder = namespace, subject["kind"] == "Group", name
        grants.setdefault(holder, _Grant(kind, role, role_key, decision))
    return grants
