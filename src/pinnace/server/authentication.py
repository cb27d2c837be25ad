"""Builds the authenticators that the flags ask for."""

from pathlib import Path

from pinnace.auth import keyring, pem
from pinnace.auth.authentication import Anonymous, Authentication, Authorities
from pinnace.auth.bearer import Tokens
from pinnace.auth.bootstrap_token import BootstrapTokens
from pinnace.auth.front_proxy import FrontProxy
from pinnace.auth.login import TokenSource
from pinnace.auth.service_account_token import ServiceAccountTokens
from pinnace.auth.token_file import TokenFile
from pinnace.auth.token_issuer import Issuer
from pinnace.meta import log
from pinnace.registry.registry import Registry
from pinnace.server.files import load
from pinnace.server.options.flag import OptionError
from pinnace.server.options.parser import Options


def build_authenticator(
    options: Options, registry: Registry, client_ca: bytes, signing_key: Path
) -> Authentication:
    """Also gives the registry its token reviewer and issuer."""
    registry.token_issuer = issuer = _issuer(options, signing_key)
    sources: list[TokenSource] = []
    if path := options.token_auth_file:
        sources.append(load("token-auth-file", path, lambda d: TokenFile(d.decode("utf-8-sig"))))
    sources.append(
        ServiceAccountTokens(
            registry,
            issuer.keyring,
            options.service_account_issuer,
            issuer.api_audiences,
            options.service_account_lookup,
        )
    )
    if options.enable_bootstrap_token_auth:
        sources.append(BootstrapTokens(registry.store))
    registry.token_reviewer = tokens = Tokens(sources, issuer.api_audiences)
    return Authentication(
        read_authorities(options, client_ca), _front_proxy(options), tokens, _anonymous(options)
    )


def read_authorities(options: Options, client_ca: bytes) -> Authorities:
    """Assign the result to `Authentication.authorities` when a CA file has changed."""

    def checked(bundle: bytes) -> bytes:
        pem.certificates(bundle)
        return bundle

    try:
        checked(client_ca)
    except ValueError as error:
        raise OptionError(f"--client-ca-file: cannot use it: {error}") from None
    path = options.requestheader_client_ca_file
    front_proxy_ca = load("requestheader-client-ca-file", path, checked) if path else b""
    return Authorities(client_ca, front_proxy_ca)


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
    return FrontProxy(
        options.requestheader_allowed_names,
        options.requestheader_username_headers,
        uid_headers,
        options.requestheader_group_headers,
        options.requestheader_extra_headers_prefix,
    )


def _anonymous(options: Options) -> Anonymous:
    if options.anonymous_auth and "AlwaysAllow" in options.authorization_mode:
        log.warning(
            "Anonymous requests are refused, because AlwaysAllow would let them do anything"
        )
        return Anonymous(enabled=False)
    return Anonymous(options.anonymous_auth)
