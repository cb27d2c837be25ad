"""A Kubernetes API server for a Python test: `Server`, and on it the pytest fixture `kube`."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pinnace.testing.errors import ApiError, Denied, ServerError, WaitTimeout
    from pinnace.testing.server import Server

__all__ = ["ApiError", "Denied", "Server", "ServerError", "WaitTimeout"]


def __getattr__(name: str) -> object:
    """Every pytest run imports this package for its plugin, so the rest comes on first use."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{'server' if name == 'Server' else 'errors'}"), name)
