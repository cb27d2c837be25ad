"""Acting as another user, by the Impersonate-* headers."""

from collections.abc import Iterator

from pinnace.auth.front_proxy import extra_of
from pinnace.auth.login import authenticated
from pinnace.kinds.core.accounts import account_groups, account_of
from pinnace.meta import errors
from pinnace.registry.call import Call
from pinnace.registry.protocols import Authorizer
from pinnace.registry.refusal import refusal
from pinnace.registry.user import ANONYMOUS, UNAUTHENTICATED, User
from pinnace.transport.http import Request

_GROUP = "authentication.k8s.io"


async def impersonate(request: Request, call: Call, authorizer: Authorizer) -> User:
    """The user that the request asks to be, if `call.user` may be each part of it."""
    name, uid = (next(iter(request.header_values(f"impersonate-{h}")), "") for h in ("user", "uid"))
    groups = tuple(request.header_values("impersonate-group"))
    extra = extra_of(request, ["impersonate-extra-"])
    if not name:
        if uid or groups or extra:
            raise errors.internal(
                "requested groups, a UID or extra values without impersonating a user"
            )
        return call.user
    for question in _questions(call.user, User(name, uid, groups, extra)):
        decision = await authorizer.authorize(question)
        if not decision.allowed:
            raise refusal(question, decision._replace(error=""))
    if not groups and (account := account_of(name)):
        groups = account_groups(account[0])
    if name == ANONYMOUS.name and UNAUTHENTICATED not in groups:
        groups = (*groups, UNAUTHENTICATED)
    return authenticated(User(name, uid, groups, extra))


def _questions(asker: User, wanted: User) -> Iterator[Call]:
    if account := account_of(wanted.name):
        yield Call(asker, "impersonate", "", "", "serviceaccounts", *account)
    else:
        yield Call(asker, "impersonate", plural="users", name=wanted.name)
    for group in wanted.groups:
        yield Call(asker, "impersonate", plural="groups", name=group)
    for key, values in wanted.extra.items():
        for value in values:
            yield Call(asker, "impersonate", _GROUP, "v1", "userextras", "", value, key)
    if wanted.uid:
        yield Call(asker, "impersonate", _GROUP, "v1", "uids", name=wanted.uid)
