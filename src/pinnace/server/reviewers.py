"""Builds the client of an authentication or authorization webhook."""

from pathlib import Path

from pinnace.auth.reviewer import Reviewer
from pinnace.server.options.flag import OptionError
from pinnace.transport.client import Client
from pinnace.transport.kubeconfig import Kubeconfig, KubeconfigError


def build_reviewer(
    flag: str, client: Client, kubeconfig: Path, version: str, timeout: float = 30
) -> Reviewer:
    """`flag` says where the kubeconfig was named, for errors."""
    try:
        return Reviewer(client, Kubeconfig(kubeconfig).remote(), version, timeout)
    except KubeconfigError as error:
        raise OptionError(f"--{flag}: {error}") from None
