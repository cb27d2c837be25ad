"""Reads a kubeconfig file, which is how webhooks' addresses and credentials are given."""

import base64
from pathlib import Path
from typing import Any

from pinnace.codec import yaml
from pinnace.codec.errors import DecodeError
from pinnace.transport.remote import ClientTls, Remote, route_to
from pinnace.transport.tls import KeyFiles, TlsError

_Section = dict[str, Any]


class KubeconfigError(Exception):
    """The message names the file and what is wrong with it."""


class Kubeconfig:
    """Raises KubeconfigError, as do its methods."""

    def __init__(self, path: str | Path) -> None:
        self._path = Path(path)
        try:
            self._document = yaml.parse(self._path.read_bytes())
        except OSError as error:
            raise KubeconfigError(f"cannot read {path}: {error.strerror}") from None
        except DecodeError:  # whose text could quote a credential
            raise KubeconfigError(f"{path} is not valid YAML") from None
        if not isinstance(self._document, dict):
            raise KubeconfigError(f"{path} is not a kubeconfig")

    def remote(self) -> Remote:
        """The server of the current context, with its user's credentials."""
        context = self._entry("context", self._document.get("current-context") or "")
        cluster = self._entry("cluster", context.get("cluster") or "")
        if not cluster.get("server"):
            raise KubeconfigError(f"{self._path}: its current-context leads to no server")
        return self._remote(cluster, self._entry("user", context.get("user") or ""))

    def users(self) -> dict[str, Remote]:
        """Each user's credentials by its name, in a remote whose URL is yet to be replaced."""
        return {
            name: self._remote({"server": "https://unset"}, user)
            for name, user in self._entries("user").items()
        }

    def _entries(self, kind: str) -> dict[str, _Section]:
        try:
            listed = self._document.get(f"{kind}s") or ()
            return {each.get("name") or "": dict(each.get(kind) or {}) for each in listed}
        except (AttributeError, TypeError, ValueError):
            raise KubeconfigError(f"{self._path}: {kind}s is not a list of named {kind}s") from None

    def _entry(self, kind: str, name: str) -> _Section:
        entries = self._entries(kind)
        if name and name not in entries:
            raise KubeconfigError(f'{self._path}: there is no {kind} "{name}"')
        return entries.get(name, {})

    def _remote(self, cluster: _Section, user: _Section) -> Remote:
        for key in ("exec", "auth-provider", "proxy-url", "as"):
            if user.get(key) or cluster.get(key):
                raise KubeconfigError(f"{self._path}: {key} is not supported")
        try:
            tls = ClientTls(
                self._content(cluster, "certificate-authority"),
                self._identity(user),
                cluster.get("tls-server-name", ""),
                cluster.get("insecure-skip-tls-verify") is True,
            )
            remote = Remote(cluster["server"], tls, headers=self._authorization(user))
            if route_to(remote).secure:
                tls.context()
        except OSError as error:
            raise KubeconfigError(f"cannot read {error.filename}: {error.strerror}") from None
        except (TlsError, AttributeError, TypeError, ValueError) as error:
            raise KubeconfigError(f"{self._path}: {error}") from None
        return remote

    def _content(self, section: _Section, key: str) -> bytes:
        if data := section.get(f"{key}-data"):
            return base64.b64decode(data)
        return self._file(section[key]).read_bytes() if section.get(key) else b""

    def _file(self, name: str) -> Path:
        return self._path.parent / name

    def _identity(self, user: _Section) -> KeyFiles | tuple[bytes, bytes] | None:
        if user.get("client-certificate") and user.get("client-key"):
            return KeyFiles(self._file(user["client-certificate"]), self._file(user["client-key"]))
        pair = self._content(user, "client-certificate"), self._content(user, "client-key")
        return pair if any(pair) else None

    def _authorization(self, user: _Section) -> tuple[tuple[str, str], ...]:
        token = user.get("token")
        if user.get("tokenFile"):
            token = self._file(user["tokenFile"]).read_text("utf-8-sig").strip()
        if token:
            return (("Authorization", f"Bearer {token}"),)
        if user.get("username"):
            secret = base64.b64encode(f"{user['username']}:{user.get('password', '')}".encode())
            return (("Authorization", f"Basic {secret.decode()}"),)
        return ()
