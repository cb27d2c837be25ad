"""ClusterRole."""

from collections.abc import Iterator

from pinnace.kinds.rbac.escalation import confirm_held
from pinnace.kinds.rbac.role import RoleStrategy
from pinnace.kinds.rbac.rules import EVERYTHING
from pinnace.meta import errors
from pinnace.meta.checks import required
from pinnace.meta.fields import Field, FieldError
from pinnace.meta.metadata import validate_selector
from pinnace.meta.objects import Object, dig
from pinnace.meta.selectors import LabelSelector
from pinnace.registry.attempt import Attempt


class ClusterRoleStrategy(RoleStrategy):
    def prevent_escalation(self, attempt: Attempt) -> None:
        super().prevent_escalation(attempt)
        # Selectors can gather the rules of any other role.
        versions = attempt.obj, attempt.old
        if any(dig(role, "aggregationRule", "clusterRoleSelectors") for role in versions):
            try:
                confirm_held(attempt, EVERYTHING)
            except errors.ApiError:
                why = "must have cluster-admin privileges to use the aggregationRule"
                raise errors.forbidden(self.resource, attempt.name, why) from None

    def validate(self, role: Object, old: Object | None) -> Iterator[FieldError]:
        yield from super().validate(role, old)
        if "aggregationRule" not in role:
            return
        selectors = Field(role)["aggregationRule"]["clusterRoleSelectors"]
        yield from required(
            selectors, "at least one clusterRoleSelector required if aggregationRule is non-nil"
        )
        for selector in selectors:
            yield from validate_selector(selector)
            try:
                LabelSelector.of(selector.value)
            except ValueError:
                yield selector.invalid("invalid label selector.", None)
