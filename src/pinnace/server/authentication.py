"""Builds the authenticators that the flags, and an AuthenticationConfiguration, ask for."""

from collections.abc import Sequence
from pathlib import Path

from pinnace.auth import keyring
from pinnace.auth.authentication import Anonymous, Authentication
from pinnace.auth.bearer import Tokens
from pinnace.auth.bootstrap_token import BootstrapTokens
from pinnace.auth.front_proxy import FrontProxy
from pinnace.auth.login import TokenSource
from pinnace.auth.oidc.tokens import IdTokens
from pinnace.auth.service_account_token import ServiceAccountTokens
from pinnace.auth.token_file import TokenFile
from pinnace.auth.token_issuer import Issuer
from pinnace.registry.registry import Registry
from pinnace.server.files import Section, load, read_document
from pinnace.server.options.flag import OptionError
from pinnace.server.options.parser import Options
from pinnace.transport.tls import CaBundle


class AuthenticationSetup:
    def __init__(
        self,
        options: Options,
        registry: Registry,
        client_cas: Sequence[CaBundle],
        signing_key: Path,
    ) -> None:
        self._options = options
        self._client = registry.outgoing
        self._id_tokens = IdTokens()
        self._by_oidc_flags = any(name.startswith("oidc-") for name in options.given)
        self._started = False
        self.issuer = _issuer(options, signing_key)
        self.tokens = Tokens(self._sources(registry), self.issuer.api_audiences)
        self.authentication = Authentication(
            client_cas, _front_proxy(options), self.tokens, Anonymous(options.anonymous_auth)
        )
        if self._by_oidc_flags:
            from pinnace.server.jwt_issuers import issuers_of_flags

            self._id_tokens.issuers = issuers_of_flags(options, self._client)
        if path := options.authentication_config:
            load("authentication-config", path, self.configure)
        self._started = True

    def configure(self, data: bytes) -> None:
        """Raises ValueError, and then changes nothing. `anonymous` counts at the start only."""
        from pinnace.server.jwt_issuers import issuers_of

        file = read_document(data, "AuthenticationConfiguration", "jwt", "anonymous")
        issuers = issuers_of(file, self._options, self._client)
        if issuers and self._by_oidc_flags:
            raise file.error("jwt", "cannot be given with the --oidc flags")
        if "anonymous" in file and "anonymous-auth" in self._options.given:
            raise file.error("anonymous", "cannot be given with --anonymous-auth")
        if "anonymous" in file and not self._started:
            self.authentication.anonymous = _anonymous(file)
        if not self._by_oidc_flags:
            self._id_tokens.issuers = issuers
            self.authentication.forget()

    def _sources(self, registry: Registry) -> list[TokenSource]:
        options = self._options
        sources: list[TokenSource] = []
        if path := options.token_auth_file:
            sources.append(load("token-auth-file", path, TokenFile))
        sources.append(
            ServiceAccountTokens(
                registry,
                self.issuer.keyring,
                options.service_account_issuer,
                self.issuer.api_audiences,
                options.service_account_lookup,
            )
        )
        if options.enable_bootstrap_token_auth:
            sources.append(BootstrapTokens(registry.store))
        sources.append(self._id_tokens)
        if path := options.authentication_token_webhook_config_file:
            from pinnace.auth.token_webhook import TokenWebhook
            from pinnace.server.reviewers import build_reviewer

            version = options.authentication_token_webhook_version
            flag = "authentication-token-webhook-config-file"
            reviewer = build_reviewer(flag, self._client, path, version)
            sources.append(TokenWebhook(reviewer, options.authentication_token_webhook_cache_ttl))
        return sources


def _issuer(options: Options, signing_key: Path) -> Issuer:
    issuers, longest = options.service_account_issuer, options.service_account_max_token_expiration
    if "" in issuers or len(set(issuers)) < len(issuers):
        raise OptionError("--service-account-issuer cannot be empty, or give one issuer twice")
    if longest and not 3600 <= longest <= 2**32:
        raise OptionError("--service-account-max-token-expiration must be from 1h to 2^32 seconds")
    if (uri := options.service_account_jwks_uri) and not uri.startswith("https://"):
        raise OptionError("--service-account-jwks-uri must start with https://")
    keys = keyring.Keyring(
        load("service-account-signing-key-file", signing_key, keyring.signing_key),
        [
            key
            for path in options.service_account_key_file
            for key in load("service-account-key-file", path, keyring.verifying_keys)
        ],
    )
    return Issuer(
        issuers[0],
        keys,
        options.api_audiences or issuers,
        int(longest),
        options.service_account_extend_token_expiration,
    )


def _front_proxy(options: Options) -> FrontProxy:
    uid_headers = options.requestheader_uid_headers
    if uid_headers and "x-remote-uid" not in map(str.lower, uid_headers):
        raise OptionError("--requestheader-uid-headers must include X-Remote-Uid")
    path = options.requestheader_client_ca_file
    return FrontProxy(
        [CaBundle(path)] if path else [],
        options.requestheader_allowed_names,
        options.requestheader_username_headers,
        uid_headers,
        options.requestheader_group_headers,
        options.requestheader_extra_headers_prefix,
    )


def _anonymous(file: Section) -> Anonymous:
    section = file.section("anonymous", "enabled", "conditions")
    paths = {each.text("path", required=True) for each in section.sections("conditions", "path")}
    if paths and not section.switch("enabled"):
        raise section.error("conditions", "can be given only when enabled is true")
    return Anonymous(section.switch("enabled"), paths or None)
