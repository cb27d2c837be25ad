"""A policy can reveal its parameters, so whoever points it at some must be able to read them."""

from pinnace.meta.objects import Object, split_api_version
from pinnace.registry.call import Call
from pinnace.registry.registry import Registry
from pinnace.registry.user import MASTERS, User


async def may_read(
    registry: Registry, user: User, kind: Object | None, verb: str, namespace: str, name: str
) -> bool:
    """`kind` is a paramKind. What is not known of it takes permission on everything."""
    group = version = plural = "*"
    if kind:
        api_version = kind.get("apiVersion", "")
        group, version = split_api_version(api_version)
        served = registry.resources.find_kind(api_version, kind.get("kind", ""))
        plural = served.plural if served else "*"
    call = Call(user, verb, group, version, plural, namespace, name)
    return MASTERS in user.groups or (await registry.authorizer.authorize(call)).allowed


def as_go_shows(user: User) -> str:
    extra = " ".join(f"{key}:[{' '.join(values)}]" for key, values in sorted(user.extra.items()))
    return f"&{{{user.name} {user.uid} [{' '.join(user.groups)}] map[{extra}]}}"
