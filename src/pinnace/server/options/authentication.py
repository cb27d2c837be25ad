"""Flags for telling who is asking."""

from pathlib import Path

from pinnace.server.options.flag import Seconds, Words, flag

DEFAULT_ISSUER = "https://kubernetes.default.svc.cluster.local"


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
