"""RoleBinding."""

from collections.abc import Iterator

from pinnace.kinds.rbac.escalation import confirm_held, is_exempt
from pinnace.kinds.rbac.rules import GROUP
from pinnace.kinds.rules import whole_prefix
from pinnace.meta import errors, names
from pinnace.meta.checks import named, one_of, required, required_name
from pinnace.meta.fields import Field, FieldError
from pinnace.meta.objects import Object
from pinnace.meta.text import quote
from pinnace.registry.attempt import Attempt
from pinnace.registry.columns import AGE, NAME, Column
from pinnace.registry.strategy import Strategy

_SUBJECT_GROUPS = {"ServiceAccount": "", "User": GROUP, "Group": GROUP}


def _subjects(kind: str) -> Column:
    def cell(binding: Object) -> str:
        return ", ".join(
            f"{s.get('namespace', '')}/{s['name']}" if kind == "ServiceAccount" else s["name"]
            for s in binding.get("subjects", ())
            if s["kind"] == kind
        )

    return Column(f"{kind}s", cell, wide=True)


class RoleBindingStrategy(Strategy):
    create_on_update = True
    name_rule = staticmethod(names.path_segment)
    role_kinds: tuple[str, ...] = ("Role", "ClusterRole")
    columns = (
        NAME,
        Column("Role", lambda binding: "{kind}/{name}".format_map(binding["roleRef"])),
        AGE,
        *map(_subjects, ("User", "Group", "ServiceAccount")),
    )

    def default(self, binding: Object) -> None:
        binding["roleRef"]["apiGroup"] = binding["roleRef"]["apiGroup"] or GROUP
        for subject in binding.get("subjects", ()):
            if _SUBJECT_GROUPS.get(subject["kind"]):
                subject.setdefault("apiGroup", GROUP)

    async def begin(self, attempt: Attempt) -> None:
        kind, name = attempt.obj["roleRef"]["kind"], attempt.obj["roleRef"]["name"]
        plural = "roles" if kind == "Role" else "clusterroles"
        if await is_exempt(attempt, "bind", plural, name):
            return
        if kind not in ("Role", "ClusterRole"):
            raise errors.unexplained(f"unsupported role reference kind: {quote(kind)}")
        await self.registry.store.catch_up()
        namespace = attempt.call.namespace if kind == "Role" else ""
        role = self.registry.peek(f"{plural}.{GROUP}", name, namespace)
        if role is None:
            raise errors.not_found(self.resource, name)
        confirm_held(attempt, role.get("rules") or ())

    def validate(self, binding: Object, old: Object | None) -> Iterator[FieldError]:
        yield from whole_prefix(binding)
        role = Field(binding)["roleRef"]
        yield from one_of(role["apiGroup"], [GROUP])
        yield from one_of(role["kind"], self.role_kinds)
        yield from required_name(role["name"], names.path_segment)
        for subject in Field(binding)["subjects"]:
            yield from self._validate_subject(subject)
        if old and role.value != old["roleRef"]:
            shown = {"APIGroup": "apiGroup", "Kind": "kind", "Name": "name"}
            yield role.invalid(
                "cannot change roleRef", {k: role.value[v] for k, v in shown.items()}
            )

    def _validate_subject(self, subject: Field) -> Iterator[FieldError]:
        kind = subject["kind"].value
        yield from required(subject["name"])
        if kind not in _SUBJECT_GROUPS:
            yield subject["kind"].unsupported(_SUBJECT_GROUPS)
            return
        if kind == "ServiceAccount" and subject["name"]:
            yield from named(subject["name"], names.dns_subdomain)
        yield from one_of(subject["apiGroup"], [_SUBJECT_GROUPS[kind]])
        if kind == "ServiceAccount" and not self.resource.namespaced:
            yield from required(subject["namespace"])
