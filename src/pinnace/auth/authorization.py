"""Asks the authorizers in order, until one allows or denies."""

from collections.abc import Sequence
from dataclasses import dataclass

from pinnace.kinds.rbac.rules import EVERYTHING
from pinnace.meta.text import join_messages
from pinnace.registry.call import Call
from pinnace.registry.protocols import Authorizer, Decision, Rules
from pinnace.registry.user import MASTERS, User

ALLOW = Decision(True)
NO_OPINION = Decision(False)


@dataclass(slots=True)
class Authorizers:
    members: Sequence[Authorizer]

    async def authorize(self, call: Call) -> Decision:
        if MASTERS in call.user.groups:
            return ALLOW
        undecided: tuple[Decision, ...] = ()
        for member in self.members:
            decision = await member.authorize(call)
            if decision is not NO_OPINION:
                if decision.allowed or decision.denied:
                    return decision
                undecided += (decision,)
        reason = "\n".join(each.reason for each in undecided if each.reason)
        return Decision(False, reason, error=_joined([each.error for each in undecided]))

    def rules_for(self, user: User, namespace: str) -> Rules:
        found = [member.rules_for(user, namespace) for member in self.members]
        return Rules(
            [rule for each in found for rule in each.rules],
            any(each.incomplete for each in found),
            _joined([each.error for each in found]),
        )


class AlwaysAllow:
    async def authorize(self, call: Call) -> Decision:
        return ALLOW

    def rules_for(self, user: User, namespace: str) -> Rules:
        return Rules(EVERYTHING)


class AlwaysDeny:
    async def authorize(self, call: Call) -> Decision:
        return Decision(False, "Everything is forbidden.")

    def rules_for(self, user: User, namespace: str) -> Rules:
        return Rules([])


def _joined(messages: Sequence[str]) -> str:
    return join_messages(filter(None, messages)) if any(messages) else ""
