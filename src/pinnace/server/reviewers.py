"""Builds the client of an authentication or authorization webhook."""

from pathlib import Path

from pinnace.auth.reviewer import Reviewer
from pinnace.server.options.flag import OptionError
from pinnace.transport.client import Client
from pinnace.transport.kubeconfig import Kubeconfig, KubeconfigError


def build_reviewer(
    flags: str, client: Client, kubeconfig: Path, version: str, timeout: float = 30
) -> Reviewer:
    """`flags` says where the settings came from, for errors."""
    if version not in ("v1", "v1beta1"):
        raise OptionError(f"{flags}: the webhook's version must be v1 or v1beta1")
    try:
        return Reviewer(client, Kubeconfig(kubeconfig).remote(), version, timeout)
    except KubeconfigError as error:
        raise OptionError(f"{flags}: {error}") from None
