"""Builds the authorizers that the flags ask for."""

from collections.abc import Callable

from pinnace.auth.authorization import AlwaysAllow, AlwaysDeny, Authorizers
from pinnace.auth.node import NodeAuthorizer
from pinnace.auth.rbac import Rbac
from pinnace.registry.protocols import Authorizer
from pinnace.registry.registry import Registry
from pinnace.server.options.flag import OptionError
from pinnace.server.options.parser import Options


def build_authorizer(options: Options, registry: Registry) -> Authorizer:
    makers: dict[str, Callable[[], Authorizer]] = {
        "AlwaysAllow": AlwaysAllow,
        "AlwaysDeny": AlwaysDeny,
        "Node": lambda: NodeAuthorizer(registry.store),
        "RBAC": lambda: Rbac(registry.store),
    }
    modes = options.authorization_mode
    if not modes or len(set(modes)) < len(modes) or not makers.keys() >= set(modes):
        raise OptionError(f"--authorization-mode takes some of {', '.join(makers)}, each once")
    return Authorizers([makers[mode]() for mode in modes])
