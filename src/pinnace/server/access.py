"""Wires authentication and authorization into a server, and keeps their files' changes coming."""

import asyncio
from collections.abc import Callable, Sequence
from pathlib import Path

from pinnace.auth.authentication import Anonymous
from pinnace.controllers import authentication_config_maps as config_maps
from pinnace.controllers.background import Background
from pinnace.endpoints.issuer import IssuerDiscovery
from pinnace.endpoints.router import Router
from pinnace.meta import log
from pinnace.registry.registry import Registry
from pinnace.server.authentication import AuthenticationSetup
from pinnace.server.authorization import AuthorizationSetup
from pinnace.server.files import load
from pinnace.server.options.flag import OptionError
from pinnace.server.options.parser import Options
from pinnace.transport.tls import CaBundle, file_stamp

_POLL_SECONDS = 1
_CONFIG_MAP_SECONDS = 10  # the longest that extension servers wait to hear of a changed CA file


class Access:
    """Gives the registry its authorizer, token reviewer and token issuer."""

    def __init__(
        self,
        options: Options,
        registry: Registry,
        client_cas: Sequence[CaBundle],
        signing_key: Path,
    ) -> None:
        self._options = options
        self._registry = registry
        files = (options.authentication_config, options.authorization_config)
        self._stamps = {path: file_stamp(path) for path in files if path}
        self._identities = AuthenticationSetup(options, registry, client_cas, signing_key)
        self._rights = AuthorizationSetup(options, registry)
        self.authentication = self._identities.authentication
        registry.authorizer = self._rights.authorizer
        registry.token_reviewer = self._identities.tokens
        registry.token_issuer = self._identities.issuer
        if self._rights.allows_all and self.authentication.anonymous == Anonymous():
            log.warning("Anonymous requests are refused: AlwaysAllow would let them do anything")
            self.authentication.anonymous = Anonymous(enabled=False)

    async def start(self, router: Router, background: Background) -> None:
        """kube-system must exist."""
        options, registry, issuer = self._options, self._registry, self._identities.issuer
        discovery = IssuerDiscovery(issuer, options.service_account_jwks_uri, router.discovery)
        router.paths |= discovery.paths()
        for flag, path, configure in (
            ("authentication-config", options.authentication_config, self._identities.configure),
            ("authorization-config", options.authorization_config, self._rights.configure),
        ):
            if path:
                background.spawn(self._follow(flag, path, configure))

        async def reconcile() -> None:
            await asyncio.gather(
                config_maps.publish_trust(registry, self.authentication),
                config_maps.start_legacy_token_tracking(registry),
            )

        await background.keep(
            "the ConfigMaps on authentication",
            reconcile,
            _CONFIG_MAP_SECONDS,
            watching=[registry.store.collection("configmaps")],
            keys=config_maps.KEYS,
        )

    async def _follow(self, flag: str, path: Path, configure: Callable[[bytes], None]) -> None:
        seen = self._stamps[path]
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            if (stamp := file_stamp(path)) == seen:
                continue
            seen = stamp
            try:
                load(flag, path, configure)
            except OptionError as error:
                log.error("Keeping the configuration in use", err=error)
            else:
                log.info(f"reloaded {flag.replace('-', ' ')}")
