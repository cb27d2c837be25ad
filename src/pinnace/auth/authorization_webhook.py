"""Asks a webhook whether a request is allowed."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from pinnace.auth.authorization import NO_OPINION
from pinnace.auth.reviewer import Reviewer, Unanswered
from pinnace.cel.errors import EvalError
from pinnace.codec import json
from pinnace.meta import clock, log
from pinnace.meta.memo import Memo
from pinnace.meta.objects import Object
from pinnace.meta.selectors import FieldSelector, LabelSelector
from pinnace.meta.text import join_messages
from pinnace.registry.call import Call
from pinnace.registry.form import Form
from pinnace.registry.protocols import Decision, Rules
from pinnace.registry.user import User

if TYPE_CHECKING:
    from pinnace.cel.program import Program

_REVIEW = Form("authorization.k8s.io/v1", "SubjectAccessReview")
_REMEMBERED_BYTES = 16 << 20
ATTRIBUTES = ("namespace", "verb", "group", "version", "resource", "subresource", "name")
_OPERATORS = {
    "=": "In", "==": "In", "in": "In", "!=": "NotIn", "notin": "NotIn", "exists": "Exists",
    "!": "DoesNotExist",
}  # fmt: skip


@dataclass
class AuthorizationWebhook:
    reviewer: Reviewer
    allowed_ttl: float
    refused_ttl: float
    deny_on_failure: bool = False
    conditions: Sequence[tuple[str, Program]] = ()  # all must hold for the webhook to be asked
    _answers: Memo[bytes, tuple[Decision, float]] = field(
        default_factory=lambda: Memo(_REMEMBERED_BYTES)
    )

    async def authorize(self, call: Call) -> Decision:
        spec = _spec_of(call)
        key = json.dump(spec)
        decision, until = self._answers.get(key, (NO_OPINION, 0))
        if clock.now() < until:
            return decision
        try:
            if not self._matches(spec):
                return NO_OPINION
            status = await self.reviewer.ask(_REVIEW, spec)
        except Unanswered as error:
            log.error(f"Failed to make webhook authorizer request: {error}")
            return Decision(False, denied=self.deny_on_failure, error=str(error))
        denied = status.get("denied", False)
        both = "webhook subject access review returned both allow and deny response"
        decision = Decision(
            status["allowed"] and not denied,
            status.get("reason", ""),
            denied,
            both if status["allowed"] and denied else "",
        )
        ttl = self.allowed_ttl if decision.allowed else self.refused_ttl
        self._answers.remember(key, (decision, clock.now() + ttl))
        return decision

    def rules_for(self, user: User, namespace: str) -> Rules:
        return Rules([], True, "webhook authorizer does not support user rule resolution")

    def _matches(self, spec: Object) -> bool:
        """A condition that is false outweighs any that fail."""
        failures = []
        for text, program in self.conditions:
            try:
                if not program.evaluate({"request": spec}):
                    return False
            except EvalError as error:
                failures.append(
                    f"cel evaluation error: expression '{text}' resulted in error: {error}"
                )
        if failures:
            raise Unanswered(join_messages(failures))
        return True


def _spec_of(call: Call) -> Object:
    user = call.user
    spec: Object = {
        "user": user.name,
        "groups": list(user.groups),
        "extra": {key: list(values) for key, values in user.extra.items()},
        "uid": user.uid,
    }
    if not call.plural:
        return spec | {"nonResourceAttributes": {"path": call.path, "verb": call.verb}}
    attributes: Object = {
        name: getattr(call, "plural" if name == "resource" else name) for name in ATTRIBUTES
    }
    # A selector that cannot be read is left out, which only widens the question.
    with suppress(ValueError):
        if terms := FieldSelector.parse(call.field_selector).terms:
            found = [_requirement(t.path, "In" if t.equal else "NotIn", [t.value]) for t in terms]
            attributes["fieldSelector"] = {"requirements": found}
    with suppress(ValueError):
        if found := [
            _requirement(key, _OPERATORS[operator], sorted(listed))
            for key, operator, listed in LabelSelector.parse(call.label_selector).requirements
            if operator in _OPERATORS
        ]:
            attributes["labelSelector"] = {"requirements": found}
    return spec | {"resourceAttributes": attributes}


def _requirement(key: str, operator: str, values: list[str]) -> Object:
    return {"key": key, "operator": operator, "values": values}
