"""The answer to a request that was not authorized."""

from html import escape

from pinnace.meta import errors
from pinnace.meta.text import quote
from pinnace.registry.call import Call
from pinnace.registry.protocols import Decision


def refusal(call: Call, decision: Decision) -> errors.ApiError:
    if decision.error:
        return errors.internal(decision.error)
    message = escape(
        f"User {quote(call.user.name)} cannot {call.verb} {_target(call)}", quote=False
    )
    reason = f": {decision.reason}" if decision.reason else ""
    return errors.forbidden(call, call.name, message + reason)


def _target(call: Call) -> str:
    if not call.plural:
        return f"path {quote(call.path)}"
    resource = f"{call.plural}/{call.subresource}" if call.subresource else call.plural
    scope = (
        f"in the namespace {quote(call.namespace)}" if call.namespace else "at the cluster scope"
    )
    return f"resource {quote(resource)} in API group {quote(call.group)} {scope}"
