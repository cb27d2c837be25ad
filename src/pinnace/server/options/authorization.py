"""Flags for deciding what a user may do."""

from pathlib import Path

from pinnace.server.options.flag import Seconds, Words, choice, flag


class Authorization:
    """Authorization"""

    authorization_mode: Words = flag(("Node", "RBAC"), "The authorizers to ask, in order.")
    authorization_config: Path | None = flag(None, "An AuthorizationConfiguration; it reloads.")
    authorization_webhook_config_file: Path | None = flag(None, "The Webhook mode's kubeconfig.")
    authorization_webhook_version: str = flag(
        "v1beta1", "Its SubjectAccessReview: v1 or v1beta1.", choice("v1", "v1beta1")
    )
    authorization_webhook_cache_authorized_ttl: Seconds = flag(300.0, "How long a yes is kept.")
    authorization_webhook_cache_unauthorized_ttl: Seconds = flag(30.0, "How long a no is kept.")
