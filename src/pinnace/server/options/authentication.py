"""Flags for telling who is asking."""

from pathlib import Path

from pinnace.server.options.flag import flag


class Authentication:
    """Authentication"""

    client_ca_file: Path | None = flag(None, "The CAs whose client certificates name a user.")
    service_account_signing_key_file: Path | None = flag(
        None, "The key that signs service account tokens. Without it, one is made."
    )
