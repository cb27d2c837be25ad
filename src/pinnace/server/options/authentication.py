"""Flags for telling who is asking."""

from pathlib import Path

from pinnace.server.options.flag import Pairs, Seconds, Words, choice, flag

DEFAULT_ISSUER = "https://kubernetes.default.svc.cluster.local"


def _parse_claim(text: str) -> Pairs:
    key, _, value = text.partition("=")
    return {key.strip(): value.strip()}


class Authentication:
    """Authentication"""

    anonymous_auth: bool = flag(True, "Serve requests with no credentials, as system:anonymous.")
    client_ca_file: Path | None = flag(None, "The CAs whose client certificates name a user.")
    token_auth_file: Path | None = flag(None, 'Static tokens, as lines of token,user,uid,"groups".')
    enable_bootstrap_token_auth: bool = flag(False, "Accept the tokens with which nodes join.")
    api_audiences: Words = flag((), "A token must be for one of these. Without it, the issuers.")

    requestheader_client_ca_file: Path | None = flag(None, "The CAs of trusted front proxies.")
    requestheader_allowed_names: Words = flag((), "The proxies' common names. Without it, any.")
    requestheader_username_headers: Words = flag((), "Where a proxy states the user's name.")
    requestheader_uid_headers: Words = flag((), "Where a proxy states the user's UID.")
    requestheader_group_headers: Words = flag((), "Where a proxy states the user's groups.")
    requestheader_extra_headers_prefix: Words = flag((), "How a proxy's other headers start.")

    service_account_issuer: Words = flag(
        (DEFAULT_ISSUER,),
        "The issuer of tokens. Repeat it to accept earlier issuers too.",
        lambda text: (text,),
    )
    service_account_signing_key_file: Path | None = flag(
        None, "The key that signs service account tokens. Without it, one is made."
    )
    service_account_key_file: tuple[Path, ...] = flag(
        (),
        "Keys or certificates that verify tokens; may be repeated. Without it, the signing key.",
        lambda text: (Path(text),),
        "PATH",
    )
    service_account_jwks_uri: str = flag("", "Where issuer discovery says that the keys are.")
    service_account_lookup: bool = flag(True, "A legacy token dies with its Secret.")
    service_account_max_token_expiration: Seconds = flag(0.0, "The longest life of a token.")
    service_account_extend_token_expiration: bool = flag(
        True, "Let the tokens that pods mount last a year, for clients that never reread them."
    )

    authentication_config: Path | None = flag(None, "An AuthenticationConfiguration; it reloads.")
    oidc_issuer_url: str = flag("", "Accept the ID tokens of this OpenID provider.")
    oidc_client_id: str = flag("", "The audience that an ID token must have.")
    oidc_ca_file: Path | None = flag(None, "The provider's CAs. Without it, the system's.")
    oidc_username_claim: str = flag("sub", "The claim that names the user.")
    oidc_username_prefix: str = flag("", "Goes before the name; - for nothing. Else ISSUER#.")
    oidc_groups_claim: str = flag("", "The claim that lists the user's groups.")
    oidc_groups_prefix: str = flag("", "Goes before each group.")
    oidc_required_claim: Pairs = flag(
        {}, "A claim that a token must have; may be repeated.", _parse_claim, "KEY=VALUE"
    )
    oidc_signing_algs: Words = flag(("RS256",), "The signature algorithms to accept.")

    authentication_token_webhook_config_file: Path | None = flag(
        None, "The kubeconfig of a service that is asked about other tokens."
    )
    authentication_token_webhook_version: str = flag(
        "v1beta1", "Its TokenReview: v1 or v1beta1.", choice("v1", "v1beta1")
    )
    authentication_token_webhook_cache_ttl: Seconds = flag(120.0, "How long its answers are kept.")
