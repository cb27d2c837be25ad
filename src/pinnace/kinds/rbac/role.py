"""Role."""

from collections.abc import Iterator

from pinnace.kinds.empty_lists import EmptyListStrategy
from pinnace.kinds.rbac.escalation import confirm_held, is_exempt
from pinnace.kinds.rules import whole_prefix
from pinnace.meta import names
from pinnace.meta.checks import required
from pinnace.meta.fields import Field, FieldError
from pinnace.meta.objects import Object
from pinnace.registry.attempt import Attempt


class RoleStrategy(EmptyListStrategy):
    empty_lists = ("rules",)
    create_on_update = True
    name_rule = staticmethod(names.path_segment)

    async def begin(self, attempt: Attempt) -> None:
        # A new role's name is its author's choice, so a right on one name says nothing of it.
        name = "" if attempt.call.verb == "create" else attempt.name
        if not await is_exempt(attempt, "escalate", self.resource.plural, name):
            self.prevent_escalation(attempt)

    def prevent_escalation(self, attempt: Attempt) -> None:
        confirm_held(attempt, attempt.obj.get("rules") or ())

    def validate(self, role: Object, old: Object | None) -> Iterator[FieldError]:
        yield from whole_prefix(role)
        for rule in Field(role)["rules"]:
            yield from required(rule["verbs"], "verbs must contain at least one value")
            if urls := rule["nonResourceURLs"]:
                if self.resource.namespaced:
                    yield urls.invalid("namespaced rules cannot apply to non-resource URLs")
                if rule["apiGroups"] or rule["resources"] or rule["resourceNames"]:
                    yield urls.invalid(
                        "rules cannot apply to both regular resources and non-resource URLs"
                    )
                continue
            for member, what in (("apiGroups", "api group"), ("resources", "resource")):
                yield from required(rule[member], f"resource rules must supply at least one {what}")
