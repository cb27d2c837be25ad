"""What the plugins that read a write's namespace share."""

from pinnace.meta import errors
from pinnace.meta.objects import Object
from pinnace.registry.attempt import Attempt
from pinnace.registry.call import Call
from pinnace.registry.registry import Registry


async def namespace_of(attempt: Attempt, registry: Registry) -> Object:
    """Raises a 404."""
    name = attempt.call.namespace
    if found := registry.peek("namespaces", name):
        return found
    await registry.store.catch_up()
    if found := registry.peek("namespaces", name):
        return found
    raise errors.not_found(Call(attempt.call.user, "get", plural="namespaces"), name)
